//! Matches the columns of one file to those of its whole input, whose files may order them differently.

use partita_sdk::{Column, Error, Result, Setup, Type};
use partita_table::InferredType;
use partita_table::notation::Verdict;

use super::header::{ENDINGS_HINT, file_error};
use super::survey::Notes;
use super::{
    ColumnChoice, ColumnRef, Divider, FoundColumn, Header, Names, Renames, RepeatedHeader, Warning,
    numbered_name,
};

/// Finds columns in the instance's file, and names them as the input's first file does. The slot of a
/// [`FoundColumn`] column is its index in the file.
pub struct TableFile {
    file: String,
    /// The file's own header. A trial has none.
    header: Option<Header>,
    repeated_header: Option<RepeatedHeader>,
    renames: Renames,
    has_header: bool,
    /// The columns of the whole input.
    columns: Header,
    /// Whether each of them was guessed to hold numbers or times.
    null_markers: Vec<bool>,
    inferred: Vec<InferredType>,
    verdicts: Vec<Option<Verdict>>,
    pub warnings: Vec<Warning>,
    /// Whether the input's first rows have had every field in quotes, where their header has.
    pub quotes_all: bool,
    /// Whether a column that only other files have is null here.
    may_lack_columns: bool,
    first_header: Option<Vec<u8>>,
    /// The delimiter of the input's first file.
    pub delimiter: Vec<u8>,
}

impl TableFile {
    pub fn new(setup: &Setup, choice: &ColumnChoice, divider: &mut impl Divider) -> Result<Self> {
        let file = setup.file().unwrap_or("the input");
        let names = setup
            .header()
            .map(|text| divider.fields(text))
            .transpose()
            .map_err(|why| file_error(file, why))?;
        let repeated_header =
            setup.header().zip(names.as_ref()).and_then(|(text, names)| RepeatedHeader::new(text, names));
        let names = names
            .map(|names| choice.renames.apply(names))
            .transpose()
            .map_err(|why| file_error(file, why))?;
        let Notes {
            names: columns,
            header: first_header,
            delimiter,
            null_markers,
            inferred,
            verdicts,
            warnings,
            quotes_all,
        } = Notes::of(setup)?;
        Ok(Self {
            file: file.into(),
            header: names.map(Header::new),
            repeated_header,
            renames: choice.renames.clone(),
            verdicts,
            warnings,
            quotes_all,
            has_header: setup.has_header(),
            columns: Header::new(columns),
            null_markers,
            inferred,
            may_lack_columns: choice.for_any_table,
            first_header,
            delimiter,
        })
    }

    /// How many fields the file's header has.
    pub fn header_width(&self) -> Option<usize> {
        self.header.as_ref().map(|header| header.names().len())
    }

    /// The matcher for the file's header among its records.
    pub fn repeated_header(&self) -> Option<RepeatedHeader> {
        self.repeated_header.clone()
    }

    /// Finds `column` in this file. `option` is the option that names it, for errors.
    pub fn find(&self, option: &str, column: &ColumnRef) -> Result<FoundColumn> {
        let known = self.columns.find(column).ok();
        let slot = match (&self.header, column.index()) {
            (Some(header), _) if self.may_lack_columns && known.is_some() && !header.has(column) => {
                FoundColumn::MISSING
            }
            (Some(header), _) => header.find(column).map_err(|error| file_error(&self.file, error))?,
            (None, index) if self.has_header || index.is_some() || known.is_some() => known.unwrap_or(0),
            (None, _)
                if self.columns.names().is_empty()
                    && column.name().is_some_and(|name| self.may_name(name)) =>
            {
                0
            }
            (None, _) => {
                let hint = format!("names need `header = true` in [input], or `rename`. {ENDINGS_HINT}");
                return Err(Error::option(
                    option,
                    format_args!("{column} is not a column number from 1, and {hint}"),
                ));
            }
        };
        let unknown = || Column::new(column.name().unwrap_or_default(), Type::Text);
        Ok(FoundColumn { slot, column: known.map_or_else(unknown, |index| self.column(index)) })
    }

    /// Whether a column of a file with no header may have this name.
    fn may_name(&self, name: &str) -> bool {
        ColumnRef::numbered(name).is_some() || self.renames.gives(name.as_bytes())
    }

    /// The names in the input's headers, once they have been seen.
    pub fn names(&self) -> Names {
        match self.columns.names() {
            [] => Names::Unknown,
            names if self.has_header => {
                Names::Listed(names.iter().filter(|name| !name.is_empty()).cloned().collect())
            }
            _ => Names::Unknown,
        }
    }

    /// Whether the input has a column with this name.
    pub fn has(&self, name: &[u8]) -> bool {
        self.columns.has_name(name)
    }

    /// As [`ColumnSource::sampled`](super::ColumnSource::sampled).
    pub fn sampled(&self) -> Vec<(Vec<u8>, InferredType)> {
        self.inferred.iter().enumerate().map(|(index, inferred)| (self.name(index), *inferred)).collect()
    }

    /// As [`ColumnSource::verdicts`](super::ColumnSource::verdicts).
    pub fn verdicts(&self) -> Vec<(Vec<u8>, Verdict)> {
        let verdicts = self.verdicts.iter().enumerate();
        let named = verdicts
            .filter_map(|(index, verdict)| verdict.clone().map(|verdict| (self.name(index), verdict)));
        named.filter(|(name, _)| self.columns.count(name) < 2).collect()
    }

    /// For each field of this file, whether its column's first rows have been text or nothing. `is_string` tells which names the
    /// job gives that type.
    pub fn text_fields(&self, is_string: impl Fn(&[u8]) -> bool) -> Vec<bool> {
        let mut are_text = vec![true; self.width()];
        for (index, (inferred, file_index)) in self.inferred.iter().zip(self.file_indexes()).enumerate() {
            let has_values =
                inferred.data_type() != partita_table::DataType::String || self.verdicts[index].is_some();
            if has_values && file_index < are_text.len() && !is_string(&self.name(index)) {
                are_text[file_index] = false;
            }
        }
        are_text
    }

    fn column(&self, index: usize) -> Column {
        let null_markers = self.null_markers.get(index).is_some_and(|guess| *guess);
        Column { null_markers, ..Column::new(self.name(index), Type::Text) }
    }

    fn name(&self, index: usize) -> Vec<u8> {
        let name = self.columns.names().get(index).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| numbered_name(index))
    }

    /// The index in this file of each of the input's columns, or [`FoundColumn::MISSING`]. It is never
    /// empty.
    pub fn file_indexes(&self) -> Vec<usize> {
        match &self.header {
            Some(header) if !self.columns.names().is_empty() => header
                .indexes_of(&self.columns)
                .into_iter()
                .map(|file_index| file_index.unwrap_or(FoundColumn::MISSING))
                .collect(),
            _ => (0..self.columns.names().len().max(1)).collect(),
        }
    }

    /// Whether this file has all of the input's columns, in their order.
    pub fn is_in_order(&self) -> bool {
        self.file_indexes().into_iter().enumerate().all(|(index, file_index)| index == file_index)
    }

    /// How many of this file's fields belong to a column of the input.
    pub fn width(&self) -> usize {
        self.file_indexes()
            .into_iter()
            .filter(|file_index| *file_index != FoundColumn::MISSING)
            .max()
            .map_or(0, |last| last + 1)
    }

    /// Every column of the input.
    pub fn all(&self) -> Vec<FoundColumn> {
        let found = |(index, slot)| FoundColumn { slot, column: self.column(index) };
        self.file_indexes().into_iter().enumerate().map(found).collect()
    }

    /// The columns from `first` to the last.
    pub fn rest(&self, first: FoundColumn) -> Vec<FoundColumn> {
        let found = |slot| FoundColumn { slot, column: self.column(slot) };
        let later = (first.slot + 1..self.columns.names().len()).map(found);
        [first].into_iter().chain(later).collect()
    }

    /// The header over these columns, or over all. `write` appends one name as the file would spell it.
    pub fn header(&self, columns: Option<&[FoundColumn]>, write: impl Fn(&[u8], &mut Vec<u8>)) -> Vec<u8> {
        let spelled = |columns: &[FoundColumn]| {
            let mut text = Vec::new();
            for (index, found) in columns.iter().enumerate() {
                text.extend_from_slice(if index > 0 { &self.delimiter } else { &[] });
                write(&found.column.name, &mut text);
            }
            text
        };
        match columns {
            Some(columns) => spelled(columns),
            None => self.first_header.clone().unwrap_or_else(|| spelled(&self.all())),
        }
    }
}
