//! The reducers. None of them carries anything from key to key, or holds all of a large key.

mod cells;
mod distinct;
mod ends;
mod held;
mod join;
mod simple;
mod totals;

pub use distinct::Distinct;
pub use ends::{First, Last};
pub use join::Join;
pub use simple::{Count, Identity};
pub use totals::{Stats, Sum};
