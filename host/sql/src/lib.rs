//! The SQL expressions of `std`. `docs/expressions.md` is their manual.
//!
//! [`parse`] turns a text into [`Syntax`], once in each process. [`compile`] binds that to the columns of a
//! [`Scope`] and settles every type, which gives an [`Expression`]. That is evaluated for a [frame](partita_table::Frame) a
//! column at a time, or for one row's [`Fields`]. An aggregate is a call that a scope answers, and its [`Accumulator`]s keep
//! what it needs of a key's rows. The package knows nothing of mappers and reducers.

#![forbid(unsafe_code)]

mod accumulator;
mod bind;
mod bounds;
mod cast;
mod cells;
mod digits;
mod exact;
mod expression;
mod functions;
mod interval;
mod json;
mod kernels;
pub mod limits;
mod lower;
mod mistake;
mod node;
mod operands;
mod operators;
mod parser;
mod plugin_call;
mod positions;
mod quantile;
mod reading;
mod small;
mod sum;
mod syntax;
mod types;
mod usage;
mod value;

pub use accumulator::{Accumulator, Cell};
pub use bind::{Found, Scope};
pub use bounds::Bounds;
pub use cast::read_number;
pub use cells::Cells;
pub use exact::Exact;
pub use expression::{Expression, Wanted, compile};
pub use functions::pattern::from_re2;
pub use mistake::Mistake;
pub use node::{Fields, Row};
pub use operands::Operands;
pub use parser::{Parsed, parse};
use partita_table::{Arena, Field};
pub use small::Small;
pub use sum::Sum;
pub use syntax::{Call, Name, Syntax};
pub use types::Type;
pub use usage::{Usage, Usages};
pub use value::Value;
