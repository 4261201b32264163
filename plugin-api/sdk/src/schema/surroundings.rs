//! What the host tells a component that uses the schema.

use super::Schema;

/// What the rest of the job does with a mapper's values. If nothing is set, they are never looked at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Wants {
    /// The job reads or writes their text form.
    pub text: bool,
    /// A component reads their columns.
    pub columns: bool,
    /// The output writes their columns, so no row may have more fields than there are columns.
    pub table: bool,
    /// The output keeps the types of keys and values.
    pub types: bool,
}

/// An input file, as the host found it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct File<'a> {
    /// Its name, as the job gives it.
    pub name: &'a str,
    /// Its header record, if it has one.
    pub header: Option<&'a [u8]>,
    /// How many lines were skipped above the header.
    pub skipped_lines: u64,
    /// How it is written, if it is read as CSV.
    pub csv: Option<CsvFile>,
}

/// The dialect of one CSV file. The host has found its records by the same rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CsvFile {
    /// The byte that separates fields.
    pub delimiter: u8,
    /// The byte that encloses a field that holds a delimiter or a line break.
    pub quote: Option<u8>,
    /// The byte that escapes a quote inside quotes. A doubled quote works too.
    pub escape: Option<u8>,
    /// Whether the delimiter is a guess, because neither the job nor a header shows it.
    pub assumed_delimiter: bool,
    /// Whether most of the first rows end in an extra delimiter.
    pub trailing_delimiter: bool,
    /// Whether the job or the first rows show that quotes enclose fields, and are not ordinary text.
    pub certain_quotes: bool,
}

impl CsvFile {
    /// Commas and double quotes, as RFC 4180 has them.
    pub const STANDARD: Self = Self {
        delimiter: b',',
        quote: Some(b'"'),
        escape: None,
        assumed_delimiter: false,
        trailing_delimiter: false,
        certain_quotes: false,
    };
}

/// All that a host adds to an instance's setup. Components read it through [`Setup`](crate::Setup).
#[derive(Debug, Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// The schema of the keys that a partitioner or a reducer gets.
    pub key: Option<&'a Schema>,
    /// The schema of the values that it gets, or one for each input.
    pub values: &'a [Schema],
    /// The file of a mapper's split.
    pub file: Option<File<'a>>,
    /// The entries of a mapper's `input.null`.
    pub nulls: &'a [String],
    /// What a mapper's survey noted.
    pub notes: Option<&'a [u8]>,
    /// The instance's task.
    pub task: crate::raw_task::Task<'a>,
    /// The job's splits.
    pub splits: partita_abi::split::Splits,
    /// The folder for temporary files.
    pub temp: Option<&'a std::path::Path>,
    /// What the job does with values.
    pub wants: Wants,
}
