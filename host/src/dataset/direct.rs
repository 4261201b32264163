//! Writes a reducer's rows straight into its partition's files, where their types are known and nothing sorts them again.
//!
//! Workers reduce the slices of a partition at once. Each cuts its rows into blocks in its turn, and encodes those after passing the
//! turn on. So one large partition keeps every core busy, and blocks still end by the rows alone.

use std::sync::{Mutex, PoisonError};

use partita_job::Output;
use partita_runtime::error::Result;
use partita_runtime::threads::{InOrder, ThreadGroup};
use partita_sdk::Column;
use partita_table::{Rows, sparse};

use super::columns::Inference;
use super::cutter::{BlockQueue, Cutter};
use super::file_format::BlockEncoder;
use super::file_sequence::{FileRows, FileSequence};
use super::{FileFormat, Intake, Layout, chunk};
use crate::output::Folder;
use crate::report::{DatasetTotals, PartitionSize};

/// Whether a reducer's rows with these columns can be written as they come.
pub fn is_direct(output: &Output, columns: &[Column]) -> bool {
    let keeps_order = output.partition_by.is_empty() && output.cluster_by.is_empty() && !output.by_key;
    output.format.is_columnar()
        && keeps_order
        && output.roll.shards.is_none()
        && output.upsert_key.is_empty()
        && !columns.is_empty()
        && columns.iter().all(|column| matches!(Inference::of(column, output), Inference::Known(_)))
}

/// The files of one partition, which the workers of its slices share.
pub struct DirectFiles<'f> {
    partition: u32,
    /// Its cutter, and how many blocks that has cut.
    cutter: Mutex<(Cutter, usize)>,
    /// They are started by the first block.
    sequence: InOrder<Option<FileSequence<'f>>>,
}

impl DirectFiles<'_> {
    pub fn new(partition: u32) -> Self {
        Self { partition, cutter: Mutex::default(), sequence: InOrder::new(None) }
    }
}

/// One worker's rows and its encoder.
pub struct DirectWriter<'f> {
    format: &'f FileFormat,
    result: &'f Folder,
    intake: Intake<'f>,
    encoder: BlockEncoder<'f>,
    /// The rows that wait for their turn, as a chunk holds them.
    rows: Vec<u8>,
    scratch: Vec<u8>,
    /// The blocks that it has cut, and the number in its partition of the first.
    blocks: BlockQueue,
    number: usize,
}

impl<'f> DirectWriter<'f> {
    pub fn new(layout: &'f Layout, format: &'f FileFormat, result: &'f Folder) -> Self {
        let (rows, scratch, blocks, number) = Default::default();
        Self {
            format,
            result,
            intake: Intake::new(layout),
            encoder: format.encoder(),
            rows,
            scratch,
            blocks,
            number,
        }
    }

    /// Takes a packed row.
    #[inline]
    pub fn push(&mut self, row: &[u8]) -> Result<()> {
        self.intake.take(row, 0)?;
        chunk::append(
            Rows::One(sparse::thinned(row, self.intake.layout.width(), &mut self.scratch)),
            &mut self.rows,
        );
        Ok(())
    }

    /// The bytes of the rows that wait.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Adds the rows that wait to the partition's blocks. It must be their turn, and [`write`](Self::write) must follow.
    pub fn cut(&mut self, files: &DirectFiles, is_last: bool) {
        let (cutter, count) = &mut *files.cutter.lock().unwrap_or_else(PoisonError::into_inner);
        let (limits, mut rest) =
            (FileRows { roll: self.intake.layout.output.roll, count: 0 }, &self.rows[..]);
        while let Some(row) = chunk::take(&mut rest) {
            cutter.push(row, self.format, limits, &mut self.blocks);
        }
        if is_last {
            cutter.finish(&mut self.blocks);
            self.blocks.spare.push(std::mem::take(cutter).block);
        }
        self.rows.clear();
        self.number = std::mem::replace(count, *count + self.blocks.cut.len());
    }

    /// Encodes and writes the blocks that it has cut. After the last rows, it gives the size of the files if there are any.
    pub fn write(
        &mut self,
        files: &DirectFiles<'f>,
        is_last: bool,
        workers: &ThreadGroup,
    ) -> Result<Option<PartitionSize>> {
        let Self { format, result, intake: Intake { layout, .. }, encoder, blocks, number, .. } = self;
        while let Some(mut block) = blocks.cut.pop_front() {
            let encoded = encoder.encode_all(&block)?;
            files.sequence.finish(*number, workers, |sequence| {
                let sequence = match sequence {
                    Some(sequence) => sequence,
                    none => none.insert(layout.begin(format, result, &files.partition.to_be_bytes(), 0)?),
                };
                sequence.write(&block, encoded, encoder).and_then(|()| sequence.rest())
            })?;
            block.clear();
            blocks.spare.push(block);
            *number += 1;
        }
        blocks.spare.drain(..blocks.spare.len().saturating_sub(1));
        if !is_last {
            return Ok(None);
        }
        files
            .sequence
            .finish(*number, workers, |sequence| sequence.take().map(|own| own.finish(encoder)).transpose())
    }

    /// What its rows have shown.
    pub fn into_totals(self) -> DatasetTotals {
        self.intake.totals
    }
}
