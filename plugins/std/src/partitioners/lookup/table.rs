//! Reads a table of prefixes and partitions, as an editor or a spreadsheet saves one. A line that might be
//! misread is an error.

use partita_csv::{CsvFile, Splitter};
use partita_sdk::{Datum, scan};

use crate::partitioners::sorted::{KeyList, SortedKeys};
use partita_table::Written;

/// Different prefixes in rising order, and the partition of each.
#[derive(Debug, Default)]
pub struct PrefixTable {
    pub prefixes: SortedKeys,
    pub partitions: Vec<u32>,
}

/// Tabs come first, since a table that has them may have commas in its prefixes.
const DELIMITERS: [u8; 3] = *b"\t;,";

/// The table's delimiter, and the indexes of its two columns.
#[derive(Clone, Copy)]
struct LookupFormat {
    /// `None` for runs of blanks.
    delimiter: Option<u8>,
    prefix: usize,
    partition: usize,
}

/// A whole number, which a spreadsheet may have written as `3.0`.
fn partition_number(cell: &[u8]) -> Option<u32> {
    Written::parse(cell)?.to_u32()
}

/// Whether a spreadsheet has rounded a long prefix to something like `1.36315E+12`.
fn is_rounded(prefix: &[u8]) -> bool {
    matches!(prefix, [b'1'..=b'9', b'.' | b',', .., b'E' | b'e', b'+', b'0'..=b'9', b'0'..=b'9'])
}

fn cells(line: &str, delimiter: Option<u8>) -> Result<Vec<Vec<u8>>, String> {
    let Some(delimiter) = delimiter else {
        return Ok(scan::fields(line.as_bytes()).map(Vec::from).collect());
    };
    Splitter::new(CsvFile { delimiter, ..CsvFile::STANDARD }, true)
        .values(line.as_bytes())
        .map_err(|why| why.to_string())
}

impl LookupFormat {
    /// The format that the first line shows, and whether that line is a header.
    fn of(line: &str) -> Result<(Self, bool), String> {
        let delimiters = DELIMITERS.map(Some).into_iter().chain([None]);
        let candidates: Vec<_> = delimiters
            .filter_map(|delimiter| {
                Some((delimiter, cells(line, delimiter).ok().filter(|row| row.len() > 1)?))
            })
            .collect();
        for (delimiter, row) in &candidates {
            let named =
                |name: &[u8]| row.iter().position(|cell| cell.trim_ascii().eq_ignore_ascii_case(name));
            match (named(b"prefix"), named(b"partition")) {
                (Some(prefix), Some(partition)) => {
                    return Ok((Self { delimiter: *delimiter, prefix, partition }, true));
                }
                (None, Some(1)) | (Some(0), None) if row.len() == 2 => {}
                (None, None) => {}
                _ => return Err("the header must name both columns, as `prefix` and `partition`".into()),
            }
        }
        let plain = |delimiter| Self { delimiter, prefix: 0, partition: 1 };
        if let Some((delimiter, _)) = candidates.iter().find(|(_, row)| partition_number(&row[1]).is_some()) {
            return Ok((plain(*delimiter), false));
        }
        // A line with a digit may be a mistyped row, and one with more names may be in any order.
        let is_name = |cell: &Vec<u8>| !cell.iter().any(u8::is_ascii_digit);
        match candidates.first() {
            Some((delimiter, row)) if row.len() == 2 && row.iter().all(is_name) && !row[1].is_empty() => {
                Ok((plain(*delimiter), true))
            }
            _ => Err(format!(
                "{} is neither a prefix and a partition number, nor a header that names the columns `prefix` \
                 and `partition`. A title or a comment starts with \"# \"",
                Datum::new(line.as_bytes())
            )),
        }
    }

    /// Adds the line's prefix to `prefixes`, and gives its partition.
    fn row(self, line: &str, prefixes: &mut KeyList) -> Result<u32, String> {
        let row = cells(line, self.delimiter)?;
        let (Some(prefix), Some(partition)) = (row.get(self.prefix), row.get(self.partition)) else {
            return Err(format!("{} lacks a prefix or a partition", Datum::new(line.as_bytes())));
        };
        if prefix.is_empty() {
            return Err("the prefix is empty: give the partition of all other keys as `default`".into());
        }
        if is_rounded(prefix) {
            let prefix = Datum::new(prefix);
            return Err(format!(
                "{prefix} is a number that a spreadsheet rounded: save the prefixes as text"
            ));
        }
        let number = partition_number(partition)
            .ok_or_else(|| format!("{} is not a partition number from 0", Datum::new(partition)))?;
        prefixes.push(prefix);
        Ok(number)
    }
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim();
    line == "#" || line.starts_with("# ") || line.bytes().all(|byte| b"\t;, \"".contains(&byte))
}

/// Parses the table. An error holds the line's number and what is wrong there.
pub fn read(text: &str) -> Result<PrefixTable, (usize, String)> {
    let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    let mut lines = lines.filter(|(line, _)| !is_blank_or_comment(line)).peekable();
    let Some(&(first, number)) = lines.peek() else { return Ok(PrefixTable::default()) };
    let (table_format, has_header) = LookupFormat::of(first).map_err(|why| (number, why))?;
    if has_header {
        log::debug!("line {number} of the lookup table is its header");
        lines.next();
    }
    let (mut prefixes, mut rows, mut fault) = (KeyList::default(), Vec::new(), None);
    for (line, number) in lines {
        match table_format.row(line, &mut prefixes) {
            Ok(partition) => rows.push(TableRow { index: rows.len() as u32, partition, line: number as u32 }),
            Err(why) => {
                fault = Some((number, why));
                break;
            }
        }
    }
    let prefix = |row: &TableRow| prefixes.get(row.index as usize);
    rows.sort_unstable_by_key(|row| (prefix(row), row.index));
    let conflicts = rows
        .array_windows()
        .filter(|[one, other]| one.partition != other.partition && prefix(one) == prefix(other));
    if let Some([earlier, later]) = conflicts.min_by_key(|[_, later]| later.line) {
        let (shown, here, above) = (Datum::new(prefix(later)), later.partition, earlier.partition);
        return Err((later.line as usize, format!("{shown} goes to {here} here and to {above} above")));
    }
    rows.dedup_by_key(|row| prefix(row));
    let partitions = rows.iter().map(|row| row.partition).collect();
    fault.map_or_else(
        || Ok(PrefixTable { prefixes: SortedKeys::new(rows.iter().map(prefix)), partitions }),
        Err,
    )
}

struct TableRow {
    /// Where its prefix is in the list of all.
    index: u32,
    partition: u32,
    line: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str) -> Vec<(Vec<u8>, u32)> {
        let PrefixTable { prefixes, partitions } = read(text).unwrap();
        (0..)
            .map(|index| prefixes.keys().get(index).to_vec())
            .take(partitions.len())
            .zip(partitions)
            .collect()
    }

    #[test]
    fn every_usual_form_gives_the_same_table() {
        for text in [
            "136,0\n1 7,2\n",
            "# routes\r\n\r\n136\t0\r\n1 7\t2\r\n\t\r\n",
            "Vorwahl;Datei\r136;0;mobile, old\r1 7;2.0",
            "note, Partition ,PREFIX\nx, 0, 136\n\"a, b\",\"2\",\"1 7\"\n,,\n",
        ] {
            assert_eq!(rows(text), [(b"1 7".to_vec(), 2), (b"136".to_vec(), 0)], "{text}");
        }
        assert_eq!(rows("#ff0000   1\n#ff0000 1"), [(b"#ff0000".to_vec(), 1)]);
    }

    #[test]
    fn a_doubtful_line_is_named() {
        for (text, line, words) in [
            ("136,O\n137,1", 1, "neither"),
            ("city,code,file\nOslo,47,1", 1, "neither"),
            ("136,0\n\n137,-1", 3, "\"-1\" is not a partition"),
            ("partition,network\n0,north", 1, "both columns"),
            ("136,0\n1.36315E+12,1", 2, "spreadsheet"),
            ("136,0\n137,1.5", 2, "not a partition"),
            ("136,0\n137", 2, "lacks"),
            ("136,0\n,1", 2, "`default`"),
            ("136,0\r136,1", 2, "goes to 1 here and to 0 above"),
        ] {
            let (number, why) = read(text).unwrap_err();
            assert!(number == line && why.contains(words), "{text}: {number} {why}");
        }
    }
}
