//! The map phase. Each worker takes splits until none is left, and sends the emitted records to the shuffle,
//! or in a map-only job straight to the split's part.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partita_loader::rows::Conversion;
use partita_loader::{Component, Context, Reducer, Sample};
use partita_runtime::error::Result;
use partita_shuffle::{Collected, Collector, Combiner, Exchange, FoldCombiner, Pruner, Shuffler};
use partita_std::Aggregator;

use super::join_filter::JoinFilter;
use super::map_task::{MapOutput, map_split};
use super::row_shuffler::RowShuffler;
use super::split_results::{RowResults, SplitResults, Worker};
use super::{Execution, table_task};
use crate::dataset::{Bypass, Layout};
use crate::input::{Reader, Skipped, SplitQueue};
use crate::output::Chunk;
use crate::report::Totals;

/// Each worker's aggregator has all keys, so beyond this the shuffle's combiner, which shares them out, is the quicker.
const MOST_AGGREGATOR_BYTES: usize = 96 << 20;

/// Maps the splits of one `task`, or else all. Returns what each worker collected, or nothing if the job has no shuffle.
pub fn map(
    execution: &Execution,
    task: Option<Range<u32>>,
    sample: &Arc<Sample>,
    bypass: Option<&Bypass>,
    totals: &mut Totals,
) -> Result<Vec<Collected>> {
    let Execution { program, plan, budget, .. } = execution;
    if !may_start_again(execution) {
        plan.files()
            .iter()
            .filter(|file| plan.reads_batches(file.input))
            .try_for_each(|file| file.drop_copy())?;
    }
    let join_filter = task.is_none().then(|| JoinFilter::new(execution)).flatten();
    let turns = match &join_filter {
        Some(filter) => [filter.small, 1 - filter.small].map(|input| plan.splits_of(input as u32)).into(),
        None => vec![task.unwrap_or(0..u32::MAX)],
    };
    // With no reducers, each split that has records gets a file.
    let skipped = (program.reducers > 0).then(Arc::default);
    let queue = |splits| {
        SplitQueue::task(plan, splits).with_decompressors(budget.decompressors()).skipping(skipped.as_ref())
    };
    let queues = Vec::from_iter(turns.into_iter().map(queue));
    let rejected: Vec<_> = program.job.inputs.iter().map(|_| AtomicU64::new(0)).collect();
    let results = execution.thread_group.each(Exchange::all(budget), |exchange| {
        let (shuffler, chunk) =
            (shuffler(execution, sample, exchange)?, Chunk::new(execution.encoders.clone()));
        let (totals, rejected, join_filter) = (Totals::default(), &rejected[..], join_filter.as_ref());
        let mut worker = Worker { execution, shuffler, chunk, totals, rejected, join_filter };
        let mut rows = execution
            .layout()
            .map(|layout| RowShuffler::new(execution, layout, bypass, sample))
            .transpose()?;
        for (turn, queue) in queues.iter().enumerate() {
            join_filter
                .iter()
                .filter(|_| turn > 0)
                .try_for_each(|filter| filter.end_adding(execution.thread_group))?;
            map_splits(&mut worker, queue, rows.as_mut())?;
        }
        let Worker { mut shuffler, mut totals, .. } = worker;
        if let Some((rows, shuffler)) = rows.zip(shuffler.as_mut()) {
            totals.dataset = rows.finish(shuffler)?;
        }
        Ok((totals, shuffler.map(Shuffler::finish).transpose()?))
    })?;
    totals.guesses = program.shared.guesses.made();
    let (worker_totals, collected): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    worker_totals.into_iter().for_each(|worker| totals.add(worker));
    let Skipped { groups, rows } = &*skipped.unwrap_or_default();
    (totals.row_groups_skipped, totals.rows_skipped) = (groups.load(Relaxed), rows.load(Relaxed));
    totals.rejected = rejected.into_iter().map(AtomicU64::into_inner).collect();
    Ok(collected.into_iter().flatten().collect())
}

/// Whether the job may need its pipes again, even if a mapper has guessed nothing about their columns.
fn may_start_again(execution @ Execution { program, .. }: &Execution) -> bool {
    let output = &program.job.output;
    program.mappers.len() > 1 && program.mappers.iter().any(Component::is_table_mapper)
        || execution.ending.layout().is_some_and(Layout::relies_on_first_rows)
        // Another program may change the table first.
        || output.is_delta && output.earlier_columns.is_some()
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
        && (program.offers.is_none() || program.reducers == 1)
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

fn map_splits(worker: &mut Worker, queue: &SplitQueue, mut rows: Option<&mut RowShuffler>) -> Result<()> {
    let execution @ Execution { program, plan, budget, .. } = worker.execution;
    let mut reader = Reader::new(queue, budget.input_block, budget.stream.min(plan.stream_bytes() as usize));
    let (mut aggregator, mut aggregated_input) = (aggregator(execution)?, 0);
    while let Some(split) = reader.next_split()? {
        let (number, file, mut results) = (split.number(), split.file(), SplitResults::new(worker, &split));
        let (input, job, rejecting) =
            (file.input as usize, (*program, *plan), (&*execution.settings.temp, results.most_rejected > 0));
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
                let has_own_columns = program.reducer_values.conversions[input].is_optional();
                map_split(
                    job,
                    split,
                    rejecting,
                    aggregator.as_mut().filter(|_| has_own_columns),
                    &mut results,
                )?
            }
        };
        if !results.has_watched && !may_start_again(execution) {
            file.drop_copy()?;
        }
        results.finish(number, nulls)?;
    }
    if let Some((aggregator, shuffler)) = aggregator.as_mut().zip(worker.shuffler.as_mut()) {
        let (rows, _) = table_task::drain(aggregator, |state| shuffler.push(state, &[]))?;
        worker.totals.records_mapped = worker.totals.records_mapped.wrapping_add(rows);
    }
    Ok(())
}
