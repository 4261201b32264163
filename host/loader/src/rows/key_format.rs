//! Gives each value in a key's column one format, so that equal keys meet whatever their source.

use partita_sdk::{Column, Type};
use partita_table::time::{self, DAY};
use partita_table::{DataType, bytes, parse_boolean};

/// How a column is formatted in a key. Numbers need none, since a sort key has only their value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyFormat {
    Boolean,
    Uuid,
    /// A midnight is just its day.
    Date,
    /// It tells whether a timestamp ends in `Z`. With `None`, one does if it has come with an offset.
    Time(Option<bool>),
}

impl KeyFormat {
    /// The format in which a mapper emits this column of timestamps, if that is known.
    pub fn of(column: &Column) -> Option<Self> {
        Some(Self::Time(match DataType::of(column) {
            Some(DataType::Timestamp(_, is_utc)) => Some(is_utc),
            Some(DataType::Int96) => Some(false),
            None if column.by_value && column.kind == Type::Time && column.no_markers => None,
            _ => return None,
        }))
    }

    /// The format in which several inputs' columns meet, unless all have one type.
    pub fn common(columns: &[&Column]) -> Option<Self> {
        let has_kind = |kind| columns.iter().any(|column| column.by_value && column.kind == kind);
        let has_type = |wanted| columns.iter().any(|column| DataType::of(column).as_ref() == Some(&wanted));
        if columns.iter().all(|column| (column.kind, &column.exact) == (columns[0].kind, &columns[0].exact)) {
            None
        } else if has_kind(Type::Time) {
            let is_utc = columns.iter().any(|column| Self::of(column) == Some(Self::Time(Some(true))));
            Some(Self::Time(Some(is_utc)))
        } else if has_kind(Type::Date) {
            Some(Self::Date)
        } else {
            has_type(DataType::Boolean)
                .then_some(Self::Boolean)
                .or(has_type(DataType::Uuid).then_some(Self::Uuid))
        }
    }

    /// The kind of a column that has it. Some fields of text may have been no such value.
    pub fn kind(self) -> Type {
        match self {
            Self::Date => Type::Date,
            Self::Time(_) => Type::Time,
            Self::Boolean | Self::Uuid => Type::Text,
        }
    }

    /// Appends a field, unless it is no such value.
    pub fn write(self, field: &[u8], key: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Boolean => key.extend_from_slice(if parse_boolean(field)? { b"true" } else { b"false" }),
            Self::Uuid => bytes::write_uuid(&bytes::parse_uuid(field)?, key),
            _ if let Some(moment) = time::parse_timestamp(field) => self.write_moment(moment, key),
            _ => time::write_time(time::parse_time(field)?, false, key),
        }
        Some(())
    }

    pub fn write_moment(self, moment: time::Moment, key: &mut Vec<u8>) {
        let (days, nanos) = (moment.nanos().div_euclid(DAY.into()), moment.nanos().rem_euclid(DAY.into()));
        time::write_date(days as i64, key);
        if self != Self::Date || nanos != 0 {
            key.push(b'T');
            let is_utc =
                self == Self::Time(Some(true)) || self == Self::Time(None) && moment.offset.is_some();
            time::write_sortable_time(nanos as i64, is_utc, key);
        }
    }
}
