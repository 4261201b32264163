//! `std.range` gives each partition a range of keys, like Hadoop's `TotalOrderPartitioner` with its
//! sampler.

use partita_sdk::prelude::*;

use super::sorted::SortedKeys;

/// A sample of this many keys for each partition makes their sizes differ by a few per cent.
const SAMPLE_PER_PARTITION: u32 = 1000;

/// A key as a job writes it.
#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "a bound is a string or a number")]
enum Bound {
    Text(String),
    Whole(i64),
    Other(f64),
}

impl Bound {
    fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Whole(number) => number.to_string(),
            Self::Other(number) => number.to_string(),
        }
    }
}

pub struct Range {
    /// The first key of each partition after the first.
    bounds: SortedKeys,
    /// How many partitions to divide a sample into, if the job gives no bounds.
    sampled: Option<u32>,
}

impl Component for Range {
    const ABOUT: &str = "Ranges of keys, so that the part files, concatenated, are sorted";
    const OPTIONS: &[Opt] = &[Opt::list(
        "bounds",
        "rising keys: the first key of each partition after the first (default: from a sample)",
    )];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let Some(bounds) = setup.option::<Option<Vec<Bound>>>("bounds")? else {
            return Ok(Self { bounds: SortedKeys::default(), sampled: Some(setup.reducers()) });
        };
        let with_key = |bound: Bound| {
            let text = bound.text();
            let refusal =
                || Error::option("bounds", format_args!("{text:?} is not a key of this job's type"));
            Ok((setup.sort_key(text.as_bytes()).ok_or_else(refusal)?, text))
        };
        let bounds = bounds.into_iter().map(with_key).collect::<Result<Vec<_>>>()?;
        if let Some([(_, earlier), (_, later)]) =
            bounds.array_windows().find(|[earlier, later]| earlier.0 >= later.0)
            && !setup.key_schema()?.provisional
        {
            let message = format!(
                "bounds must rise as the keys sort, and {later:?} is not after {earlier:?}. Text sorts in byte order, but a table's \
                 column of numbers by value, unless input.types makes it a string"
            );
            return Err(Error::option("bounds", message));
        }
        let mut keys: Vec<_> = bounds.into_iter().map(|(key, _)| key).collect();
        keys.sort_unstable();
        Ok(Self { bounds: SortedKeys::new(keys), sampled: None })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(Declaration { sort_keys: true, ..Declaration::default() })
    }
}

impl Partitioner for Range {
    const IGNORES_VALUE: bool = true;

    fn partitions(&self) -> Option<u32> {
        self.sampled.is_none().then(|| self.bounds.keys().len() as u32 + 1)
    }

    fn sample_size(&self) -> u32 {
        self.sampled.filter(|&parts| parts > 1).map_or(0, |parts| parts.saturating_mul(SAMPLE_PER_PARTITION))
    }

    fn sample(&mut self, keys: &[Datum]) -> Result {
        self.bounds = SortedKeys::new(choose_bounds(keys, self.sampled.unwrap_or(1) as usize));
        Ok(())
    }

    #[inline]
    fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
        Ok(self.bounds.rank(&key) as i64)
    }
}

/// Bounds that share `sample` out evenly. A key cannot be divided, so a heavy one ends its
/// partition, and what is left is shared out afresh.
fn choose_bounds(sample: &[Datum], parts: usize) -> Vec<Vec<u8>> {
    let groups: Vec<&[Datum]> = sample.chunk_by(|one, other| one.bytes() == other.bytes()).collect();
    // A key with more than a share takes a partition wherever it stands, so it is set aside when
    // the share of the others is worked out.
    let is_heavy = |group: &[Datum]| group.len() * parts > sample.len();
    let mut heavy_left = groups.iter().filter(|group| is_heavy(group)).count();
    let mut light_left: usize = groups.iter().filter(|group| !is_heavy(group)).map(|group| group.len()).sum();
    let (mut bounds, mut light_in_partition, mut has_heavy_key) = (Vec::new(), 0, false);
    for (index, group) in groups.iter().enumerate() {
        let parts_left = parts - bounds.len();
        let light_parts = parts_left.saturating_sub(heavy_left).max(1);
        let over_share =
            (2 * light_in_partition + group.len()) * light_parts > 2 * (light_in_partition + light_left);
        let starts_partition = has_heavy_key
            || groups.len() - index < parts_left
            || if is_heavy(group) { parts_left > heavy_left + 1 || light_left == 0 } else { over_share };
        if index > 0 && parts_left > 1 && starts_partition {
            bounds.push(group[0].to_vec());
            light_in_partition = 0;
        }
        has_heavy_key = is_heavy(group);
        if has_heavy_key {
            heavy_left -= 1;
        } else {
            light_in_partition += group.len();
            light_left -= group.len();
        }
    }
    bounds
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The partitions' sizes, for keys that occur this many times each.
    fn sizes(weights: &[usize], parts: usize) -> Vec<usize> {
        let keys: Vec<_> = (0_u32..).zip(weights).flat_map(|(key, &n)| vec![key.to_be_bytes(); n]).collect();
        let sample: Vec<_> = keys.iter().map(|key| Datum::new(key)).collect();
        let bounds = SortedKeys::new(choose_bounds(&sample, parts));
        let mut sizes = vec![0; parts];
        keys.iter().for_each(|key| sizes[bounds.rank(key)] += 1);
        sizes
    }

    #[test]
    fn distinct_keys_are_shared_evenly() {
        assert_eq!(sizes(&[1; 100], 4), [25; 4]);
        assert_eq!(sizes(&[], 2), [0, 0]);
    }

    #[test]
    fn a_heavy_key_leaves_the_other_partitions_even() {
        assert_eq!(sizes(&[&[900][..], &[1; 90]].concat(), 4), [900, 30, 30, 30]);
        assert_eq!(sizes(&[&[1; 90][..], &[900]].concat(), 4), [30, 30, 30, 900]);
        assert_eq!(sizes(&[&[1; 30][..], &[900], &[1; 60]].concat(), 4), [30, 900, 30, 30]);
    }

    #[test]
    fn few_keys_get_a_partition_each() {
        assert_eq!(sizes(&[3, 1, 1], 4), [3, 1, 1, 0]);
    }
}
