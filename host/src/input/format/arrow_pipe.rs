//! A stream of Arrow IPC in a pipe. A reader locks it, takes the record batches of one split as they are, and decodes them once
//! it has unlocked it. The splits are those that a file of the same bytes would have.

use std::sync::Arc;

use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::monitor;

use super::columnar::ColumnarFile;
use super::{Blocks, NextSplit, OpenFile, Selection};
use crate::input::buffer::Buffer;
use crate::input::columnar_reader::{ColumnarReader, decoding};
use crate::input::preamble::Preamble;
use crate::input::stored::ByteSource;

pub struct ArrowPipe<'f> {
    selection: Selection<'f>,
    /// The stream, or `None` once reading it has failed.
    stream: Option<partita_ipc::Stream<ByteSource>>,
    preamble: Arc<Preamble>,
    /// How many record batches have been taken.
    taken: usize,
}

impl<'f> ArrowPipe<'f> {
    /// With `peek`, the pipe keeps what is read for its next reader.
    pub fn open(selection: Selection<'f>, peek: bool) -> Result<Self> {
        let (stream, preamble) = (selection.file.arrow_stream(peek)?, selection.projection.preamble());
        Ok(Self { selection, stream: Some(stream), preamble, taken: 0 })
    }

    fn take_until(&mut self, end: u64) -> Result<Box<dyn Blocks + 'f>> {
        let (file, mut stream) = (self.selection.file, self.stream.take().expect("it has given a position"));
        let part = decoding(file, 0, || stream.read_until(end))?;
        let (spans, first_group) = (part.row_groups(), self.taken);
        monitor().advance(spans.iter().map(|span| span.bytes.end - span.bytes.start).sum());
        (self.stream, self.taken) = (Some(stream), first_group + spans.len());
        let reader = ColumnarReader::of_arrow(file, part)?;
        Ok(ColumnarFile::of_part(self.selection.clone(), reader, first_group).blocks(0..u64::MAX))
    }
}

impl<'f> OpenFile<'f> for ArrowPipe<'f> {
    fn preamble(&self) -> &Arc<Preamble> {
        &self.preamble
    }

    fn next_split(&mut self) -> Option<NextSplit<'f>> {
        let size = self.selection.file.rules.split_size;
        let index = self.stream.as_ref()?.position()? / size;
        let blocks = self.take_until((index + 1) * size).unwrap_or_else(|error| Box::new(Unreadable(error)));
        Some(NextSplit { index, blocks: Some(blocks) })
    }
}

/// All the records of a pipe, a record batch at a time, and the unread ones of the latest.
pub struct WholePipe<'f>(pub ArrowPipe<'f>, pub Option<Box<dyn Blocks + 'f>>);

impl Blocks for WholePipe<'_> {
    fn read(&mut self, buffer: &mut Buffer) -> Result<bool> {
        let Self(pipe, unread) = self;
        while unread.as_mut().map(|blocks| blocks.read(buffer)).transpose()? != Some(true) {
            let Some(position) = pipe.stream.as_ref().and_then(|stream| stream.position()) else {
                return Ok(false);
            };
            *unread = Some(pipe.take_until(position + 1)?);
        }
        Ok(true)
    }
}

/// A split whose reader is to fail the job.
struct Unreadable(Error);

impl Blocks for Unreadable {
    fn read(&mut self, _: &mut Buffer) -> Result<bool> {
        Err(self.0.clone())
    }
}
