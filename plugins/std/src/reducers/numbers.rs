//! Reads a value's columns as numbers, for `std.sum` and `std.stats`.

use partita_sdk::prelude::*;
use partita_sdk::row;
use partita_sql::{Accumulator, Operands, Small, Value, read_number};
use partita_table::{Arena, DataType, Encoding, Frame, Written, number, scalar};

use crate::columns::Arguments;
use crate::limits::{MAX_DECIMAL_PLACES, MAX_WHOLE_DIGITS};

const CHOOSE_HINT: &str = "choose the columns of numbers with the mapper's `value`";

/// Reads the numbers of a job's values.
pub struct Numbers {
    pub schema: Schema,
    types: Vec<DataType>,
    /// Whether the output has a fixed number of columns.
    is_table: bool,
}

impl Numbers {
    pub fn new(setup: &Setup) -> Result<Self> {
        let schema = setup.value_schema()?;
        Ok(Self {
            types: schema.columns.iter().map(DataType::of_fields).collect(),
            schema,
            is_table: setup.wants().table,
        })
    }

    /// Appends the state of a value, which has these `accumulators` for each column, and gives how many of those are null. It
    /// rejects a value that is not all numbers and nulls. Every tab ends a column, so that a mapper that declares nothing can emit
    /// several numbers too.
    #[inline(always)]
    pub fn start(&self, accumulators: &[Accumulator], value: Datum, state: &mut Vec<u8>) -> Result<u64> {
        if value.is_absent() {
            return Err(Error::reject(format_args!("the record has no value: {CHOOSE_HINT}")));
        }
        let (mut fields, mut nulls) = (0, 0);
        for field in scan::delimited(&value, row::TAB) {
            match Small::parse(field).filter(|_| !self.holds_floats(fields)) {
                Some(number) => accumulators.iter().for_each(|own| own.start_small(number, state)),
                None => nulls += u64::from(self.start_unusual(accumulators, fields, field, state)?),
            }
            fields += 1;
        }
        if self.is_table && fields > self.types.len() {
            let columns = self.types.len();
            return Err(Error::reject(format_args!(
                r#"the value has {fields} numbers, and its mapper declares {columns}: only output.format = "text" takes the rest"#
            )));
        }
        Ok(nulls)
    }

    #[inline(always)]
    fn holds_floats(&self, index: usize) -> bool {
        matches!(self.types.get(index), Some(DataType::Float(_)))
    }

    /// The slow path of [`start`](Self::start), for one field that is a null, a float, or a marked, long or unusually
    /// written number. It gives whether the field is null.
    #[inline(never)]
    fn start_unusual(
        &self,
        accumulators: &[Accumulator],
        index: usize,
        written: &[u8],
        state: &mut Vec<u8>,
    ) -> Result<bool> {
        let column = self.schema.columns.get(index).filter(|_| !self.schema.undeclared);
        let (field, mut plain) = (self.schema.value(written), Vec::new());
        let value = match field.as_deref() {
            None => Value::Null,
            Some(text)
                if self.holds_floats(index)
                    && let Some(double) = number::parse_double(text) =>
            {
                Value::Double(double)
            }
            Some(text) if let Some(number) = Written::parse(text) => exact(number, text, &mut plain)?,
            Some(text) if row::is_null_marker(text) && !column.is_some_and(|column| column.no_markers) => {
                Value::Null
            }
            Some(text) => {
                let location = column.map(|column| format!("in the column {}, ", Datum::new(&column.name)));
                let hint = if self.schema.whole_record {
                    CHOOSE_HINT
                } else {
                    "if it stands for no number, list it in input.null"
                };
                return Err(Error::reject(format_args!(
                    "{}{}; {hint}",
                    location.unwrap_or_default(),
                    Written::complaint(text)
                )));
            }
        };
        accumulators.iter().for_each(|own| own.start(Some(&value), state));
        Ok(value.is_null())
    }
}

/// The value of a `number` that is written as `text`. If it is too long for an expression, that is its `plain` spelling.
fn exact<'a>(number: Written, text: &[u8], plain: &'a mut Vec<u8>) -> Result<Value<'a>> {
    let places = number.places().min(MAX_DECIMAL_PLACES) as u8;
    let (is_negative, digits) = number::unscaled_digits(text, MAX_WHOLE_DIGITS as u8 + places, places).ok_or_else(|| {
        Error::reject(format_args!(
            "overflow: {} has more than {MAX_WHOLE_DIGITS} digits before the point or {MAX_DECIMAL_PLACES} after it",
            Datum::new(text)
        ))
    })?;
    let digits = is_negative.then_some('-').into_iter().chain(digits.map(|digit| char::from(b'0' + digit)));
    number::write_scaled(&String::from_iter(digits), places, plain);
    Ok(read_number(plain).filter(|value| matches!(value, Value::Exact(_))).unwrap_or(Value::Untyped(plain)))
}

impl Arguments for Numbers {
    fn operands<'a>(&'a self, values: &'a Frame, _arena: &'a Arena) -> Option<Vec<Operands<'a>>> {
        let columns = values.columns.iter().zip(self.schema.columns.iter().zip(&self.types));
        let operands = columns.enumerate().map(|(index, (array, (column, data_type)))| match data_type {
            DataType::Float(64) if let Some(doubles) = Operands::of_doubles(array) => Some(doubles),
            DataType::Float(64) => {
                let double = |row| match array.field(row) {
                    field if field.encoding == Encoding::Binary => {
                        Some(Value::Double(f64::from_bits(scalar::word(field.bytes))))
                    }
                    field => (field.encoding == Encoding::Null).then_some(Value::Null),
                };
                (0..values.rows()).map(double).collect::<Option<_>>().map(Operands::Any)
            }
            DataType::Boolean | DataType::Float(_) | DataType::Date | DataType::Timestamp(..) => None,
            _ => {
                let marker =
                    |text: &[u8]| (!column.no_markers && row::is_null_marker(text)).then_some(Small::NULL);
                let all_of = |parse| Small::all_of(array, data_type, values.rows(), parse);
                Small::numbers_of(values, index, data_type)
                    .or_else(|| all_of(|text: &[u8]| Small::parse(text).or_else(|| marker(text))))
                    .map(Operands::Small)
            }
        });
        (!self.types.is_empty() && values.columns.len() == self.types.len()).then(|| operands.collect())?
    }
}
