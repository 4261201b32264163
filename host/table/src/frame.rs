//! Some rows, column by column, as a mapper filters them and computes from them.

use std::rc::Rc;

use arrow_array::{ArrayRef, UInt32Array};

use crate::{Arena, Field, Physical, Values, packed};

/// The values of one column.
#[derive(Debug, Clone)]
pub enum Array<'a> {
    /// An Arrow array of the column's type that is not nested, and its buffers.
    Arrow(ArrayRef, Physical),
    /// Views of an input of text or of packed rows, or what has been computed.
    Fields(Rc<[Field<'a>]>),
    /// The same field for every row.
    Constant(Field<'a>),
}

impl<'a> Array<'a> {
    /// The values of an Arrow array. Nested ones are packed into `arena`.
    pub fn of_arrow(array: ArrayRef, arena: &'a Arena) -> Self {
        let physical = Physical::of(&array);
        let nested = |row| match physical.is_null(row) {
            true => Field::NULL,
            false => Field::binary(arena.text(|bytes| packed::write_nested(&physical, row, bytes))),
        };
        match physical.values {
            Values::Null => Self::Constant(Field::NULL),
            Values::List(..) | Values::Struct(_) => Self::Fields((0..array.len()).map(nested).collect()),
            _ => Self::Arrow(array, physical),
        }
    }

    /// The values of an Arrow array that is not nested, and so needs no arena.
    pub fn of_flat_arrow(array: ArrayRef) -> Option<Self> {
        let physical = Physical::of(&array);
        (!matches!(physical.values, Values::List(..) | Values::Struct(_)))
            .then_some(Self::Arrow(array, physical))
    }

    /// A column of these numbers.
    pub fn of_numbers(numbers: &[u32]) -> Self {
        Self::of_flat_arrow(std::sync::Arc::new(UInt32Array::from(numbers.to_vec())))
            .expect("numbers are not nested")
    }

    /// The value of one row.
    #[inline(always)]
    pub fn field(&self, row: usize) -> Field<'_> {
        match self {
            Self::Fields(fields) => fields[row],
            Self::Arrow(_, physical) if physical.is_null(row) => Field::NULL,
            Self::Arrow(_, physical) => Field::binary(physical.bytes(row)),
            Self::Constant(field) => *field,
        }
    }

    /// Appends that value to a packed row. A view may lie in `source`.
    #[inline(always)]
    pub fn pack(&self, row: usize, source: &[u8], packed: &mut Vec<u8>) {
        match self {
            Self::Arrow(_, physical) => packed::push_value(physical, row, packed),
            _ => packed::push_near(self.field(row), source, packed),
        }
    }

    /// Its fields, to change them. There are this many `rows`.
    pub fn fields_mut(&mut self, rows: usize, arena: &'a Arena) -> &mut [Field<'a>] {
        let copy = |field: Field| Field { bytes: arena.copy(field.bytes), encoding: field.encoding };
        match *self {
            Self::Arrow(..) => *self = Self::Fields((0..rows).map(|row| copy(self.field(row))).collect()),
            Self::Constant(field) => *self = Self::Fields(std::iter::repeat_n(field, rows).collect()),
            Self::Fields(_) => {}
        }
        let Self::Fields(fields) = self else { unreachable!("they have just been made") };
        Rc::make_mut(fields)
    }

    fn take(&self, rows: &UInt32Array) -> Self {
        match self {
            Self::Arrow(array, _) => {
                let taken = arrow_select::take::take(array, rows, None).expect("the array has these rows");
                let physical = Physical::of(&taken);
                Self::Arrow(taken, physical)
            }
            Self::Fields(fields) => {
                Self::Fields(rows.values().iter().map(|row| fields[*row as usize]).collect())
            }
            Self::Constant(field) => Self::Constant(*field),
        }
    }
}

/// Some rows.
#[derive(Debug, Clone, Default)]
pub struct Frame<'a> {
    /// Their columns.
    pub columns: Vec<Array<'a>>,
    /// A number for each row, by which its record is known when others have been dropped. The numbers rise.
    pub ids: Vec<u32>,
    /// The text in which most of its fields lie, if they are views of one.
    pub source: &'a [u8],
}

impl Frame<'_> {
    /// How many rows it has.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.ids.len()
    }

    /// About how many bytes a packed row of it takes, by a few of them.
    pub fn row_size(&self) -> usize {
        let rows = (0..self.rows()).step_by(self.rows().div_ceil(8).max(1));
        let size = |row| self.columns.iter().map(|column| 1 + column.field(row).bytes.len()).sum::<usize>();
        rows.clone().map(size).sum::<usize>() / rows.len().max(1)
    }

    /// The rows with these indexes.
    pub fn take(&self, rows: Vec<u32>) -> Self {
        let (ids, rows) = (rows.iter().map(|row| self.ids[*row as usize]).collect(), UInt32Array::from(rows));
        Self {
            columns: self.columns.iter().map(|column| column.take(&rows)).collect(),
            ids,
            source: self.source,
        }
    }

    /// Drops all rows but those with these indexes, which rise.
    pub fn retain(&mut self, rows: Vec<u32>) {
        if rows.len() < self.rows() {
            *self = self.take(rows);
        }
    }
}
