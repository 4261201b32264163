//! The shuffle's wire format: frames, which Python and Spark carry without looking inside.
//!
//! A map task writes each frame as its reduce task's number, its length and its bytes. A reduce task reads
//! each as its length and its bytes, until a length of 0.
//!
//! A frame is a series of items: a kind, a length and that many bytes. An item is a piece, which holds
//! sorted records of one partition, or a map attempt's report. Numbers are 4 bytes, little-endian, and a
//! kind is one byte.

use std::io::{self, BufRead, Read, Write};
use std::ops::Range;
use std::path::Path;

use partita_runtime::error::{IoContext, Result};

use super::outcome::AttemptReport;

/// The most bytes in a piece of several records, and about the most in a frame.
pub const PIECE_SIZE: usize = 1 << 20;

const PIECE: u8 = 0;
const REPORT: u8 = 1;
const ITEM_HEAD: usize = 5;

/// Packs a map task's output. Small pieces for one reduce task share a frame.
pub struct Sender<W> {
    out: W,
    reduce_task: u32,
    frame: Vec<u8>,
}

impl<W: Write> Sender<W> {
    pub fn new(out: W) -> Self {
        Self { out, reduce_task: 0, frame: Vec::new() }
    }

    pub fn piece(&mut self, reduce_task: u32, piece: &[u8]) -> Result<()> {
        self.push(reduce_task, PIECE, piece).cannot("write to", Path::new("Spark"))
    }

    /// Sends the attempt's report to these reduce tasks, and flushes the last frame.
    pub fn finish(mut self, mut reduce_tasks: Range<u32>, report: &AttemptReport) -> Result<()> {
        let sent = serde_json::to_vec(report).map_err(io::Error::from).and_then(|json| {
            reduce_tasks.try_for_each(|reduce_task| self.push(reduce_task, REPORT, &json))?;
            self.flush()
        });
        sent.cannot("write to", Path::new("Spark"))
    }

    fn push(&mut self, reduce_task: u32, kind: u8, item: &[u8]) -> io::Result<()> {
        if reduce_task != self.reduce_task || self.frame.len() + item.len() > PIECE_SIZE {
            self.flush()?;
        }
        self.reduce_task = reduce_task;
        self.frame.push(kind);
        self.frame.extend(length_of(item)?);
        self.frame.extend_from_slice(item);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.frame.is_empty() {
            self.out.write_all([self.reduce_task.to_le_bytes(), length_of(&self.frame)?].as_flattened())?;
            self.out.write_all(&self.frame)?;
            self.frame.clear();
        }
        Ok(())
    }
}

/// Encodes a length. It must fit an `i32`, because a frame becomes a Java array.
fn length_of(bytes: &[u8]) -> io::Result<[u8; 4]> {
    let len = i32::try_from(bytes.len()).map_err(|_| io::Error::other("a record is larger than 2 GiB"))?;
    Ok(len.to_le_bytes())
}

/// Unpacks a reduce task's input.
pub struct Receiver<R> {
    input: R,
    /// How many bytes of the current frame are unread.
    left: usize,
    /// The reports that came with the pieces.
    pub reports: Vec<AttemptReport>,
}

impl<R: BufRead> Receiver<R> {
    pub fn new(input: R) -> Self {
        Self { input, left: 0, reports: Vec::new() }
    }

    /// Fills `piece`, or gives `false` at the end marker. Input that ends before the marker is an error.
    pub fn next_piece(&mut self, piece: &mut Vec<u8>) -> Result<bool> {
        self.read_piece(piece).cannot("read the shuffle from", Path::new("Spark"))
    }

    fn read_piece(&mut self, item: &mut Vec<u8>) -> io::Result<bool> {
        let damaged = || io::Error::other("a frame is damaged");
        loop {
            if self.left == 0 {
                self.left = u32::from_le_bytes(self.read()?) as usize;
                if self.left == 0 {
                    return Ok(false);
                }
            }
            let [kind, len @ ..] = self.read::<ITEM_HEAD>()?;
            let len = u32::from_le_bytes(len) as usize;
            self.left = self.left.checked_sub(ITEM_HEAD + len).ok_or_else(damaged)?;
            item.clear();
            if self.input.by_ref().take(len as u64).read_to_end(item)? < len {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            match kind {
                PIECE => return Ok(true),
                REPORT => self.reports.push(serde_json::from_slice(item)?),
                _ => return Err(damaged()),
            }
        }
    }

    fn read<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map(|()| bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::super::outcome::{Attempt, Phase, TaskTotals};
    use super::*;

    /// Sends `pieces`. Gives each frame's reduce task, and the frame as that task reads it.
    fn send(pieces: &[(u32, Vec<u8>)]) -> Vec<(u32, Vec<u8>)> {
        let mut sent = Vec::new();
        let mut sender = Sender::new(&mut sent);
        pieces.iter().for_each(|(task, piece)| sender.piece(*task, piece).unwrap());
        let attempt = Attempt { phase: Phase::Map, task: 7, number: 9 };
        sender
            .finish(1..2, &AttemptReport { attempt, outcome: Ok(TaskTotals::default()), log: String::new() })
            .unwrap();
        let (mut rest, mut frames) = (&sent[..], Vec::new());
        while let Some((task, after)) = rest.split_first_chunk() {
            let frame;
            (frame, rest) = after.split_at(4 + u32::from_le_bytes(*after.first_chunk().unwrap()) as usize);
            frames.push((u32::from_le_bytes(*task), frame.to_vec()));
        }
        frames
    }

    fn receive(input: &[u8]) -> Result<(Vec<Vec<u8>>, usize)> {
        let (mut receiver, mut pieces, mut piece) = (Receiver::new(input), Vec::new(), Vec::new());
        while receiver.next_piece(&mut piece)? {
            pieces.push(piece.clone());
        }
        Ok((pieces, receiver.reports.len()))
    }

    #[test]
    fn small_pieces_share_frames_of_bounded_size() {
        let pieces: Vec<_> = (0..3000).map(|n| (n / 1500, vec![n as u8; 1000])).collect();
        let frames = send(&pieces);
        assert_eq!(frames.iter().map(|(task, _)| *task).collect::<Vec<_>>(), [0, 0, 1, 1]);
        assert!(frames.iter().all(|(_, frame)| frame.len() <= 4 + ITEM_HEAD + PIECE_SIZE));
        let all: Vec<_> = frames.into_iter().flat_map(|(_, frame)| frame).chain([0; 4]).collect();
        assert_eq!(receive(&all).unwrap(), (pieces.into_iter().map(|(_, piece)| piece).collect(), 1));
    }

    #[test]
    fn input_that_is_cut_short_anywhere_is_an_error() {
        let frames = send(&[(0, b"ab".to_vec()), (1, b"cd".to_vec())]);
        let all: Vec<_> = frames.into_iter().flat_map(|(_, frame)| frame).chain([0; 4]).collect();
        assert!(receive(&all).is_ok());
        assert!((0..all.len()).all(|len| receive(&all[..len]).is_err()));
    }
}
