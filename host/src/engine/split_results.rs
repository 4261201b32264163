//! Takes what a mapper makes of one split in a run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partita_loader::rows::KeyView;
use partita_loader::{Component, Datum};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Activity, thread_monitor};
use partita_shuffle::{Mapped, Shuffler};
use partita_std::{Aggregator, Findings, Stray};
use partita_store::Side;
use partita_table::Frame;

use super::counters::Counters;
use super::join_filter::{Adder, JoinFilter, Probe, whole_number};
use super::map_task::{BadRecord, MapOutput};
use super::row_shuffler::RowShuffler;
use super::{Execution, output_error, table_task};
use crate::input::{Block, Split};
use crate::output::{Chunk, Part, Rejects};
use crate::report::Totals;

/// The reducer's counter of the nulls that it has left out of its results.
const SKIPPED_NULLS: &str = "skipped_nulls";

/// What a worker keeps from split to split.
pub struct Worker<'a> {
    pub execution: &'a Execution<'a>,
    /// `None` where records go straight to the split's part file.
    pub shuffler: Option<Shuffler>,
    pub chunk: Chunk,
    pub totals: Totals,
    /// How many records of each input all workers have rejected.
    pub rejected: &'a [AtomicU64],
    pub join_filter: Option<&'a JoinFilter>,
}

/// Sends each of one split's results to the shuffle, the part, the rejects or the counters.
pub struct SplitResults<'a> {
    /// `None` where records go straight to the split's part file.
    shuffler: Option<&'a mut Shuffler>,
    /// Whether order bytes are kept. A map-only job that shuffles only to gather keys drops them, so that its
    /// records stay in input order.
    heeds_order: bool,
    chunk: &'a mut Chunk,
    /// Converts the sort keys of the records that go straight to the part file.
    view: KeyView,
    part: Part<'a>,
    rejects: Rejects<'a>,
    /// How many records of this input all workers have rejected.
    rejected: &'a AtomicU64,
    pub most_rejected: u64,
    /// How many rows of a dataset it has made. One record of the shuffle may hold many.
    pub rows: Option<u64>,
    pub has_watched: bool,
    /// The filter of a join that it adds its keys to, or else the one that it asks.
    adder: Option<Adder<'a>>,
    probe: Option<Probe<'a>>,
    input: usize,
    counters: Counters,
    totals: &'a mut Totals,
    mapper: &'a Component,
    execution: &'a Execution<'a>,
}

impl<'a> SplitResults<'a> {
    pub fn new(
        Worker { execution, shuffler, chunk, totals, rejected, join_filter }: &'a mut Worker,
        split: &Split,
    ) -> Self {
        let (number, file, program) = (split.number(), split.file(), execution.program);
        let input = file.input as usize;
        shuffler.iter_mut().for_each(|shuffler| shuffler.begin_split(number));
        Self {
            shuffler: shuffler.as_mut(),
            heeds_order: program.reducers > 0,
            chunk,
            view: program.reducer_view(),
            part: Part::new(&execution.folder, Side::Map, number),
            rejects: execution.folder.rejects(number, file.index),
            rejected: &rejected[input],
            most_rejected: program.job.inputs[input].max_bad_records,
            rows: None,
            has_watched: false,
            adder: join_filter.filter(|filter| filter.small == input).map(Adder::new),
            probe: join_filter.filter(|filter| filter.small != input).map(Probe::new),
            input,
            counters: Counters::default(),
            totals,
            mapper: program.mappers[input].named(),
            execution,
        }
    }

    pub fn shuffler(&mut self) -> &mut Shuffler {
        self.shuffler.as_mut().expect("a dataset and a fold have a shuffle")
    }

    #[inline(never)]
    fn write(&mut self, key: Datum, value: Datum) -> Result<()> {
        self.totals.records_mapped += 1;
        self.chunk.push(self.view.of(key), value).map_err(|error| output_error(self.mapper, error))?;
        self.append_if_full()
    }

    #[inline(always)]
    fn append_if_full(&mut self) -> Result<()> {
        if self.chunk.len() < self.execution.budget.write {
            return Ok(());
        }
        thread_monitor().during(Activity::HOST, || self.part.append(self.chunk))
    }

    /// Ends the split. The reducer will skip so many `nulls` of it.
    pub fn finish(mut self, number: u32, nulls: u64) -> Result<()> {
        self.adder.iter_mut().for_each(Adder::flush);
        let unmatched = self.probe.map(|probe| (probe.filter.counter, probe.dropped));
        self.totals.records_mapped += unmatched.map_or(0, |(_, dropped)| dropped);
        let mut of_reducer = Counters::default();
        for (name, amount) in
            unmatched.into_iter().chain([(SKIPPED_NULLS, nulls)]).filter(|(_, amount)| *amount > 0)
        {
            of_reducer.add(name.as_bytes(), amount as i64)?;
        }
        of_reducer.move_into(&self.execution.program.reducer, self.totals)?;
        self.part.append(self.chunk)?;
        self.rejects.finish()?;
        match self.shuffler {
            Some(shuffler) => {
                self.totals.records_mapped += self.rows.unwrap_or(shuffler.end_split(number)?);
                self.part.finish_named()?;
            }
            None => {
                self.totals.partitions.insert(number, self.part.finish()?);
            }
        }
        self.counters.move_into(self.mapper, self.totals)
    }
}

impl MapOutput for SplitResults<'_> {
    #[inline(always)]
    fn emit(&mut self, record: Mapped, block: &[u8]) -> Result<()> {
        let Some(shuffler) = &mut self.shuffler else { return self.write(record.key, record.value) };
        if let Some(adder) = &mut self.adder {
            adder.add(record.key.unwrap_or_default(), || whole_number(self.view.of(record.key)));
        } else if self.probe.as_mut().is_some_and(|probe| probe.drops(record.key.unwrap_or_default())) {
            return Ok(());
        }
        shuffler.push(Mapped { order: if self.heeds_order { record.order } else { &[] }, ..record }, block)
    }

    #[inline(always)]
    fn emit_quickly(&mut self, key: &[u8], value: &[u8], block: &[u8]) -> Option<()> {
        self.shuffler.as_mut()?.push_short(key, value, block)
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.totals.records_named += 1;
        self.chunk.push_named(name, key, value).map_err(|error| output_error(self.mapper, error))?;
        self.append_if_full()
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.counters.add(name, amount)
    }

    fn reject(&mut self, record: BadRecord, reason: &str) -> Result<()> {
        if self.execution.program.shared.guesses.is_any_refuted() {
            return Ok(());
        } else if self.rejected.fetch_add(1, Relaxed) < self.most_rejected {
            return self.rejects.push(record.offset, record.line, reason, record.text);
        }
        Err(record.rejection(reason).help(help_for_rejects(self.most_rejected)))
    }

    fn filters_keys(&self) -> bool {
        self.probe.is_some()
    }

    fn filter_keys(&mut self, keys: &[i64]) -> Option<Vec<u32>> {
        self.probe.as_mut()?.keep(keys)
    }

    fn can_route(&mut self, key: Datum) -> bool {
        self.shuffler.as_mut().is_none_or(|shuffler| shuffler.can_route(key))
    }

    fn drain(&mut self, aggregator: &mut Aggregator) -> Result<()> {
        let shuffler = self.shuffler();
        let (rows, states) = table_task::drain(aggregator, |state| shuffler.push(state, &[]))?;
        self.totals.records_mapped = self.totals.records_mapped.wrapping_add(rows).wrapping_sub(states);
        Ok(())
    }

    fn contradict(&mut self, column: &str) -> Result<()> {
        if self.execution.program.guesses() { Err(Error::wrong_guess(column)) } else { Ok(()) }
    }

    fn end_table(&mut self, findings: Findings) -> Result<()> {
        if findings.lacks_columns && self.execution.program.notes.inputs[self.input].is_guess {
            return Err(Error::needs_all_input());
        }
        self.has_watched = findings.has_watched;
        self.totals.taken_for_values.extend(findings.with_markers);
        if !self.execution.program.has_bounds() {
            self.totals.taken_for_values.extend(findings.in_keys);
        }
        self.totals.with_words.extend(findings.with_words);
        findings.strays.into_iter().for_each(|stray| self.totals.add_stray(stray));
        findings.counters.into_iter().try_for_each(|(name, amount)| self.count(name.as_bytes(), amount))
    }

    fn end_block(&mut self, block: &Block, records: u64) -> Result<()> {
        self.totals.records_in += records;
        self.totals.bytes_in += block.size() as u64;
        self.execution.thread_group.check()?;
        self.shuffler.as_mut().map_or(Ok(()), |shuffler| shuffler.receive())
    }
}

/// As [`SplitResults`], where emitted records become the rows of a dataset.
pub struct RowResults<'r, 'a, 'e, 'f> {
    pub results: &'r mut SplitResults<'a>,
    pub rows: &'r mut RowShuffler<'e, 'f>,
}

impl MapOutput for RowResults<'_, '_, '_, '_> {
    #[inline(always)]
    fn begin_record(&mut self, index: u32) -> bool {
        self.rows.intake.record = index;
        false
    }

    fn contradict(&mut self, column: &str) -> Result<()> {
        self.results.contradict(column)
    }

    fn take_strays(&mut self) -> Vec<(u32, Stray)> {
        std::mem::take(&mut self.rows.intake.strays)
    }

    fn end_table(&mut self, findings: Findings) -> Result<()> {
        self.results.end_table(findings)
    }

    #[inline(always)]
    fn emit(&mut self, record: Mapped, _block: &[u8]) -> Result<()> {
        let SplitResults { shuffler, heeds_order, mapper, .. } = self.results;
        let record = Mapped { order: if *heeds_order { record.order } else { &[] }, ..record };
        self.rows.push(record, mapper, shuffler.as_mut().expect("a dataset has a shuffle"))
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.results.emit_named(name, key, value)
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.results.count(name, amount)
    }

    fn reject(&mut self, record: BadRecord, reason: &str) -> Result<()> {
        self.results.reject(record, reason)
    }

    fn takes_frames(&self) -> bool {
        self.rows.takes_frames()
    }

    fn emit_frame(&mut self, values: &Frame, partitions: Option<&[u32]>) -> Result<bool> {
        self.rows.push_frame(values, partitions, self.results.shuffler())
    }

    fn end_block(&mut self, block: &Block, records: u64) -> Result<()> {
        self.results.end_block(block, records)?;
        self.rows.end_block(!block.holds_up_others, self.results.shuffler())
    }
}

/// The advice for a job that has rejected more records than the `most` that it allows.
pub fn help_for_rejects(most: u64) -> String {
    const CORRECT: &str = "correct the mapper's options or the input";
    match most {
        0 => format!(
            "{CORRECT}, or set `max_bad_records` in [input] to put such records in _rejected, as --set input.max_bad_records=100 does"
        ),
        _ => format!("that is more than `max_bad_records = {most}` allows: {CORRECT}, or raise it"),
    }
}
