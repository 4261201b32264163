//! The host's side of `partita.batch/1`: binds a component to typed columns, and calls it on batches of them.

mod binder;
mod feed;
mod ffi;
mod guesses;
mod results;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use binder::Offers;
pub use guesses::{Guess, Guesses};
use partita_abi::batch::mapper_flag::{KEEPS_COLUMNS, REPEATS_ROWS};
use partita_runtime::error::{Error, Result};
use partita_table::call::{BatchCall, Processed, Signature};
use partita_table::{Arena, Array, DataType};

pub(crate) use self::binder::Binder;
use self::binder::Declared;
use self::feed::Feed;
pub(crate) use self::results::Given;
use crate::python::PythonInstance;
use crate::{Component, Context, Instance, Role};

/// Is shown each batch that an instance is about to get.
pub type Observer = dyn Fn(&BatchInstance, &[Array], usize) + Send + Sync;

/// What an instance says of itself, beside its columns.
pub(crate) struct Declaration {
    pub partitions: u32,
    pub keeps_columns: bool,
    pub repeats_rows: bool,
}

enum Backend {
    Native(Instance),
    Python(PythonInstance),
}

impl Backend {
    fn new(component: &Component, context: &Context, binder: &Binder) -> Result<(Self, Declaration)> {
        if let Some(module) = &component.0.library.python {
            let (instance, declaration) = PythonInstance::new(module, component, context.reducers, binder)?;
            return Ok((Self::Python(instance), declaration));
        }
        let instance @ Instance { partitions, flags, .. } = component.create_with(context, Some(binder))?;
        let (keeps_columns, repeats_rows) = (flags & KEEPS_COLUMNS != 0, flags & REPEATS_ROWS != 0);
        Ok((Self::Native(instance), Declaration { partitions, keeps_columns, repeats_rows }))
    }
}

/// An instance of a batch component.
pub struct BatchInstance {
    callee: Backend,
    pub component: Component,
    /// How many partitions a partitioner fills, or 0.
    pub partitions: u32,
    signature: Signature,
    feeds: Vec<Feed>,
    /// The names that a provisional trial has asked for and the key lacks. It is `None` if it may read any.
    pub value_names: Option<Vec<Vec<u8>>>,
    offers: Arc<Offers>,
    reducers: u32,
    arena: Arena,
}

impl BatchInstance {
    pub fn new(component: &Component, context: &Context, offers: Arc<Offers>) -> Result<Self> {
        let binder = Binder::new(&offers, component);
        let created = Backend::new(component, context, &binder);
        let Declared { feeds, mut writes, value_names } = binder.finish()?;
        let (callee, Declaration { partitions, keeps_columns, repeats_rows }) = created?;
        match (component.role(), writes.len()) {
            (Role::Partitioner, 0) => writes.push((String::new(), DataType::Signed(64))),
            (Role::Function, 1) | (Role::Mapper, 1..) => {}
            (Role::Mapper, 0) if keeps_columns || offers.is_provisional => {}
            (role, count) => {
                return Err(Error::failed(format!(
                    "{component} declares that it writes {count} columns, which no {role} may"
                ))
                .help(FAULT));
            }
        }
        let signature = Signature {
            reads: feeds.iter().map(|feed| feed.index).collect(),
            writes,
            keeps_columns,
            repeats_rows,
        };
        Ok(Self {
            callee,
            component: component.clone(),
            partitions,
            signature,
            feeds,
            value_names,
            offers,
            reducers: context.reducers,
            arena: Arena::default(),
        })
    }

    /// Whether it takes columns whose types it neither states nor sees before a batch comes, as one in Python may.
    pub fn takes_any_types(&self) -> bool {
        matches!(self.callee, Backend::Python(_)) && self.feeds.iter().any(|feed| feed.takes_own_type)
    }

    /// A new instance that is bound as this one is.
    pub fn twin(&self) -> Result<Self> {
        Self::new(
            &self.component,
            &Context { reducers: self.reducers, ..Context::default() },
            self.offers.clone(),
        )
    }

    /// The name and the type of each column that it reads, and whether that is the column's own type.
    pub fn columns_read(&self) -> impl Iterator<Item = (&str, &DataType, bool)> {
        self.feeds.iter().map(|feed| (&*feed.name, &feed.data_type, feed.takes_own_type))
    }

    /// One row of the `columns` that it reads, for a message.
    pub fn show_row(&self, columns: &[Array], row: usize) -> String {
        Vec::from_iter(
            self.feeds.iter().zip(columns).map(|(feed, column)| feed.show(column.field(row), &self.arena)),
        )
        .join(", ")
    }

    /// As [`BatchCall::process`], unseen by any observer.
    pub fn process_unseen(&mut self, columns: &[Array], rows: usize) -> Processed {
        self.arena.reset();
        let mut failures = BTreeMap::new();
        let arrays = self
            .feeds
            .iter_mut()
            .zip(columns)
            .map(|(feed, column)| feed.array(column, rows, &self.arena, &mut failures));
        let arrays = Vec::from_iter(arrays);
        if !failures.is_empty() {
            self.report_guesses();
        }
        let named = self.feeds.iter().map(|feed| &*feed.name).zip(arrays);
        let mut processed = results::of_good_rows(named.collect(), rows, failures, |batch| {
            let given = match &self.callee {
                Backend::Native(instance) => ffi::process(instance, &batch),
                Backend::Python(instance) => instance.process(&batch, &self.signature.writes),
            };
            results::checked(given, batch.num_rows(), &self.signature, self.component.role())
        });
        for failure in processed.failures.values_mut().filter(|_| self.component.role() == Role::Function) {
            let message = format_args!("in {}, {failure}", self.component);
            *failure = if failure.is_rejection() {
                partita_sdk::Error::reject(message)
            } else {
                partita_sdk::Error::new(message)
            };
        }
        processed
    }

    fn report_guesses(&self) {
        for (name, guess) in self.feeds.iter().filter_map(|feed| Some((&feed.name, feed.guess.as_ref()?))) {
            self.component.shared().iter().for_each(|shared| shared.guesses.add(name, guess));
        }
    }
}

/// The advice for a plugin that breaks the contract.
const FAULT: &str = "this is a fault in the plugin: see docs/python.md, or partita.batch/1 in partita.h";

impl BatchCall for BatchInstance {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn process(&mut self, columns: &[Array], rows: usize) -> Processed {
        if let Some(observer) = self.component.shared().and_then(|shared| shared.observer.get()) {
            observer(self, columns, rows);
        }
        self.process_unseen(columns, rows)
    }
}

impl Drop for BatchInstance {
    fn drop(&mut self) {
        self.report_guesses();
    }
}
