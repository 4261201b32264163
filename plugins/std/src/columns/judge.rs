//! Judges the fields of an input's first rows: which columns hold numbers or dates, and in which notation.

use partita_sdk::Result;
use partita_sdk::schema::File;
use partita_table::InferredType;
use partita_table::notation::{Notation, NotationInference, Place, Verdict};

use super::first_records::{FirstRecords, line_count};
use super::stray::flag;
use super::{Divider, RepeatedHeader, Stray, Warning};

/// How many of an input's first rows are judged, unless they pass [`SAMPLE_BYTES`] first.
const SAMPLE_ROWS: usize = 20_000;
const SAMPLE_BYTES: usize = 16 << 20;
/// Beyond those, it looks whether any column is still open after each so many rows.
const ROWS_AT_A_TIME: usize = 1024;

/// What the rows have shown so far.
#[derive(Debug)]
pub struct Judge {
    columns: Vec<(InferredType, NotationInference)>,
    /// How many more rows and bytes are to be judged in any case.
    unjudged: (usize, usize),
    files: Vec<String>,
    has_semicolons: bool,
    /// Whether every field has been in quotes, in the files whose header has.
    pub quotes_all: bool,
    /// The first row of totals that has ended a file: its place, and the index and the text of its label.
    totals: Option<(Place, usize, Vec<u8>)>,
}

/// Whether a field labels a row of totals.
fn is_total(field: &[u8]) -> bool {
    let label = field.trim_ascii();
    let label = label.strip_suffix(b":").unwrap_or(label);
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"]
        .iter()
        .any(|word| label.eq_ignore_ascii_case(word.as_bytes()))
}

/// How one file's fields are found.
pub struct FileFields<'a, D> {
    pub divider: &'a mut D,
    /// The input's column for each field.
    pub indexes: &'a [Option<usize>],
    pub nulls: &'a [Vec<u8>],
}

impl Judge {
    /// A judge of the first rows, or else of `all_rows`.
    pub fn new(all_rows: bool) -> Self {
        let unjudged = if all_rows { (usize::MAX, usize::MAX) } else { (SAMPLE_ROWS, SAMPLE_BYTES) };
        Self {
            columns: Vec::new(),
            unjudged,
            files: Vec::new(),
            has_semicolons: false,
            quotes_all: true,
            totals: None,
        }
    }

    fn is_sampling(&self) -> bool {
        self.unjudged.0 > 0 && self.unjudged.1 > 0
    }

    /// Whether it needs more rows. The job needs to know whether some columns have values, and for some their notation.
    pub fn is_open(&self, [need_values, need_notation]: &[Vec<usize>; 2]) -> bool {
        let is_disputed = |index: &usize| {
            matches!(
                self.columns[*index].1.verdict(false, false),
                Some(Verdict::Unclear { is_disputed: true, .. })
            )
        };
        self.is_sampling()
            || need_values.iter().any(|index| !self.columns[*index].0.has_values())
            || need_notation.iter().any(is_disputed)
    }

    /// Judges as many records of a file as it must, of an input that has `width` columns so far.
    pub fn visit(
        &mut self,
        file: &File,
        records: FirstRecords,
        FileFields { divider, indexes, nulls }: FileFields<impl Divider>,
        (width, needs): (usize, &[Vec<usize>; 2]),
    ) -> Result {
        self.columns.resize_with(width, Default::default);
        let number = self.files.len();
        self.files.push(file.name.into());
        self.has_semicolons |= file.csv.is_some_and(|csv| csv.delimiter == b';');
        let header = file.header.and_then(|text| RepeatedHeader::new(text, &divider.fields(text).ok()?));
        let is_header_quoted = file.header.is_none_or(|text| divider.visit(text, |_, _| ()));
        let (mut line, mut kept) =
            (1 + file.skipped_lines + file.header.map_or(0, line_count), records.kept.iter());
        let (mut rows_left, mut totals, mut labels) = (0, None, 0);
        loop {
            if rows_left == 0 && !self.is_open(needs) {
                return Ok(());
            }
            rows_left =
                if self.is_sampling() { 0 } else { (rows_left + ROWS_AT_A_TIME - 1) % ROWS_AT_A_TIME };
            let record = match kept.next() {
                Some(record) => record,
                None if let Some(record) = records.rest.next()? => record.data.bytes(),
                None => {
                    // A label that other rows have too is an ordinary value.
                    self.totals = self.totals.take().or(totals.filter(|_| labels == 1));
                    return Ok(());
                }
            };
            self.unjudged = (self.unjudged.0.saturating_sub(1), self.unjudged.1.saturating_sub(record.len()));
            let is_header = header.as_ref().is_some_and(|header| {
                header.may_match(record)
                    && header.confirm(record, |text| divider.fields(text).ok()).unwrap_or(true)
            });
            if !is_header && !record.is_empty() {
                let mut is_first = true;
                let is_quoted = divider.visit(record, |index, field| {
                    if is_first && !field.is_empty() {
                        let column = indexes.get(index).copied().flatten().filter(|_| is_total(field));
                        totals = column.map(|column| ((number, line), column, field.to_vec()));
                        (is_first, labels) = (false, labels + usize::from(totals.is_some()));
                    }
                    if let Some(&Some(index)) =
                        indexes.get(index).filter(|_| !nulls.iter().any(|null| null == field))
                    {
                        self.columns[index].0.add_text(field);
                        self.columns[index].1.add(field, (number, line));
                    }
                });
                self.quotes_all &= is_quoted || !is_header_quoted;
            }
            line += line_count(record);
        }
    }

    /// The type of each column's text as it stands.
    pub fn inferred(&self) -> Vec<InferredType> {
        self.columns.iter().map(|(inferred, _)| *inferred).collect()
    }

    /// How to read each column, unless it is standard or text.
    pub fn verdicts(&self) -> Vec<Option<Verdict>> {
        let among_commas = self.columns.iter().any(|(_, inference)| {
            matches!(inference.verdict(false, false), Some(Verdict::Clear { notation: Notation::Number(style), .. }) if style.has_comma())
        });
        self.columns
            .iter()
            .map(|(_, inference)| inference.verdict(among_commas, self.has_semicolons))
            .collect()
    }

    /// The warning for a last row that is labelled as one of totals, unless the job's `condition` names that label.
    pub fn totals_warning(&self, name_of: impl Fn(usize) -> Vec<u8>, condition: &str) -> Option<Warning> {
        let ((file, line), index, label) = self.totals.as_ref()?;
        let [column, label] =
            [&name_of(*index), label].map(|text| String::from_utf8_lossy(text).into_owned());
        let cure = flag(
            "--where",
            format!("\"{}\" IS DISTINCT FROM '{label}'", column.replace('"', "\"\"")).as_bytes(),
        );
        let message = format!(
            "line {line} of {} looks like a row of totals, and is read as any other. To drop it, pass {cure}, or give the mapper that `where`",
            self.files[*file]
        );
        (!condition.contains(&label) && self.columns.len() > 1).then_some(Warning { column, message })
    }

    /// The warning for the column with this index and name, if it has a stray.
    pub fn warning(&self, index: usize, name: &[u8], verdict: Option<&Verdict>) -> Option<Warning> {
        let inference = &self.columns[index].1;
        let ((file, line), text) = inference.stray()?;
        let stray = match verdict {
            Some(Verdict::Clear { notation, inferred, .. }) => {
                Stray { type_name: notation.to_string(), ..Stray::new(name, text, *inferred) }
            }
            _ => Stray::new(name, text, inference.standard_type()),
        };
        Some(stray.warning(&format!(" on line {line} of {}", self.files[file])))
    }
}
