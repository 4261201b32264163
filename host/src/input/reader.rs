//! One thread's reading of splits.

use std::fs::File;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};

use super::block::Block;
use super::buffer::Buffer;
use super::cursor::Cursor;
use super::feed::{Feed, Plain, State, Station, Stream};
use super::file::InputFile;
use super::top::Top;
use crate::board::board;
use crate::error::Result;

/// Takes splits from a [`Feed`], for one thread.
///
/// A call may wait for another reader that holds a stream, or the one oversized buffer, while it
/// maps. So a thread that holds a [`Split`] must never wait for a thread that is reading.
pub struct Reader<'f> {
    feed: &'f Feed<'f>,
    /// The files that this reader has yet to leave.
    stations: &'f [Station<'f>],
    buffer: Buffer,
}

impl<'f> Reader<'f> {
    /// A reader whose blocks hold about `buffer_bytes`. It reads up to `stream_bytes` of a stream
    /// ahead, and keeps a larger split's stream locked until the rest fits.
    ///
    /// It uses `buffer_bytes` of memory on plain files of short records, and at most `stream_bytes`
    /// and three times `buffer_bytes`. A longer record than that takes the oversized buffer.
    pub fn new(feed: &'f Feed<'f>, buffer_bytes: usize, stream_bytes: usize) -> Self {
        feed.readers.fetch_add(1, Relaxed);
        if let Some(first) = feed.stations.first() {
            first.present.fetch_add(1, Relaxed);
        }
        Self { feed, stations: &feed.stations, buffer: Buffer::new(buffer_bytes, stream_bytes) }
    }

    /// The next split that owns a record.
    pub fn next_split(&mut self) -> Result<Option<Split<'_>>> {
        let claim = self.next_claim().inspect_err(|_| self.buffer.clear())?;
        Ok(claim.map(|claim| Split { claim, buffer: &mut self.buffer }))
    }

    fn next_claim(&mut self) -> Result<Option<Claim<'f>>> {
        while let Some((station, later)) = self.stations.split_first() {
            let claim = match station.lock(self.feed.readers.load(Relaxed)) {
                Some(state) => Claim::next(station, state, &mut self.buffer)?,
                None => None,
            };
            if let Some(mut claim) = claim {
                claim.read_more(&mut self.buffer)?;
                if !self.buffer.is_empty() {
                    return Ok(Some(claim));
                }
                continue;
            }
            station.present.fetch_sub(1, Relaxed);
            if let Some(next) = later.first() {
                next.present.fetch_add(1, Relaxed);
            }
            self.stations = later;
        }
        Ok(None)
    }
}

/// The records that one mapper instance serves.
pub struct Split<'r> {
    claim: Claim<'r>,
    buffer: &'r mut Buffer,
}

impl<'r> Split<'r> {
    /// Its place in input order.
    pub fn number(&self) -> u32 {
        self.claim.number
    }

    /// The file that it is part of.
    pub fn file(&self) -> &'r InputFile {
        self.claim.station.file
    }

    /// What the top of that file shows.
    pub fn top(&self) -> &Top {
        &self.claim.top
    }

    /// The next of its records.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        if self.buffer.is_empty() {
            self.buffer.clear();
            self.claim.read_more(self.buffer)?;
        }
        Ok(self.buffer.take())
    }
}

impl Drop for Split<'_> {
    fn drop(&mut self) {
        self.buffer.clear();
    }
}

/// A split that a reader has taken, which may turn out to own no record.
struct Claim<'f> {
    station: &'f Station<'f>,
    number: u32,
    top: Arc<Top>,
    /// Its records start in `start..limit`.
    start: u64,
    limit: u64,
    unread: Unread<'f>,
}

enum Unread<'f> {
    Plain(Cursor, Arc<File>),
    Stream(MutexGuard<'f, State>),
    Nothing,
}

impl<'f> Claim<'f> {
    fn next(
        station: &'f Station,
        mut state: MutexGuard<'f, State>,
        buffer: &mut Buffer,
    ) -> Result<Option<Self>> {
        if let State::Unopened = *state {
            *state = State::Closed;
            *state = station.open(buffer)?;
        }
        let file = station.file;
        let size = file.rules.split_size;
        let (index, top, unread) = match &mut *state {
            State::Plain(Plain { handle, top, first_record, splits }) => {
                let Some(index) = splits.next() else {
                    *state = State::Closed;
                    return Ok(None);
                };
                let stored_at = |index: u64| (index * size).min(file.text_len().unwrap_or(0));
                let mark = if index == 0 { file.text_start.unwrap_or(0) } else { 0 };
                board().advance(mark + stored_at(index + 1) - stored_at(index));
                let cursor = Cursor::at(file.text_from(handle, *first_record), *first_record);
                (index, top.clone(), Unread::Plain(cursor, handle.clone()))
            }
            State::Stream(stream) if !stream.cursor.is_at_end() => {
                let index = stream.cursor.offset.max(stream.handed_out) / size;
                stream.handed_out = (index + 1) * size;
                (index, stream.top.clone(), Unread::Stream(state))
            }
            _ => {
                if let State::Stream(stream) = std::mem::replace(&mut *state, State::Closed) {
                    board().advance(stream.tally.take());
                }
                return Ok(None);
            }
        };
        let number = (u64::from(file.splits.start) + index).min(file.splits.end.into()) as u32;
        Ok(Some(Self { station, number, top, start: index * size, limit: (index + 1) * size, unread }))
    }

    /// Reads a block into an empty buffer, if any is left. Of a stream it reads all the rest, once
    /// that fits, so as to unlock it.
    fn read_more(&mut self, buffer: &mut Buffer) -> Result<()> {
        let mut unread = std::mem::replace(&mut self.unread, Unread::Nothing);
        let more = match &mut unread {
            Unread::Plain(cursor, handle) => self.read_block(cursor, Some(handle), buffer)?,
            Unread::Stream(state) => match &mut **state {
                State::Stream(stream) => {
                    self.read_stream(stream, buffer).inspect_err(|_| **state = State::Closed)?
                }
                _ => false,
            },
            Unread::Nothing => false,
        };
        if more {
            self.unread = unread;
        }
        Ok(())
    }

    fn read_stream(&self, stream: &mut Stream, buffer: &mut Buffer) -> Result<bool> {
        let file = self.station.file;
        let limit = self.limit.min(file.text_len().unwrap_or(u64::MAX));
        let mut more = self.read_block(&mut stream.cursor, None, buffer)?;
        while more && buffer.has_room_for(limit.saturating_sub(stream.cursor.offset)) {
            more = self.read_block(&mut stream.cursor, None, buffer)?;
        }
        board().advance(stream.tally.take());
        if self.number == file.splits.end && !buffer.is_empty() {
            return Err(file.too_many_splits());
        }
        Ok(more)
    }

    /// Queues the next block, if there is one, and says whether more may follow. With a `handle`,
    /// it jumps over unwanted text instead of reading through it.
    fn read_block(
        &self,
        cursor: &mut Cursor,
        handle: Option<&Arc<File>>,
        buffer: &mut Buffer,
    ) -> Result<bool> {
        let file = self.station.file;
        while !cursor.is_at_end() {
            let window = self.station.windows.next(cursor.offset.max(self.start));
            let limit = window.end.min(self.limit);
            if window.start >= limit {
                break;
            } else if cursor.offset >= window.start {
                let Some(cut) = cursor.read(file, limit, buffer)? else { break };
                buffer.keep(cut);
                return Ok(cursor.offset < self.limit && !cursor.is_at_end());
            } else if let Some(handle) = handle {
                cursor.jump(file, handle, window.start, self.limit)?;
            } else {
                cursor.read(file, window.start, buffer)?;
                buffer.discard();
            }
        }
        Ok(false)
    }
}
