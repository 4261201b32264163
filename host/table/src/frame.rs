//! Some rows, column by column, as a mapper filters them and computes from them.

use std::rc::Rc;

use arrow_array::{ArrayRef, BooleanArray, UInt32Array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, BooleanBufferBuilder, Buffer};
use arrow_schema::ArrowError;
use arrow_select::filter::FilterBuilder;

use crate::{Arena, DataType, Field, Physical, Values, arrow_type, packed, primitive_array};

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

    /// A column of this type, whose values have the bits of these words unless they are null.
    pub fn of_words<W: ArrowNativeType>(
        words: Vec<W>,
        is_valid: impl Fn(usize) -> bool,
        data_type: &DataType,
    ) -> Self {
        let nulls = (!(0..words.len()).all(&is_valid))
            .then(|| BooleanBuffer::collect_bool(words.len(), is_valid).into());
        Self::of_flat_arrow(primitive_array(Buffer::from_vec(words), nulls, &arrow_type(data_type)))
            .expect("words are not nested")
    }

    /// A column of these numbers.
    pub fn of_numbers(numbers: &[u32]) -> Self {
        Self::of_words(numbers.to_vec(), |_| true, &DataType::Unsigned(32))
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

    /// The values of these `rows`, which `take_arrow` gives of an Arrow array.
    fn take(&self, rows: &[u32], take_arrow: impl FnOnce(&ArrayRef) -> Result<ArrayRef, ArrowError>) -> Self {
        match self {
            Self::Arrow(array, _) => {
                let taken = take_arrow(array).expect("the array has these rows");
                let physical = Physical::of(&taken);
                Self::Arrow(taken, physical)
            }
            Self::Fields(fields) => Self::Fields(rows.iter().map(|row| fields[*row as usize]).collect()),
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
        let rows = UInt32Array::from(rows);
        self.take_with(rows.values(), |array| arrow_select::take::take(array, &rows, None))
    }

    fn take_with(
        &self,
        rows: &[u32],
        take_arrow: impl Fn(&ArrayRef) -> Result<ArrayRef, ArrowError>,
    ) -> Self {
        Self {
            columns: self.columns.iter().map(|column| column.take(rows, &take_arrow)).collect(),
            ids: rows.iter().map(|row| self.ids[*row as usize]).collect(),
            source: self.source,
        }
    }

    /// Drops all rows but those with these indexes, which rise.
    pub fn retain(&mut self, rows: Vec<u32>) {
        /// With runs of so many rows on average, those are quicker to copy whole.
        const LONG_RUN: usize = 16;
        let dropped = self.rows() - rows.len();
        if dropped * LONG_RUN > rows.len() {
            *self = self.take(rows);
        } else if dropped > 0 {
            let (mut kept, mut rest) = (BooleanBufferBuilder::new(self.rows()), &rows[..]);
            while let Some(&first) = rest.first() {
                let len = rest.iter().zip(first..).take_while(|(row, next)| *row == next).count();
                kept.append_n(first as usize - kept.len(), false);
                kept.append_n(len, true);
                rest = &rest[len..];
            }
            kept.resize(self.rows());
            let filter = FilterBuilder::new(&BooleanArray::new(kept.finish(), None)).optimize().build();
            *self = self.take_with(&rows, |array| filter.filter(array));
        }
    }
}

/// The indexes of the rows that are kept.
#[inline(always)]
pub fn kept_rows(are_kept: impl ExactSizeIterator<Item = bool>) -> Vec<u32> {
    // Every index is written, and only some are kept, since a branch here is hard to predict.
    let (mut rows, mut kept) = (vec![0; are_kept.len()], 0);
    for (row, is_kept) in (0..).zip(are_kept) {
        rows[kept] = row;
        kept += usize::from(is_kept);
    }
    rows.truncate(kept);
    rows
}
