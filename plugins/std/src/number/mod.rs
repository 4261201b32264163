//! Exact decimal numbers: as they are [`Written`], as a small one in a word, and as any decimal.
//!
//! The host reads the numbers of typed keys and of JSON output by the same syntax.

mod decimal;
mod marks;
mod small;
mod written;

pub(crate) use decimal::Decimal;
pub(crate) use marks::Marks;
pub(crate) use small::Small;
pub use written::{NULL_ORDER, Written};
