//! What the host knows of a mapper's input as a table.

use partita_sdk::Schema;
use partita_table::notation::Verdict;

use super::Uses;

/// What the records of a table are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TableFormat {
    /// Lines of text, or not known yet.
    #[default]
    Lines,
    /// CSV.
    Csv,
    /// JSON Lines.
    JsonLines,
    /// Rows that have a field for each of the table's columns.
    Rows,
    /// Rows that have a field for each column in the mapper's [`names`](partita_sdk::Declaration::names), as those
    /// of Parquet do.
    ChosenRows,
}

/// A mapper's input. Only the schemas' columns matter.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KnownTable {
    /// What its records are.
    pub format: TableFormat,
    /// The columns of an input of rows.
    pub columns: Schema,
    /// The columns of the `name=value` folders above its files. One is [`in_key`](partita_sdk::Column::in_key) if a manifest
    /// says that no file has it.
    pub folders: Schema,
    /// The columns to which `input.types` gives a type. One with no exact type is known to hold words.
    pub types: Schema,
    /// How to read the columns to which `input.types` gives a notation, and those of the folders that have one.
    pub verdicts: Vec<(String, Verdict)>,
    /// What the table that the run adds to remembers of columns, as `input.types` would say it. The input may lack them.
    pub remembered: Vec<(String, String)>,
    /// The columns of the table being added to that must keep their type: numbers if the flag is `true`, and else
    /// times. Any other field there makes a bad record.
    pub kept: Vec<(String, bool)>,
    /// What the rest of the job needs of the columns.
    pub uses: Uses,
    /// Whether it is known, and not just a default, that its files have a header or have none.
    pub header_is_known: bool,
    /// The columns of a whole record that the partitioner and the reducer name. A name that starts with a slash
    /// is a JSON pointer.
    pub needed: Schema,
    /// Whether the job reads only those.
    pub needs_no_others: bool,
    /// The row of the folders above the instance's file.
    pub folder_row: Vec<u8>,
    /// Whether a program wrote that file, so that each record is a row, even one that is blank or looks like
    /// the header.
    pub machine_written: bool,
}
