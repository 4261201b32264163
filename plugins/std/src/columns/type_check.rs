//! Holds the fields of a column to the type that `input.types` gives it.

use partita_sdk::{Datum, Error, Type, row};
use partita_table::{Arena, DataType, Encoding, Field, Frame};

use super::ColumnRef;
use super::load::Failures;

/// A column whose every field must be of the type that the job gives it.
#[derive(Debug)]
pub struct TypeCheck {
    pub(super) index: usize,
    pub(super) column: ColumnRef,
    pub(super) data_type: DataType,
    /// Whether the source has types, so that `NaN` is a float and not a marker.
    pub(super) is_typed: bool,
}

impl TypeCheck {
    /// Makes a marker among numbers or times null, and fails each row with a field that the type does not hold.
    pub fn apply<'a>(&self, frame: &mut Frame<'a>, arena: &'a Arena, failures: &mut Failures) {
        let (Self { column, data_type, .. }, array) = (self, &mut frame.columns[self.index]);
        let takes_markers = !matches!(data_type.kind(), Type::Text | Type::Json);
        let keeps_nan = self.is_typed && matches!(data_type, DataType::Float(_));
        let scratch = &mut Vec::new();
        let fields = array.fields_mut(frame.ids.len(), arena).iter_mut().zip(&frame.ids);
        for (field, id) in
            fields.filter(|(field, _)| matches!(field.encoding, Encoding::Text | Encoding::String))
        {
            if takes_markers && row::is_null_marker(field.bytes) && !(keeps_nan && field.bytes == b"NaN") {
                *field = Field::NULL;
            } else if !(data_type.holds(field.bytes, scratch)
                || field.is_string() && *data_type == DataType::Json)
            {
                let field = Datum::new(field.bytes);
                let reason = format_args!(
                    "in field {column}, {field} is not of the type {data_type} that input.types gives"
                );
                failures.entry(*id).or_insert(Error::reject(reason));
            }
        }
    }
}
