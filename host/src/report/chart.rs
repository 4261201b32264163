//! Draws the partitions' sizes as a bar chart, which stays short however many partitions there are.

use std::cmp::Reverse;
use std::fmt;

use bytesize::ByteSize;
use indicatif::HumanCount;

use super::PartitionSize;

/// With more partitions than this, only the largest get a bar.
const MOST_ROWS: usize = 20;
const CONDENSED_ROWS: usize = 8;
const BAR_CELLS: u64 = 30;

/// The bar of a size, where the `largest` gets a full one.
pub(super) fn bar(size: u64, largest: u64) -> String {
    "█".repeat((size * BAR_CELLS).div_ceil(largest.max(1)) as usize)
}

/// Displays as the chart. The slice is indexed by partition.
pub struct Chart<'a>(pub &'a [PartitionSize]);

impl fmt::Display for Chart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: Vec<_> = self.0.iter().enumerate().collect();
        let mut rest = Vec::new();
        if rows.len() > MOST_ROWS {
            rows.sort_by_key(|(_, size)| Reverse(size.bytes));
            rest = rows.split_off(CONDENSED_ROWS);
        }
        let total = self.0.iter().map(|size| size.bytes).sum::<u64>().max(1);
        let largest = self.0.iter().map(|size| size.bytes).max().unwrap_or(0).max(1);
        writeln!(f, "  {:>9} {:>14} {:>10} {:>6}", "partition", "records", "bytes", "share")?;
        for (partition, size) in rows {
            let (records, bytes) = (HumanCount(size.records).to_string(), ByteSize(size.bytes).to_string());
            let share = 100.0 * size.bytes as f64 / total as f64;
            let bar = bar(size.bytes, largest);
            let row = format!("  {partition:>9} {records:>14} {bytes:>10} {share:>5.1}% {bar}");
            writeln!(f, "{}", row.trim_end())?;
        }
        if let (Some((_, most)), Some((_, least))) = (rest.first(), rest.last()) {
            let empty = rest.iter().filter(|(_, size)| size.records == 0).count();
            let [count, empty] = [rest.len(), empty].map(|count| HumanCount(count as u64));
            let [least, median, most] =
                [least, rest[rest.len() / 2].1, most].map(|size| ByteSize(size.bytes));
            writeln!(f, "  and {count} more, from {least} to {most} (median {median}); {empty} empty")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chart(bytes: impl IntoIterator<Item = u64>) -> String {
        let sizes: Vec<_> =
            bytes.into_iter().map(|bytes| PartitionSize { records: bytes / 2, bytes }).collect();
        Chart(&sizes).to_string()
    }

    #[test]
    fn only_an_empty_partition_has_no_bar() {
        let bars: Vec<_> =
            chart([9000, 4500, 2, 0]).lines().skip(1).map(|row| row.matches('█').count()).collect();
        assert_eq!(bars, [30, 15, 1, 0]);
    }

    #[test]
    fn many_partitions_are_condensed_to_the_largest() {
        let chart = chart((0..100).map(|partition| partition * 2));
        let rows: Vec<_> = chart.lines().map(str::trim).collect();
        assert!(rows[1].starts_with("99 ") && rows[8].starts_with("92 "), "{chart}");
        assert_eq!(rows[9..], ["and 92 more, from 0 B to 182 B (median 90 B); 1 empty"]);
    }
}
