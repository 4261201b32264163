//! `std.key-fields` picks the same partition as Hadoop's `KeyFieldBasedPartitioner`.

use partita_sdk::prelude::*;

use super::{hashes, masked_remainder};
use crate::KeyFields;

pub struct ByKeyFields(KeyFields);

impl Component for ByKeyFields {
    const ABOUT: &str = "Hadoop's KeyFieldBasedPartitioner: the hash of some fields of the key";
    const OPTIONS: &[Opt] = &[
        Opt::text("keys", r#"the fields, as in "-k1,2"; default the whole key"#),
        Opt::text("separator", "what stands between the key's fields; default a tab"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let (keys, separator) =
            (setup.option_or("keys", String::new())?, setup.option_or("separator", "\t".to_owned())?);
        let wrong = if separator.is_empty() { "separator" } else { "keys" };
        KeyFields::parse(&keys, &separator).map(Self).map_err(|why| Error::option(wrong, why))
    }
}

impl Partitioner for ByKeyFields {
    const IGNORES_VALUE: bool = true;

    fn partition(&self, key: Datum, _value: Datum, reducers: u32) -> Result<i64> {
        if self.0.is_empty() {
            return Ok(masked_remainder(hashes::java_string(&key), reducers));
        }
        // Hadoop makes a string of the key first.
        let key = String::from_utf8_lossy(&key);
        let bytes = self.0.parts_of(key.as_bytes()).flatten().flatten();
        let hash = bytes
            .fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add_signed(byte.cast_signed().into()));
        Ok(masked_remainder(hash, reducers))
    }
}
