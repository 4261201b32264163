//! `partita run --spark`, with the test in Spark's place. `tests/spark` uses the real one.

mod mock;
mod refusals;
mod submitting;
mod tasks;
