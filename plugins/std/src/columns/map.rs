//! Takes a frame through a selection: its checks, `columns` and `where`, and then to the host.

use partita_sql::Row;
use partita_table::{Arena, Array, DataType, Field, Frame};

use super::aggregator::Aggregator;
use super::computed::{Computed, FILTERED_ROWS};
use super::emit::{Emitter, Value, deliver, reject_before};
use super::load::{Failures, drop_failed};
use super::plugin_mapper::PluginMapper;
use super::sink::{RowSink, Stopped};
use super::{Selection, Stray};

/// What a mapper has found in its split.
#[derive(Debug, Default)]
pub struct Findings {
    /// Its counters.
    pub counters: Vec<(&'static str, i64)>,
    /// Whether any column is *watched*: taken for one of numbers or times by the input's first rows.
    pub has_watched: bool,
    /// The watched columns in which a marker such as `NA` was taken for a null.
    pub with_markers: Vec<String>,
    /// The watched columns by which keys sort.
    pub in_keys: Vec<String>,
    /// The watched columns that have had words, and so are text after all.
    pub with_words: Vec<String>,
    /// The first stray of each column that has had one, with its place.
    pub strays: Vec<Stray>,
    /// Whether its records may have had columns that a survey of the first ones has not seen.
    pub lacks_columns: bool,
}

/// A frame of the elements of an `unnest` ends at about this size.
const ELEMENTS_BYTES: usize = 1 << 20;

/// Emits rows of which a record may have several.
struct Repeated<'a> {
    computed: &'a Computed,
    emitter: &'a mut Emitter,
    filtered: &'a mut usize,
    sink: &'a mut dyn RowSink,
    /// The record whose rows are being emitted, and how many of them `where` has dropped. That is `None` once it is rejected.
    current: Option<(u32, Option<usize>)>,
}

impl Repeated<'_> {
    /// Takes some rows through the steps from the `first`, and emits them. Their ids are those of their records.
    fn emit(&mut self, frame: Frame, first: usize, failures: &mut Failures) -> Result<(), Stopped> {
        let (arena, mut own_failures) = (&Arena::default(), Failures::new());
        let mut rows =
            Frame { ids: (0..frame.rows() as u32).collect(), columns: frame.columns, source: frame.source };
        self.computed.apply(first, &mut rows, arena, &mut own_failures);
        let mut kept = rows.ids.iter().enumerate().peekable();
        for (id, record) in (0..).zip(frame.ids) {
            if self.current.is_none_or(|(before, _)| before != record) {
                self.end_record()?;
                self.current = Some((record, Some(0)));
                reject_before(record, failures, self.sink)?;
            }
            let row = kept.next_if(|(_, next)| **next == id).map(|(row, _)| row);
            let Some((_, state @ Some(_))) = &mut self.current else { continue };
            match own_failures.remove(&id).map(Err).or_else(|| Some(self.emitter.row(&rows, row?, arena))) {
                Some(row) => {
                    let is_taken = deliver(record, row, self.sink)?;
                    *state = state.filter(|_| is_taken);
                }
                None => *state = state.map(|dropped| dropped + 1),
            }
        }
        // What ends the job does so even in a record that is rejected.
        let fatal = own_failures.into_values().find(|error| !error.is_rejection());
        fatal.zip(self.current).map_or(Ok(()), |(error, (record, _))| self.sink.reject(record, error))
    }

    fn end_record(&mut self) -> Result<(), Stopped> {
        match self.current.take() {
            Some((record, Some(dropped))) => self.sink.end_record(record).map(|()| *self.filtered += dropped),
            _ => Ok(()),
        }
    }

    /// Makes frames of at most so many rows, which are the elements of this `step`, and emits them.
    fn unnest(
        &mut self,
        step: usize,
        (frame, most_rows): (&Frame, usize),
        arena: &Arena,
        failures: &mut Failures,
    ) -> Result<(), Stopped> {
        let (computed, mut rows, mut fields, mut bytes) = (self.computed, Vec::new(), Vec::<Field>::new(), 0);
        let (index, expression) = computed.unnested(step);
        let mut emit = |rows: &mut Vec<u32>, fields: &mut Vec<_>, failures: &mut Failures| {
            let mut elements = frame.take(std::mem::take(rows));
            elements.columns[index] = Array::Fields(std::mem::take(fields).into());
            self.emit(elements, step + 1, failures)
        };
        expression.prepared(frame, arena, || {
            for (row, &record) in frame.ids.iter().enumerate() {
                let elements = computed
                    .elements(step, Row(frame, row), arena)
                    .map_err(|error| failures.insert(record, error));
                // Each row may be computed from once for every element.
                let size = frame.columns.iter().map(|column| column.field(row).bytes.len()).sum::<usize>();
                for field in elements.unwrap_or_default() {
                    bytes += size;
                    rows.push(row as u32);
                    fields.push(field);
                    if rows.len() == most_rows || bytes >= ELEMENTS_BYTES {
                        emit(&mut rows, &mut fields, failures)?;
                        bytes = 0;
                    }
                }
            }
            emit(&mut rows, &mut fields, failures)
        })
    }
}

impl Selection {
    /// Whether a record may give several rows.
    pub fn unnests(&self) -> bool {
        self.computed.unnest_step().is_some()
            || self.plugin_mapper.as_ref().is_some_and(PluginMapper::repeats_rows)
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
        let (failed, failures, unnests) = (failures.len(), &mut failures, self.unnests());
        let Self { loader, computed, emitter, filtered, .. } = self;
        loader.conform(&mut frame, own_types, arena);
        for standardizer in &self.standardizers {
            if !standardizer.apply(&mut frame, arena, failures) {
                sink.contradict(&standardizer.name)?;
            }
        }
        self.type_checks.iter().for_each(|check| check.apply(&mut frame, arena, failures));
        if failures.len() > failed {
            drop_failed(&mut frame, failures);
        }
        self.watches.iter_mut().try_for_each(|watch| watch.see(&mut frame, arena, sink))?;
        self.plugin_mapper.iter_mut().for_each(|mapper| mapper.apply(&mut frame, arena, failures));
        if !unnests || computed.unnest_step().is_some() {
            *filtered += computed.apply(0, &mut frame, arena, failures);
        }
        if !unnests {
            aggregator
                .and_then(|aggregator| emitter.aggregate(&frame, arena, aggregator, failures, sink))
                .unwrap_or_else(|| emitter.emit(&frame, arena, failures, sink))?;
            return reject_before(u32::MAX, failures, sink);
        } else if !matches!(&emitter.value, Value::Picks(picks) if picks.packs) {
            loader.write_nested(&mut frame, arena);
        }
        let mut repeated = Repeated { computed, emitter, filtered, sink, current: None };
        match computed.unnest_step() {
            Some(step) => repeated.unnest(step, (&frame, loader.most_rows()), arena, failures)?,
            None => repeated.emit(frame, 0, failures)?,
        }
        repeated.end_record()?;
        reject_before(u32::MAX, failures, sink)
    }

    /// Ends a split.
    pub fn finish(&self, findings: &mut Findings) {
        findings.counters.extend((self.filtered > 0).then_some((FILTERED_ROWS, self.filtered as i64)));
        findings.has_watched = !self.watches.is_empty() || !self.standardizers.is_empty();
        for watch in &self.watches {
            findings.with_markers.extend(watch.has_markers.then(|| watch.name.clone()));
            findings.in_keys.extend(watch.sorts_keys.then(|| watch.name.clone()));
            findings.with_words.extend(watch.has_words.then(|| watch.name.clone()));
        }
    }
}
