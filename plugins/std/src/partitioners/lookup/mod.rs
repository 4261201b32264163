//! `std.lookup` sends a key to the partition that a table in a file gives to its longest prefix.

mod table;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use partita_sdk::prelude::*;

use self::table::PrefixTable;

pub struct Lookup {
    routes: Arc<Routes>,
    default: Option<u32>,
}

/// A table that can be searched for a key's longest prefix.
struct Routes {
    table: PrefixTable,
    /// For each prefix, the longest other one that it starts with.
    parents: Vec<Option<u32>>,
    highest_partition: u32,
}

fn load(path: &Path) -> Result<PrefixTable, String> {
    let name = path.display();
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(format!("{name} is not UTF-8 text: save it as such, or with a byte-order mark"));
    }
    let table = table::read(&text).map_err(|(line, why)| format!("{name}, line {line}: {why}"))?;
    if table.partitions.is_empty() { Err(format!("{name} has no prefixes")) } else { Ok(table) }
}

impl Routes {
    fn new(table: PrefixTable) -> Self {
        let highest_partition = table.partitions.iter().copied().max().unwrap_or(0);
        let mut routes =
            Self { parents: Vec::with_capacity(table.partitions.len()), table, highest_partition };
        for index in 0..routes.table.partitions.len() {
            let parent = routes.longest_match(index, routes.table.prefixes.keys().get(index));
            routes.parents.push(parent);
        }
        routes
    }

    /// The longest prefix of `key`, given that `rank` of them are at most `key`. It is the last of
    /// those, or a prefix of that one.
    #[inline]
    fn longest_match(&self, rank: usize, key: &[u8]) -> Option<u32> {
        std::iter::successors((rank as u32).checked_sub(1), |&index| self.parents[index as usize])
            .find(|&index| key.starts_with(self.table.prefixes.keys().get(index as usize)))
    }

    #[inline]
    fn partition(&self, key: &[u8]) -> Option<u32> {
        Some(self.table.partitions[self.longest_match(self.table.prefixes.rank(key), key)? as usize])
    }
}

impl Component for Lookup {
    const ABOUT: &str = "The partition that a table gives to the key's longest prefix";
    const OPTIONS: &[Opt] = &[
        Opt::file("file", "the table: a prefix and a partition number on each line").required(),
        Opt::integer("default", "the partition of a key that no prefix matches (default: the job fails)"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let path: PathBuf = setup.option("file")?;
        let load = || load(&path).map(Routes::new).map_err(|why| Error::option("file", why));
        Ok(Self { routes: setup.side_data("routes", load)?, default: setup.option("default")? })
    }
}

impl Partitioner for Lookup {
    const IGNORES_VALUE: bool = true;

    fn partitions(&self) -> Option<u32> {
        Some(self.routes.highest_partition.max(self.default.unwrap_or(0)).saturating_add(1))
    }

    #[inline]
    fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
        self.routes.partition(&key).or(self.default).map(i64::from).ok_or_else(|| {
            Error::new(format_args!("no prefix in the table matches {key}: add one, or set `default`"))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::partitioners::sorted::SortedKeys;

    #[test]
    fn the_longest_prefix_wins() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut digits = |most| -> Vec<u8> { (0..random.usize(1..most)).map(|_| random.u8(..2)).collect() };
        for _ in 0..200 {
            let table: BTreeMap<_, u32> = (1..40).map(|partition| (digits(12), partition)).collect();
            let (prefixes, partitions) = (SortedKeys::new(table.keys()), table.values().copied().collect());
            let routes = Routes::new(PrefixTable { prefixes, partitions });
            for key in (0..50).map(|_| digits(14)) {
                let expected = (0..=key.len()).rev().find_map(|len| table.get(&key[..len]));
                assert_eq!(routes.partition(&key), expected.copied());
            }
        }
    }
}
