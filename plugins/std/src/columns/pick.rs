//! Copying a record's fields into a key, a value or order bytes.

use std::ops::Range;

use partita_sdk::row::{self, TAB};
use partita_sdk::{Datum, Error, Pack, Result};

use super::row::{Field, Row};
use super::spec::{Entry, Reading};
use crate::number::NULL_ORDER;

/// One column of a key, a value or an order, and the slot of the [`Row`] that holds it.
#[derive(Debug, Clone)]
pub struct Pick {
    pub entry: Entry,
    pub slot: usize,
    /// Whether a record that lacks it has a null there, instead of being rejected.
    pub may_lack: bool,
    /// Whether `NA` and its like are null where a number or a time is read.
    pub has_markers: bool,
}

/// How fields are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// As they are.
    Text,
    Row,
    /// As a row in which every string is marked as one.
    MarkedRow,
}

impl Pick {
    #[inline(always)]
    fn field<'a>(&self, record: &'a [u8], row: &'a Row) -> Result<Field<'a>> {
        let field = match self.entry.reading {
            Reading::Rest => row.rest(record, self.slot).map(|text| Field { text, is_string: false }),
            _ => row.get(record, self.slot),
        };
        let field = field.or(self.may_lack.then_some(Field::NULL));
        field.ok_or_else(|| Error::reject(format_args!("the record has no field {}", self.entry.column)))
    }

    /// Whether a field that is read as a number or a time has none.
    #[inline(always)]
    fn is_null(&self, field: Field) -> bool {
        let ends_in_digit = field.text.last().is_some_and(u8::is_ascii_digit);
        !ends_in_digit && (field.is_null() || self.has_markers && row::is_null_marker(field.text))
    }

    #[cold]
    fn refuse(&self, complaint: String) -> Error {
        Error::reject(format_args!("in field {}, {complaint}", self.entry.column))
    }

    #[inline(always)]
    fn write(&self, field: Field, encoding: Encoding, in_key: bool, text: &mut Vec<u8>) -> Result {
        match &self.entry.reading {
            Reading::Text | Reading::Rest => write_text(field, encoding, text),
            _ if self.is_null(field) => {}
            Reading::Number(marks) => {
                marks.read(field.text, text).map_err(|complaint| self.refuse(complaint))?;
            }
            Reading::Time(format, _) => {
                let moment = format.read(field.text).map_err(|complaint| self.refuse(complaint))?;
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
        match &self.entry.reading {
            Reading::Text | Reading::Rest => field.text.write_order(order),
            _ if self.is_null(field) => {
                order.extend(NULL_ORDER);
                return Ok(());
            }
            Reading::Number(marks) => {
                scratch.clear();
                marks
                    .read(field.text, scratch)
                    .map_err(|complaint| self.refuse(complaint))?
                    .write_order(order);
            }
            Reading::Time(format, _) => {
                format.read(field.text).map_err(|complaint| self.refuse(complaint))?.write_order(order);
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

/// Where a key or a value comes from, when it may need no copy.
#[derive(Debug)]
enum Shortcut {
    Absent,
    Field(usize),
    Rest(usize),
    Neighbours(Range<usize>),
    None,
}

/// The picks of a key or of a value.
#[derive(Debug)]
pub struct Picks {
    shortcut: Shortcut,
    picks: Vec<Pick>,
    /// Whether the last pick is followed by every further field that the record has.
    is_open: bool,
    encoding: Encoding,
    in_key: bool,
    joined: Vec<u8>,
}

impl Picks {
    pub fn new(picks: Vec<Pick>, encoding: Encoding, in_key: bool) -> Self {
        let is_text = |pick: &Pick| matches!(pick.entry.reading, Reading::Text);
        let in_a_row =
            |picks: &[Pick]| picks.windows(2).all(|pair| pair[0].slot.checked_add(1) == Some(pair[1].slot));
        let shortcut = match &picks[..] {
            [] => Shortcut::Absent,
            _ if encoding == Encoding::MarkedRow => Shortcut::None,
            [only] if is_text(only) => Shortcut::Field(only.slot),
            [only] if matches!(only.entry.reading, Reading::Rest) && encoding == Encoding::Text => {
                Shortcut::Rest(only.slot)
            }
            all @ [first, .., last] if all.iter().all(is_text) && in_a_row(all) => {
                Shortcut::Neighbours(first.slot..last.slot.saturating_add(1))
            }
            _ => Shortcut::None,
        };
        Self { shortcut, picks, is_open: false, encoding, in_key, joined: Vec::new() }
    }

    /// Makes the last pick take the record's further fields along.
    pub fn open(self) -> Self {
        Self { shortcut: Shortcut::None, is_open: true, ..self }
    }

    /// The key or the value of this record.
    #[inline(always)]
    pub fn of<'a>(&'a mut self, record: &'a [u8], row: &'a Row) -> Result<Datum<'a>> {
        let slice = match &self.shortcut {
            Shortcut::Absent => return Ok(Datum::ABSENT),
            _ if row.has_special && self.encoding != Encoding::Text => None,
            Shortcut::Field(slot) => row.get(record, *slot).map(|field| field.text),
            Shortcut::Rest(slot) => row.rest(record, *slot),
            Shortcut::Neighbours(slots) => row.side_by_side(record, slots.clone()),
            Shortcut::None => None,
        };
        match slice {
            Some(slice) => Ok(Datum::new(slice)),
            None => self.join(record, row).map(Datum::new),
        }
    }

    fn join(&mut self, record: &[u8], row: &Row) -> Result<&[u8]> {
        let encoding =
            if self.encoding == Encoding::Row && !row.has_special { Encoding::Text } else { self.encoding };
        self.joined.clear();
        for pick in &self.picks {
            pick.write(pick.field(record, row)?, encoding, self.in_key, &mut self.joined)?;
            self.joined.push(TAB);
        }
        if let Some(last) = self.picks.last().filter(|_| self.is_open) {
            for field in (last.slot + 1..row.len()).filter_map(|slot| row.get(record, slot)) {
                write_text(field, encoding, &mut self.joined);
                self.joined.push(TAB);
            }
        }
        self.joined.pop();
        Ok(&self.joined)
    }
}
