//! Threads that work on one job: they stop together, and can take turns in a fixed order.

mod group;
mod in_order;

pub use group::{ThreadGroup, for_each_parallel};
pub use in_order::InOrder;
