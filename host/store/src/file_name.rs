//! The names of a result's files of records, such as `part-r-00003_00001-00002.csv.gz`. Users' scripts depend
//! on them, so none may ever change.

use std::fmt;

use partita_job::{Codec, Compression, Output, OutputFormat};

pub const PART: &str = "part";
const REJECTED: &str = "_rejected";
/// The fewest digits in a number.
const DIGITS: usize = 5;
/// The batch of rows that another program has written. No run gets so high a number.
const ADOPTED: u32 = 999_999_999;
const TSV: &str = ".tsv";
/// The extension of each format. That of text is empty, and so comes last.
const EXTENSIONS: [(&str, OutputFormat); 7] = [
    (".csv", OutputFormat::Csv),
    (TSV, OutputFormat::Csv),
    (".jsonl", OutputFormat::Jsonl),
    (".parquet", OutputFormat::Parquet),
    (".arrow", OutputFormat::Arrow),
    (".rows", OutputFormat::Rows),
    ("", OutputFormat::Text),
];
const COMPRESSIONS: [(&str, Codec); 3] = [(".gz", Codec::Gzip), (".zst", Codec::Zstd), ("", Codec::None)];

/// Which phase of the job writes a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// A mapper: `NAME-m-NNNNN`.
    Map,
    /// A reducer: `NAME-r-NNNNN`.
    Reduce,
    /// Either, in a short name: `part-NNNNN`.
    Unstated,
}

/// A number in a name, which is padded with zeros.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub value: u32,
    digits: usize,
}

impl Number {
    pub fn new(value: u32) -> Self {
        Self::among(value, value.saturating_add(1))
    }

    /// One of the numbers below `count`, which all get as many digits as the last, so that their names sort.
    pub fn among(value: u32, count: u32) -> Self {
        Self { value, digits: DIGITS.max(count.saturating_sub(1).checked_ilog10().unwrap_or(0) as usize + 1) }
    }

    fn parse(text: &str) -> Option<Self> {
        let is_number = text.len() >= DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then_some(Self { value: text.parse().ok()?, digits: text.len() })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:01$}", self.value, self.digits)
    }
}

/// The name of a part file or a named output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileName<'a> {
    /// `part`, or the name of a named output.
    pub stem: &'a str,
    /// Whether a mapper or a reducer wrote it.
    pub side: Side,
    /// The number of its partition or split.
    pub number: Number,
    /// The number of the run that added it to the result. The first is 0, and is not written.
    pub batch: u32,
    /// Its place in a file sequence.
    pub sequence: Option<Number>,
    /// Whether it ends in its number again, where Spark looks for that of a bucket. Its batch is then always written.
    pub is_bucket: bool,
    /// The number of the latest run that has taken rows out of it. With none it is 0, and is not written.
    pub revision: u32,
    /// The extension of its format, with the dot.
    pub extension: &'static str,
    /// What compression adds to that.
    pub compression: &'static str,
}

impl<'a> FileName<'a> {
    /// The name of a part file of text.
    pub fn part(side: Side, number: u32) -> Self {
        Self {
            stem: PART,
            side,
            number: Number::new(number),
            batch: 0,
            sequence: None,
            is_bucket: false,
            revision: 0,
            extension: "",
            compression: "",
        }
    }

    /// The name of a part file once the change with this number has written it again. One that had another program's name, and so
    /// has none `before`, is known by this `index`.
    pub fn revised(before: Option<Self>, index: u32, change: u32) -> Self {
        let adopted = Self {
            sequence: Some(Number::new(index)),
            extension: ".parquet",
            batch: ADOPTED,
            ..Self::part(Side::Reduce, 0)
        };
        Self { revision: change, ..before.unwrap_or(adopted) }
    }

    /// Whether another program has first written its rows.
    pub fn is_adopted(self) -> bool {
        self.batch == ADOPTED
    }

    /// Reads a name that Partita may have given.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (name, compression) =
            COMPRESSIONS.iter().find_map(|(ending, _)| Some((name.strip_suffix(ending)?, *ending)))?;
        let (name, extension) =
            EXTENSIONS.iter().find_map(|(ending, _)| Some((name.strip_suffix(ending)?, *ending)))?;
        let revised = name.rsplit_once('.').filter(|(rest, _)| rest.starts_with("part-"));
        let revised = revised.and_then(|(rest, number)| Some((rest, Number::parse(number)?.value)));
        let (name, revision) = revised.filter(|(_, revision)| *revision > 0).unwrap_or((name, 0));
        if let Some(number) = name.strip_prefix("part-").and_then(Number::parse) {
            return Some(Self { number, revision, extension, compression, ..Self::part(Side::Unstated, 0) });
        }
        let unbucketed =
            name.rsplit_once('_').filter(|(rest, bucket)| rest.starts_with(&format!("{PART}-r-{bucket}_")));
        let (name, is_bucket) = unbucketed.map_or((name, false), |(rest, _)| (rest, true));
        let without_sequence = |name: &'a str, sequence| {
            let (rest, numbers) = name.rsplit_once('-')?;
            let (stem, side) = match rest.rsplit_once('-')? {
                (stem, "m") => (stem, Side::Map),
                (stem, "r") => (stem, Side::Reduce),
                _ => return None,
            };
            let (number, batch) = split_batch(numbers)?;
            Some(Self {
                stem,
                side,
                number: Number::parse(number)?,
                batch,
                sequence,
                is_bucket,
                revision,
                extension,
                compression,
            })
        };
        without_sequence(name, None).or_else(|| {
            let (rest, sequence) = name.rsplit_once('-')?;
            without_sequence(rest, Some(Number::parse(sequence)?))
        })
    }
}

impl fmt::Display for FileName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = match self.side {
            Side::Map => "-m",
            Side::Unstated if self.batch == 0 && self.sequence.is_none() => "",
            Side::Reduce | Side::Unstated => "-r",
        };
        let batch =
            if self.is_bucket { format!("_{}", Number::new(self.batch)) } else { batch_tag(self.batch) };
        write!(f, "{}{side}-{}{batch}", self.stem, self.number)?;
        self.sequence.iter().try_for_each(|sequence| write!(f, "-{sequence}"))?;
        if self.is_bucket {
            write!(f, "_{}", self.number)?;
        }
        if self.revision > 0 {
            write!(f, ".{}", Number::new(self.revision))?;
        }
        write!(f, "{}{}", self.extension, self.compression)
    }
}

/// An underscore sorts after a dash and a dot, so a later batch's names sort after those of the first.
fn batch_tag(batch: u32) -> String {
    if batch == 0 { String::new() } else { format!("_{}", Number::new(batch)) }
}

fn split_batch(text: &str) -> Option<(&str, u32)> {
    text.split_once('_').map_or(Some((text, 0)), |(rest, batch)| Some((rest, Number::parse(batch)?.value)))
}

/// Whether a file of this name holds rows that another program has written.
pub fn is_foreign_part(name: &str) -> bool {
    !is_hidden(name) && name.to_ascii_lowercase().ends_with(".parquet") && FileName::parse(name).is_none()
}

/// Whether readers of a table pass over a file or a folder of this name.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

/// The name of the file of a batch's rejected records.
pub fn rejects(batch: u32) -> String {
    format!("{REJECTED}{}", batch_tag(batch))
}

/// The batch whose rejected records a file of this name holds, if it is such a file.
pub fn batch_of_rejects(name: &str) -> Option<u32> {
    split_batch(name.strip_prefix(REJECTED)?).filter(|(rest, _)| rest.is_empty()).map(|(_, batch)| batch)
}

/// What a format adds to the names of its files.
pub fn extension(format: OutputFormat, is_tsv: bool) -> &'static str {
    let usual = EXTENSIONS.iter().find(|(_, known)| *known == format).map_or("", |(extension, _)| extension);
    if is_tsv && format == OutputFormat::Csv { TSV } else { usual }
}

/// What compression adds to a name.
pub fn compression_ending(compression: Compression) -> &'static str {
    COMPRESSIONS[usize::from(compression == Compression::Zstd)].0
}

/// The extension of an output's files, and what compression adds to it.
pub fn endings(output: &Output) -> (&'static str, &'static str) {
    (extension(output.format, output.is_tsv), output.compression().map_or("", compression_ending))
}

/// The format that a name shows, whether it is `.tsv`, and its compression.
pub fn format_of(name: FileName) -> (OutputFormat, bool, Codec) {
    let format =
        EXTENSIONS.iter().find(|(extension, _)| *extension == name.extension).map(|(_, format)| *format);
    let codec = COMPRESSIONS.iter().find(|(ending, _)| *ending == name.compression).map(|(_, codec)| *codec);
    (format.unwrap_or_default(), name.extension == TSV, codec.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_in_the_order_of_their_rows_and_parse_back() {
        let names = [
            "part-00000.gz",
            "part-r-00000-00000.csv.gz",
            "part-r-00000-00001.00007.csv.gz",
            "part-r-00000-00002.csv.gz",
            "part-r-00000.csv",
            "part-r-00000_00001-000007.parquet",
            "part-r-00000_00002",
            "part-r-00003_00000-00002_00003.parquet",
            "part-r-00003_00003.parquet",
            "part-r-00003_00003_00003.parquet",
            "x-r-00001-m-00002.zst",
        ];
        assert!(names.is_sorted());
        assert_eq!(names.map(|name| FileName::parse(name).unwrap().to_string()), names);
        assert_eq!(
            ["part-r-1", "part-r-00000_1", "part-00000-00000", "part-r-00000.txt"].map(FileName::parse),
            [None; 4]
        );
        assert_eq!(["_rejected", &rejects(3), "_rejected2"].map(batch_of_rejects), [Some(0), Some(3), None]);
    }
}
