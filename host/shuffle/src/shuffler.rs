//! A worker's entry to the shuffle. It gives each emitted record its position, and puts it in the batch of
//! the worker that will collect it.

use partita_loader::Datum;
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::MAX_RECORD_SIZE;
use partita_runtime::monitor::{Activity, ThreadMonitor, thread_monitor};

use super::batch::Batch;
use super::collector::{Collected, Collector};
use super::hash::GroupHasher;
use super::record::{Header, SHORT_KEY, SHORT_VALUE, tag};
use super::{Budget, Exchange, bytes};

/// Where partitioning waits until after combining, the partitioner is still called at once for this many
/// records. A wrong reducer count then fails early, on the first key that shows it.
const TRIAL_RECORDS: u64 = 4096;

/// An emitted record, in the forms that the rest of the job takes.
#[derive(Clone, Copy)]
pub struct Mapped<'a> {
    /// Its sort key.
    pub key: Datum<'a>,
    /// Its value for the reducer.
    pub value: Datum<'a>,
    /// Its value for the partitioner.
    pub routed_value: Datum<'a>,
    /// Its order bytes.
    pub order: &'a [u8],
}

impl Mapped<'_> {
    /// The size of its key and its value, with a byte after each.
    pub fn weight(&self) -> u64 {
        [self.key, self.value].into_iter().flatten().map(|part| part.len() as u64 + 1).sum()
    }
}

/// Batches records for their workers, and collects the batches that come to this one.
pub struct Shuffler {
    batches: Vec<Batch>,
    position: u64,
    /// How many more records the partitioner sees as they are emitted.
    routes_left: u64,
    /// It is 0 if the partitioner's early answers are only checked, and keeps the partition otherwise.
    partition_mask: u32,
    /// Whether the job combines. If so, a record's key chooses its worker; if not, its partition does.
    combines: bool,
    /// Whether only records with equal values are combined.
    groups_by_value: bool,
    /// Whether [`push_short`](Self::push_short) may take records.
    is_plain: bool,
    hasher: GroupHasher,
    thread_monitor: &'static ThreadMonitor,
    batch_size: usize,
    exchange: Exchange,
    collector: Collector,
}

impl Shuffler {
    /// Joins `collector` to the other workers.
    pub fn new(mut exchange: Exchange, collector: Collector, budget: &Budget) -> Self {
        let (routes_left, partition_mask) = match collector.router.has_choice() {
            true if collector.partitions_late() => (TRIAL_RECORDS, 0),
            true => (u64::MAX, tag::PARTITION),
            false => (0, 0),
        };
        Self {
            batches: (0..budget.workers).map(|_| exchange.spare()).collect(),
            position: 0,
            routes_left,
            partition_mask,
            combines: collector.combines(),
            groups_by_value: collector.groups_by_value(),
            is_plain: false,
            hasher: GroupHasher::shared(),
            thread_monitor: thread_monitor(),
            batch_size: budget.batch,
            exchange,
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

    /// Whether the partitioner accepts a key whose record comes later. It is asked only while it would be for a record.
    pub fn can_route(&mut self, key: Datum) -> bool {
        let is_routed = self.routes_left == 0 || self.collector.router.route(key, Some(&[])).is_ok();
        self.routes_left = self.routes_left.saturating_sub(is_routed.into());
        is_routed
    }

    /// The fast path for a short record of a job that combines. After `None`, call [`push`](Self::push).
    #[inline(always)]
    pub fn push_short(&mut self, key: &[u8], value: &[u8], block: &[u8]) -> Option<()> {
        if !self.is_plain || key.len() > SHORT_KEY || value.len() > SHORT_VALUE {
            return None;
        }
        self.push_with_head(bytes::head_within(key, block)?, key, value)
    }

    #[inline(always)]
    fn push_with_head(&mut self, head: u128, key: &[u8], value: &[u8]) -> Option<()> {
        let (key_len, value_len) = (key.len() as u32, value.len() as u32);
        let header = Header { key_len, tag: 0, value_len, order_len: 0, position: self.position };
        let (worker, hash) = self.hasher.short(header, head).split(self.batches.len());
        self.batches.get_mut(worker)?.push_short(header, hash, head, value)?;
        self.position = header.position.wrapping_add(1);
        Some(())
    }

    /// Takes any record. `block` is the padded input that its key probably lies in.
    #[inline(always)]
    pub fn push(&mut self, record: Mapped, block: &[u8]) -> Result<()> {
        self.push_any(record, 0, block)
    }

    /// The index of its worker.
    pub fn worker(&self) -> usize {
        self.exchange.index()
    }

    /// Gives the next position to a record that comes later, or not at all.
    #[inline(always)]
    pub fn next_position(&mut self) -> u64 {
        self.position = self.position.wrapping_add(1);
        self.position.wrapping_sub(1)
    }

    /// Takes a record that has its position and its partition, for a collector whose router has no choice.
    #[inline(always)]
    pub fn push_to(&mut self, partition: u32, position: u64, record: Mapped) -> Result<()> {
        let next = std::mem::replace(&mut self.position, position);
        self.push_any(record, partition, &[]).map(|()| self.position = next)
    }

    #[inline(always)]
    fn push_any(
        &mut self,
        Mapped { key, value, routed_value, order }: Mapped,
        mut partition: u32,
        block: &[u8],
    ) -> Result<()> {
        if let (Some(key), Some(value), [], true) = (key, value, order, self.is_plain)
            && key.len() <= SHORT_KEY
            && value.len() <= SHORT_VALUE
            && self.push_with_head(bytes::head_near(key, block), key, value).is_some()
        {
            return Ok(());
        }
        let (key_bytes, value_bytes) = (key.unwrap_or_default(), value.unwrap_or_default());
        if (key_bytes.len() | value_bytes.len() | order.len()) as u64 >= MAX_RECORD_SIZE {
            check_size(key_bytes.len().max(value_bytes.len()).max(order.len()))?;
        }
        let head = bytes::head_near(key_bytes, block);
        if self.routes_left > 0 {
            self.routes_left -= 1;
            note_key(self.thread_monitor, head, key_bytes);
            partition = self.collector.router.route_noted(key, routed_value)? & self.partition_mask;
        } else {
            self.is_plain = self.combines && !self.groups_by_value;
        }
        let no_key = if key.is_none() { tag::NO_KEY } else { 0 };
        let no_value = if value.is_none() { tag::NO_VALUE } else { 0 };
        let header = Header {
            key_len: key_bytes.len() as u32,
            tag: partition | no_key | no_value,
            value_len: value_bytes.len() as u32,
            order_len: order.len() as u32,
            position: self.position,
        };
        self.position = self.position.wrapping_add(1);
        let (worker, hash) = if self.combines {
            let hash = self.hasher.any(header, head, key_bytes);
            if self.groups_by_value { hash.with_value(value_bytes) } else { hash }.split(self.batches.len())
        } else {
            ((partition % self.batches.len() as u32) as usize, 0)
        };
        let size = header.size();
        if !self.batches[worker].fits(size) {
            self.make_room(worker, size)?;
        }
        self.batches[worker].push(header, hash, head, [key_bytes, order, value_bytes]);
        if size > self.batch_size { self.collect_oversized(worker) } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self, worker: usize, size: usize) -> Result<()> {
        self.thread_monitor.during(Activity::HOST, || self.send(worker).and_then(|()| self.receive()))?;
        if size > self.batch_size {
            self.exchange.recycle(std::mem::replace(&mut self.batches[worker], Batch::for_one(size)));
        }
        Ok(())
    }

    /// Collects an oversized record on this worker, so that no channel fills up with such records.
    #[cold]
    #[inline(never)]
    fn collect_oversized(&mut self, worker: usize) -> Result<()> {
        let alone = std::mem::replace(&mut self.batches[worker], self.exchange.spare());
        self.thread_monitor.during(Activity::HOST, || self.collector.collect_oversized(alone))
    }

    fn send(&mut self, worker: usize) -> Result<()> {
        let spread =
            if self.combines { self.collector.has_few_keys() } else { self.exchange.is_overloaded(worker) };
        let batch = &mut self.batches[worker];
        if !self.exchange.offer(if spread { self.exchange.index() } else { worker }, batch) {
            self.collector.collect(batch)?;
            batch.clear();
        }
        Ok(())
    }

    /// Collects the batches that have arrived.
    pub fn receive(&mut self) -> Result<()> {
        while let Some(batch) = self.exchange.receive() {
            self.collector.collect(&batch)?;
            self.exchange.recycle(batch);
        }
        Ok(())
    }

    /// Sends what is left, collects until every worker has done so, and sorts.
    pub fn finish(mut self) -> Result<Collected> {
        (0..self.batches.len()).try_for_each(|worker| self.send(worker))?;
        self.exchange.close();
        self.receive()?;
        self.collector.finish()
    }
}

#[inline(always)]
fn note_key(thread_monitor: &ThreadMonitor, head: u128, key: &[u8]) {
    match key.first_chunk() {
        Some(start) => thread_monitor.note_padded_key(start, key.len()),
        None if key.len() <= SHORT_KEY => thread_monitor.note_short_key(head, key.len()),
        None => thread_monitor.note_key(key),
    }
}

#[cold]
fn check_size(longest: usize) -> Result<()> {
    if longest as u64 <= MAX_RECORD_SIZE {
        return Ok(());
    }
    Err(Error::failed(format!("a mapper emitted a field of {longest} bytes; the limit is {MAX_RECORD_SIZE}")))
}
