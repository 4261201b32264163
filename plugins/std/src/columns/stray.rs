//! What is said of a column that stays text, though most of it is numbers or dates.

use partita_sdk::{Datum, Type};
use partita_table::notation;
use partita_table::untyped::is_code;
use partita_table::{DataType, InferredType, Written};
use serde::{Deserialize, Serialize};

/// A warning about a column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    /// The column's name.
    pub column: String,
    /// All that is to be said.
    pub message: String,
}

/// The first field that is no number or date, in a column of those.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stray {
    /// The index of its file, its record's offset there, and its line if that is known.
    pub place: (usize, u64, Option<u64>),
    /// The column's name.
    pub column: String,
    /// Its first bytes.
    pub text: Vec<u8>,
    /// What `input.types` would call the other fields.
    pub type_name: String,
    /// Whether those are numbers.
    pub is_among_numbers: bool,
}

/// A flag with its argument, as a shell takes it.
pub fn flag(name: &str, argument: &[u8]) -> String {
    let argument = String::from_utf8_lossy(argument).replace('\'', r"'\''");
    format!("{name}{}'{argument}'", if argument.starts_with('-') { '=' } else { ' ' })
}

impl Stray {
    /// A field among others of this type, as yet with no place.
    pub fn new(column: &[u8], text: &[u8], others: InferredType) -> Self {
        const KEPT_BYTES: usize = 200;
        let data_type =
            Some(others.data_type()).filter(DataType::takes_markers).unwrap_or(DataType::Float(64));
        Self {
            place: Default::default(),
            column: String::from_utf8_lossy(column).into(),
            text: text[..text.len().min(KEPT_BYTES)].into(),
            type_name: data_type.to_string(),
            is_among_numbers: data_type.kind() == Type::Number,
        }
    }

    /// Whether it is a number or a date in another notation, which the whole column may then have.
    pub fn is_other_value(&self) -> bool {
        notation::is_other_value(&self.text)
    }

    /// Whether it is a code such as `007`, which only shows that the column is one of codes.
    pub fn is_code(&self) -> bool {
        Written::parse(&self.text).is_some() && is_code(&self.text)
    }

    /// The warning for it, once its line and its file's name are known.
    pub fn warning(&self, place: &str) -> Warning {
        let Self { column, text, type_name, .. } = self;
        let typed = |name: &str| flag("--type", format!("{column}={name}").as_bytes());
        let message = format!(
            "the column {} is text, since {}{place} is no {}. If that stands for no value, pass {}. To put such rows in \
             _rejected, pass {} --set input.max_bad_records=100. If the column is text, pass {}. A job file has `null` \
             and `types` in [input]",
            Datum::new(column.as_bytes()),
            Datum::new(text),
            if self.is_among_numbers { "number" } else { "date" },
            flag("--null", text),
            typed(type_name),
            typed("string"),
        );
        Warning { column: column.clone(), message }
    }
}
