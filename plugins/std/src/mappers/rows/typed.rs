//! Maps records that are rows already, as those of Parquet are. The host has given their columns.

use std::collections::BTreeSet;

use partita_sdk::prelude::*;
use partita_sdk::row::{self, STRING_MARK, TAB};
use partita_sdk::schema::TableFormat;
use partita_sdk::{Column, Type};

use crate::columns::{ColumnChoice, ColumnRef, ColumnSource, FoundColumn, Header, Names, Row, Selection};

pub struct TypedRows {
    selection: Selection,
    /// The names of the columns that the job uses, in the table's order.
    names: Vec<Vec<u8>>,
    /// How many of a record's first fields are looked at.
    width: usize,
    row: Row,
    is_provisional: bool,
}

/// A column source whose slots are a record's fields in order.
struct RowsSource<'a> {
    columns: &'a [Column],
    header: Header,
    /// The indexes of the columns that a record has, in order.
    present: Vec<usize>,
    /// Whether the input has not been seen yet, so that any column may exist.
    is_provisional: bool,
    used: BTreeSet<usize>,
    width: usize,
}

impl RowsSource<'_> {
    fn found(&mut self, index: usize, read: bool) -> FoundColumn {
        let slot = self.present.partition_point(|present| *present < index);
        self.used.insert(index);
        self.width = self.width.max(if read { slot + 1 } else { 0 });
        let column = self.columns[index].clone();
        // An earlier step's numbers and times have no exact type, and still group by value.
        let by_value =
            column.exact.is_none() && matches!(column.kind, Type::Number | Type::Date | Type::Time);
        FoundColumn { slot, column: Column { by_value, ..column } }
    }
}

impl ColumnSource for RowsSource<'_> {
    fn find(&mut self, option: &str, column: &ColumnRef) -> Result<FoundColumn> {
        if self.is_provisional {
            return Ok(FoundColumn {
                slot: 0,
                column: Column::new(column.name().unwrap_or_default(), Type::Text),
            });
        }
        let exact =
            self.columns.iter().position(|known| Some(&*known.name) == column.name().map(str::as_bytes));
        let index =
            exact.or_else(|| self.header.find(column).ok()).filter(|index| *index < self.columns.len());
        let missing = || Error::option(option, format_args!("the input has {}", self.header.lack_of(column)));
        Ok(self.found(index.ok_or_else(missing)?, true))
    }

    fn all(&mut self, read: bool) -> Vec<FoundColumn> {
        (0..self.columns.len()).map(|index| self.found(index, read)).collect()
    }

    fn has(&self, name: &[u8]) -> bool {
        self.header.has_name(name)
    }

    fn names(&self) -> Names {
        if self.is_provisional { Names::Unknown } else { Names::Listed(self.header.names().to_vec()) }
    }

    fn is_provisional(&self) -> bool {
        self.is_provisional
    }

    fn header(&self, _columns: Option<&[FoundColumn]>) -> Vec<u8> {
        Vec::new()
    }

    fn records_are_rows(&self) -> bool {
        true
    }
}

impl TypedRows {
    pub fn new(setup: &Setup, choice: &ColumnChoice) -> Result<Self> {
        let (columns, format) = (&choice.table.columns.columns, choice.table.format);
        let mut source = RowsSource {
            columns,
            header: Header::new(columns.iter().map(|column| column.name.clone())),
            present: (0..columns.len()).collect(),
            is_provisional: format == TableFormat::Lines || format == TableFormat::Rows && columns.is_empty(),
            used: BTreeSet::new(),
            width: 0,
        };
        let mut selection = Selection::new(choice, setup, &mut source)?;
        if format == TableFormat::ChosenRows && source.used.len() < columns.len() {
            // Only now is it known which fields the records will have.
            (source.present, source.width) = (source.used.iter().copied().collect(), 0);
            selection = Selection::new(choice, setup, &mut source)?;
        }
        let names = source.used.iter().map(|&index| columns[index].name.clone()).collect();
        let mut row = Row::new(setup);
        row.is_typed = true;
        Ok(Self { selection, names, width: source.width, row, is_provisional: source.is_provisional })
    }

    pub fn declare(&self) -> Result<Declaration> {
        let mut declaration = Declaration { names: self.names.clone(), ..self.selection.declaration() };
        declaration.value.iter_mut().for_each(|value| value.provisional = self.is_provisional);
        Ok(declaration)
    }

    #[inline]
    pub fn map(&mut self, record: Record, out: &mut Output) -> Result {
        let (row, is_plain) = (&mut self.row, self.width == 0 || row::is_plain(&record));
        row.clear();
        for field in scan::delimited(&record, TAB).take(self.width) {
            if is_plain || row::is_plain(field) {
                row.push_slice(&record, field);
            } else {
                row.push_rewritten(field[0] == STRING_MARK, |value| row::append_value(field, value));
            }
        }
        self.selection.emit(&record, &record, row, out)
    }

    pub fn finish(&mut self, out: &mut Output) -> Result {
        self.selection.finish(out)
    }
}
