//! Turns one column of a frame into the Arrow array that a plugin has asked for.

use std::collections::BTreeMap;

use partita_sdk::{Column, Datum, Error, Type};
use partita_table::{Arena, Array, ArrayBuilder, ArrayRef, DataType, Encoding, Field, foreign, packed};

use super::Guess;

pub(super) struct Feed {
    /// Its index among the offers.
    pub index: usize,
    pub name: String,
    /// The type that it is read as, and whether that is the column's own.
    pub data_type: DataType,
    pub takes_own_type: bool,
    pub guess: Option<Guess>,
    kind: Type,
    /// Whether its text is strings, as in a key from JSON.
    is_strings: bool,
    /// The type of its binary fields, and the one in which they are gathered.
    own: DataType,
    gathered: DataType,
    pub arrow: arrow_schema::DataType,
    needs_elements: bool,
}

/// Whether Arrow converts any value of one type to another, which is much quicker than by way of its text.
fn arrow_converts(own: &DataType, wanted: &DataType) -> bool {
    use DataType::{Decimal, Float, List, Signed, Unsigned};
    match (own, wanted) {
        (Signed(_) | Unsigned(_) | Decimal(..=15, _) | Float(_), Float(32..)) => true,
        (Signed(_) | Unsigned(_), Signed(_)) => own.widen(wanted).as_ref() == Some(wanted),
        (List(own), List(wanted)) => {
            !own.data_type.is_nested() && arrow_converts(&own.data_type, &wanted.data_type)
        }
        _ => own == wanted,
    }
}

impl Feed {
    /// The feed of a column that is read as `data_type`, whose arrays are those of the type `wanted`.
    pub fn new(index: usize, column: &Column, data_type: DataType, wanted: DataType) -> Self {
        let own = DataType::of_fields(column);
        Self {
            index,
            name: String::from_utf8_lossy(&column.name).into(),
            data_type,
            takes_own_type: false,
            guess: None,
            kind: column.kind,
            is_strings: column.kind == Type::Text && column.no_markers,
            arrow: foreign::usual_type(&wanted),
            needs_elements: matches!(&wanted, DataType::List(element) if !element.nullable),
            gathered: if arrow_converts(&own, &wanted) { own.clone() } else { wanted },
            own,
        }
    }

    pub fn of_own_type(self, guess: Option<Guess>) -> Self {
        Self { takes_own_type: true, guess, ..self }
    }

    /// The values of so many `rows`. One that does not fit is null, and its row fails.
    pub fn array(
        &mut self,
        column: &Array,
        rows: usize,
        arena: &Arena,
        failures: &mut BTreeMap<u32, Error>,
    ) -> ArrayRef {
        let gathered = match column {
            Array::Arrow(array, _) if self.gathered == self.own => array.clone(),
            _ => {
                let mut builder = ArrayBuilder::new(&self.gathered);
                for row in 0..rows {
                    let field = column.field(row);
                    if let Some(guess) = &mut self.guess {
                        let is_string = self.is_strings && field.encoding == Encoding::Text;
                        guess
                            .inferred
                            .add_field(if is_string { Field::string(field.bytes) } else { field }, self.kind);
                    }
                    let converted = self.convert(field, arena);
                    if converted.is_none() {
                        self.guess
                            .iter_mut()
                            .for_each(|guess| guess.is_refuted = guess.correction().is_some());
                        failures.entry(row as u32).or_insert_with(|| self.misfit(field, arena));
                    }
                    builder.push(converted.unwrap_or(Field::NULL));
                }
                builder.finish().expect("each value has been checked")
            }
        };
        foreign::convert(&gathered, &self.arrow).expect("the wanted type holds every value")
    }

    #[inline]
    fn convert<'a>(&self, field: Field<'a>, arena: &'a Arena) -> Option<Field<'a>> {
        // Text has no value for an empty string to be, unless it stays text.
        if field.bytes.is_empty() && field.is_string() && !self.gathered.is_verbatim() {
            return Some(Field::NULL);
        }
        let converted = field.to_binary(&self.own, &self.gathered, arena)?;
        let is_bad = match self.gathered {
            DataType::String | DataType::Enum | DataType::Json => str::from_utf8(converted.bytes).is_err(),
            _ => {
                self.needs_elements
                    && packed::dense_elements(converted.bytes).is_none()
                    && packed::elements(converted.bytes).any(Field::is_null)
            }
        };
        (!is_bad).then_some(converted)
    }

    pub fn show(&self, field: Field, arena: &Arena) -> String {
        if field.is_null() {
            "NULL".into()
        } else {
            String::from_utf8_lossy(field.to_text(&self.own, arena).bytes).into()
        }
    }

    #[cold]
    fn misfit(&self, field: Field, arena: &Arena) -> Error {
        let (text, name) = (Datum::new(field.to_text(&self.own, arena).bytes), &self.name);
        match self.gathered {
            DataType::String => Error::reject(format_args!(
                "in {name:?}, {text} is not UTF-8 text: pass --encoding, or set input.encoding"
            )),
            _ => Error::reject(format_args!("in {name:?}, {text} is not of the type {}", self.data_type)),
        }
    }
}
