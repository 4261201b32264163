//! The partitioners. Only `expr`, and those with `columns`, may read the value.

mod balanced;
mod buckets;
mod expr;
mod hadoop;
mod hashes;
mod key;
mod key_fields;
mod lookup;
mod prefix;
mod range;
mod sorted;
mod systems;

pub use balanced::Balanced;
pub use buckets::{Iceberg, Spark};
pub use expr::Expr;
pub use hadoop::Hash;
pub use key_fields::ByKeyFields;
pub use lookup::Lookup;
pub use prefix::Prefix;
pub use range::Range;
pub use systems::{Kafka, Redis};

use partita_sdk::{Datum, Error, Result, scan};

/// The partition that Java's `(hash & Integer.MAX_VALUE) % reducers` picks.
#[inline(always)]
fn masked_remainder(hash: u32, reducers: u32) -> i64 {
    i64::from((hash & 0x7fff_ffff) % reducers)
}

/// Reads a key of `type = "int"` or `type = "long"`.
#[inline]
fn integer_key<T: TryFrom<i64>>(key: &[u8]) -> Result<T> {
    scan::parse_i64(key).and_then(|number| number.try_into().ok()).ok_or_else(|| {
        let (key, bits) = (Datum::new(key), size_of::<T>() * 8);
        Error::new(format_args!(
            "{key} is not a whole number of {bits} bits, as the key's type says: set `type` to hash its text"
        ))
    })
}
