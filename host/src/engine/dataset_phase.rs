//! Writes the rows of a [dataset](crate::dataset) that have crossed the shuffle, one key after another.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use partita_loader::ValueSource;
use partita_runtime::error::Result;
use partita_runtime::monitor::{Stage, monitor};
use partita_shuffle::{Groups, ReduceTask, SortedRuns};
use partita_table::Rows;

use super::Execution;
use crate::dataset::{Bypass, FileFormat, Helpers, Layout, Writer, rows_of};
use crate::report::{DatasetTotals, Totals};

/// Writes the rows of these partitions of `runs`. `seen` is what all the job's rows have shown.
pub fn write(
    execution: &Execution,
    layout: &Layout,
    seen: &DatasetTotals,
    bypass: Option<&Bypass>,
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
            write_groups(execution, (layout, &format), bypass, &mut groups, &mut writer, &mut totals)?;
            reclaimer.pass(start, end);
        }
        writer.help();
        Ok(totals)
    })?;
    let mut totals = Totals::default();
    worker_totals.into_iter().for_each(|worker| totals.add(worker));
    Ok(totals)
}

fn write_groups(
    execution: &Execution,
    (layout, format): (&Layout, &FileFormat),
    bypass: Option<&Bypass>,
    groups: &mut Groups,
    writer: &mut Writer,
    totals: &mut Totals,
) -> Result<()> {
    while let Some((key, mut values)) = groups.next_group()? {
        let mut row_count = 0;
        if layout.output.roll.shards.is_some() {
            while let Some(value) = values.next()? {
                row_count += rows_of(value.data.unwrap_or_default()).map(Rows::count).sum::<usize>() as u64;
            }
            values.rewind()?;
        }
        let (key, mut started) = (key.unwrap_or_default(), None);
        if let Some(resumed) = bypass.map(|bypass| bypass.resume(key)).transpose()?.flatten() {
            (writer.cutter, started) = resumed;
        }
        let mut sequence =
            started.map_or_else(|| layout.begin(format, &execution.folder, key, row_count), Ok)?;
        let partition = layout.partition(key);
        let mut unreported = 0;
        while let Some(value) = values.next()? {
            let mut has_ended_block = false;
            for rows in rows_of(value.data.unwrap_or_default()) {
                has_ended_block |= writer.push(rows, &mut sequence)?;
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
