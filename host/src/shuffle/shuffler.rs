//! A worker's way into the shuffle: it puts each emitted record in the right batch.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use super::batch::{Batch, Emission};
use super::collector::{Collected, Collector};
use super::record::{Header, tag};
use super::{Budget, Port, Router, bytes};
use crate::board::{Activity, KEY_BYTES, Slot, slot};
use crate::error::{Error, Result};
use crate::limits::MAX_RECORD_SIZE;
use crate::plugin::Datum;

/// Where partitioning waits until after combining, this many records are still tried at once, so
/// that a wrong reducer count fails straight away and on the first key that shows it.
const TRIAL_RECORDS: u64 = 4096;

/// Shared by all workers, so that they agree on whose key is whose.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Batches records for their workers, and collects the batches that come to this one.
pub struct Shuffler {
    batches: Vec<Batch>,
    position: u64,
    /// How many more records the partitioner sees as they are emitted.
    routes_left: u64,
    /// Clears the answer of a mere trial.
    partition_mask: u32,
    /// Set if the job combines, which needs a key's records on one worker.
    hasher: Option<RandomState>,
    slot: &'static Slot,
    batch_size: usize,
    port: Port,
    collector: Collector,
}

impl Shuffler {
    /// Joins `collector` to the other workers.
    pub fn new(port: Port, collector: Collector, budget: &Budget) -> Self {
        let (routes_left, partition_mask) = match collector.router.has_choice() {
            true if collector.partitions_late() => (TRIAL_RECORDS, 0),
            true => (u64::MAX, tag::PARTITION),
            false => (0, 0),
        };
        Self {
            batches: (0..budget.workers).map(|_| port.spare()).collect(),
            position: 0,
            routes_left,
            partition_mask,
            hasher: collector.combines().then(|| HASHER.clone()),
            slot: slot(),
            batch_size: budget.batch,
            port,
            collector,
        }
    }

    /// Starts on the records of a split.
    pub fn begin_split(&mut self, number: u32) {
        self.position = u64::from(number) << 32;
    }

    /// Ends the split, and gives how many records it emitted.
    pub fn end_split(&mut self, number: u32) -> Result<u64> {
        let emitted = self.position.wrapping_sub(u64::from(number) << 32);
        if emitted > 1 << 32 {
            let message = format!("one split emitted {emitted} records; the limit is {}", 1u64 << 32);
            return Err(Error::failed(message).help("give the input a smaller `split_size`"));
        }
        Ok(emitted)
    }

    /// Takes a record. `block` is the padded input that its key probably lies in.
    #[inline(always)]
    pub fn push(&mut self, key: Datum, value: Datum, order: &[u8], block: &[u8]) -> Result<()> {
        let (key_bytes, value_bytes) = (key.unwrap_or_default(), value.unwrap_or_default());
        if (key_bytes.len() | value_bytes.len() | order.len()) as u64 >= MAX_RECORD_SIZE {
            check_size(key_bytes.len().max(value_bytes.len()).max(order.len()))?;
        }
        let head = bytes::head_near(key_bytes, block);
        let mut partition = 0;
        if self.routes_left > 0 {
            self.routes_left -= 1;
            partition = route(&mut self.collector.router, self.slot, head, key, value)? & self.partition_mask;
        }
        let header = Header {
            key_len: key_bytes.len() as u32,
            tag: partition
                | if key.is_none() { tag::NO_KEY } else { 0 }
                | if value.is_none() { tag::NO_VALUE } else { 0 },
            value_len: value_bytes.len() as u32,
            order_len: order.len() as u32,
            position: self.position,
        };
        self.position = self.position.wrapping_add(1);
        let workers = self.batches.len();
        let (worker, hash) = match &self.hasher {
            Some(hasher) => {
                let start = head ^ u128::from(header.identity().swap_bytes()) << 64;
                let hash = match key_bytes.get(16..) {
                    None | Some([]) => hasher.hash_one(start),
                    Some(rest) => hash_long(hasher, start, rest),
                };
                ((((hash >> 32) * workers as u64) >> 32) as usize, hash as u32 | 1)
            }
            None => ((partition % workers as u32) as usize, 0),
        };
        let record = Emission { header, head, key: key_bytes, order, value: value_bytes, hash };
        let batch = &mut self.batches[worker];
        if batch.fits(header.size()) {
            batch.push(record);
            return Ok(());
        }
        self.push_after_sending(worker, record)
    }

    #[cold]
    #[inline(never)]
    fn push_after_sending(&mut self, worker: usize, record: Emission) -> Result<()> {
        self.slot.during(Activity::HOST, || {
            self.send(worker)?;
            if record.header.size() <= self.batch_size {
                self.batches[worker].push(record);
            } else {
                // It stays here, so that no channel fills up with oversized records.
                let mut alone = Batch::new(record.header.size());
                alone.push(record);
                self.collector.collect(&alone)?;
            }
            self.receive()
        })
    }

    fn send(&mut self, worker: usize) -> Result<()> {
        let spread = self.hasher.is_none() && self.port.is_overloaded(worker);
        let batch = &mut self.batches[worker];
        if !self.port.offer(if spread { self.port.index() } else { worker }, batch) {
            self.collector.collect(batch)?;
            batch.clear();
        }
        Ok(())
    }

    /// Collects the batches that have arrived.
    pub fn receive(&mut self) -> Result<()> {
        while let Some(batch) = self.port.receive() {
            self.collector.collect(&batch)?;
            self.port.recycle(batch);
        }
        Ok(())
    }

    /// Sends what is left, collects until every worker has done so, and sorts.
    pub fn finish(mut self) -> Result<Collected> {
        (0..self.batches.len()).try_for_each(|worker| self.send(worker))?;
        self.port.close();
        self.receive()?;
        self.collector.finish()
    }
}

#[inline(never)]
fn route(router: &mut Router, slot: &Slot, head: u128, key: Datum, value: Datum) -> Result<u32> {
    let key_bytes = key.unwrap_or_default();
    let mut start = [0; KEY_BYTES];
    start[..16].copy_from_slice(&head.to_le_bytes());
    if key_bytes.len() > 16 {
        start[16..].copy_from_slice(&bytes::head_near(&key_bytes[16..], &[]).to_le_bytes());
    }
    slot.note_padded_key(&start, key_bytes.len());
    router.route_noted(key, value)
}

#[inline(never)]
fn hash_long(hasher: &RandomState, start: u128, rest: &[u8]) -> u64 {
    hasher.hash_one((start, rest))
}

#[cold]
fn check_size(longest: usize) -> Result<()> {
    if longest as u64 <= MAX_RECORD_SIZE {
        return Ok(());
    }
    Err(Error::failed(format!("a mapper emitted a field of {longest} bytes; the limit is {MAX_RECORD_SIZE}")))
}
