//! The handle through which `Component::new` reads its options and its place in the job.

use std::cell::Cell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use partita_abi::schema::{SchemaHost, SchemaSetup};
use partita_abi::split::{SplitHost, Splits};
use partita_abi::task::TaskHost;
use partita_abi::{self as abi, Bytes, option_kind, setup_flag, status};
use serde::de::DeserializeOwned;

use super::schema::{read_file, read_schema, read_wants};
use super::task::{self, Task};
use super::{datum, items};
use crate::options::Node;
use crate::schema::{CsvFile, Wants};
use crate::{Error, Result, Schema};

/// A component's options, and its place in the job.
pub struct Setup<'a> {
    raw: &'a abi::Setup,
    /// The host's own pointer to `raw`, which its extension needs back.
    pub(super) pointer: *const abi::Setup,
    uses_schema: bool,
    /// How many columns a batch component has asked to read.
    pub(super) columns_read: Cell<usize>,
}

impl<'a> Setup<'a> {
    /// # Safety
    /// `pointer` is that of a running `create`, and all that it leads to is valid for `'a`.
    pub(super) unsafe fn new(pointer: *const abi::Setup, uses_schema: bool) -> Self {
        // SAFETY: the caller promises that `pointer` is valid for `'a`.
        Self { raw: unsafe { &*pointer }, pointer, uses_schema, columns_read: Cell::new(0) }
    }

    /// The job's whole `with` table, as any type that serde can read. An error points at the option.
    pub fn options<T: DeserializeOwned>(&self) -> Result<T> {
        self.tree().read()
    }

    /// One option, as any type that serde can read.
    pub fn option<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.tree().read_entry(name)
    }

    /// One option, or `default` if the job leaves it out.
    pub fn option_or<T: DeserializeOwned>(&self, name: &str, default: T) -> Result<T> {
        Ok(self.option::<Option<T>>(name)?.unwrap_or(default))
    }

    fn tree(&self) -> Node<'a> {
        // SAFETY: `options` is never null, and the host keeps the whole tree valid for `'a`.
        unsafe { read_node(&*self.raw.options) }
    }

    /// The folder of the job file. Prefer [`Opt::file`](crate::Opt::file) for a file to read, since
    /// that also reaches the machines of a cluster.
    pub fn job_folder(&self) -> &'a Path {
        // SAFETY: the host keeps these bytes valid for `'a`, the length of `create`.
        Path::new(OsStr::from_bytes(unsafe { datum(self.raw.job_folder) }.bytes()))
    }

    /// For a mapper, its split's file, named as the job names it.
    pub fn file(&self) -> Option<&'a str> {
        // SAFETY: the host keeps these bytes valid for `'a`, the length of `create`.
        str::from_utf8(unsafe { self.raw.file.get() }?).ok()
    }

    /// For a mapper, its file's header record, if the input has `header = true`.
    pub fn header(&self) -> Option<&'a [u8]> {
        // SAFETY: the host keeps these bytes valid for `'a`, the length of `create`.
        unsafe { self.raw.header.get() }
    }

    /// Whether the instance only checks the options and declares what it is. A trial has no file
    /// or header, and is dropped unused.
    pub fn is_trial(&self) -> bool {
        self.raw.flags & setup_flag::TRIAL != 0
    }

    /// Whether the mapper's input has `header = true`. A trial knows this too.
    pub fn has_header(&self) -> bool {
        self.raw.flags & setup_flag::HAS_HEADER != 0
    }

    /// Whether the mapper's input has `format = "csv"`.
    pub fn is_csv(&self) -> bool {
        self.raw.flags & setup_flag::CSV != 0
    }

    /// For a mapper, which `[[input]]` table it reads, from 0.
    pub fn input(&self) -> u32 {
        self.raw.input
    }

    /// How many `[[input]]` tables the job has.
    pub fn input_count(&self) -> u32 {
        self.raw.input_count
    }

    /// For a reducer that will write output, its partition.
    pub fn partition(&self) -> u32 {
        self.raw.partition
    }

    /// How many reducers the job has. It is 0 for a map-only job, and in a trial that is made before
    /// `reducers = "auto"` is resolved.
    pub fn reducers(&self) -> u32 {
        self.raw.reducers
    }

    /// For a mapper, the absolute path or the URL of its split's file.
    pub fn path(&self) -> Option<&'a OsStr> {
        self.task().path.map(OsStr::from_bytes)
    }

    /// For a mapper, its split's number. Numbers rise in input order, and may have gaps.
    pub fn split(&self) -> u32 {
        self.task().split
    }

    /// For a mapper, the offset at which its split ends, where that is known. For a compressed file that is one split, it is
    /// the file's size as stored.
    pub fn split_end(&self) -> Option<u64> {
        Some(self.splits().end).filter(|end| *end > 0)
    }

    /// For a mapper or a reducer, how many splits the job has. A file whose text has no known length counts as one.
    pub fn split_count(&self) -> u64 {
        self.splits().count
    }

    fn splits(&self) -> Splits {
        // SAFETY: the host answers this name with this struct or null. `create` is running, and the splits are copied.
        unsafe {
            let host = self.extension::<SplitHost>(abi::split::NAME);
            host.map_or_else(Splits::default, |host| *(host.splits)(self.pointer))
        }
    }

    /// Data that is slow to load, such as a large table. `load` runs once in each process for this `name`, and
    /// all instances of the component that have the same options share its result.
    pub fn side_data<T: Send + Sync + 'static>(
        &self,
        name: &str,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let Some(host) = self.task_host() else { return load().map(Arc::new) };
        let mut load = Some(load);
        let mut load = || Ok(Arc::new(load.take().expect("the host calls a loader once")()?) as _);
        // SAFETY: `create` is running, and this is its host.
        let shared = unsafe { task::shared(host, self.pointer, name, &mut load) }?;
        shared.downcast().map_err(|_| Error::misuse(format_args!("the side data {name:?} has two types")))
    }

    pub(super) fn task(&self) -> Task<'a> {
        // SAFETY: `create` is running, and the task lives as long as its setup.
        self.task_host().map_or_else(Task::default, |host| unsafe { task::read(&*(host.task)(self.pointer)) })
    }

    fn task_host(&self) -> Option<&'static TaskHost> {
        // SAFETY: the host answers this name with this struct.
        unsafe { self.extension(abi::task::NAME) }
    }

    /// # Safety
    /// `T` is the struct of the extension with this name.
    pub(super) unsafe fn extension<T>(&self, name: &str) -> Option<&'static T> {
        let host = self.raw.host;
        // SAFETY: the host and its extensions live as long as the process.
        unsafe { ((*host).extension)(host, Bytes::new(name.as_bytes())).cast::<T>().as_ref() }
    }
}

/// These methods are for a component that [uses the schema](crate::Component::USES_SCHEMA). Under a host
/// that lacks the extension, keys and values are [undeclared](Schema::undeclared) text.
impl<'a> Setup<'a> {
    /// For a partitioner or a reducer, the columns of the keys that it gets.
    pub fn key_schema(&self) -> Result<Schema> {
        // SAFETY: `key` is null or points at a schema that the host keeps valid for `'a`.
        self.schema(self.schemas().and_then(|given| unsafe { given.key.as_ref() }), "key")
    }

    /// For a partitioner or a reducer, the columns of the values that it gets.
    pub fn value_schema(&self) -> Result<Schema> {
        self.value_schema_of(0)
    }

    /// For a reducer that takes [inputs apart](crate::Declaration::inputs_apart), the columns of the
    /// values of one `[[input]]` table, from 0.
    pub fn value_schema_of(&self, input: u32) -> Result<Schema> {
        // SAFETY: the host keeps `value_count` schemas there, valid for `'a`.
        let all = self.schemas().map_or(&[][..], |given| unsafe { items(given.values, given.value_count) });
        self.schema(all.get(input as usize).or(all.first()), "value")
    }

    /// What the rest of the job does with values.
    pub fn wants(&self) -> Wants {
        self.schemas().map_or(Wants { text: true, ..Wants::default() }, |given| read_wants(given.wants))
    }

    /// For a mapper, how its file is written, if it is read as CSV.
    pub fn csv(&self) -> Option<CsvFile> {
        // SAFETY: `file` is null or points at a struct that the host keeps valid for `'a`, with its texts.
        unsafe { read_file(self.schemas()?.file.as_ref()?) }.csv
    }

    /// For a mapper, the fields that `input.null` makes null.
    pub fn nulls(&self) -> Vec<Vec<u8>> {
        let Some(given) = self.schemas() else { return Vec::new() };
        // SAFETY: the host keeps `null_count` entries and their bytes valid for `'a`.
        unsafe { items(given.nulls, given.null_count).iter().map(|&null| datum(null).to_vec()).collect() }
    }

    /// For a mapper, the [notes](crate::Declaration::notes) of its survey, once there has been one.
    pub fn notes(&self) -> Option<&'a [u8]> {
        // SAFETY: the host keeps these bytes valid for `'a`, the length of `create`.
        unsafe { self.schemas()?.notes.get() }
    }

    /// The folder for the temporary files of a mapper or a reducer: that of `--temp`, or else one beside the
    /// output. Other instances get the system's.
    pub fn temp_folder(&self) -> std::path::PathBuf {
        // SAFETY: the host keeps these bytes valid for the length of `create`, and they are copied.
        let folder = self.schemas().and_then(|schemas| unsafe { schemas.temp.get() });
        folder.map_or_else(std::env::temp_dir, |folder| std::ffi::OsStr::from_bytes(folder).into())
    }

    /// For a partitioner, the [sort key](crate::Declaration::sort_keys) of a key that is written as for
    /// `partita which`. It is `None` if the text is no such key, such as a word for a numeric key.
    pub fn sort_key(&self, text: &[u8]) -> Option<Vec<u8>> {
        let Some(host) = self.schema_host() else { return Some(text.to_vec()) };
        let mut key = Bytes::ABSENT;
        // SAFETY: `create` is running, and the key is copied before the next call.
        unsafe {
            let made = (host.sort_key)(self.pointer, Bytes::new(text), &raw mut key) == status::OK;
            made.then(|| datum(key).to_vec())
        }
    }

    fn schema(&self, raw: Option<&abi::schema::Schema>, name: &str) -> Result<Schema> {
        if !self.uses_schema {
            return Err(Error::new("it asks for a schema, so it must set `const USES_SCHEMA: bool = true`"));
        }
        if self.is_mapper() {
            return Err(Error::misuse(format_args!(
                "a mapper gets records, which have no {name} schema: implement `RowMapper` to read columns"
            )));
        }
        // SAFETY: `raw` comes from the host's setup, so all that it points at is valid for `'a`.
        Ok(raw.map_or_else(|| Schema::undeclared(name), |raw| unsafe { read_schema(raw) }))
    }

    /// The host gives every other component a schema of keys.
    fn is_mapper(&self) -> bool {
        self.schemas().is_some_and(|given| given.key.is_null())
    }

    fn schemas(&self) -> Option<&'a SchemaSetup> {
        // SAFETY: `create` is running, and the result lives as long as its setup.
        unsafe { (self.schema_host()?.setup)(self.pointer).as_ref() }
    }

    fn schema_host(&self) -> Option<&'static SchemaHost> {
        // SAFETY: the host answers this name with this struct.
        unsafe { self.extension(abi::schema::NAME) }
    }
}

/// # Safety
/// All that `raw` points at lives as long as it does.
unsafe fn read_node(raw: &abi::OptionValue) -> Node<'_> {
    // SAFETY: the caller promises that this node's text and children live as long as `raw`.
    unsafe {
        let children = items(raw.items, raw.item_count).iter();
        match raw.kind {
            option_kind::BOOLEAN => Node::Boolean(raw.integer != 0),
            option_kind::INTEGER => Node::Integer(raw.integer),
            option_kind::FLOAT => Node::Float(raw.number),
            option_kind::TEXT | option_kind::FILE => Node::Text(datum(raw.text).bytes()),
            option_kind::LIST => Node::List(children.map(|child| read_node(child)).collect()),
            option_kind::TABLE => Node::Table(
                children
                    .map(|child| (datum(child.name).text().unwrap_or_default(), read_node(child)))
                    .collect(),
            ),
            _ => Node::Missing,
        }
    }
}
