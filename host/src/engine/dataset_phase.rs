//! The two halves of a job whose mapped rows go straight into a [dataset](crate::dataset). [`RowShuffler`] sends
//! each row to the shuffle under the key of its folder and file, and [`write`] then writes each key's rows.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use partita_loader::rows::KeyView;
use partita_loader::{Component, Sample, ValueSource};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_sdk::{Datum, Pack};
use partita_shuffle::{Groups, Mapped, ReduceTask, Router, Shuffler, SortedRuns};

use super::{Execution, output_error};
use crate::dataset::{Chunker, FileFormat, Helpers, Intake, Layout, Numbering, Writer, rows_of};
use crate::input::InputFile;
use crate::report::{DatasetTotals, Totals};

/// How many partitions the shuffle of a dataset has. They only spread its folders over workers and tasks.
pub const DATASET_PARTITIONS: u32 = 1024;

/// Turns one worker's mapped records into the rows of a dataset.
pub struct RowShuffler<'a> {
    execution: &'a Execution<'a>,
    layout: &'a Layout,
    intake: Intake<'a>,
    router: Router,
    view: KeyView,
    /// The number of the split's rows, unless that is their partition.
    number: u32,
    /// Whether the job's keys sort the rows of a file.
    sorts_by_key: bool,
    chunker: Chunker,
    /// How many rows the split has made.
    count: u64,
    row: Vec<u8>,
    order: Vec<u8>,
    scratch: Vec<u8>,
}

impl<'a> RowShuffler<'a> {
    pub fn new(execution: &'a Execution<'a>, layout: &'a Layout, sample: &Arc<Sample>) -> Result<Self> {
        let program = execution.program;
        Ok(Self {
            execution,
            layout,
            intake: Intake::new(layout),
            router: program.router(sample)?,
            view: program.reducer_view(),
            number: 0,
            sorts_by_key: program.reducers > 0 && !program.keys.schema.columns.is_empty(),
            chunker: Chunker::new(execution.budget.waiting_output),
            count: 0,
            row: Vec::new(),
            order: Vec::new(),
            scratch: Vec::new(),
        })
    }

    pub fn begin_split(&mut self, number: u32, file: &InputFile) {
        self.number = match self.layout.numbering {
            Numbering::Splits => number,
            Numbering::Files(_) => file.index as u32,
            Numbering::Partitions(_) | Numbering::None => 0,
        };
    }

    /// Sends the rows that wait, and tells how many the split has made.
    pub fn end_split(&mut self, shuffler: &mut Shuffler) -> Result<u64> {
        self.chunker
            .flush(|key, chunk| send(key, chunk, &[], shuffler))
            .map(|()| std::mem::take(&mut self.count))
    }

    /// Takes a record that `mapper` has emitted.
    #[inline(always)]
    pub fn push(&mut self, record: Mapped, mapper: &Component, shuffler: &mut Shuffler) -> Result<()> {
        let number = if self.router.has_choice() {
            self.router.route(record.key, record.routed_value)?
        } else {
            self.number
        };
        let row = self.execution.encoders.main.row(
            self.view.of(record.key),
            record.value,
            &mut self.row,
            &mut self.scratch,
        );
        let Some(row) = row.map_err(|error| output_error(mapper, error))? else { return Ok(()) };
        let key = self.intake.take(row, number).map_err(Error::of_row)?;
        let mut order = record.order;
        if self.sorts_by_key {
            self.order.clear();
            Datum::from(record.key).write_order(&mut self.order);
            self.order.extend_from_slice(order);
            order = &self.order;
        }
        self.count += 1;
        match order {
            [] => self.chunker.push(key, row, |key, chunk| send(key, chunk, &[], shuffler)),
            _ => send(key, row, order, shuffler),
        }
    }

    pub fn finish(self) -> Result<DatasetTotals> {
        self.router.finish().map(|()| self.intake.totals)
    }
}

/// Sends a row or a chunk to the shuffle.
#[inline(always)]
fn send(key: &[u8], rows: &[u8], order: &[u8], shuffler: &mut Shuffler) -> Result<()> {
    // Every process must choose alike, so the hash has no seed.
    let partition = twox_hash::XxHash3_64::oneshot(key) as u32 % DATASET_PARTITIONS;
    shuffler.push_to(partition, Mapped { key: Some(key), value: Some(rows), routed_value: None, order })
}

/// Writes the rows of these partitions of `runs`. `seen` is what all the job's rows have shown.
pub fn write(
    execution: &Execution,
    layout: &Layout,
    seen: &DatasetTotals,
    runs: &SortedRuns,
    partitions: Range<u32>,
) -> Result<Totals> {
    monitor().begin(Stage::Writing, runs.records());
    let format = FileFormat::new(&layout.output, &layout.result_columns(seen)?)?;
    let ranges: Vec<_> = runs.tasks(partitions, true).iter().flat_map(ReduceTask::ranges).collect();
    let (reclaimer, next) = (runs.reclaimer(ranges.iter().cloned()), AtomicUsize::new(0));
    let helpers = Helpers::new(runs.readers().min(execution.writers));
    let worker_totals = execution.thread_group.each(helpers, |helpers| {
        let (mut writer, mut groups, mut totals) =
            (Writer::new(&format, helpers), runs.groups(&[0]), Totals::default());
        while let Some((start, end)) = ranges.get(next.fetch_add(1, Relaxed)) {
            groups.enter(start, end.clone())?;
            write_groups(execution, layout, &mut groups, &mut writer, &mut totals)?;
            reclaimer.pass(start, end);
        }
        writer.help();
        Ok(totals)
    })?;
    let mut totals = Totals::default();
    worker_totals.into_iter().for_each(|worker| totals.add(worker));
    Ok(totals)
}

fn write_groups<'f>(
    execution: &Execution,
    layout: &'f Layout,
    groups: &mut Groups,
    writer: &mut Writer<'f>,
    totals: &mut Totals,
) -> Result<()> {
    while let Some((key, mut values)) = groups.next_group()? {
        let mut row_count = 0;
        if layout.output.roll.shards.is_some() {
            while let Some(value) = values.next()? {
                row_count += rows_of(value.data.unwrap_or_default()).count() as u64;
            }
            values.rewind()?;
        }
        let (mut sequence, partition) =
            writer.begin(layout, &execution.folder, key.unwrap_or_default(), row_count)?;
        let mut unreported = 0;
        while let Some(value) = values.next()? {
            let mut has_ended_block = false;
            for row in rows_of(value.data.unwrap_or_default()) {
                has_ended_block |= writer.push(row, &mut sequence)?;
            }
            unreported += 1;
            if has_ended_block {
                monitor().advance(std::mem::take(&mut unreported));
                execution.thread_group.check()?;
            }
        }
        totals.partitions.entry(partition).or_default().add(writer.finish(sequence)?);
        monitor().advance(unreported);
        execution.thread_group.check()?;
    }
    Ok(())
}
