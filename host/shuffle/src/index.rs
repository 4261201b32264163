//! A hash table that finds a group's state in the store. A lookup usually reads one cache line.

use partita_runtime::error::Result;

use super::cpu;
use super::record::ALIGN;
use super::region::Region;
use super::store::Store;

/// Eight hashes and their records' addresses: one cache line. A hash of 0 marks a free lane.
type Bucket = [[u32; 8]; 2];

/// The most hashes that a bucket holds on average. With this many, few overflow into the next bucket.
const LOAD: usize = 5;

/// Maps hashes to offsets in a store.
pub struct Index {
    buckets: Region<Bucket>,
    count: usize,
}

/// A bucket and a lane.
#[derive(Clone, Copy)]
pub struct IndexSlot(usize, usize);

impl Index {
    /// An empty index of about this many bytes.
    pub fn new(bytes: usize) -> Result<Self> {
        Ok(Self { buckets: Region::resident((bytes / size_of::<Bucket>()).max(1))?, count: 0 })
    }

    /// Its size in memory.
    pub fn bytes(&self) -> usize {
        self.buckets.len() * size_of::<Bucket>()
    }

    /// Whether it must grow before it takes another hash.
    fn is_full(&self) -> bool {
        self.count >= self.buckets.len() * LOAD
    }

    /// Borrows its buckets in a form that a loop can keep in registers.
    #[inline(always)]
    pub fn view(&self) -> IndexView<'_> {
        IndexView(&self.buckets)
    }

    /// Returns the slot and the offset of the record that `is_it` accepts, or else a free slot for that
    /// record.
    #[inline(always)]
    pub fn find(&self, hash: u32, is_it: impl Fn(usize) -> bool) -> (IndexSlot, Option<usize>) {
        let mut bucket = self.view().home(hash);
        loop {
            let [hashes, addresses] = &self.buckets[bucket];
            let mut lanes = matching_lanes(hashes, hash);
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % 8;
                let offset = addresses[lane] as usize * ALIGN;
                if is_it(offset) {
                    return (IndexSlot(bucket, lane), Some(offset));
                }
                lanes &= lanes - 1;
            }
            match matching_lanes(hashes, 0) {
                0 => bucket = if bucket + 1 == self.buckets.len() { 0 } else { bucket + 1 },
                free => return (IndexSlot(bucket, free.trailing_zeros() as usize), None),
            }
        }
    }

    /// Fills a slot that [`find`](Self::find) returned for this hash.
    #[inline(always)]
    pub fn set(&mut self, IndexSlot(bucket, lane): IndexSlot, hash: u32, offset: usize) {
        let [hashes, addresses] = &mut self.buckets[bucket];
        self.count += usize::from(hashes[lane] == 0);
        (hashes[lane], addresses[lane]) = (hash, (offset / ALIGN) as u32);
    }

    /// Makes sure that it can take another hash, growing if it must. Gives `false` if the `store` has no
    /// room left for that, beside the caller's `other` bytes.
    #[inline(always)]
    pub fn make_room(&mut self, store: &mut Store, other: usize) -> Result<bool> {
        // The old index and the new one are both alive while it grows.
        let bytes = other + self.bytes() * if self.is_full() { 3 } else { 1 };
        let fits = store.fits(0, 0, bytes);
        if fits && self.is_full() {
            store.make_way(bytes);
            self.grow()?;
        }
        Ok(fits)
    }

    /// Doubles its size.
    fn grow(&mut self) -> Result<()> {
        let mut larger = Self::new(2 * self.bytes())?;
        for [hashes, addresses] in self.buckets.iter() {
            for (hash, address) in hashes.iter().zip(addresses).take_while(|(hash, _)| **hash != 0) {
                let (slot, _) = larger.find(*hash, |_| false);
                larger.set(slot, *hash, *address as usize * ALIGN);
            }
        }
        *self = larger;
        Ok(())
    }
}

/// A read-only view of an [`Index`].
#[derive(Clone, Copy)]
pub struct IndexView<'a>(&'a [Bucket]);

impl IndexView<'_> {
    /// The hash's first bucket. The high bits choose it, so that growing reads and writes memory in order.
    #[inline(always)]
    fn home(self, hash: u32) -> usize {
        ((u64::from(hash) * self.0.len() as u64) >> 32) as usize
    }

    /// Starts loading the hash's bucket.
    #[inline(always)]
    pub fn prefetch(self, hash: u32) {
        cpu::prefetch(self.0, self.home(hash));
    }

    /// The offset of the first record with this hash, or else 0. It takes no branch.
    #[inline(always)]
    pub fn guess(self, hash: u32) -> usize {
        let [hashes, addresses] = &self.0[self.home(hash)];
        let lanes = matching_lanes(hashes, hash);
        let address = addresses[(lanes | 0x80).trailing_zeros() as usize % 8];
        std::hint::select_unpredictable(lanes == 0, 0, address as usize * ALIGN)
    }
}

/// A bit for each lane that equals `wanted`.
#[inline(always)]
fn matching_lanes(lanes: &[u32; 8], wanted: u32) -> u32 {
    lanes.iter().enumerate().fold(0, |bits, (lane, value)| bits | u32::from(*value == wanted) << lane)
}
