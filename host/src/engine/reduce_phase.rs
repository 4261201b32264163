//! The reduce phase. Each worker takes the next reduce task until none is left, and then helps with the task
//! that has the most slices still to do.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use partita_runtime::error::Result;
use partita_runtime::monitor::{Stage, monitor};
use partita_shuffle::{ReduceTask, SortedRuns};
use partita_store::Side;

use super::Execution;
use super::reduce_task::{SharedPart, Slice, SliceReducer};
use crate::dataset::{DirectWriter, FileFormat};
use crate::output::{Part, PartForm};
use crate::report::Totals;

/// One partition, whose slices any worker may take.
struct Sliced<'a> {
    partition: u32,
    task: &'a ReduceTask,
    /// The number of the next slice to hand out.
    next: AtomicUsize,
    part: SharedPart<'a>,
}

impl<'a> Sliced<'a> {
    fn new(task: &'a ReduceTask, partition: u32, part: Part<'a>) -> Self {
        Self { partition, task, next: AtomicUsize::new(0), part: SharedPart::new(part, partition) }
    }

    fn slices_left(&self) -> usize {
        (self.task.boundaries.len() + 1).saturating_sub(self.next.load(Relaxed))
    }

    fn reduce(&self, reducer: &mut SliceReducer<'a>) -> Result<()> {
        let slices = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        let slices = slices.take_while(|slice| *slice <= self.task.boundaries.len()).map(|slice| {
            let (start, end) = self.task.range(self.partition, slice);
            Slice { slice, is_last: slice == self.task.boundaries.len(), start, end }
        });
        reducer.reduce(self.partition, &self.part, slices)
    }
}

/// Reduces these partitions of `runs` into the output folder.
pub fn reduce(
    execution: &Execution,
    runs: &SortedRuns,
    partitions: Range<u32>,
    totals: &mut Totals,
) -> Result<()> {
    monitor().begin(Stage::Reducing, runs.records());
    let layout = execution.ending.layout().filter(|_| execution.program.form == PartForm::Direct);
    let format = layout
        .map(|layout| FileFormat::new(&layout.output, &layout.result_columns(&Default::default())?))
        .transpose()?;
    let workers = if format.is_some() { runs.readers().min(execution.writers) } else { runs.readers() };
    let side = if execution.program.reducers == 0 { Side::Map } else { Side::Reduce };
    let tasks = runs.tasks(partitions, execution.program.is_divisible());
    let reclaimer = runs.reclaimer(tasks.iter().flat_map(ReduceTask::ranges));
    // With many partitions, every core is busy compressing one of its own.
    let threads = if tasks.len() < 4 * execution.budget.workers { execution.budget.compressors() } else { 1 };
    let begin = |task, partition| {
        Sliced::new(task, partition, Part::new(&execution.folder, side, partition).with_threads(threads))
    };
    let sliced: Vec<_> = (tasks.iter())
        .map(|task| (!task.boundaries.is_empty()).then(|| begin(task, task.partitions.start)))
        .collect();
    let (next_task, input_starts) = (AtomicUsize::new(0), execution.plan.input_starts());

    let worker_totals = execution.thread_group.each(0..workers, |_| {
        let direct = layout
            .zip(format.as_ref())
            .map(|(layout, format)| DirectWriter::new(layout, format, &execution.folder));
        let mut reducer = SliceReducer::new(execution, runs.groups(&input_starts), &reclaimer, direct);
        while let index = next_task.fetch_add(1, Relaxed)
            && index < tasks.len()
        {
            match &sliced[index] {
                Some(sliced) => sliced.reduce(&mut reducer)?,
                None => (tasks[index].partitions.clone())
                    .try_for_each(|partition| begin(&tasks[index], partition).reduce(&mut reducer))?,
            }
        }
        while let Some(busiest) = sliced.iter().flatten().max_by_key(|sliced| sliced.slices_left())
            && busiest.slices_left() > 0
        {
            busiest.reduce(&mut reducer)?;
        }
        Ok(reducer.into_totals())
    })?;
    worker_totals.into_iter().for_each(|worker| totals.add(worker));
    Ok(())
}
