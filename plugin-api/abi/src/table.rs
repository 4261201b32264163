//! The extension `partita.table/1`: what the host knows of a mapper's input as a table.
//!
//! It builds on [`partita.schema/1`](crate::schema). The host answers [`NAME`] with its [`TableHost`], and a
//! component takes part through the bits in [`declared`].

use abi_stable::StableAbi;

use crate::schema::Schema;
use crate::{Bytes, Setup};

/// The extension's name.
pub const NAME: &str = "partita.table/1";

/// More bits of [`Declaration::flags`](crate::schema::Declaration::flags).
pub mod declared {
    /// A mapper reads any table. Its input's format then follows from the files, and has a header unless the
    /// job says otherwise. The output's format defaults to the input's.
    pub const READS_TABLES: u32 = 1024;
    /// A mapper applies [`Table::types`](super::Table::types).
    pub const APPLIES_TYPES: u32 = 2048;
    /// A reducer emits every record as it came and does nothing else, so the host need not call it.
    pub const COPIES: u32 = 4096;
    /// A partitioner or a reducer reads no columns of values but its
    /// [`names`](crate::schema::Declaration::names). Such a partitioner gets a second trial, with the key's names.
    pub const READS_NAMED: u32 = 8192;
}

/// Another bit of [`Column::flags`](crate::schema::Column::flags): the first rows of this untyped column hold
/// numbers or times, so markers such as `NA` are null in it.
pub const NULL_MARKERS: u32 = 16;

/// What the records of a table are.
pub mod table_format {
    /// Lines of text, or not known yet.
    pub const LINES: u32 = 0;
    /// CSV.
    pub const CSV: u32 = 1;
    /// JSON Lines.
    pub const JSON_LINES: u32 = 2;
    /// Rows that have a field for each of [`Table::columns`](super::Table::columns).
    pub const ROWS: u32 = 3;
    /// Rows that have a field for each column in the mapper's [`names`](crate::schema::Declaration::names).
    pub const CHOSEN_ROWS: u32 = 4;
}

/// The bit of [`Table::flags`] for a file that a program wrote. Each of its records is a row, even one that
/// is blank or looks like the header.
pub const MACHINE_WRITTEN: u32 = 1;
/// The bit of [`Table::flags`] for a job that reads no columns of a whole record but the [needed](Table::needed) ones.
pub const NEEDS_NO_OTHERS: u32 = 2;

/// A mapper's input. It lives as long as the setup, and none of its pointers is null.
#[repr(C)]
#[derive(StableAbi, Debug)]
pub struct Table {
    /// The columns of an input of rows.
    pub columns: *const Schema,
    /// The columns of the `name=value` folders above the input's files.
    pub folders: *const Schema,
    /// The columns to which `input.types` gives a type.
    pub types: *const Schema,
    /// The columns of a whole record that the partitioner and the reducer name. A name that starts with a slash
    /// is a JSON pointer.
    pub needed: *const Schema,
    /// The row of the folders above the instance's file.
    pub folder_row: Bytes,
    /// A [`table_format`].
    pub format: u32,
    /// The bits [`MACHINE_WRITTEN`] and [`NEEDS_NO_OTHERS`].
    pub flags: u32,
}

/// The host's function. Call it only during `create`, with the same pointer that it was given.
#[repr(C)]
#[derive(StableAbi)]
pub struct TableHost {
    /// Returns a mapper's input, or null for any other component.
    pub table: unsafe extern "C" fn(setup: *const Setup) -> *const Table,
}
