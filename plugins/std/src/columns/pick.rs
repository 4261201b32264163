//! Builds a key, a value or order bytes from a record's fields, without a copy where it can.

use std::ops::Range;

use partita_sdk::row::{self, TAB};
use partita_sdk::{Datum, Error, Pack, Result};

use super::row::{Field, Row};
use super::spec::{ColumnEntry, ReadAs};
use crate::number::{NULL_ORDER, NumberStyle, Written};

/// One column of a key, a value or an order, and the slot of the [`Row`] that holds it.
#[derive(Debug, Clone)]
pub struct Pick {
    pub entry: ColumnEntry,
    pub slot: usize,
    /// Whether a record that lacks it has a null there, instead of being rejected.
    pub may_lack: bool,
    /// Whether markers such as `NA` are null where a number or a time is read.
    pub has_markers: bool,
}

/// How fields are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// The fields are copied as they are.
    Text,
    /// The fields are escaped for the row form.
    Row,
    /// Like `Row`, and every string is marked as one, as a JSON column needs.
    MarkedRow,
}

impl Pick {
    /// Whether it takes its field with the spelling that the record has.
    pub fn is_unchanged(&self) -> bool {
        matches!(self.entry.read_as, ReadAs::Text | ReadAs::Typed(_))
    }

    #[inline(always)]
    fn field<'a>(&self, record: &'a [u8], row: &'a Row) -> Result<Field<'a>> {
        let field = match self.entry.read_as {
            ReadAs::Rest => row.rest(record, self.slot).map(|text| Field { text, is_string: false }),
            _ => row.get(record, self.slot),
        };
        let field = field.or(self.may_lack.then_some(Field::NULL));
        field.ok_or_else(|| Error::reject(format_args!("the record has no field {}", self.entry.column)))
    }

    /// Whether a field that is read as a number or a time is null. A last digit rules that out cheaply.
    #[inline(always)]
    fn is_null(&self, field: Field) -> bool {
        let ends_in_digit = field.text.last().is_some_and(u8::is_ascii_digit);
        !ends_in_digit && (field.is_null() || self.has_markers && row::is_null_marker(field.text))
    }

    #[cold]
    fn reject(&self, reason: String) -> Error {
        Error::reject(format_args!("in field {}, {reason}", self.entry.column))
    }

    #[inline(always)]
    fn write(&self, field: Field, encoding: Encoding, in_key: bool, text: &mut Vec<u8>) -> Result {
        match &self.entry.read_as {
            ReadAs::Text | ReadAs::Rest => write_text(field, encoding, text),
            _ if self.is_null(field) => {}
            ReadAs::Typed(_) => write_text(field, encoding, text),
            ReadAs::Number(style) => {
                style.read(field.text, text).map_err(|reason| self.reject(reason))?;
            }
            ReadAs::Time(format, _) if format.is_written_as_read(field.text) => {
                text.extend_from_slice(field.text)
            }
            ReadAs::Time(format, _) => {
                let moment = format.read(field.text).map_err(|reason| self.reject(reason))?;
                moment.write(in_key && format.has_fractions(), text)?;
            }
        }
        Ok(())
    }

    /// Appends bytes that sort as the field does.
    pub fn write_order(
        &self,
        record: &[u8],
        row: &Row,
        scratch: &mut Vec<u8>,
        order: &mut Vec<u8>,
    ) -> Result {
        let (field, start) = (self.field(record, row)?, order.len());
        match &self.entry.read_as {
            ReadAs::Text | ReadAs::Rest => field.text.write_order(order),
            _ if self.is_null(field) => {
                order.extend(NULL_ORDER);
                return Ok(());
            }
            ReadAs::Typed(sorting) => sorting.write_order(field, order),
            ReadAs::Number(NumberStyle::PLAIN) if let Some(number) = Written::parse(field.text) => {
                number.write_order(order)
            }
            ReadAs::Number(style) => {
                scratch.clear();
                style.read(field.text, scratch).map_err(|reason| self.reject(reason))?.write_order(order);
            }
            ReadAs::Time(format, _) => {
                format.read(field.text).map_err(|reason| self.reject(reason))?.write_order(order);
            }
        }
        if self.entry.descending {
            order[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
        Ok(())
    }
}

#[inline(always)]
fn write_text(field: Field, encoding: Encoding, text: &mut Vec<u8>) {
    match encoding {
        Encoding::Text => text.extend_from_slice(field.text),
        Encoding::MarkedRow if field.is_string => row::write_string(field.text, text),
        _ if field.is_null() => {}
        _ => row::write_field(field.text, text),
    }
}

/// Where to look for a key or a value as one slice of the record, which needs no copy.
#[derive(Debug)]
enum Shortcut {
    Absent,
    Field(usize),
    Rest(usize),
    Adjacent(Range<usize>),
    /// These fields need only be joined.
    Plain,
    None,
}

/// The picks of a key or of a value.
#[derive(Debug)]
pub struct Picks {
    shortcut: Shortcut,
    picks: Vec<Pick>,
    slots: Vec<usize>,
    /// Whether the last pick is followed by every further field that the record has.
    takes_extra_fields: bool,
    encoding: Encoding,
    in_key: bool,
    joined: Vec<u8>,
    /// Where a few plain fields are joined, with no vector to keep.
    room: [u8; 512],
}

impl Picks {
    pub fn new(picks: Vec<Pick>, encoding: Encoding, in_key: bool) -> Self {
        let is_text = |pick: &Pick| matches!(pick.entry.read_as, ReadAs::Text);
        let are_adjacent =
            |picks: &[Pick]| picks.windows(2).all(|pair| pair[0].slot.checked_add(1) == Some(pair[1].slot));
        let shortcut = match &picks[..] {
            [] => Shortcut::Absent,
            _ if encoding == Encoding::MarkedRow => Shortcut::None,
            [only] if is_text(only) => Shortcut::Field(only.slot),
            [only] if matches!(only.entry.read_as, ReadAs::Rest) && encoding == Encoding::Text => {
                Shortcut::Rest(only.slot)
            }
            all @ [first, .., last] if all.iter().all(is_text) && are_adjacent(all) => {
                Shortcut::Adjacent(first.slot..last.slot.saturating_add(1))
            }
            all if all.iter().all(is_text) => Shortcut::Plain,
            _ => Shortcut::None,
        };
        Self {
            shortcut,
            slots: picks.iter().map(|pick| pick.slot).collect(),
            picks,
            takes_extra_fields: false,
            encoding,
            in_key,
            joined: Vec::new(),
            room: [0; _],
        }
    }

    /// Makes every further field of the record follow the last pick.
    pub fn with_extra_fields(self) -> Self {
        Self { shortcut: Shortcut::None, takes_extra_fields: true, ..self }
    }

    /// The key or the value of this record.
    #[inline(always)]
    pub fn extract<'a>(&'a mut self, record: &'a [u8], row: &'a Row) -> Result<Datum<'a>> {
        let slice = match &self.shortcut {
            Shortcut::Absent => return Ok(Datum::ABSENT),
            _ if row.has_special && self.encoding != Encoding::Text => None,
            Shortcut::Field(slot) => row.get(record, *slot).map(|field| field.text),
            Shortcut::Rest(slot) => row.rest(record, *slot),
            Shortcut::Adjacent(slots) if let Some(slice) = row.adjacent(record, slots.clone()) => Some(slice),
            Shortcut::Adjacent(_) | Shortcut::Plain => row.join_plain(record, &self.slots, &mut self.room),
            Shortcut::None => None,
        };
        match slice {
            Some(slice) => Ok(Datum::new(slice)),
            None => {
                let Self { picks, takes_extra_fields, encoding, in_key, joined, .. } = self;
                join(picks, *takes_extra_fields, *encoding, *in_key, record, row, joined).map(Datum::new)
            }
        }
    }
}

#[inline(never)]
fn join<'a>(
    picks: &[Pick],
    takes_extra_fields: bool,
    encoding: Encoding,
    in_key: bool,
    record: &[u8],
    row: &Row,
    joined: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    let encoding = if encoding == Encoding::Row && !row.has_special { Encoding::Text } else { encoding };
    joined.clear();
    for pick in picks {
        pick.write(pick.field(record, row)?, encoding, in_key, joined)?;
        joined.push(TAB);
    }
    if let Some(last) = picks.last().filter(|_| takes_extra_fields) {
        for field in (last.slot + 1..row.len()).filter_map(|slot| row.get(record, slot)) {
            write_text(field, encoding, joined);
            joined.push(TAB);
        }
    }
    joined.pop();
    Ok(joined)
}
