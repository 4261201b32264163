//! Turning a record's fields into its key, value and order.

use std::ops::Range;

use partita_sdk::{Datum, Error, Output, Pack, Result};

use super::Row;
use super::spec::{Choice, Column, Entry, Reading};

/// An entry, and the slot of the [`Row`] that holds its column.
#[derive(Debug)]
struct Pick {
    entry: Entry,
    slot: usize,
}

impl Pick {
    #[inline(always)]
    fn field<'a>(&self, record: &'a [u8], row: &'a Row) -> Result<&'a [u8]> {
        let field = match self.entry.reading {
            Reading::Rest => row.rest(record, self.slot),
            _ => row.get(record, self.slot),
        };
        field.ok_or_else(|| Error::reject(format_args!("the record has no field {}", self.entry.column)))
    }

    #[cold]
    fn refuse(&self, complaint: String) -> Error {
        Error::reject(format_args!("in field {}, {complaint}", self.entry.column))
    }

    /// Appends the field to a key or a value.
    #[inline(always)]
    fn write(&self, field: &[u8], in_key: bool, text: &mut Vec<u8>) -> Result {
        match &self.entry.reading {
            Reading::Text | Reading::Rest => text.extend_from_slice(field),
            Reading::Number(marks) => {
                marks.read(field, text).map_err(|complaint| self.refuse(complaint))?;
            }
            Reading::Time(format) => {
                let moment = format.read(field).map_err(|complaint| self.refuse(complaint))?;
                moment.write(in_key && format.has_fractions(), text)?;
            }
        }
        Ok(())
    }

    fn write_order(&self, field: &[u8], scratch: &mut Vec<u8>, order: &mut Vec<u8>) -> Result {
        let start = order.len();
        match &self.entry.reading {
            Reading::Text | Reading::Rest => field.write_order(order),
            Reading::Number(marks) => {
                scratch.clear();
                marks.read(field, scratch).map_err(|complaint| self.refuse(complaint))?.write_order(order);
            }
            Reading::Time(format) => {
                format.read(field).map_err(|complaint| self.refuse(complaint))?.write_order(order);
            }
        }
        if self.entry.descending {
            order[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
        Ok(())
    }
}

/// Where a key or a value comes from, when it may need no copy.
#[derive(Debug)]
enum Shortcut {
    Absent,
    Record,
    Field(usize),
    Rest(usize),
    Neighbours(Range<usize>),
    None,
}

/// A key or a value.
#[derive(Debug)]
struct Part {
    shortcut: Shortcut,
    picks: Vec<Pick>,
    joined: Vec<u8>,
}

impl Part {
    fn new(picks: Option<Vec<Pick>>) -> Self {
        let is_text = |pick: &Pick| matches!(pick.entry.reading, Reading::Text);
        let in_a_row = |picks: &[Pick]| picks.windows(2).all(|pair| pair[0].slot + 1 == pair[1].slot);
        let shortcut = match picks.as_deref() {
            None => Shortcut::Record,
            Some([]) => Shortcut::Absent,
            Some([only]) if is_text(only) => Shortcut::Field(only.slot),
            Some([only]) if matches!(only.entry.reading, Reading::Rest) => Shortcut::Rest(only.slot),
            Some(all @ [first, .., last]) if all.iter().all(is_text) && in_a_row(all) => {
                Shortcut::Neighbours(first.slot..last.slot + 1)
            }
            Some(_) => Shortcut::None,
        };
        Self { shortcut, picks: picks.unwrap_or_default(), joined: Vec::new() }
    }

    #[inline(always)]
    fn of<'a>(&'a mut self, record: &'a [u8], row: &'a Row, is_key: bool) -> Result<Datum<'a>> {
        let slice = match &self.shortcut {
            Shortcut::Absent => return Ok(Datum::ABSENT),
            Shortcut::Record => Some(record),
            Shortcut::Field(slot) => row.get(record, *slot),
            Shortcut::Rest(slot) => row.rest(record, *slot),
            Shortcut::Neighbours(slots) => row.side_by_side(record, slots.clone()),
            Shortcut::None => None,
        };
        match slice {
            Some(slice) => Ok(Datum::new(slice)),
            None => self.join(record, row, is_key).map(Datum::new),
        }
    }

    fn join(&mut self, record: &[u8], row: &Row, is_key: bool) -> Result<&[u8]> {
        self.joined.clear();
        for pick in &self.picks {
            pick.write(pick.field(record, row)?, is_key, &mut self.joined)?;
            self.joined.push(b'\t');
        }
        self.joined.pop();
        Ok(&self.joined)
    }
}

/// A [`Choice`] whose columns have been found.
#[derive(Debug)]
pub struct Selection {
    key: Part,
    value: Part,
    order: Vec<Pick>,
    order_bytes: Vec<u8>,
    scratch: Vec<u8>,
    slots: Vec<usize>,
}

impl Selection {
    /// `slot_of` gets each column with the name of the option that it stands in.
    pub fn new(choice: Choice, mut slot_of: impl FnMut(&str, &Column) -> Result<usize>) -> Result<Self> {
        let mut slots = Vec::new();
        let mut picks = |option: &str, entries: Vec<Entry>| -> Result<Vec<Pick>> {
            let pick = |entry: Entry| {
                let slot = slot_of(option, &entry.column)?;
                slots.push(slot);
                Ok(Pick { entry, slot })
            };
            entries.into_iter().map(pick).collect()
        };
        let key = Part::new(Some(picks("key", choice.key)?));
        let value = Part::new(choice.value.map(|entries| picks("value", entries)).transpose()?);
        let order = picks("order", choice.order)?;
        slots.sort_unstable();
        slots.dedup();
        Ok(Self { key, value, order, order_bytes: Vec::new(), scratch: Vec::new(), slots })
    }

    /// The slots that it reads, in rising order.
    pub fn slots(&self) -> &[usize] {
        &self.slots
    }

    /// How many slots a row needs.
    pub fn width(&self) -> usize {
        self.slots.last().map_or(0, |last| last + 1)
    }

    /// Emits a record, or rejects it.
    #[inline(always)]
    pub fn emit(&mut self, record: &[u8], row: &Row, out: &mut Output) -> Result {
        let (key, value) = (self.key.of(record, row, true)?, self.value.of(record, row, false)?);
        if self.order.is_empty() {
            return out.emit(key, value);
        }
        self.order_bytes.clear();
        for pick in &self.order {
            pick.write_order(pick.field(record, row)?, &mut self.scratch, &mut self.order_bytes)?;
        }
        out.emit_ordered_bytes(key, value, &self.order_bytes)
    }
}
