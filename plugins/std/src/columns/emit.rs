//! Turns the rows of a frame into keys, values and order bytes, and hands them to the host in the order of their records.

use partita_sdk::{Datum, Result};
use partita_sql::Operands;
use partita_table::{Arena, Frame};

use super::aggregator::{Aggregator, Groups};
use super::load::Failures;
use super::pick::{Pick, Picks};
use super::sink::{RowSink, Stopped};

/// A key, a value and order bytes.
type Emitted<'a> = (Datum<'a>, Datum<'a>, &'a [u8]);

/// How the emitted value is made from a row.
#[derive(Debug)]
pub enum Value {
    /// The value is the record's text, which is this column.
    Record(usize),
    /// The value is some of the row's fields.
    Picks(Picks),
    /// The value is in [`Form::Both`](partita_sdk::Form::Both).
    Both { row: Picks, text: Box<Value>, joined: Vec<u8> },
}

impl Value {
    #[inline(always)]
    fn extract<'a>(&'a mut self, frame: &'a Frame, row: usize, arena: &'a Arena) -> Result<Datum<'a>> {
        match self {
            Self::Record(index) => Ok(Datum::new(frame.columns[*index].field(row).bytes)),
            Self::Picks(picks) => picks.extract(frame, row, arena),
            Self::Both { row: picks, text, joined } => Self::join(picks, text, joined, (frame, row), arena),
        }
    }

    #[inline(never)]
    fn join<'a>(
        picks: &mut Picks,
        text: &mut Self,
        joined: &'a mut Vec<u8>,
        (frame, row): (&Frame, usize),
        arena: &Arena,
    ) -> Result<Datum<'a>> {
        let text = text.extract(frame, row, arena)?;
        joined.clear();
        joined.extend_from_slice(&picks.extract(frame, row, arena)?);
        joined.push(b'\n');
        joined.extend_from_slice(&text);
        Ok(Datum::new(joined))
    }
}

/// What a mapper emits of each row.
#[derive(Debug)]
pub struct Emitter {
    pub key: Picks,
    pub value: Value,
    pub order: Vec<Pick>,
    pub buffers: [Vec<u8>; 2],
}

/// Rejects the records that have failed, up to this one.
#[inline(always)]
pub fn reject_before(record: u32, failures: &mut Failures, sink: &mut dyn RowSink) -> Result<(), Stopped> {
    while !failures.is_empty()
        && let Some(failure) = failures.first_entry().filter(|failure| *failure.key() < record)
    {
        sink.reject(*failure.key(), failure.remove())?;
    }
    Ok(())
}

/// Emits a row or rejects its record, and gives whether the row was taken.
#[inline(always)]
pub fn deliver(record: u32, row: Result<Emitted>, sink: &mut dyn RowSink) -> Result<bool, Stopped> {
    match row {
        Ok((key, value, order)) => sink.emit(record, key, value, order),
        Err(error) => sink.reject(record, error).map(|()| false),
    }
}

impl Emitter {
    /// One row of a frame.
    #[inline(always)]
    pub fn row<'a>(&'a mut self, frame: &'a Frame, row: usize, arena: &'a Arena) -> Result<Emitted<'a>> {
        let (key, value) = (self.key.extract(frame, row, arena)?, self.value.extract(frame, row, arena)?);
        let [order, scratch] = &mut self.buffers;
        order.clear();
        for pick in &self.order {
            pick.write_order((frame, row), arena, scratch, order)?;
        }
        Ok((key, value, order))
    }

    /// Emits a frame that has one row for each record, and rejects the `failures` among them.
    pub fn emit(
        &mut self,
        frame: &Frame,
        arena: &Arena,
        failures: &mut Failures,
        sink: &mut dyn RowSink,
    ) -> Result<(), Stopped> {
        if let (Value::Picks(value), []) = (&mut self.value, &self.order[..])
            && self.key.is_empty()
            && sink.takes_frames()
            && let Some(values) = value.frame(frame, arena)
            && sink.emit_frame(&values)?
        {
            return Ok(());
        }
        let may_filter = sink.filters_keys()
            && self.order.is_empty()
            && matches!(&self.value, Value::Picks(value) if value.is_sure(frame));
        let keys = may_filter.then(|| self.key.whole_numbers(frame)).flatten();
        let kept = keys
            .and_then(|keys| sink.filter_keys(&keys))
            .unwrap_or_else(|| (0..frame.rows() as u32).collect());
        for row in kept.into_iter().map(|row| row as usize) {
            reject_before(frame.ids[row], failures, sink)?;
            deliver(frame.ids[row], self.row(frame, row, arena), sink)?;
        }
        Ok(())
    }

    /// Emits a frame through an `aggregator`, which takes the rows that it can and gives the others their states. It
    /// does nothing, and gives `None`, if a value may be bad or aggregating would gain nothing.
    pub fn aggregate(
        &mut self,
        frame: &Frame,
        arena: &Arena,
        Aggregator { arguments, groups }: &mut Aggregator,
        failures: &mut Failures,
        sink: &mut dyn RowSink,
    ) -> Option<Result<(), Stopped>> {
        let (Value::Picks(value), []) = (&mut self.value, &self.order[..]) else { return None };
        if arguments.is_quick_alone() && self.key.is_one_text(frame) {
            return None;
        }
        let values = value.frame(frame, arena)?;
        let operands = arguments.operands(&values, arena)?;
        let left = groups.update(&mut self.key, (frame, arena), &operands, sink);
        Some(self.emit_states(&left, (frame, arena), (groups, &operands), failures, sink))
    }

    /// Emits each of these `rows` as a state of its own.
    fn emit_states(
        &mut self,
        rows: &[usize],
        (frame, arena): (&Frame, &Arena),
        (groups, operands): (&mut Groups, &[Operands]),
        failures: &mut Failures,
        sink: &mut dyn RowSink,
    ) -> Result<(), Stopped> {
        // All are made before any is sent, since bytes that have just been written are slow to copy.
        let (states, mut ends) = (&mut self.buffers[0], Vec::with_capacity(rows.len() + 1));
        states.clear();
        ends.push(0);
        for &row in rows {
            groups.start(operands, row, states);
            ends.push(states.len());
        }
        for (&row, [start, end]) in rows.iter().zip(ends.array_windows()) {
            let record = frame.ids[row];
            reject_before(record, failures, sink)?;
            let is_taken = match self.key.extract(frame, row, arena) {
                Ok(key) => sink.emit_state(record, key, &states[*start..*end])?,
                Err(error) => sink.reject(record, error).map(|()| false)?,
            };
            if !is_taken {
                groups.forget_nulls(operands, row);
            }
        }
        Ok(())
    }
}
