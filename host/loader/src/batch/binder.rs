//! Answers a batch component as it declares the columns that it reads and writes.

use std::cell::RefCell;
use std::collections::BTreeMap;

use arrow_array::{RecordBatch, new_empty_array};
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::batch::{Input, InputColumn};
use partita_sdk::raw_binding::{self, Request};
use partita_sdk::{Column, Type};
use partita_table::call::Offer;
use partita_table::{DataType, Unit};

use super::feed::Feed;
use super::results::batch_of;
use super::{FAULT, Guess};
use crate::{Component, offer, placed};

/// The columns that an instance may read.
#[derive(Debug, Clone, Default)]
pub struct Offers {
    pub columns: Vec<Offer>,
    /// How many of them are the key's.
    pub key_count: usize,
    /// Whether the input has not been seen yet.
    pub is_provisional: bool,
    /// Whether the result stores types.
    pub stores_types: bool,
    /// The types that it is known to store, for a partitioner.
    pub stored: BTreeMap<String, DataType>,
}

/// What an instance has asked for.
pub(super) struct Declared {
    pub feeds: Vec<Feed>,
    pub writes: Vec<(String, DataType)>,
    pub value_names: Option<Vec<Vec<u8>>>,
}

pub(crate) struct Binder<'a> {
    offers: &'a Offers,
    component: &'a Component,
    input: Input,
    /// The type of each column, and what that rests on if later rows may contradict it.
    types: Vec<(DataType, Option<Guess>)>,
    declared: RefCell<Result<Declared>>,
}

/// The type of a column for a plugin that asks for none.
fn own_type(Offer { column, sampled }: &Offer, known: Option<&DataType>) -> (DataType, Option<Guess>) {
    let data_type = match (DataType::of(column), known, sampled) {
        (Some(exact), Some(known), _) => {
            return (
                exact.widen(known).or(known.is_verbatim().then(|| known.clone())).unwrap_or(exact),
                None,
            );
        }
        (Some(exact), None, _) => return (exact, None),
        (None, Some(known), _) => known.clone(),
        (None, None, Some(sampled)) if sampled.has_values() => sampled.data_type(),
        (None, None, None) if column.kind == Type::Number => DataType::Float(64),
        (None, None, _) => DataType::of_nulls(column.kind),
    };
    let inferred = sampled.or(known.map(|_| Default::default()));
    (
        data_type.clone(),
        inferred.map(|inferred| Guess { data_type, inferred, is_known: known.is_some(), is_refuted: false }),
    )
}

/// The type that stands for one that Arrow lacks.
fn for_plugins(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Int96 => DataType::Timestamp(Unit::Micros, true),
        DataType::Interval => DataType::String,
        other => other.clone(),
    }
}

/// Whether some values of one type may be values of another.
fn may_convert(own: &DataType, wanted: &DataType) -> bool {
    let is_open = |data_type: &DataType| data_type.is_verbatim() || *data_type == DataType::Null;
    is_open(own)
        || is_open(wanted)
        || own.kind() == wanted.kind()
        || (own.kind(), wanted.kind()) == (Type::Date, Type::Time)
}

impl<'a> Binder<'a> {
    pub fn new(offers: &'a Offers, component: &'a Component) -> Self {
        let (mut columns, mut types) = (Vec::new(), Vec::new());
        for offer in &offers.columns {
            let name = String::from_utf8_lossy(&offer.column.name).into_owned();
            let settled = component
                .shared()
                .filter(|_| offer.sampled.is_some())
                .and_then(|shared| shared.guesses.settled.get(&name));
            let (data_type, _) = types.push_mut(own_type(offer, offers.stored.get(&name).or(settled)));
            columns.push(InputColumn { name, type_name: for_plugins(data_type).to_string() });
        }
        let Offers { key_count, is_provisional, stores_types, .. } = *offers;
        let declared = Declared { feeds: Vec::new(), writes: Vec::new(), value_names: Some(Vec::new()) };
        Self {
            offers,
            component,
            input: Input { columns, key_count, is_provisional, stores_types },
            types,
            declared: Ok(declared).into(),
        }
    }

    /// What it has been asked for, or why it has refused.
    pub(super) fn finish(self) -> Result<Declared> {
        self.declared.into_inner()
    }

    /// No rows of the columns that it has granted, unless it has refused one.
    pub fn empty_batch(&self) -> Option<RecordBatch> {
        let declared = self.declared.borrow();
        Some(batch_of(
            declared.as_ref().ok()?.feeds.iter().map(|feed| (&*feed.name, new_empty_array(&feed.arrow))),
            0,
        ))
    }

    fn data_type(&self, name: &[u8]) -> Result<DataType> {
        String::from_utf8_lossy(name).parse().map_err(|expected| {
            Error::failed(format!(
                "{} names the type `{}`, which is not {expected}",
                self.component,
                text::excerpt(name)
            ))
            .help(FAULT)
        })
    }

    fn refusal(&self, message: String) -> Error {
        placed(Error::usage(format!("{} {message}", self.component)), self.component.place())
    }

    fn feed(&self, index: usize, wanted: Option<&[u8]>) -> Result<Feed> {
        let (column, (own, guess)) = (&self.offers.columns[index].column, &self.types[index]);
        let Some(wanted) = wanted.map(|name| self.data_type(name)).transpose()? else {
            return Ok(Feed::new(index, column, own.clone(), for_plugins(own)).of_own_type(guess.clone()));
        };
        if !self.offers.is_provisional && !may_convert(&DataType::of_fields(column), &wanted) {
            let [name, own, wanted] =
                [self.input.columns[index].name.clone(), own.to_string(), wanted.to_string()]
                    .map(|text| text::excerpt(text.as_bytes()));
            return Err(self.refusal(format!("needs `{name}` as {wanted}, but it is {own}")));
        }
        Ok(Feed::new(index, column, wanted.clone(), for_plugins(&wanted)))
    }

    fn try_grant(&self, request: Request, declared: &mut Declared) -> Result<()> {
        let Input { columns, key_count, is_provisional, .. } = &self.input;
        match request {
            Request::Read(index, wanted) if index < columns.len() => {
                declared.feeds.push(self.feed(index, wanted)?)
            }
            Request::Read(..) if *is_provisional => declared.value_names = None,
            Request::Read(index, _) => {
                return Err(self.refusal(format!(
                    "reads column {}, but gets only {}",
                    index.saturating_add(1),
                    columns.len()
                )));
            }
            Request::ReadNamed(name, wanted) => match self.input.position(&String::from_utf8_lossy(name)) {
                Some(index) => declared.feeds.push(self.feed(index, wanted)?),
                None if *is_provisional => {
                    declared.value_names.iter_mut().for_each(|names| names.push(name.into()));
                    let wanted = wanted.map_or(Ok(DataType::String), |wanted| self.data_type(wanted))?;
                    declared.feeds.push(Feed::new(
                        usize::MAX,
                        &Column::new(name, Type::Text),
                        wanted.clone(),
                        wanted,
                    ));
                }
                None => {
                    let names = Vec::from_iter(
                        columns.iter().take(30).map(|column| text::excerpt(column.name.as_bytes())),
                    );
                    let help = offer(
                        &String::from_utf8_lossy(name),
                        "columns",
                        &Vec::from_iter(names.iter().map(String::as_str)),
                    );
                    return Err(self
                        .refusal(format!("reads the column `{}`, which its input lacks", text::excerpt(name)))
                        .help(help));
                }
            },
            Request::ReadAll => {
                declared.value_names = None;
                let is_repeated = |index: &usize| {
                    index < key_count
                        && columns[*key_count..].iter().any(|own| own.name == columns[*index].name)
                };
                for index in (0..columns.len()).filter(|index| !is_repeated(index)) {
                    declared.feeds.push(self.feed(index, None)?);
                }
            }
            Request::Write(name, type_name) => {
                let name = String::from_utf8_lossy(name).into_owned();
                if declared.writes.iter().any(|(known, _)| *known == name) {
                    return Err(Error::failed(format!(
                        "{} writes the column `{}` twice",
                        self.component,
                        text::excerpt(name.as_bytes())
                    ))
                    .help(FAULT));
                }
                declared.writes.push((name, for_plugins(&self.data_type(type_name)?)));
            }
        }
        Ok(())
    }
}

impl raw_binding::Binder for Binder<'_> {
    fn input(&self) -> &Input {
        &self.input
    }

    fn grant(&self, request: Request) -> bool {
        let mut declared = self.declared.borrow_mut();
        if let Ok(Err(refusal)) = declared.as_mut().map(|declared| self.try_grant(request, declared)) {
            *declared = Err(refusal);
        }
        declared.is_ok()
    }
}
