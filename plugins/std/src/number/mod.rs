//! Exact decimal numbers. [`Written`] is a number's text, `Small` fits a machine word, and `Decimal` holds
//! any number within the limits.
//!
//! The host reads the numbers of typed keys and of JSON output by the same syntax.

mod decimal;
mod small;
mod style;
mod written;

pub(crate) use decimal::Decimal;
pub(crate) use small::Small;
pub(crate) use style::NumberStyle;
pub use written::{NULL_ORDER, Written};
