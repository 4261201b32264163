//! Takes a frame through a selection: its checks, `columns` and `where`, and then to the host.

use partita_sql::Row;
use partita_table::{Arena, Array, DataType, Field, Frame};

use super::Selection;
use super::aggregator::Aggregator;
use super::computed::FILTERED_ROWS;
use super::emit::{Value, deliver, reject_before};
use super::load::{Failures, drop_failed};
use super::sink::{RowSink, Stopped};

/// What a mapper has found in its split.
#[derive(Debug, Default)]
pub struct Findings {
    /// Its counters.
    pub counters: Vec<(&'static str, i64)>,
    /// Whether it has taken some column for one of numbers or times, by the input's first rows.
    pub has_watched: bool,
    /// Those of them in which it has taken a marker such as `NA` for a null.
    pub with_markers: Vec<String>,
    /// Those of them by which keys sort.
    pub in_keys: Vec<String>,
    /// Those of them that have had words, and so are text after all.
    pub with_words: Vec<String>,
    /// Whether its records may have had columns that a survey of the first ones has not seen.
    pub lacks_columns: bool,
}

/// Some elements of an `unnest`, each with the index of the row that has it.
#[derive(Default)]
struct Elements<'a> {
    /// The index of their column.
    index: usize,
    rows: Vec<u32>,
    fields: Vec<Field<'a>>,
    /// The size of their rows, each of which may be computed from once for every element.
    bytes: usize,
}

/// A frame of elements ends at about this size.
const ELEMENTS_BYTES: usize = 1 << 20;

/// The record whose elements are being emitted, and how many of them `where` has dropped. That is `None` once it is rejected.
type Current = Option<(u32, Option<usize>)>;

impl Selection {
    /// Whether a record may give several rows.
    pub fn unnests(&self) -> bool {
        self.computed.unnest_step().is_some()
    }

    /// Emits the rows of a frame that has been loaded from slots of these `own_types`, and rejects the `failures` among them.
    pub fn map<'a>(
        &mut self,
        (mut frame, own_types): (Frame<'a>, &[DataType]),
        mut failures: Failures,
        arena: &'a Arena,
        aggregator: Option<&mut Aggregator>,
        sink: &mut dyn RowSink,
    ) -> Result<(), Stopped> {
        let (failed, failures) = (failures.len(), &mut failures);
        self.loader.conform(&mut frame, own_types, arena);
        self.type_checks.iter().for_each(|check| check.apply(&mut frame, arena, failures));
        if failures.len() > failed {
            drop_failed(&mut frame, failures);
        }
        self.watches.iter_mut().for_each(|watch| watch.see(&mut frame, arena));
        self.filtered += self.computed.apply(0, &mut frame, arena, failures);
        match self.computed.unnest_step() {
            Some(step) => {
                if !matches!(&self.emitter.value, Value::Picks(picks) if picks.packs) {
                    self.loader.write_nested(&mut frame, arena);
                }
                self.unnest(step, &frame, arena, failures, sink)?
            }
            None => aggregator
                .and_then(|aggregator| self.emitter.aggregate(&frame, arena, aggregator, failures, sink))
                .unwrap_or_else(|| self.emitter.emit(&frame, arena, failures, sink))?,
        }
        reject_before(u32::MAX, failures, sink)
    }

    /// Makes frames of a bounded size, whose rows are the elements of this `step`, and emits them.
    fn unnest(
        &mut self,
        step: usize,
        frame: &Frame,
        arena: &Arena,
        failures: &mut Failures,
        sink: &mut dyn RowSink,
    ) -> Result<(), Stopped> {
        let Self { computed, emitter, filtered, loader, .. } = self;
        let (mut elements, mut current) = (Elements::default(), Current::None);
        let mut end_record = |current: Current, sink: &mut dyn RowSink| match current {
            Some((record, Some(dropped))) => sink.end_record(record).map(|()| *filtered += dropped),
            _ => Ok(()),
        };
        let mut emit = |Elements { index, rows, fields, .. }, failures: &mut Failures| {
            let (mut inner, mut inner_failures, arena) =
                (frame.take(rows), Failures::new(), &Arena::default());
            let records = std::mem::replace(&mut inner.ids, (0..fields.len() as u32).collect());
            inner
                .columns
                .iter_mut()
                .skip(index)
                .take(1)
                .for_each(|column| *column = Array::Fields(fields[..].into()));
            computed.apply(step + 1, &mut inner, arena, &mut inner_failures);
            let mut kept = inner.ids.iter().enumerate().peekable();
            for (id, record) in (0..).zip(records) {
                if current.is_none_or(|(before, _)| before != record) {
                    end_record(current.replace((record, Some(0))), sink)?;
                    reject_before(record, failures, sink)?;
                }
                let row = kept.next_if(|(_, next)| **next == id).map(|(row, _)| row);
                let Some((_, state @ Some(_))) = &mut current else { continue };
                match inner_failures.remove(&id).map(Err).or_else(|| Some(emitter.row(&inner, row?, arena))) {
                    Some(row) => {
                        let is_taken = deliver(record, row, sink)?;
                        *state = state.filter(|_| is_taken);
                    }
                    None => *state = state.map(|dropped| dropped + 1),
                }
            }
            Ok(())
        };
        for (row, &record) in frame.ids.iter().enumerate() {
            let (index, fields) = computed.elements(step, Row(frame, row), arena).unwrap_or_else(|error| {
                failures.insert(record, error);
                (0, Vec::new())
            });
            let bytes = frame.columns.iter().map(|column| column.field(row).bytes.len()).sum::<usize>();
            for field in fields {
                elements.bytes += bytes;
                elements.index = index;
                elements.rows.push(row as u32);
                elements.fields.push(field);
                if elements.rows.len() == loader.most_rows() || elements.bytes >= ELEMENTS_BYTES {
                    emit(std::mem::take(&mut elements), failures)?;
                }
            }
        }
        emit(elements, failures)?;
        end_record(current, sink)
    }

    /// Ends a split.
    pub fn finish(&self, findings: &mut Findings) {
        findings.counters.extend((self.filtered > 0).then_some((FILTERED_ROWS, self.filtered as i64)));
        findings.has_watched = !self.watches.is_empty();
        for watch in &self.watches {
            findings.with_markers.extend(watch.has_markers.then(|| watch.name.clone()));
            findings.in_keys.extend(watch.sorts_keys.then(|| watch.name.clone()));
            findings.with_words.extend(watch.inferred.has_text().then(|| watch.name.clone()));
        }
    }
}
