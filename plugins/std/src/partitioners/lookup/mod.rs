//! `std.lookup` sends a key to the partition that a table in a file gives to its longest prefix.

mod table;

use std::path::{Path, PathBuf};

use partita_sdk::prelude::*;

use self::table::Table;
use super::sorted::SortedKeys;

/// Where one prefix of the table leads.
struct Route {
    partition: u32,
    /// The longest other prefix that this one starts with.
    parent: Option<usize>,
}

pub struct Lookup {
    prefixes: SortedKeys,
    routes: Vec<Route>,
    default: Option<u32>,
}

fn load(path: &Path) -> Result<Table, String> {
    let name = path.display();
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(format!("{name} is not UTF-8 text: save it as such, or with a byte-order mark"));
    }
    let table = table::read(&text).map_err(|(line, why)| format!("{name}, line {line}: {why}"))?;
    if table.is_empty() { Err(format!("{name} has no prefixes")) } else { Ok(table) }
}

impl Lookup {
    fn of(table: Table, default: Option<u32>) -> Self {
        let (prefixes, partitions): (Vec<_>, Vec<_>) = table.into_iter().unzip();
        let mut routes = Vec::with_capacity(prefixes.len());
        for (index, partition) in partitions.into_iter().enumerate() {
            let parent = longest_match(&prefixes, &routes, index, &prefixes[index]);
            routes.push(Route { partition, parent });
        }
        Self { prefixes: SortedKeys::new(prefixes), routes, default }
    }
}

/// The longest prefix of `key`, given that `rank` of them are at most `key`. It is the last of
/// those, or a prefix of that one.
#[inline]
fn longest_match(prefixes: &[Vec<u8>], routes: &[Route], rank: usize, key: &[u8]) -> Option<usize> {
    std::iter::successors(rank.checked_sub(1), |&index| routes[index].parent)
        .find(|&index| key.starts_with(&prefixes[index]))
}

impl Component for Lookup {
    const ABOUT: &str = "The partition that a table gives to the key's longest prefix";
    const OPTIONS: &[Opt] = &[
        Opt::file("file", "the table: a prefix and a partition number on each line").required(),
        Opt::integer("default", "the partition of a key that no prefix matches (default: the job fails)"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let table = load(&setup.option::<PathBuf>("file")?).map_err(|why| Error::option("file", why))?;
        Ok(Self::of(table, setup.option("default")?))
    }
}

impl Partitioner for Lookup {
    const IGNORES_VALUE: bool = true;

    fn partitions(&self) -> Option<u32> {
        let highest = self.routes.iter().map(|route| route.partition).chain(self.default).max()?;
        Some(highest.saturating_add(1))
    }

    #[inline]
    fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
        let found = longest_match(self.prefixes.keys(), &self.routes, self.prefixes.rank(&key), &key);
        found.map(|index| self.routes[index].partition).or(self.default).map(i64::from).ok_or_else(|| {
            Error::new(format_args!("no prefix in the table matches {key}: add one, or set `default`"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_wins() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut digits = |most| -> Vec<u8> { (0..random.usize(1..most)).map(|_| random.u8(..2)).collect() };
        for _ in 0..200 {
            let table: Table = (1..40).map(|partition| (digits(12), partition)).collect();
            let lookup = Lookup::of(table.clone(), Some(0));
            for key in (0..50).map(|_| digits(14)) {
                let expected = (0..=key.len()).rev().find_map(|len| table.get(&key[..len])).unwrap_or(&0);
                assert_eq!(lookup.partition(Datum::new(&key), Datum::ABSENT, 40), Ok(i64::from(*expected)));
            }
        }
    }
}
