//! The map side: each worker takes splits until there are none.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::counters::Counters;
use super::map_task::{BadRecord, MapOutput, map_split};
use super::{Execution, Sample, output_error};
use crate::error::Result;
use crate::input::{Reader, SplitQueue};
use crate::monitor::{Activity, thread_monitor};
use crate::output::{Chunk, Part, Rejects, Side};
use crate::plugin::{Component, Context, Datum, Reducer};
use crate::report::Totals;
use crate::rows::KeyView;
use crate::shuffle::{Collected, Collector, Exchange, Mapped, Shuffler};

/// The reducer's counter of the nulls that it has left out of its results.
const SKIPPED_NULLS: &[u8] = b"skipped_nulls";

/// Maps all of `queue`. Gives what each worker collected, unless the job has no shuffle.
pub fn map(
    run: &Execution,
    queue: &SplitQueue,
    sample: &Sample,
    totals: &mut Totals,
) -> Result<Vec<Collected>> {
    let rejected: Vec<_> = run.program.job.inputs.iter().map(|_| AtomicU64::new(0)).collect();
    let results = run.thread_group.each(Exchange::all(&run.budget), |exchange| {
        let mut shuffler = shuffler(run, sample, exchange)?;
        let totals = map_splits(run, queue, shuffler.as_mut(), &rejected)?;
        Ok((totals, shuffler.map(Shuffler::finish).transpose()?))
    })?;
    let (parts, collected): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    parts.into_iter().for_each(|part| totals.add(part));
    totals.rejected = rejected.into_iter().map(AtomicU64::into_inner).collect();
    Ok(collected.into_iter().flatten().collect())
}

fn shuffler(run: &Execution, sample: &Sample, exchange: Exchange) -> Result<Option<Shuffler>> {
    let program = run.program;
    if program.partitions() == 0 {
        return Ok(None);
    }
    let context = Context { reducers: program.reducers, ..Context::default() };
    let fold = (run.settings.combine && program.folds()).then(|| Reducer::new(&program.reducer, &context));
    let (router, temp) = (program.router(sample)?, &run.settings.temp);
    let collector = Collector::new(router, program.partitions(), fold.transpose()?, &run.budget, temp)?;
    Ok(Some(Shuffler::new(exchange, collector, &run.budget)))
}

fn map_splits(
    run: &Execution,
    queue: &SplitQueue,
    mut shuffler: Option<&mut Shuffler>,
    rejected: &[AtomicU64],
) -> Result<Totals> {
    let mut reader =
        Reader::new(queue, run.budget.input_block, run.budget.stream.min(run.plan.stream_bytes() as usize));
    let (mut totals, mut chunk) = (Totals::default(), Chunk::new(run.encoders.clone()));
    while let Some(split) = reader.next_split()? {
        let (number, file) = (split.number(), split.file());
        let input = file.input as usize;
        let mut results = SplitResults {
            shuffler: shuffler.as_deref_mut(),
            heeds_order: run.program.reducers > 0,
            chunk: &mut chunk,
            view: run.program.reducer_view(),
            part: Part::new(&run.folder, Side::Map, number),
            rejects: run.folder.rejects(number, file.index),
            rejected: &rejected[input],
            most_rejected: run.program.job.inputs[input].max_bad_records,
            counters: Counters::default(),
            totals: &mut totals,
            mapper: &run.program.mappers[input],
            run,
        };
        results.shuffler.iter_mut().for_each(|shuffler| shuffler.begin_split(number));
        let pending_folder = (results.most_rejected > 0).then_some(&*run.settings.temp);
        let nulls = map_split(run.program, run.plan, split, pending_folder, &mut results)?;
        results.finish(number)?;
        if nulls > 0 {
            let mut counters = Counters::default();
            counters.add(SKIPPED_NULLS, nulls as i64)?;
            counters.move_into(&run.program.reducer, &mut totals)?;
        }
    }
    Ok(totals)
}

/// Everything that comes of one split.
struct SplitResults<'a> {
    /// `None` where records go straight to the split's part file.
    shuffler: Option<&'a mut Shuffler>,
    /// A map-only job that only shuffles to gather keys keeps them in input order.
    heeds_order: bool,
    chunk: &'a mut Chunk,
    /// Gives the keys of the records that go straight to the part file.
    view: KeyView,
    part: Part<'a>,
    rejects: Rejects<'a>,
    /// How many records of this input all workers have rejected.
    rejected: &'a AtomicU64,
    most_rejected: u64,
    counters: Counters,
    totals: &'a mut Totals,
    mapper: &'a Component,
    run: &'a Execution<'a>,
}

impl SplitResults<'_> {
    #[inline(never)]
    fn write(&mut self, key: Datum, value: Datum) -> Result<()> {
        self.totals.records_mapped += 1;
        self.chunk.push(self.view.of(key), value).map_err(|error| output_error(self.mapper, error))?;
        self.append_if_full()
    }

    #[inline(always)]
    fn append_if_full(&mut self) -> Result<()> {
        if self.chunk.len() < self.run.budget.write {
            return Ok(());
        }
        thread_monitor().during(Activity::HOST, || self.part.append(self.chunk))
    }

    fn finish(mut self, number: u32) -> Result<()> {
        self.part.append(self.chunk)?;
        self.rejects.finish()?;
        match self.shuffler {
            Some(shuffler) => {
                self.totals.records_mapped += shuffler.end_split(number)?;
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
        Err(record.rejection(reason).help(cure_for_rejects(self.most_rejected)))
    }

    fn end_block(&mut self, records: u64, bytes: u64) -> Result<()> {
        self.totals.records_in += records;
        self.totals.bytes_in += bytes;
        self.run.thread_group.check()?;
        self.shuffler.as_mut().map_or(Ok(()), |shuffler| shuffler.receive())
    }
}

/// What to do about more rejected records than the `most` that the job allows.
pub fn cure_for_rejects(most: u64) -> String {
    const CORRECT: &str = "correct the mapper's options or the input";
    match most {
        0 => format!("{CORRECT}, or set `max_bad_records` in [input] to put such records in _rejected"),
        _ => format!("that is more than `max_bad_records = {most}` allows: {CORRECT}, or raise it"),
    }
}
