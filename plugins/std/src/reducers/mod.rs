//! The reducers. None of them carries anything from key to key.

mod cells;
mod simple;
mod totals;

pub use simple::{Count, Identity};
pub use totals::{Stats, Sum};
