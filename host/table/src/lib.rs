//! Tables: what their columns hold, and how their rows move.
//!
//! | A table's | Are |
//! |---|---|
//! | types | a [`DataType`] for each column. [`InferredType`] infers one for text, and [`number`], [`time`] and [`bytes`] read and write the text of values |
//! | rows in a mapper | a [`Frame`] of [`Array`]s: Arrow's own from Parquet, and views of the input from text |
//! | rows in the shuffle and between steps | [`packed`] one by one, so that they can be sorted, or as a [`Stripe`] of columns if they need not be |
//!
//! Either way a value is a [`Field`]. It has Arrow's bytes if its source has a type, and keeps its spelling if that is text.

#![forbid(unsafe_code)]

mod arena;
mod arrow_type;
mod batch;
mod builder;
pub mod bytes;
pub mod call;
mod data_type;
mod field;
pub mod foreign;
mod frame;
mod group_index;
mod inferred_type;
pub mod json;
mod names;
pub mod notation;
pub mod number;
pub mod packed;
mod physical;
pub mod scalar;
pub mod sparse;
mod stripe;
pub mod time;
pub mod untyped;
mod widen;
mod written;

pub use arena::Arena;
pub use arrow_array::ArrayRef;
pub use arrow_type::{arrow_type, primitive_array};
pub use batch::Batch;
pub use builder::ArrayBuilder;
pub use data_type::{DataType, MAX_NESTING, MAX_PRECISION, Member, parse_boolean};
pub use field::{Encoding, Field, TextForm};
pub use frame::{Array, Frame, kept_rows};
pub use group_index::{GroupIndex, NO_GROUP, fetch};
pub use inferred_type::{DECIMAL_DIGITS, InferredType};
pub use physical::{Physical, Values};
pub use stripe::{Rows, Stripe, Striped};
pub use time::Unit;
pub use written::{NULL_ORDER, Written};

const _: () = assert!(cfg!(target_endian = "little"), "the bytes of Arrow's numbers are taken for Parquet's");
