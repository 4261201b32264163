//! The map side of a job whose mapped rows go straight into a [dataset](crate::dataset). It gives each row the key of its folder
//! and file, and sends it to the bypass or the shuffle.

use std::sync::Arc;

use partita_loader::rows::KeyView;
use partita_loader::{Component, Sample};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Activity, thread_monitor};
use partita_sdk::{Datum, Pack};
use partita_shuffle::{Mapped, Router, Shuffler};
use partita_table::{Frame, Rows, sparse};

use super::{Execution, output_error};
use crate::dataset::{
    Bypass, Chunker, Dealer, EMPTY_CHUNK, Intake, Layout, Numbering, Parcel, Points, Ranks,
};
use crate::input::InputFile;
use crate::report::DatasetTotals;

/// How many partitions the shuffle of a dataset has. They only spread its folders over workers and tasks.
pub const DATASET_PARTITIONS: u32 = 1024;

/// Turns one worker's mapped records into the rows of a dataset.
pub struct RowShuffler<'a, 'f> {
    execution: &'a Execution<'a>,
    layout: &'a Layout,
    bypass: Option<&'a Bypass<'f>>,
    pub intake: Intake<'a>,
    router: Router,
    view: KeyView,
    /// The number of the split's rows, unless that is their partition.
    number: u32,
    /// Whether the job's keys sort the rows of a file.
    sorts_by_key: bool,
    /// How rows are clustered, if they are.
    clustering: Option<(Points, &'a Ranks)>,
    dealer: Dealer,
    chunker: Chunker,
    outlet: Outlet<'a, 'f>,
    /// How many rows the split has made.
    count: u64,
    row: Vec<u8>,
    order: Vec<u8>,
    scratch: Vec<u8>,
}

impl<'a, 'f> RowShuffler<'a, 'f> {
    pub fn new(
        execution: &'a Execution<'a>,
        layout: &'a Layout,
        bypass: Option<&'a Bypass<'f>>,
        sample: &Arc<Sample>,
    ) -> Result<Self> {
        let program = execution.program;
        Ok(Self {
            execution,
            layout,
            bypass,
            intake: Intake::new(layout),
            router: program.router(sample)?,
            view: program.reducer_view(),
            number: 0,
            sorts_by_key: program.reducers > 0 && !program.keys.schema.columns.is_empty(),
            chunker: Chunker::new(execution.budget.waiting_output),
            clustering: program.notes.ranks.as_ref().map(|ranks| (Points::new(layout), ranks)),
            dealer: Dealer::default(),
            outlet: Outlet {
                bypass,
                parcel: Parcel::default(),
                parcel_bytes: 4 * execution.budget.input_block,
            },
            count: 0,
            row: Vec::new(),
            order: Vec::new(),
            scratch: Vec::new(),
        })
    }

    pub fn begin_split(&mut self, number: u32, file: &InputFile, shuffler: &Shuffler) {
        self.outlet.bypass.iter().for_each(|bypass| bypass.reach(shuffler.worker(), number.into()));
        self.number = match self.layout.numbering {
            Numbering::Splits => number,
            Numbering::OfFiles(ref partitions) => partitions[file.index],
            Numbering::Files(_) => file.index as u32,
            Numbering::Partitions(_) | Numbering::None => 0,
        };
    }

    /// Sends the rows that wait, and tells how many the split has made.
    pub fn end_split(&mut self, number: u32, shuffler: &mut Shuffler) -> Result<u64> {
        self.chunker.flush(|key, chunk| self.outlet.send(key, chunk, shuffler))?;
        self.outlet.hand_over(false, shuffler)?;
        self.outlet.bypass.iter().for_each(|bypass| bypass.reach(shuffler.worker(), u64::from(number) + 1));
        Ok(std::mem::take(&mut self.count))
    }

    /// Ends a block of input. The worker `may_wait` for the others if none can be waiting for its input.
    pub fn end_block(&mut self, may_wait: bool, shuffler: &mut Shuffler) -> Result<()> {
        // With few rows to each chunk, the bypass would hold up all workers.
        if self.chunker.has_many_keys {
            self.outlet.close(shuffler)
        } else {
            self.outlet.hand_over(may_wait, shuffler)
        }
    }

    /// Whether rows with no key and no order may come as frames of packed values.
    pub fn takes_frames(&self) -> bool {
        let is_routed = !self.router.has_choice() || self.execution.program.offers.is_some();
        self.layout.is_packed
            && is_routed
            && self.clustering.is_none()
            && self.execution.encoders.main.keeps_values()
    }

    /// Takes such a frame, or answers `false` if its rows must come one by one.
    pub fn push_frame(
        &mut self,
        frame: &Frame,
        partitions: Option<&[u32]>,
        shuffler: &mut Shuffler,
    ) -> Result<bool> {
        let send = |key: &[u8], rows: Rows| {
            self.chunker.push(key, rows, |key, chunk| self.outlet.send(key, chunk, shuffler))
        };
        let is_taken = frame.columns.len() == self.layout.width()
            && self.dealer.deal(frame, (self.number, partitions), &mut self.intake, send)?;
        self.count += if is_taken { frame.rows() as u64 } else { 0 };
        Ok(is_taken)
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
        self.order.clear();
        if let Some((points, ranks)) = &mut self.clustering {
            points.write_order(row, ranks, &mut self.order);
        }
        let row = if self.layout.is_packed {
            sparse::thinned(row, self.layout.width(), &mut self.scratch)
        } else {
            row
        };
        let mut order = record.order;
        if self.sorts_by_key {
            Datum::from(record.key).write_order(&mut self.order);
        }
        if !self.order.is_empty() {
            self.order.extend_from_slice(order);
            order = &self.order;
        }
        self.count += 1;
        if order.is_empty() {
            return self
                .chunker
                .push(key, Rows::One(row), |key, chunk| self.outlet.send(key, chunk, shuffler));
        }
        // Rows with no order come first, so those that the bypass has taken are still the start of their files.
        self.outlet.close(shuffler)?;
        shuffle(shuffler.next_position(), key, row, order, shuffler)
    }

    /// Ends the worker's part of the map phase.
    pub fn finish(self, shuffler: &mut Shuffler) -> Result<DatasetTotals> {
        if let Some(bypass) = self.bypass {
            bypass.finish(shuffler.worker())?;
            take_back(bypass, shuffler)?;
            // The writers come to a folder only if the shuffle has a record for it.
            for key in if shuffler.worker() == 0 { bypass.keys() } else { Vec::new() } {
                shuffle(u64::MAX, &key, EMPTY_CHUNK, &[], shuffler)?;
            }
        }
        self.router.finish().map(|()| self.intake.totals)
    }
}

/// Where one worker's rows and chunks go.
struct Outlet<'a, 'f> {
    /// The bypass, for as long as it is open.
    bypass: Option<&'a Bypass<'f>>,
    parcel: Parcel,
    /// A parcel of this size does not wait for the end of its block of input.
    parcel_bytes: usize,
}

impl Outlet<'_, '_> {
    #[inline(always)]
    fn send(&mut self, key: &[u8], rows: &[u8], shuffler: &mut Shuffler) -> Result<()> {
        let position = shuffler.next_position();
        if self.bypass.is_none() {
            return shuffle(position, key, rows, &[], shuffler);
        }
        self.parcel.push(position, key, rows);
        if self.parcel.len() < self.parcel_bytes { Ok(()) } else { self.hand_over(false, shuffler) }
    }

    #[inline(never)]
    fn hand_over(&mut self, may_wait: bool, shuffler: &mut Shuffler) -> Result<()> {
        let Some(bypass) = self.bypass else { return Ok(()) };
        thread_monitor().during(Activity::HOST, || {
            if bypass.hand_over(shuffler.worker(), &mut self.parcel, may_wait)? {
                return Ok(());
            }
            self.bypass = None;
            take_back(bypass, shuffler)
        })
    }

    #[inline(always)]
    fn close(&mut self, shuffler: &mut Shuffler) -> Result<()> {
        self.bypass.map_or(Ok(()), |bypass| bypass.close().and_then(|()| self.hand_over(false, shuffler)))
    }
}

/// Sends to the shuffle what a bypass that has closed has not taken.
fn take_back(bypass: &Bypass, shuffler: &mut Shuffler) -> Result<()> {
    while let Some(parcel) = bypass.take_back() {
        parcel.records().try_for_each(|(position, key, rows)| shuffle(position, key, rows, &[], shuffler))?;
    }
    Ok(())
}

/// Sends a row or a chunk to the shuffle.
#[inline(always)]
fn shuffle(position: u64, key: &[u8], rows: &[u8], order: &[u8], shuffler: &mut Shuffler) -> Result<()> {
    // Every process must choose alike, so the hash has no seed.
    let partition = twox_hash::XxHash3_64::oneshot(key) as u32 % DATASET_PARTITIONS;
    shuffler.push_to(
        partition,
        position,
        Mapped { key: Some(key), value: Some(rows), routed_value: None, order },
    )
}
