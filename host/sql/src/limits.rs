//! The limits on an expression. `docs/limits.md` lists them.

/// The most brackets, calls, `CASE`s and signs inside one another.
pub const MAX_NESTING: usize = 64;
/// The most operators between the whole expression and any of its columns or constants.
pub const MAX_DEPTH: usize = 256;
/// The most names, keywords and signs. Constants and commas do not count, so a list for `IN` may be long.
pub const MAX_WORDS: usize = 5000;
/// The most digits of an exact number.
pub const MAX_DIGITS: u8 = 38;
/// The most bytes of a text that an expression makes.
pub const MAX_TEXT_LEN: usize = 256 << 20;
