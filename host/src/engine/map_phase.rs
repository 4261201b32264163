//! The map phase. Each worker takes splits until none is left, and sends the emitted records to the shuffle,
//! or in a map-only job straight to the split's part.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partita_loader::rows::{Conversion, KeyView};
use partita_loader::{Component, Context, Datum, Reducer, Sample};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Activity, thread_monitor};
use partita_shuffle::{Collected, Collector, Combiner, Exchange, FoldCombiner, Mapped, Pruner, Shuffler};
use partita_std::{Aggregator, Findings};
use partita_store::Side;
use partita_table::Frame;

use super::counters::Counters;
use super::map_task::{BadRecord, MapOutput, map_split};
use super::row_shuffler::RowShuffler;
use super::{Execution, output_error, table_task};
use crate::dataset::{Bypass, Layout};
use crate::input::{Block, Reader, SplitQueue};
use crate::output::{Chunk, Part, Rejects};
use crate::report::Totals;

/// The reducer's counter of the nulls that it has left out of its results.
const SKIPPED_NULLS: &[u8] = b"skipped_nulls";

/// Each worker's aggregator has all keys, so beyond this the shuffle's combiner, which shares them out, is the quicker.
const MOST_AGGREGATOR_BYTES: usize = 48 << 20;

/// Maps every split in `queue`. Returns what each worker collected, or nothing if the job has no shuffle.
pub fn map(
    execution: &Execution,
    queue: SplitQueue,
    sample: &Arc<Sample>,
    bypass: Option<&Bypass>,
    totals: &mut Totals,
) -> Result<Vec<Collected>> {
    // With no reducers, each split that has records gets a file.
    let skipped = (execution.program.reducers > 0).then(Arc::default);
    let queue = &queue.with_decompressors(execution.budget.decompressors()).skipping(skipped.as_ref());
    let rejected: Vec<_> = execution.program.job.inputs.iter().map(|_| AtomicU64::new(0)).collect();
    let results = execution.thread_group.each(Exchange::all(&execution.budget), |exchange| {
        let mut shuffler = shuffler(execution, sample, exchange)?;
        let mut rows = execution
            .layout()
            .map(|layout| RowShuffler::new(execution, layout, bypass, sample))
            .transpose()?;
        let mut totals = map_splits(execution, queue, shuffler.as_mut(), rows.as_mut(), &rejected)?;
        totals.dataset = rows
            .zip(shuffler.as_mut())
            .map(|(rows, shuffler)| rows.finish(shuffler))
            .transpose()?
            .unwrap_or_default();
        Ok((totals, shuffler.map(Shuffler::finish).transpose()?))
    })?;
    let (worker_totals, collected): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    worker_totals.into_iter().for_each(|worker| totals.add(worker));
    totals.row_groups_skipped = skipped.map_or(0, |skipped| skipped.load(Relaxed));
    totals.rejected = rejected.into_iter().map(AtomicU64::into_inner).collect();
    Ok(collected.into_iter().flatten().collect())
}

fn combiner(execution: &Execution) -> Result<Option<Box<dyn Combiner>>> {
    let program = execution.program;
    if !execution.settings.combine || execution.layout().is_some() {
        Ok(None)
    } else if program.folds() {
        let context = Context { reducers: program.reducers, ..Context::default() };
        Ok(Some(Box::new(FoldCombiner::new(Reducer::new(&program.reducer, &context)?)?)))
    } else {
        Ok(Pruner::new(program.needed)?.map(|pruner| Box::new(pruner) as _))
    }
}

/// One worker's aggregator, if the reducer has one and its records are combined before they are partitioned.
fn aggregator(Execution { program, settings, budget, .. }: &Execution) -> Result<Option<Aggregator>> {
    let is_wanted = settings.combine
        && program.reducers > 0
        && program.mappers.iter().any(Component::is_table_mapper)
        && program.partitioner_values.conversions.iter().all(Conversion::is_dropping);
    let context = Context { reducers: program.reducers, ..Context::default() };
    let mut aggregator = is_wanted.then(|| program.reducer.aggregator(&context)).transpose()?.flatten();
    aggregator.iter_mut().for_each(|own| own.set_memory(budget.waiting_output.min(MOST_AGGREGATOR_BYTES)));
    Ok(aggregator)
}

fn shuffler(execution: &Execution, sample: &Arc<Sample>, exchange: Exchange) -> Result<Option<Shuffler>> {
    let program = execution.program;
    if program.partitions() == 0 {
        return Ok(None);
    }
    let router = if execution.layout().is_some() { program.no_router() } else { program.router(sample) };
    let (router, temp) = (router?, &execution.settings.temp);
    let collector =
        Collector::new(router, program.partitions(), combiner(execution)?, &execution.budget, temp)?;
    Ok(Some(Shuffler::new(exchange, collector, &execution.budget)))
}

fn map_splits<'e>(
    execution: &'e Execution<'e>,
    queue: &SplitQueue,
    mut shuffler: Option<&mut Shuffler>,
    mut rows: Option<&mut RowShuffler<'e, '_>>,
    rejected: &[AtomicU64],
) -> Result<Totals> {
    let mut reader = Reader::new(
        queue,
        execution.budget.input_block,
        execution.budget.stream.min(execution.plan.stream_bytes() as usize),
    );
    let (mut totals, mut chunk) = (Totals::default(), Chunk::new(execution.encoders.clone()));
    let (mut aggregator, mut aggregated_input) = (aggregator(execution)?, 0);
    while let Some(split) = reader.next_split()? {
        let (number, file) = (split.number(), split.file());
        let input = file.input as usize;
        let mut results = SplitResults {
            shuffler: shuffler.as_deref_mut(),
            heeds_order: execution.program.reducers > 0,
            chunk: &mut chunk,
            view: execution.program.reducer_view(),
            part: Part::new(&execution.folder, Side::Map, number),
            rejects: execution.folder.rejects(number, file.index),
            rejected: &rejected[input],
            most_rejected: execution.program.job.inputs[input].max_bad_records,
            rows: None,
            has_watched: false,
            input,
            counters: Counters::default(),
            totals: &mut totals,
            mapper: &execution.program.mappers[input],
            execution,
        };
        results.shuffler.iter_mut().for_each(|shuffler| shuffler.begin_split(number));
        let (job, rejecting) =
            ((execution.program, execution.plan), (&*execution.settings.temp, results.most_rejected > 0));
        let nulls = match &mut rows {
            Some(rows) => {
                rows.begin_split(number, file, results.shuffler());
                let nulls =
                    map_split(job, split, rejecting, None, &mut RowResults { results: &mut results, rows })?;
                results.rows = Some(rows.end_split(number, results.shuffler())?);
                nulls
            }
            None => {
                // The same bytes may be other keys in another input.
                if std::mem::replace(&mut aggregated_input, input) != input {
                    aggregator.iter_mut().try_for_each(|aggregator| results.drain(aggregator))?;
                }
                let has_own_columns = execution.program.reducer_values.conversions[input].is_optional();
                map_split(
                    job,
                    split,
                    rejecting,
                    aggregator.as_mut().filter(|_| has_own_columns),
                    &mut results,
                )?
            }
        };
        let has_other_tables = execution.program.mappers.len() > 1
            && execution.program.mappers.iter().any(Component::is_table_mapper);
        if !results.has_watched
            && !has_other_tables
            && !execution.ending.layout().is_some_and(Layout::has_folders_of_values)
        {
            file.drop_copy()?;
        }
        results.finish(number)?;
        if nulls > 0 {
            let mut counters = Counters::default();
            counters.add(SKIPPED_NULLS, nulls as i64)?;
            counters.move_into(&execution.program.reducer, &mut totals)?;
        }
    }
    if let Some((aggregator, shuffler)) = aggregator.as_mut().zip(shuffler) {
        totals.records_mapped += table_task::drain(aggregator, |state| shuffler.push(state, &[]))?.0;
    }
    Ok(totals)
}

/// Sends each of one split's results to the shuffle, the part, the rejects or the counters.
struct SplitResults<'a> {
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
    most_rejected: u64,
    /// How many rows of a dataset it has made. One record of the shuffle may hold many.
    rows: Option<u64>,
    has_watched: bool,
    input: usize,
    counters: Counters,
    totals: &'a mut Totals,
    mapper: &'a Component,
    execution: &'a Execution<'a>,
}

impl SplitResults<'_> {
    fn shuffler(&mut self) -> &mut Shuffler {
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

    fn finish(mut self, number: u32) -> Result<()> {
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
        if self.rejected.fetch_add(1, Relaxed) < self.most_rejected {
            return self.rejects.push(record.offset, record.line, reason, record.text);
        }
        Err(record.rejection(reason).help(help_for_rejects(self.most_rejected)))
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

    fn end_table(&mut self, findings: Findings) -> Result<()> {
        if findings.lacks_columns && self.execution.program.notes.0[self.input].is_guess {
            return Err(Error::needs_all_input());
        }
        self.has_watched = findings.has_watched;
        self.totals.taken_for_values.extend(findings.with_markers);
        if !self.execution.program.has_bounds() {
            self.totals.taken_for_values.extend(findings.in_keys);
        }
        self.totals.with_words.extend(findings.with_words);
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
struct RowResults<'r, 'a, 'e, 'f> {
    results: &'r mut SplitResults<'a>,
    rows: &'r mut RowShuffler<'e, 'f>,
}

impl MapOutput for RowResults<'_, '_, '_, '_> {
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

    fn emit_frame(&mut self, values: &Frame) -> Result<bool> {
        self.rows.push_frame(values, self.results.shuffler())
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
        0 => format!("{CORRECT}, or set `max_bad_records` in [input] to put such records in _rejected"),
        _ => format!("that is more than `max_bad_records = {most}` allows: {CORRECT}, or raise it"),
    }
}
