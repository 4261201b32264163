//! The limits that a user of these components can meet. `docs/limits.md` lists them.

pub use partita_table::json::MAX_JSON_DEPTH;

/// The most digits before the point of a number that is summed, and of its sum.
pub const MAX_WHOLE_DIGITS: usize = 38;
/// The most digits after the point of a number that is summed.
pub const MAX_DECIMAL_PLACES: usize = 36;
/// The most different top-level members of JSON records that become columns.
pub const MAX_JSON_COLUMNS: usize = 10_000;
/// The most groups in a regular expression. Matching takes memory that grows with their square.
pub const MAX_REGEX_GROUPS: usize = 250;
/// The most columns of a table.
pub const MAX_COLUMNS: usize = 100_000;
/// The most rows that `lag` looks back.
pub const MAX_LAG: i64 = 10_000;
/// The most bytes in a line that a script writes.
pub const MAX_SCRIPT_LINE: usize = 256 << 20;
