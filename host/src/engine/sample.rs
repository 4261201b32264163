//! Maps a sample of records from all over the input. It writes no output and changes no counter.

use std::path::Path;
use std::sync::Arc;

use partita_loader::{Datum, Sample};
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::MAX_SAMPLE_BYTES;
use partita_runtime::monitor::{Stage, monitor};
use partita_shuffle::Mapped;

use super::Settings;
use super::map_task::{BadRecord, MapOutput, map_split};
use super::program::Program;
use crate::input::{Block, Plan, Reader, SplitQueue};

const BLOCK_BYTES: usize = 256 << 10;
const STREAM_BYTES: usize = 1 << 20;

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
    // The mapper will log the same lines again when the real run maps these records.
    let level = log::max_level();
    log::set_max_level(if level >= log::Level::Debug { level } else { level.min(log::LevelFilter::Error) });
    let mut view = program.partitioner_view();
    let mut reservoir = Reservoir { size: program.sample_size, records: Vec::new(), key_bytes: 0, seen: 0 };
    let mapped = map_sample(program, plan, program.sample_size as u64, &settings.temp, &mut |record, _| {
        reservoir.offer(view.of(record.key).unwrap_or_default(), record.weight());
        Ok(())
    });
    log::set_max_level(level);
    mapped.map(|_| Sample::of(reservoir.records).into())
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
