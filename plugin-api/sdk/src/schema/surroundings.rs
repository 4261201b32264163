//! What the host tells a component that uses the schema.

use super::Schema;

/// What the rest of the job does with a mapper's values. If nothing is set, they are never looked at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Wants {
    /// It reads or writes their text form.
    pub text: bool,
    /// A component reads their columns.
    pub columns: bool,
    /// The output writes their columns, so no row may have more.
    pub table: bool,
    /// The output keeps the types of keys and values.
    pub types: bool,
}

/// An input file, as the host found it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct File<'a> {
    /// Its name, as the job gives it.
    pub name: &'a str,
    /// Its header record.
    pub header: Option<&'a [u8]>,
    /// How many lines stand above that.
    pub skipped_lines: u64,
    /// How it is written, if it is read as CSV.
    pub csv: Option<CsvFile>,
}

/// How one CSV file is written. The host has cut its records by the same rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CsvFile {
    /// What stands between fields.
    pub delimiter: u8,
    /// What stands around a field that holds a delimiter or a line break.
    pub quote: Option<u8>,
    /// What may stand before a quote inside quotes, besides another quote.
    pub escape: Option<u8>,
    /// Neither the job nor a header shows the delimiter.
    pub assumed_delimiter: bool,
    /// Most of its first rows end in a delimiter too many.
    pub trailing_delimiter: bool,
    /// The job, or its first rows, show that quotes are quoting and not text.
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
    /// The keys that a partitioner or a reducer gets.
    pub key: Option<&'a Schema>,
    /// The values that it gets: one schema, or one for each input.
    pub values: &'a [Schema],
    /// A mapper's file.
    pub file: Option<File<'a>>,
    /// The entries of a mapper's `input.null`.
    pub nulls: &'a [String],
    /// What a mapper's survey noted.
    pub notes: Option<&'a [u8]>,
    /// What the job does with values.
    pub wants: Wants,
}
