//! What an instance is made for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use partita_abi::{self as abi, option_kind, setup_flag};
use serde::de::DeserializeOwned;

use super::{datum, items};
use crate::Result;
use crate::options::Node;

/// A component's options, and its place in the job.
pub struct Setup<'a> {
    raw: &'a abi::Setup,
}

impl<'a> Setup<'a> {
    /// # Safety
    /// All that `raw` points at is valid for `'a`.
    pub(super) unsafe fn new(raw: &'a abi::Setup) -> Self {
        Self { raw }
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
        // SAFETY: `new`'s caller vouches for the tree.
        unsafe { node(&*self.raw.options) }
    }

    /// The folder of the job file. Prefer [`Opt::file`](crate::Opt::file) for a file to read, since
    /// that also reaches the machines of a cluster.
    pub fn job_folder(&self) -> &'a Path {
        // SAFETY: `new`'s caller vouches for the bytes.
        Path::new(OsStr::from_bytes(unsafe { datum(self.raw.job_folder) }.bytes()))
    }

    /// For a mapper, its split's file, named as the job names it.
    pub fn file(&self) -> Option<&'a str> {
        // SAFETY: `new`'s caller vouches for the bytes.
        str::from_utf8(unsafe { self.raw.file.get() }?).ok()
    }

    /// For a mapper, its file's header record, if the input has `header = true`.
    pub fn header(&self) -> Option<&'a [u8]> {
        // SAFETY: `new`'s caller vouches for the bytes.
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

    /// How many reducers the job has: 0 if it is map-only, and in a trial while `"auto"` is open.
    pub fn reducers(&self) -> u32 {
        self.raw.reducers
    }
}

/// # Safety
/// All that `raw` points at lives as long as it does.
unsafe fn node(raw: &abi::OptionValue) -> Node<'_> {
    // SAFETY: passed on to the caller, for this node and its children.
    unsafe {
        let children = items(raw.items, raw.item_count).iter();
        match raw.kind {
            option_kind::BOOLEAN => Node::Boolean(raw.integer != 0),
            option_kind::INTEGER => Node::Integer(raw.integer),
            option_kind::FLOAT => Node::Float(raw.number),
            option_kind::TEXT | option_kind::FILE => Node::Text(datum(raw.text).bytes()),
            option_kind::LIST => Node::List(children.map(|child| node(child)).collect()),
            option_kind::TABLE => Node::Table(
                children.map(|child| (datum(child.name).text().unwrap_or_default(), node(child))).collect(),
            ),
            _ => Node::Missing,
        }
    }
}
