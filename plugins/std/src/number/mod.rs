//! Exact decimal numbers. [`Written`] is a number's text, `Small` fits a machine word, and `Decimal` holds
//! any number within the limits.

mod decimal;
mod small;
mod style;

pub(crate) use decimal::Decimal;
pub(crate) use partita_types::{NULL_ORDER, Written};
pub(crate) use small::Small;
pub(crate) use style::NumberStyle;
