//! Finds the columns of Parquet, or of an earlier step. The host has given their names and types.

use std::collections::BTreeSet;

use partita_sdk::prelude::*;
use partita_sdk::{Column, Form, Type};
use partita_table::{DataType, Field, packed};

use super::Scanned;
use crate::columns::{
    ColumnChoice, ColumnRef, ColumnSource, FoundColumn, Header, Names, Row, Selection, TableFormat,
};

pub struct TypedRows {
    /// The names of the columns that the job uses, in the table's order.
    names: Vec<Vec<u8>>,
    /// How many of a record's first fields are looked at.
    width: usize,
    /// The type of each field of a record.
    pub types: Vec<DataType>,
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

    fn is_typed(&self) -> bool {
        true
    }
}

impl TypedRows {
    pub fn new(setup: &Setup, choice: &ColumnChoice) -> Result<(Self, Selection)> {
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
        let types = columns.iter().take(source.width).map(DataType::of_fields).collect();
        Ok((Self { names, width: source.width, types, is_provisional: source.is_provisional }, selection))
    }

    pub fn declare(&self, mut declaration: Declaration) -> Declaration {
        declaration.value.iter_mut().for_each(|value| value.provisional = self.is_provisional);
        Declaration { names: self.names.clone(), ..declaration }
    }

    /// A record of an earlier step is a packed row, written as the one field of a line.
    #[inline]
    pub fn scan<'a>(&self, record: &'a [u8], row: &mut Row<'a>) -> Scanned {
        let mut fields = Field::of_written(Form::Row, record, row.arena).bytes;
        row.fields.extend((0..self.width).map(|_| packed::take(&mut fields)));
        Scanned::Row
    }
}
