//! The extension `partita.batch/1`: partitioners, functions and mappers that take typed columns, many rows at a time.
//!
//! Such a component leaves the three tables of its [`Component`](crate::Component) null, and answers [`NAME`] with its
//! [`BatchCalls`]. Its plugin lists the name in [`needs`](crate::Plugin::needs). During `create` it tells the [`BatchHost`]
//! which columns it reads and writes. Their values then cross as Arrow's C Data Interface has them.
//!
//! A type is named as in `input.types`. Its arrays have Arrow's usual format for it: `u` for a string, `z` for binary, `+l` for
//! a list, and 128 bits for a decimal of up to 38 digits. The host also takes the large and the view formats.

use std::ffi::{c_char, c_void};

use abi_stable::StableAbi;

use crate::{Bytes, Setup};

/// The extension's name.
pub const NAME: &str = "partita.batch/1";

/// What a batch component is.
pub mod role {
    /// It gives one column of whole numbers, which it need not declare: each row's partition.
    pub const PARTITIONER: u32 = 1;
    /// It is called in expressions, takes its arguments as columns, and writes one column.
    pub const FUNCTION: u32 = 2;
    /// It writes any columns, and may drop or repeat rows.
    pub const MAPPER: u32 = 3;
}

/// More bits of [`Instance::flags`](crate::Instance::flags), for a mapper.
pub mod mapper_flag {
    /// Each of its rows also has the columns of its source row, apart from those whose names it writes.
    pub const KEEPS_COLUMNS: u32 = 16;
    /// It may make several rows of one.
    pub const REPEATS_ROWS: u32 = 32;
}

/// The bits of [`BatchInput::flags`].
pub mod input_flag {
    /// This trial comes before the input is seen. Only a key's columns are listed, and any name or type is accepted.
    pub const PROVISIONAL: u32 = 1;
    /// The job's result stores the columns' types, as Parquet does and CSV does not.
    pub const STORES_TYPES: u32 = 2;
}

/// Arrow's description of a type.
#[repr(C)]
#[derive(StableAbi, Debug)]
#[allow(missing_docs, reason = "Arrow's C Data Interface specifies the fields")]
pub struct ArrowSchema {
    pub format: *const c_char,
    pub name: *const c_char,
    pub metadata: *const c_char,
    pub flags: i64,
    pub n_children: i64,
    pub children: *mut *mut ArrowSchema,
    pub dictionary: *mut ArrowSchema,
    pub release: Option<unsafe extern "C" fn(schema: *mut ArrowSchema)>,
    pub private_data: *mut c_void,
}

/// Arrow's description of some values.
#[repr(C)]
#[derive(StableAbi, Debug)]
#[allow(missing_docs, reason = "Arrow's C Data Interface specifies the fields")]
pub struct ArrowArray {
    pub length: i64,
    pub null_count: i64,
    pub offset: i64,
    pub n_buffers: i64,
    pub n_children: i64,
    pub buffers: *mut *const c_void,
    pub children: *mut *mut ArrowArray,
    pub dictionary: *mut ArrowArray,
    pub release: Option<unsafe extern "C" fn(array: *mut ArrowArray)>,
    pub private_data: *mut c_void,
}

/// A column that an instance may read.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct BatchColumn {
    /// Its name. A function's argument is named as it was written.
    pub name: Bytes,
    /// Its own type. That of text is the one that all its rows fit.
    pub type_name: Bytes,
}

/// What an instance may read. It lives as long as the setup.
#[repr(C)]
#[derive(StableAbi, Debug)]
pub struct BatchInput {
    /// A mapper's input, a function's arguments, or for a partitioner the key's columns and then the value's.
    pub columns: *const BatchColumn,
    /// The length of `columns`.
    pub column_count: usize,
    /// How many of them are the key's.
    pub key_count: usize,
    /// [`input_flag`] bits. Unknown ones are to be ignored.
    pub flags: u32,
}

/// The host's functions. Call them only during `create`, with the same pointer that it was given.
#[repr(C)]
#[derive(StableAbi)]
pub struct BatchHost {
    /// Returns what the instance may read.
    pub input: unsafe extern "C" fn(setup: *const Setup) -> *const BatchInput,
    /// Makes the column with this index the next one of the instance's batches. It gets this type, or its own if that is
    /// absent. A row whose value the type does not hold is a bad record.
    pub read: unsafe extern "C" fn(setup: *const Setup, index: usize, type_name: Bytes) -> i32,
    /// The same for the column with this name, whatever its letter case.
    pub read_named: unsafe extern "C" fn(setup: *const Setup, name: Bytes, type_name: Bytes) -> i32,
    /// Makes every column one of its batches, in its own type. A key's column that the value has too comes once.
    pub read_all: unsafe extern "C" fn(setup: *const Setup) -> i32,
    /// Declares the next column that it writes. A function's needs no name.
    pub write: unsafe extern "C" fn(setup: *const Setup, name: Bytes, type_name: Bytes) -> i32,
}

/// Where the results of one batch go. Every function copies what it is given, and releases nothing.
#[repr(C)]
#[derive(StableAbi)]
pub struct BatchOutput {
    /// The index of the row that a failure is about. It arrives as -1, for none.
    pub failed_row: i64,
    /// Gives the next column. It has a value for each row of the batch, rejected ones too, or else for each of the `sources`.
    /// A mapper that makes no row need give none.
    pub column: unsafe extern "C" fn(
        output: *mut BatchOutput,
        schema: *const ArrowSchema,
        array: *const ArrowArray,
    ) -> i32,
    /// For a mapper whose rows are not those of the batch: the index of the row that each was made of. They rise, and are
    /// equal only with [`REPEATS_ROWS`](mapper_flag::REPEATS_ROWS).
    pub sources: unsafe extern "C" fn(output: *mut BatchOutput, rows: *const u32, count: usize) -> i32,
    /// Makes a row of the batch a bad record. What was made of it is dropped.
    pub reject: unsafe extern "C" fn(output: *mut BatchOutput, row: usize, reason: Bytes) -> i32,
}

/// A batch component's role and its function.
#[repr(C)]
#[derive(StableAbi)]
pub struct BatchCalls {
    /// A [`role`].
    pub role: u32,
    /// Works on at least one row. `batch` is a struct array with the columns that it reads, and no offset. The plugin may move
    /// it. A row's result must depend only on that row and the options, because the host may batch, skip or repeat rows in any way.
    pub process: Option<
        unsafe extern "C" fn(
            this: *mut c_void,
            schema: *const ArrowSchema,
            batch: *mut ArrowArray,
            output: *mut BatchOutput,
        ) -> i32,
    >,
}
