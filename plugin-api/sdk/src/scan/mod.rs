//! Fast ways to take a record apart.
//!
//! They classify 64 bytes at a time into a bitmask, so their cost follows the number of fields more
//! than the number of bytes. They never read outside the text.
//!
//! ```
//! use partita_sdk::scan;
//!
//! let mut fields = scan::fields(b"  1363157995033 \t 264");
//! assert_eq!(fields.next(), Some(&b"1363157995033"[..]));
//! assert_eq!(fields.next().and_then(scan::parse_u64), Some(264));
//! ```

mod integer;
mod mask;
mod pieces;
mod prefixes;
pub mod simd;

pub use integer::{parse_digits, parse_i64, parse_u64};
pub use mask::{contains, positions, starts_after};
pub use pieces::{Delimited, Runs, delimited, fields, words};
pub use prefixes::Prefixes;

/// The first eight bytes as a little-endian number, with zeros for any that are missing.
#[inline(always)]
fn first_eight(bytes: &[u8]) -> u64 {
    let len = bytes.len();
    if let Some(eight) = bytes.first_chunk() {
        u64::from_le_bytes(*eight)
    } else if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from(u32::from_le_bytes(*low)) | u64::from(u32::from_le_bytes(*high)) << (8 * (len - 4))
    } else if len > 0 {
        let placed = |at: usize| u64::from(bytes[at]) << (8 * at);
        placed(0) | placed(len / 2) | placed(len - 1)
    } else {
        0
    }
}

/// The eight bytes from `text[start]` as a little-endian number, with zeros for any past the end. `start`
/// is at most the text's length.
#[inline(always)]
pub fn eight_from(text: &[u8], start: usize) -> u64 {
    let base = start.min(text.len().saturating_sub(8));
    first_eight(&text[base..]).unbounded_shr(8 * (start - base) as u32)
}
