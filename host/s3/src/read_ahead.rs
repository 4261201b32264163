//! Reads one version of an object in ranges, of which several are on their way at once.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::ops::Range;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::{GetOptions, ObjectStore};
use tokio::task::JoinHandle;

use crate::Object;
use crate::failure::{Failure, LENGTHY, retrying};

/// The least that is worth a request. So much is also fetched past the expected end, where a record may end.
const LEAST: u64 = 16 << 10;
/// How many requests share a full window.
const REQUESTS: u64 = 4;
/// A reader may step back this far without a new request.
const KEPT: u64 = 1 << 10;

/// Reads an object from front to back. Any other order works too, but fetches again.
pub struct ReadAhead {
    object: Object,
    /// Up to here, all is fetched ahead. Beyond it, only as much as has been read there.
    expected_end: u64,
    /// The most bytes that are fetched ahead.
    window: u64,
    /// Ranges that follow one another.
    pieces: VecDeque<Piece>,
}

struct Piece {
    range: Range<u64>,
    request: JoinHandle<io::Result<Bytes>>,
    bytes: Option<Bytes>,
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.request.abort();
    }
}

impl ReadAhead {
    /// A reader that will most likely read the `expected` bytes, and holds about `window` bytes at most.
    pub fn new(object: Object, expected: Range<u64>, window: u64) -> Self {
        let mut this = Self {
            object,
            expected_end: expected.end,
            window: window.max(REQUESTS * LEAST),
            pieces: VecDeque::new(),
        };
        if !expected.is_empty() {
            // The first read meets any error again.
            let _ = this.request_from(expected.start, 0);
        }
        this
    }

    /// Fills `into` from `offset` on, unless the object ends first, and tells how far.
    pub fn read_at(&mut self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        let (end, mut position) = ((offset + into.len() as u64).min(self.object.size), offset);
        while position < end {
            self.request_from(position, end - position)?;
            let piece = self
                .pieces
                .iter_mut()
                .find(|piece| piece.range.contains(&position))
                .expect("it has been requested");
            let bytes = match &mut piece.bytes {
                Some(bytes) => bytes,
                none => match self
                    .object
                    .location
                    .reach()?
                    .0
                    .runtime
                    .block_on(&mut piece.request)
                    .map_err(io::Error::other)
                    .flatten()
                {
                    Ok(bytes) => none.insert(bytes),
                    Err(error) => {
                        self.pieces.clear();
                        return Err(error);
                    }
                },
            };
            let bytes = &bytes[(position - piece.range.start) as usize
                ..(end.min(piece.range.end) - piece.range.start) as usize];
            into[(position - offset) as usize..][..bytes.len()].copy_from_slice(bytes);
            position += bytes.len() as u64;
        }
        Ok((position - offset) as usize)
    }

    /// Drops what lies behind `position`, and requests what is due ahead of it. `needed` bytes are being waited for.
    fn request_from(&mut self, position: u64, needed: u64) -> io::Result<()> {
        let held = self
            .pieces
            .front()
            .zip(self.pieces.back())
            .map(|(first, last)| first.range.start..=last.range.end);
        if held.is_some_and(|held| !held.contains(&position)) {
            self.pieces.clear();
            self.expected_end = position;
        }
        while self.pieces.pop_front_if(|piece| piece.range.end + KEPT <= position).is_some() {}
        let ahead = match self.expected_end.saturating_sub(position) {
            0 => (position - self.expected_end).max(needed),
            expected => expected,
        };
        let (end, most) =
            ((position + ahead.clamp(1, self.window)).min(self.object.size), self.window / REQUESTS);
        let mut start = self.pieces.back().map_or(position, |last| last.range.end);
        while start < end {
            let len =
                if start < self.expected_end { self.expected_end + LEAST - start } else { ahead.max(LEAST) };
            let range = start..(start + len.min(most)).min(self.object.size);
            start = range.end;
            self.pieces.push_back(Piece { request: self.object.fetch(range.clone())?, range, bytes: None });
        }
        Ok(())
    }
}

impl Object {
    fn fetch(&self, range: Range<u64>) -> io::Result<JoinHandle<io::Result<Bytes>>> {
        let ((bucket, path), len) = (self.location.reach()?, (range.end - range.start) as usize);
        let options = GetOptions::new().with_range(Some(range)).with_if_match(Some(self.etag.clone()));
        Ok(bucket.runtime.spawn(async move {
            let request = || async {
                let mut body = bucket.store.get_opts(&path, options.clone()).await?.into_stream();
                let mut bytes = Vec::with_capacity(len);
                while let Some(more) = body.try_next().await? {
                    bytes.extend_from_slice(&more);
                }
                if bytes.len() == len {
                    Ok(bytes.into())
                } else {
                    Err(Failure::passing("a response was cut short"))
                }
            };
            retrying(LENGTHY, request).await.map_err(|error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::AlreadyExists => {
                    io::Error::other("it was replaced or deleted while the job ran")
                }
                _ => error,
            })
        }))
    }
}
