//! Maps all of an input on every core, and tells which record each row has come from. It shuffles and writes nothing.

use std::sync::Arc;

use partita_job::Job;
use partita_loader::Datum;
use partita_loader::rows::KeyView;
use partita_runtime::error::{Error, Kind, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::threads::ThreadGroup;
use partita_sdk::row::TAB;
use partita_sdk::{Column, Form, scan};
use partita_shuffle::Mapped;
use partita_table::packed;

use super::map_task::{BadRecord, MapOutput, map_split};
use super::{Program, Settings};
use crate::input::{Block, Plan, Reader, SplitQueue};
use crate::output::Encoders;

const BLOCK_BYTES: usize = 256 << 10;
const STREAM_BYTES: usize = 4 << 20;

/// The index of a file, and the [position](crate::input::InputFile::removed) of a record in it.
pub type Position = (usize, u64);

/// A job whose mappers are `std.rows`, with one reducer.
pub struct Scan<'a> {
    program: Program,
    pub plan: &'a Plan,
    settings: &'a Settings,
}

impl<'a> Scan<'a> {
    pub fn new(job: Job, plan: &'a mut Plan, settings: &'a Settings) -> Result<Self> {
        Ok(Self { program: Program::load(job, plan, &settings.temp)?, plan, settings })
    }

    /// Lists the input of a job, and has `work` scan it. That is called again if it cannot do without the folders that were skipped.
    pub fn with<T>(mut job: Job, settings: &Settings, work: impl Fn(&Scan) -> Result<T>) -> Result<T> {
        loop {
            let mut plan = Plan::new(&job)?;
            let has_skipped = !plan.skipped.is_empty();
            match Scan::new(job.clone(), &mut plan, settings).and_then(|scan| work(&scan)) {
                Err(error) if has_skipped && (error.needs_all_input || error.kind == Kind::Usage) => {
                    job.inputs.iter_mut().for_each(|input| input.skips_folders = false)
                }
                result => return result,
            }
        }
    }

    /// The columns of its rows.
    pub fn columns(&self) -> Vec<Column> {
        self.program.row_columns()
    }

    /// Gives `each` every row, packed, with a state that is its thread's own. It gives those states.
    pub fn rows<S: Default + Send>(
        &self,
        each: impl Fn(&mut S, Position, &[u8]) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let Self { program, plan, settings } = self;
        monitor().begin(Stage::Mapping, plan.stored_bytes());
        let (encoders, threads) = (program.encoders(plan)?.0, ThreadGroup::new(&|_| ()));
        let queue = SplitQueue::all(plan).skipping(Some(&Arc::default()));
        threads.each(0..settings.writers(&program.job.output), |_| {
            let (mut reader, mut state) = (Reader::new(&queue, BLOCK_BYTES, STREAM_BYTES), S::default());
            while let Some(split) = threads.check().and_then(|()| reader.next_split())? {
                let (file, survives_rejects) =
                    (split.file().index, program.job.inputs[split.file().input as usize].max_bad_records > 0);
                let mut rows = ScanOutput {
                    each: |position, row: &[u8]| each(&mut state, (file, position), row),
                    encoders: &encoders,
                    view: program.reducer_view(),
                    is_packed: program.job.output.format.is_columnar(),
                    survives_rejects,
                    positions: Vec::new(),
                    record: 0,
                    buffers: Default::default(),
                };
                map_split((program, plan), split, (&settings.temp, survives_rejects), None, &mut rows)?;
            }
            Ok(state)
        })
    }
}

/// Takes the rows of one split.
struct ScanOutput<'a, F> {
    each: F,
    encoders: &'a Encoders,
    view: KeyView,
    is_packed: bool,
    survives_rejects: bool,
    /// The positions of the records at hand, and the index among them of the one that is being mapped.
    positions: Vec<u64>,
    record: usize,
    buffers: [Vec<u8>; 2],
}

impl<F: FnMut(u64, &[u8]) -> Result<()>> MapOutput for ScanOutput<'_, F> {
    fn begin_records(&mut self, positions: impl Iterator<Item = u64>) {
        self.positions.clear();
        self.positions.extend(positions);
    }

    #[inline(always)]
    fn begin_record(&mut self, index: u32) -> bool {
        self.record = index as usize;
        false
    }

    #[inline(always)]
    fn emit(&mut self, record: Mapped, _block: &[u8]) -> Result<()> {
        let [buffer, scratch] = &mut self.buffers;
        let mut row = self
            .encoders
            .main
            .row(self.view.of(record.key), record.value, buffer, scratch)?
            .unwrap_or_default();
        if !self.is_packed {
            scratch.clear();
            scan::delimited(row, TAB).for_each(|written| packed::push_written(Form::Row, written, scratch));
            row = scratch;
        }
        (self.each)(self.positions[self.record], row)
    }

    fn emit_named(&mut self, _name: &[u8], _key: Datum, _value: Datum) -> Result<()> {
        Ok(())
    }

    fn count(&mut self, _name: &[u8], _amount: i64) -> Result<()> {
        Ok(())
    }

    fn reject(&mut self, record: BadRecord, reason: &str) -> Result<()> {
        if self.survives_rejects { Ok(()) } else { Err(record.rejection(reason)) }
    }

    fn contradict(&mut self, column: &str) -> Result<()> {
        Err(Error::wrong_guess(column))
    }

    fn end_block(&mut self, _block: &Block, _records: u64) -> Result<()> {
        Ok(())
    }
}
