//! The bounded channels between workers.
//!
//! Every worker both maps and collects. Any worker may collect any record, since the merge brings a
//! key's records together in the end; sending them to their usual worker only saves work. So a
//! worker that finds a channel full collects the batch itself, which holds back its mapping just as
//! waiting would, keeps its core busy, and cannot deadlock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::Budget;
use super::batch::Batch;

/// The most empty batches that a worker keeps for itself. The rest go to a pool that all workers share.
const OWN_SPARES: usize = 4;

/// One worker's end of the channels.
pub struct Exchange {
    index: usize,
    peers: Vec<Sender<Batch>>,
    inbox: Receiver<Batch>,
    /// Empty batches that are still in this core's cache, the freshest last.
    own_spares: Vec<Batch>,
    spares: (Sender<Batch>, Receiver<Batch>),
    /// The bytes that each worker has been given.
    loads: Arc<[AtomicU64]>,
    batch_size: usize,
}

impl Exchange {
    /// Creates one exchange for each worker, all connected to each other.
    pub fn all(budget: &Budget) -> Vec<Self> {
        let (peers, inboxes): (Vec<_>, Vec<_>) =
            (0..budget.workers).map(|_| bounded(budget.channel_depth)).unzip();
        let spares = bounded(budget.workers * (budget.channel_depth + 1));
        let loads: Arc<[_]> = peers.iter().map(|_| AtomicU64::new(0)).collect();
        let exchange = |(index, inbox)| Self {
            index,
            peers: peers.clone(),
            inbox,
            own_spares: Vec::new(),
            spares: spares.clone(),
            loads: loads.clone(),
            batch_size: budget.batch,
        };
        inboxes.into_iter().enumerate().map(exchange).collect()
    }

    /// Whether `peer` would have clearly more to sort than this worker.
    pub(super) fn is_overloaded(&self, peer: usize) -> bool {
        let own = self.loads[self.index].load(Relaxed);
        self.loads[peer].load(Relaxed) > own + own / 64 + 16 * self.batch_size as u64
    }

    /// Sends the batch and leaves an empty one in its place. If this gives `false`, the batch is
    /// untouched and the caller must collect it.
    pub(super) fn offer(&mut self, peer: usize, batch: &mut Batch) -> bool {
        let bytes = batch.records().len() as u64;
        let mut sent = peer != self.index;
        if sent {
            let full = std::mem::replace(batch, self.spare());
            if let Err(refusal) = self.peers[peer].try_send(full) {
                self.recycle(std::mem::replace(batch, refusal.into_inner()));
                sent = false;
            }
        }
        self.loads[if sent { peer } else { self.index }].fetch_add(bytes, Relaxed);
        sent
    }

    /// This worker's number.
    pub(super) fn index(&self) -> usize {
        self.index
    }

    /// Stops sending.
    pub(super) fn close(&mut self) {
        self.peers.clear();
    }

    /// Takes a batch that has arrived. After [`close`](Self::close) it waits for one, and returns `None` only
    /// when every worker has closed.
    pub(super) fn receive(&self) -> Option<Batch> {
        if self.peers.is_empty() { self.inbox.recv().ok() } else { self.inbox.try_recv().ok() }
    }

    /// An empty batch.
    pub(super) fn spare(&mut self) -> Batch {
        let used = self.own_spares.pop().or_else(|| self.spares.1.try_recv().ok());
        used.unwrap_or_else(|| Batch::new(self.batch_size))
    }

    /// Takes back a batch for reuse, unless there are enough.
    pub(super) fn recycle(&mut self, mut batch: Batch) {
        batch.clear();
        if self.own_spares.len() < OWN_SPARES {
            self.own_spares.push(batch);
        } else {
            let _ = self.spares.0.try_send(batch);
        }
    }
}
