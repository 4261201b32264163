//! The CSV dialect that a job and its mapper state, before any file is looked at.

use partita_csv::Quotes;
use partita_csv::sniff::USUAL_DELIMITERS;
use partita_job::{Format, Input};
use partita_sdk::Declaration;
use serde::{Deserialize, Serialize};

/// What a job and its mapper say about an input of CSV.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CsvRules {
    /// Whether the input's format is CSV. A mapper may also read CSV from single lines.
    is_format: bool,
    /// Whether the mapper splits its fields by these rules, and so needs a single delimiter.
    pub(super) is_mappers: bool,
    /// Whether the mapper reads any table, so that a name that ends in `.tsv` gives the delimiter.
    follows_names: bool,
    pub(super) delimiter: Option<u8>,
    /// The columns that the mapper looks up by name.
    pub(super) names: Vec<Vec<u8>>,
    pub(super) quote: Option<u8>,
    pub(super) quote_is_explicit: bool,
    pub(super) escape: Option<u8>,
}

impl CsvRules {
    /// The rules of an input with this mapper, or `None` if the input is not read as CSV.
    pub fn of(input: &Input, mapper: Option<&Declaration>) -> Option<Self> {
        let is_format = input.format == Some(Format::Csv);
        let is_mappers = mapper.is_some_and(|mapper| mapper.reads_csv);
        (is_format || is_mappers).then(|| Self {
            is_format,
            is_mappers,
            follows_names: mapper.is_some_and(|mapper| mapper.reads_tables),
            delimiter: mapper.and_then(|mapper| mapper.delimiter),
            names: mapper.map(|mapper| mapper.names.clone()).unwrap_or_default(),
            quote: input.quote,
            quote_is_explicit: input.quote_is_explicit,
            escape: input.escape,
        })
    }

    /// The rules of one file, which may be named `.tsv`.
    pub(super) fn for_file(&self, is_tsv: bool) -> Self {
        Self { delimiter: self.delimiter.or((is_tsv && self.follows_names).then_some(b'\t')), ..self.clone() }
    }

    /// Whether a record may go on after a line end.
    pub(super) fn joins_lines(&self) -> bool {
        self.is_format && self.quote.is_some()
    }

    /// How quotes are found, if they can join lines. Until the delimiter is known, a quote opens a field
    /// after any of the usual ones.
    pub(super) fn quotes(&self, delimiter: Option<u8>) -> Option<Quotes> {
        let delimiters = delimiter.map_or(USUAL_DELIMITERS, |delimiter| [delimiter; 4]);
        Some(Quotes::new(delimiters, self.quote.filter(|_| self.is_format)?, self.escape))
    }
}
