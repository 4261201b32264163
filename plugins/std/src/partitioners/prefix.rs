//! `std.prefix` sends a key to the partition of the first listed prefix that it starts with.

use partita_sdk::prelude::*;

pub struct Prefix {
    prefixes: scan::Prefixes,
}

impl Component for Prefix {
    const ABOUT: &str = "A partition for each prefix, where the first match wins, and one for the rest";
    const OPTIONS: &[Opt] = &[Opt::list("prefixes", r#"strings, such as ["136", "137"]"#).required()];

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { prefixes: setup.option("prefixes")? })
    }
}

impl Partitioner for Prefix {
    const IGNORES_VALUE: bool = true;

    fn partitions(&self) -> Option<u32> {
        (self.prefixes.len() + 1).try_into().ok()
    }

    #[inline]
    fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
        Ok(self.prefixes.position(&key) as i64)
    }
}
