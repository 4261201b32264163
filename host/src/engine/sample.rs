//! Maps a sample of records from all over the input. It writes no output and changes no counter.

use std::path::Path;
use std::sync::Arc;

use partita_loader::{Datum, Sample};
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::MAX_SAMPLE_BYTES;
use partita_runtime::monitor::{Stage, monitor};
use partita_shuffle::Mapped;

use super::map_task::{BadRecord, MapOutput, map_split};
use super::program::Program;
use super::{Ending, Settings};
use crate::dataset::{Points, Ranks};
use crate::input::{Block, Plan, Reader, SplitQueue};

const BLOCK_BYTES: usize = 256 << 10;
const STREAM_BYTES: usize = 1 << 20;
/// So many rows place a quantile to within 0.2%.
const RANKED_ROWS: usize = 1 << 16;

/// What a [`map_sample`] read.
#[derive(Debug, Default)]
pub struct SampleCounts {
    /// How many records it mapped.
    pub records_in: u64,
    /// The size of those records.
    pub bytes_in: u64,
    /// How many of them were rejected.
    pub rejected: u64,
    /// The error for the first rejected record.
    pub first_reject: Option<Error>,
}

/// Takes the sample that the partitioner asks for, if it asks for one.
pub fn sample(program: &Program, plan: &mut Plan, settings: &Settings) -> Result<Arc<Sample>> {
    if program.sample_size == 0 {
        return Ok(Arc::default());
    }
    monitor().begin(Stage::Sampling, 0);
    plan.spool(&settings.temp)?;
    let mut view = program.partitioner_view();
    let mut reservoir = Reservoir::new(program.sample_size);
    let mut offer = |record: Mapped, _| {
        reservoir.offer(view.of(record.key).unwrap_or_default(), record.weight());
        Ok(())
    };
    quietly(|| map_sample(program, plan, program.sample_size as u64, &settings.temp, &mut offer))?;
    Ok(Sample::of(reservoir.records).into())
}

/// Ranks the values of the columns of `cluster_by`, by a sample of the rows.
pub(super) fn ranks(program: &Program, plan: &mut Plan, temp: &Path) -> Result<Ranks> {
    monitor().begin(Stage::Sampling, 0);
    plan.spool(temp)?;
    let (ending, encoders) = (Ending::new(program, plan)?, program.encoders(plan)?.0);
    let mut points = Points::new(ending.layout().expect("a dataset has a layout"));
    let (mut view, mut reservoir, [row, scratch]) =
        (program.reducer_view(), Reservoir::new(RANKED_ROWS), &mut <[Vec<u8>; 2]>::default());
    let mut offer = |record: Mapped, _| {
        // A row that the output refuses fails the run.
        if let Ok(Some(row)) = encoders.main.row(view.of(record.key), record.value, row, scratch) {
            reservoir.offer(points.of(row), 0);
        }
        Ok(())
    };
    quietly(|| map_sample(program, plan, RANKED_ROWS as u64, temp, &mut offer))?;
    Ok(points.ranks(reservoir.records.iter().map(|(point, _)| &point[..])))
}

/// Maps some records without the lines that their mapper logs, which it will log again in the run.
pub(super) fn quietly<T>(map: impl FnOnce() -> T) -> T {
    let level = log::max_level();
    log::set_max_level(if level >= log::Level::Debug { level } else { level.min(log::LevelFilter::Error) });
    let mapped = map();
    log::set_max_level(level);
    mapped
}

/// Keeps the key and the weight of some records. Each that it is offered has the same chance.
struct Reservoir {
    /// How many it keeps. Long keys make it fewer.
    size: usize,
    records: Vec<(Vec<u8>, u64)>,
    key_bytes: usize,
    seen: u64,
}

impl Reservoir {
    fn new(size: usize) -> Self {
        Self { size, records: Vec::new(), key_bytes: 0, seen: 0 }
    }

    fn offer(&mut self, key: &[u8], weight: u64) {
        self.seen += 1;
        if self.records.len() < self.size {
            self.records.push((key.to_vec(), weight));
        } else if let Some(replaced) = self.records.get_mut((scramble(self.seen) % self.seen) as usize) {
            self.key_bytes -= std::mem::replace(replaced, (key.to_vec(), weight)).0.len();
        } else {
            return;
        }
        self.key_bytes += key.len();
        while self.key_bytes > MAX_SAMPLE_BYTES && self.records.len() > 1 {
            let dropped = scramble(self.seen ^ self.key_bytes as u64) as usize % self.records.len();
            self.key_bytes -= self.records.swap_remove(dropped).0.len();
            self.size = self.records.len();
        }
    }
}

/// SplitMix64. It is spelled out because a job's output depends on it, and so it may never change.
fn scramble(number: u64) -> u64 {
    let bits = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// Maps about this many `records` from all over the input, and gives `each` what is emitted, with
/// the number of its input.
pub fn map_sample(
    program: &Program,
    plan: &Plan,
    records: u64,
    temp: &Path,
    each: &mut dyn FnMut(Mapped, u32) -> Result<()>,
) -> Result<SampleCounts> {
    map_queue(program, plan, &SplitQueue::sample(plan, records), u64::MAX, temp, each)
}

/// As [`map_sample`], for at least this many `records` from the input's start.
pub fn map_first(
    program: &Program,
    plan: &Plan,
    records: u64,
    temp: &Path,
    each: &mut dyn FnMut(Mapped, u32) -> Result<()>,
) -> Result<SampleCounts> {
    map_queue(program, plan, &SplitQueue::all(plan), records, temp, each)
}

fn map_queue(
    program: &Program,
    plan: &Plan,
    queue: &SplitQueue,
    enough: u64,
    temp: &Path,
    each: &mut dyn FnMut(Mapped, u32) -> Result<()>,
) -> Result<SampleCounts> {
    let mut reader = Reader::new(queue, BLOCK_BYTES, STREAM_BYTES);
    let mut sampler = Sampler { each, input: 0, enough, counts: SampleCounts::default() };
    while let Some(split) = reader.next_split()? {
        sampler.input = split.file().input;
        let mapped = map_split((program, plan), split, (temp, true), None, &mut sampler);
        // The sampler ends a split early with an error, which is not the job's fault.
        if sampler.counts.records_in >= enough {
            break;
        }
        mapped?;
    }
    Ok(sampler.counts)
}

struct Sampler<'a> {
    each: &'a mut dyn FnMut(Mapped, u32) -> Result<()>,
    input: u32,
    /// After this many records, it wants no more.
    enough: u64,
    counts: SampleCounts,
}

impl MapOutput for Sampler<'_> {
    fn emit(&mut self, record: Mapped, _block: &[u8]) -> Result<()> {
        (self.each)(record, self.input)
    }

    fn emit_named(&mut self, _name: &[u8], _key: Datum, _value: Datum) -> Result<()> {
        Ok(())
    }

    fn count(&mut self, _name: &[u8], _amount: i64) -> Result<()> {
        Ok(())
    }

    fn reject(&mut self, record: BadRecord, reason: &str) -> Result<()> {
        self.counts.rejected += 1;
        self.counts.first_reject.get_or_insert_with(|| record.rejection(reason));
        Ok(())
    }

    fn end_block(&mut self, block: &Block, records: u64) -> Result<()> {
        self.counts.records_in += records;
        self.counts.bytes_in += block.size() as u64;
        if self.counts.records_in < self.enough { Ok(()) } else { Err(Error::failed("the sample is full")) }
    }
}
