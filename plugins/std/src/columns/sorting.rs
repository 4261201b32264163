//! Sorts a table's column by its type, where the job does not say how to read it.

use partita_sdk::{Column, Pack, Type};
use partita_table::untyped::{self, is_code};
use partita_table::{Field, Written, parse_boolean, time};

/// These bytes start the order of a field, so that values come before any text.
const VALUE: u8 = 1;
const UNTYPED_TIME: u8 = 2;
const TEXT: u8 = 3;

/// How the fields of a column compare.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sorting {
    Bytes,
    Numbers,
    Booleans,
    Times,
    /// Numbers and then times compare by value, and come before all other text.
    Untyped,
}

impl Sorting {
    pub fn of(column: &Column) -> Self {
        match column.kind {
            Type::Number => Self::Numbers,
            Type::Boolean => Self::Booleans,
            Type::Date | Type::Time => Self::Times,
            Type::Text if column.exact.is_some() => Self::Bytes,
            _ => Self::Untyped,
        }
    }

    /// As [`write_order`](Self::write_order), for the time that lies so many nanoseconds after 1970 began.
    #[inline]
    pub fn write_time_order(nanos: i128, order: &mut Vec<u8>) {
        order.push(VALUE);
        untyped::write_time_order(nanos, order);
    }

    /// Appends bytes that sort as a field that is not null does. They come before those of a null.
    #[inline]
    pub fn write_order(self, field: Field, order: &mut Vec<u8>) {
        order.push(VALUE);
        let value = match self {
            Self::Bytes => None,
            Self::Numbers => Written::write_order_of(field.bytes, order),
            Self::Booleans => parse_boolean(field.bytes).map(|boolean| boolean.write_order(order)),
            Self::Times => write_time_order(field.bytes, order),
            Self::Untyped if untyped::is_least(field.bytes) => Written::write_order_of(field.bytes, order),
            Self::Untyped => {
                match Written::parse(field.bytes).filter(|_| !field.is_string()) {
                    Some(number) => {
                        number.write_order(order);
                        // A code such as `007` stays apart from the number that it looks like.
                        (if is_code(field.bytes) { field.bytes } else { &[] }).write_order(order);
                        Some(())
                    }
                    None => time::parse_timestamp(field.bytes).map(|moment| {
                        order.pop();
                        order.push(UNTYPED_TIME);
                        untyped::write_time_order(moment.nanos(), order);
                    }),
                }
            }
        };
        if value.is_none() {
            order.pop();
            order.push(TEXT);
            field.bytes.write_order(order);
        }
    }
}

fn write_time_order(text: &[u8], order: &mut Vec<u8>) -> Option<()> {
    let nanos = time::parse_timestamp(text)
        .map(time::Moment::nanos)
        .or_else(|| time::parse_time(text).map(i128::from))?;
    untyped::write_time_order(nanos, order);
    Some(())
}
