//! Expressions and steps. `tests/sql` holds their meaning to DuckDB's.

mod aggregates;
mod early_work;
mod known_answers;
mod mappers;
mod mistakes;
mod partitioner;
mod steps;

const ORDERS: &str =
    "city,item,price,count\nOslo,tea,2.50,2\nLima,pot,10,1\nOslo,pot,9.5,NA\nOslo,tea,0.25,4\n";

/// The keys of a job whose reducer is `std.NAME`, with these columns.
fn reducing(name: &str, columns: &[&str]) -> String {
    format!("reducer.use = 'std.{name}'\nreducer.with.columns = {columns:?}\n")
}
