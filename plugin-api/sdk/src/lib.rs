//! Write Partita plugins in safe Rust.
//!
//! A plugin is a `cdylib` of components. Each one implements [`Component`] and one role:
//! [`Mapper`], [`Partitioner`], [`Reducer`] or [`Fold`]. [`export!`] lists them. [`batch`] has the roles that
//! take typed columns, and the [`guide`] an example of each of the others.
//!
//! ```
//! use partita_sdk::prelude::*;
//!
//! struct ByLength(usize);
//!
//! impl Component for ByLength {
//!     const ABOUT: &str = "Short keys to partition 0, the rest to 1";
//!     const OPTIONS: &[Opt] = &[Opt::integer("short", "the longest short key").required()];
//!     fn new(setup: &Setup) -> Result<Self> {
//!         setup.option("short").map(Self)
//!     }
//! }
//!
//! impl Partitioner for ByLength {
//!     fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
//!         Ok(i64::from(key.len() > self.0))
//!     }
//! }
//!
//! export!(Entry::partitioner::<ByLength>("by-length"));
//! ```

pub mod batch;
mod boundary;
mod data;
mod error;
mod field;
pub mod guide;
mod opt;
mod options;
mod pack;
mod roles;
pub mod row;
pub mod scan;
pub mod schema;
pub mod testing;

pub use batch::{Batch, BatchComponent, BatchOutput, RowMapper, RowPartitioner};
pub use boundary::{Entry, Output, Setup, State, Values};
#[doc(hidden)]
pub use boundary::{Table, binding as raw_binding, schema as raw_schema, task as raw_task};
pub use data::{Datum, Record, Value, WeightedKey};
pub use error::{Error, Result};
pub use field::{Absent, Field};
pub use log;
pub use opt::Opt;
pub use pack::{Desc, Pack, Packed, Unpack, unpack};
pub use partita_abi as abi;
pub use roles::{Component, Fold, Mapper, Partitioner, Reducer, SometimesFold};
pub use schema::{Column, ColumnReader, Declaration, Form, Schema, Type};

/// All that most plugins need.
pub mod prelude {
    pub use crate::batch::{Reader, Row, RowMapper, RowOutput, RowPartitioner};
    pub use crate::{
        Absent, ColumnReader, Component, Datum, Declaration, Desc, Entry, Error, Fold, Mapper, Opt, Output,
        Packed, Partitioner, Record, Reducer, Result, Schema, Setup, SometimesFold, State, Values,
        WeightedKey, export, function, log, scan, unpack,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/plugin-guide.md")]
struct Guide;

/// A handle cannot be moved, so it cannot outlive its call.
///
/// ```compile_fail,E0277
/// fn swap(one: &mut partita_sdk::State, other: &mut partita_sdk::State) {
///     std::mem::swap(one, other);
/// }
/// ```
///
/// ```compile_fail,E0277
/// fn swap(one: &mut partita_sdk::Values, other: &mut partita_sdk::Values) {
///     std::mem::swap(one, other);
/// }
/// ```
#[cfg(doctest)]
struct Soundness;
