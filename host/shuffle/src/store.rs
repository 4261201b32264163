//! Holds a worker's records in memory until they are sorted, and tells when its budget is used up.

use partita_runtime::error::Result;
use partita_runtime::monitor::thread_monitor;

use super::bytes::{self, PADDING};
use super::record::{ALIGN, HEADER, Header, Record, tag};
use super::region::Region;
use super::sort::{self, Sorted};
use super::{Router, cpu};

/// Records end to end, in the order in which they arrived.
pub struct Store {
    pub(super) arena: Region<u8>,
    len: usize,
    /// The furthest that `len` has reached in earlier runs. The pages up to there still take memory.
    touched: usize,
    count: usize,
    budget: usize,
}

impl Store {
    /// Creates an empty store with a budget of this many bytes.
    pub fn new(budget: usize) -> Result<Self> {
        Ok(Self { arena: Region::new(budget + PADDING)?, len: 0, touched: 0, count: 0, budget })
    }

    /// Its records and their padding.
    #[inline(always)]
    pub fn padded_mut(&mut self) -> &mut [u8] {
        &mut self.arena[..self.len + PADDING]
    }

    /// Whether more records would leave room for an index of this size, and later for sorting.
    pub fn fits(&self, bytes: usize, records: usize, index: usize) -> bool {
        self.len + bytes + index.max(sort::memory(self.count + records)) <= self.budget
    }

    /// Returns unused pages to the system, until the budget has room for `bytes` of other memory.
    pub fn make_way(&mut self, bytes: usize) {
        let allowed = self.budget.saturating_sub(bytes).max(self.len + PADDING);
        if self.touched > allowed {
            self.arena.release_from(allowed);
            self.touched = allowed;
        }
    }

    /// Adds `count` whole records.
    pub fn extend(&mut self, records: &[u8], count: usize) -> Result<()> {
        self.claim(records.len())?[..records.len()].copy_from_slice(records);
        self.count += count;
        Ok(())
    }

    /// Adds one record, and gives its offset.
    #[inline]
    pub fn push(&mut self, record: Record) -> Result<usize> {
        let offset = self.len;
        bytes::copy(self.claim(record.header.size())?, record.bytes());
        self.count += 1;
        Ok(offset)
    }

    /// Puts `record` in place of the one at `offset`, and gives the offset where it fits.
    pub fn replace(&mut self, offset: usize, record: Record) -> Result<usize> {
        if Header::read(&self.arena[offset..]).size() == record.header.size() {
            bytes::copy(&mut self.arena[offset..], record.bytes());
            return Ok(offset);
        }
        self.remove(offset);
        self.push(record)
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    /// How many records it has.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Adds `state` under the group, order and position of `earliest`, and gives its offset.
    #[inline]
    pub fn push_state(&mut self, earliest: Record, state: &[u8]) -> Result<usize> {
        let offset = self.len;
        // New states come too far apart for the processor to see that they follow one another.
        cpu::prefetch_close(&self.arena, offset + 512);
        write_state(self.claim(state_header(earliest.header, state).size())?, earliest, state);
        self.count += 1;
        Ok(offset)
    }

    /// Puts `state` and a new `earliest` record in place of the state at `offset`. Gives the new
    /// offset if it had to move.
    pub fn replace_state(&mut self, offset: usize, earliest: Record, state: &[u8]) -> Result<Option<usize>> {
        let room = &mut self.arena[offset..];
        if state_header(earliest.header, state).size() == Header::read(room).stored_size() {
            write_state(room, earliest, state);
            return Ok(None);
        }
        self.remove(offset);
        self.push_state(earliest, state).map(Some)
    }

    /// Moves the state at `offset`, which has become `state`, to where it has room to double.
    pub fn move_state(&mut self, offset: usize, state: &[u8]) -> Result<usize> {
        let mut header = state_header(Header::read(&self.arena[offset..]), state);
        header.tag |= state.len().max(8).next_power_of_two().ilog2() << tag::ROOM_SHIFT;
        let moved = self.len;
        self.claim(header.stored_size())?[header.value_start()..][..state.len()].copy_from_slice(state);
        self.arena.copy_within(offset..offset + header.value_start(), moved);
        header.write(&mut self.arena[moved..]);
        self.count += 1;
        self.remove(offset);
        Ok(moved)
    }

    fn remove(&mut self, offset: usize) {
        let header = Header::read(&self.arena[offset..]);
        Header { tag: header.tag | tag::MOVED, ..header }.write(&mut self.arena[offset..]);
        self.count -= 1;
    }

    /// Takes the next `bytes` of the arena. The caller checks the budget, so the record that exceeds it still
    /// fits.
    #[inline]
    fn claim(&mut self, bytes: usize) -> Result<&mut [u8]> {
        let start = self.len;
        if start + bytes + PADDING > self.arena.len() {
            self.arena.grow(start + bytes + PADDING)?;
        }
        self.len += bytes;
        Ok(&mut self.arena[start..])
    }

    /// Sorts the records, and gives their entries. A `router` gives them their partitions first.
    pub fn sort(&mut self, partitions: u32, mut router: Option<&mut Router>) -> Result<Region<u128>> {
        self.make_way(sort::memory(self.count));
        let (digest_format, thread_monitor) = (sort::DigestFormat::new(partitions), thread_monitor());
        let mut entries = Region::resident(self.count)?;
        let (mut offset, mut unfilled) = (0, entries.iter_mut());
        while offset < self.len {
            // Each record's offset depends on the one before, so the loads would not overlap without this.
            cpu::prefetch(&self.arena, offset + 2048);
            cpu::prefetch(&self.arena, offset + 2048 + 64);
            let record = Record::at(&self.arena, offset);
            let (mut header, size) = (record.header, record.header.stored_size());
            if header.tag & tag::MOVED == 0 {
                if let Some(router) = &mut router {
                    record.note(thread_monitor);
                    header.tag |= router.route_noted(record.key(), None)?;
                }
                header.tag &= (1 << tag::ROOM_SHIFT) - 1;
                let entry = digest_format.entry(header, record.padded_key(), (offset / ALIGN) as u32);
                *unfilled.next().expect("the count is of live records") = entry;
                if header.tag != record.header.tag {
                    header.write(&mut self.arena[offset..]);
                }
            }
            offset += size;
        }
        digest_format.sort(&mut entries, &self.arena);
        Ok(entries)
    }

    /// The mean size of its records.
    #[inline]
    pub fn usual_size(&self) -> usize {
        self.len / self.count.max(1)
    }

    /// Its records in the order of `entries`, which sorting it gave.
    pub fn sorted<'a>(&'a self, entries: &'a [u128]) -> Sorted<'a> {
        Sorted { arena: &self.arena, entries, usual_size: self.usual_size() }
    }

    /// The bytes of its records.
    pub fn bytes(&self) -> usize {
        self.len
    }

    /// Empties it, and keeps its pages for the next records.
    pub fn clear(&mut self) {
        self.touched = self.touched.max(self.len);
        (self.len, self.count) = (0, 0);
        self.make_way(0);
    }
}

#[inline(always)]
fn state_header(earliest: Header, state: &[u8]) -> Header {
    let tag = earliest.tag & (tag::PARTITION | tag::NO_KEY) | tag::STATE;
    Header { tag, value_len: state.len() as u32, ..earliest }
}

#[inline(always)]
fn write_state(room: &mut [u8], earliest: Record, state: &[u8]) {
    let header = state_header(earliest.header, state);
    header.write(room);
    bytes::copy(&mut room[HEADER..], &earliest.padded_key()[..header.value_start() - HEADER]);
    bytes::copy(&mut room[header.value_start()..], state);
}
