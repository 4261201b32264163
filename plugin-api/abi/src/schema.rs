//! The extension `partita.schema/1`: keys and values as rows of named columns.
//!
//! A component takes part by answering [`NAME`] with its [`SchemaCalls`], and the host answers it
//! with its [`SchemaHost`]. A component that does not take part gets the [text form](form::TEXT).
//! Unknown flags are to be ignored. These structs are frozen like the rest.

use std::ffi::c_void;

use abi_stable::StableAbi;

use crate::{Bytes, Setup, Values};

/// The extension's name.
pub const NAME: &str = "partita.schema/1";

/// What a column holds. A field is always text, and its type says what the text spells. An unknown
/// type is to be taken as text.
pub mod column_type {
    /// Text, or no known type.
    pub const TEXT: u32 = 0;
    /// A decimal number, such as `-12.50` or `1e-3`.
    pub const NUMBER: u32 = 1;
    /// `true` or `false`.
    pub const BOOLEAN: u32 = 2;
    /// A day in ISO 8601.
    pub const DATE: u32 = 3;
    /// A time in ISO 8601, with or without its day.
    pub const TIME: u32 = 4;
    /// JSON text, or a string if the [row](super::form::ROW) marks the field as one.
    pub const JSON: u32 = 5;
}

/// The bits of [`Column::flags`].
pub mod column_flag {
    /// This key column groups and sorts by its type, with nulls last. The host rewrites each number in one
    /// plain spelling.
    pub const BY_VALUE: u32 = 1;
    /// This key column sorts in descending order.
    pub const DESCENDING: u32 = 2;
    /// This column of a whole record is also in the key, unchanged.
    pub const IN_KEY: u32 = 4;
    /// The column's source has real nulls, so markers such as `NA` are ordinary values.
    pub const NO_MARKERS: u32 = 8;
}

/// The name and type of one column of a key or a value.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Column {
    /// Its name as its source spells it, which need not be UTF-8.
    pub name: Bytes,
    /// The type in full, such as `int32` or `decimal(12,2)`; absent if unknown.
    pub exact: Bytes,
    /// A [`column_type`].
    pub kind: u32,
    /// [`column_flag`] bits.
    pub flags: u32,
}

/// How a key or a value holds its fields. Columns past its end are null.
pub mod form {
    /// The text form: fields between tabs, as they are. An empty one is null, and the last column
    /// takes all the rest.
    pub const TEXT: u32 = 0;
    /// Fields between tabs, in which `\\`, `\t`, `\n` and `\r` stand for a backslash, tab, LF and CR.
    /// An empty one is null. A zero byte at a field's start marks it as a string, and is no part of
    /// it: the empty string needs one, and so does a field that starts with a zero byte.
    pub const ROW: u32 = 1;
    /// A row, an LF and then the text form. Only a mapper's value may have this form.
    pub const BOTH: u32 = 2;
    /// One field's own bytes, or absent if it is null. Only a partitioner gets this form, whenever the key
    /// has one declared column.
    pub const FIELD: u32 = 3;
}

/// The bits of [`Schema::flags`].
pub mod schema_flag {
    /// The value has all the columns of its input.
    pub const WHOLE_RECORD: u32 = 1;
    /// A row's escapes are decoded in its text form. Without this bit they are kept.
    pub const VERBATIM: u32 = 2;
    /// The emitting component declares no schema, so there is one column, `key` or `value`.
    pub const UNDECLARED: u32 = 4;
    /// The columns are not known yet, because this trial comes before the input is seen. A missing column
    /// is then no error.
    pub const PROVISIONAL: u32 = 8;
}

/// The columns of a job's keys, or of its values.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Schema {
    /// An array of the columns, in order.
    pub columns: *const Column,
    /// The length of `columns`.
    pub column_count: usize,
    /// The header of the text form. If absent, the header is the column names joined by tabs.
    pub text_header: Bytes,
    /// A [`form`].
    pub form: u32,
    /// [`schema_flag`] bits.
    pub flags: u32,
}

/// The bits of [`File::flags`].
pub mod file_flag {
    /// The delimiter is a guess: neither the job nor a header shows it.
    pub const ASSUMED_DELIMITER: u32 = 1;
    /// Most of the file's first rows end in an extra delimiter.
    pub const TRAILING_DELIMITER: u32 = 2;
    /// The job or the file's first rows show that quotes enclose fields, and are not ordinary text.
    pub const CERTAIN_QUOTES: u32 = 4;
}

/// An input file. Its last four fields are 0 unless it is read as CSV.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct File {
    /// Its name, as the job gives it.
    pub name: Bytes,
    /// Its header record; absent if it has none.
    pub header: Bytes,
    /// How many lines were skipped above the header.
    pub skipped_lines: u64,
    /// [`file_flag`] bits.
    pub flags: u32,
    /// The byte that separates fields.
    pub delimiter: u8,
    /// The byte that encloses a field; 0 for none.
    pub quote: u8,
    /// The byte that escapes a quote inside quotes; 0 for none.
    pub escape: u8,
}

/// What the rest of the job does with a mapper's values. With no bit set, it never looks at them.
pub mod wants {
    /// The job reads or writes their text form.
    pub const TEXT: u32 = 1;
    /// A component reads their columns.
    pub const COLUMNS: u32 = 2;
    /// The output writes their columns, so no row may have more fields than there are columns.
    pub const TABLE: u32 = 4;
    /// The output keeps the types of keys and values.
    pub const TYPES: u32 = 8;
}

/// What the extension adds to a [`Setup`]. It lives as long as that setup.
#[repr(C)]
#[derive(StableAbi, Debug)]
pub struct SchemaSetup {
    /// For a partitioner or a reducer, the schema of the keys that it gets.
    pub key: *const Schema,
    /// The schema of its values, or with [`INPUTS_APART`](declared::INPUTS_APART) one for each input.
    pub values: *const Schema,
    /// The length of `values`.
    pub value_count: usize,
    /// For a mapper, its split's file; null in a trial.
    pub file: *const File,
    /// For a mapper, the entries of `input.null`.
    pub nulls: *const Bytes,
    /// The length of `nulls`.
    pub null_count: usize,
    /// For a mapper, what its survey noted; absent until there has been one.
    pub notes: Bytes,
    /// For a mapper or a reducer, the folder for its temporary files; absent if the host has none to offer.
    pub temp: Bytes,
    /// [`wants`] bits.
    pub wants: u32,
}

/// The host's functions. Call them only during `create`, with the same pointer that it was given.
#[repr(C)]
#[derive(StableAbi)]
pub struct SchemaHost {
    /// Returns what the extension adds to the setup.
    pub setup: unsafe extern "C" fn(setup: *const Setup) -> *const SchemaSetup,
    /// For a partitioner: stores the [sort key](declared::SORT_KEYS) of a key that is written as for
    /// `partita which`. It lives until the next call. `FAILED` means that the text is no such key.
    pub sort_key: unsafe extern "C" fn(setup: *const Setup, text: Bytes, key: *mut Bytes) -> i32,
}

/// The bits of [`Declaration::flags`]. They must depend only on the options.
pub mod declared {
    /// A partitioner or a reducer reads the value's columns. A reducer with neither this bit nor
    /// [`DROPS_VALUES`] passes values on as they are.
    pub const READS_COLUMNS: u32 = 1;
    /// A reducer neither reads values nor writes them.
    pub const DROPS_VALUES: u32 = 2;
    /// A reducer takes each input's values in that input's own schema.
    pub const INPUTS_APART: u32 = 4;
    /// The host is to call the reducer's [`accept`](super::SchemaCalls::accept).
    pub const CHECKS_VALUES: u32 = 8;
    /// A partitioner gets sort keys, in its sample too: opaque bytes that compare as the
    /// job's keys sort.
    pub const SORT_KEYS: u32 = 16;
    /// A mapper reads CSV, so that is its input's default format.
    pub const READS_CSV: u32 = 32;
    /// The host is to call the mapper's [`survey`](super::SchemaCalls::survey).
    pub const SURVEYS: u32 = 64;
    /// A reducer needs only the first of a key's equal values. As with the next two bits, the host may
    /// then drop the other values, or hand them over all the same.
    pub const NEEDS_DIFFERENT: u32 = 128;
    /// A reducer needs only the first [`needed`](super::Declaration::needed) values of a key.
    pub const NEEDS_FIRST: u32 = 256;
    /// A reducer needs only the last [`needed`](super::Declaration::needed) values of a key.
    pub const NEEDS_LAST: u32 = 512;
}

/// More bits of [`Declaration::flags`], and one of [`Column::flags`]. They are the host's own, for the components that are
/// built into it, and no part of the interface.
#[doc(hidden)]
pub mod reserved {
    pub const READS_TABLES: u32 = 1024;
    pub const APPLIES_TYPES: u32 = 2048;
    pub const COPIES: u32 = 4096;
    pub const READS_NAMED: u32 = 8192;
    pub const NULL_MARKERS: u32 = 16;
}

/// What an instance emits and needs. All that it points at lives until the instance's next call.
#[repr(C)]
#[derive(StableAbi, Debug)]
pub struct Declaration {
    /// The schema of the keys that a mapper or a reducer emits. If it is null, a mapper declares none, and
    /// a reducer's keys are like those that it gets.
    pub key: *const Schema,
    /// The schema of the values that it emits, or null to declare none.
    pub value: *const Schema,
    /// The columns that a mapper seeks by name. They help the host to find a CSV file's delimiter.
    pub names: *const Bytes,
    /// The length of `names`.
    pub name_count: usize,
    /// What the survey learned. The host hands these bytes to the mapper's later instances.
    pub notes: Bytes,
    /// How many values of a key a reducer needs, with `NEEDS_FIRST` or `NEEDS_LAST`.
    pub needed: u64,
    /// [`declared`] bits.
    pub flags: u32,
    /// A mapper's CSV delimiter, or 0 for the host to find it.
    pub delimiter: u8,
}

/// A component's functions. A trial gets `declare` and `survey`, although it gets no call of its role.
#[repr(C)]
#[derive(StableAbi)]
pub struct SchemaCalls {
    /// Fills in `declaration`, which arrives zeroed. It must depend only on the setup and the survey.
    pub declare: Option<unsafe extern "C" fn(this: *mut c_void, declaration: *mut Declaration) -> i32>,
    /// Shows one mapper instance each file of its input in turn, before any is mapped, until it
    /// returns `END`. It may read as many records as it needs, and cannot rewind them.
    pub survey:
        Option<unsafe extern "C" fn(this: *mut c_void, file: *const File, records: *mut Values) -> i32>,
    /// Shows a reducer each value as a mapper emits it, on instances that write no output. `REJECTED`
    /// rejects the mapper's record. It adds the nulls that it will skip to `nulls`.
    ///
    /// `packed` arrives absent. The reducer may point it at a form of the value that is quicker to read
    /// again, and that lives until the instance's next call. It may later get either form.
    pub accept: Option<
        unsafe extern "C" fn(
            this: *mut c_void,
            value: Bytes,
            input: u32,
            nulls: *mut u64,
            packed: *mut Bytes,
        ) -> i32,
    >,
}
