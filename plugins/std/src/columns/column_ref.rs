//! Names a column, or gives its number.

use std::fmt;

use partita_sdk::Column;
use partita_table::DataType;
use serde::Deserialize;

/// A column as a job names it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged, expecting = "a column is a number from 1 or a name in quotes")]
pub enum ColumnRef {
    Number(usize),
    /// A name, or a number that stood in a string.
    Name(String),
}

impl ColumnRef {
    /// The column that an expression names as in `column3`.
    pub fn numbered(name: &str) -> Option<Self> {
        name.to_lowercase()
            .strip_prefix("column")?
            .parse()
            .ok()
            .filter(|number| *number > 0)
            .map(Self::Number)
    }

    /// Its index from 0, if it can be read as a number.
    pub fn index(&self) -> Option<usize> {
        match self {
            Self::Number(number) => number.checked_sub(1),
            Self::Name(name) => name.trim().parse::<usize>().ok()?.checked_sub(1),
        }
    }

    /// Whether it is this name, whatever the letter case and outer spaces.
    pub fn is_named(&self, name: &[u8]) -> bool {
        self.name().is_some_and(|own| Column::fold_name(own.as_bytes()) == Column::fold_name(name))
    }

    /// The name, unless it is a bare number.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Number(_) => None,
            Self::Name(name) => Some(name),
        }
    }
}

impl fmt::Display for ColumnRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index() {
            Some(index) => write!(f, "{}", index + 1),
            None => write!(f, "{:?}", self.name().unwrap_or_default()),
        }
    }
}

/// The columns that `input.types` names, with their types.
pub fn stated_types(table: &super::KnownTable) -> impl Iterator<Item = (ColumnRef, DataType)> {
    let name = |column: &Column| ColumnRef::Name(String::from_utf8_lossy(&column.name).into());
    table.types.columns.iter().filter_map(move |column| Some((name(column), DataType::of(column)?)))
}
