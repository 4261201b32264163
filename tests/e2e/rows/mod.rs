//! Records as rows: named columns, nulls and types, from the input's spelling to the output's.

mod dialects;
mod joins;
mod json;
mod keys;
mod nulls;
mod random_tables;
mod tables;

use crate::support::{Trial, using};

/// A job that reads `input` with `std.csv` and a header.
fn csv(mapper_options: &str, keys: &str, input: impl AsRef<[u8]>) -> Trial {
    Trial::new(&format!("input.header = true\n{}{keys}", using("mapper", "csv", mapper_options)), input)
}

/// The sum of `n` for each `k`.
fn sums(input: impl AsRef<[u8]>) -> Trial {
    csv("key = ['k'], value = ['n']", "reducer = 'std.sum'", input)
}
