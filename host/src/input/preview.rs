//! Reads the start of a file before the run does.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use partita_runtime::error::Result;

use super::Plan;
use super::buffer::Buffer;
use super::cursor::TextCursor;
use super::file::InputFile;
use super::format::arrow_pipe::{ArrowPipe, WholePipe};
use super::format::columnar::ColumnarFile;
use super::format::{Blocks, OpenFile};
use super::preamble::Preamble;
use super::stored::ByteCounter;

const PREVIEW_BLOCK_BYTES: usize = 64 << 10;

/// A file that is open at its start. A pipe keeps what is read, so the run still gets it.
pub struct Preview<'a> {
    pub preamble: Arc<Preamble>,
    blocks: Box<dyn Blocks + 'a>,
    has_more: bool,
    buffer: Buffer,
    /// The latest block, and each of its records that is still to come.
    text: Vec<u8>,
    records: VecDeque<Range<usize>>,
}

/// All the records of a file of text.
struct WholeText<'a>(&'a InputFile, TextCursor);

impl Blocks for WholeText<'_> {
    fn read(&mut self, buffer: &mut Buffer) -> Result<bool> {
        Ok(self.1.read(self.0, u64::MAX, buffer)?.map(|block_info| buffer.keep(block_info)).is_some())
    }
}

impl<'a> Preview<'a> {
    /// Opens a file of `plan`, and reads its preamble. What is read of a pipe may wait in `temp`.
    pub fn open(plan: &'a Plan, file: &'a InputFile, temp: Option<&Path>) -> Result<Self> {
        temp.into_iter().for_each(|temp| file.keep_peeked_in(temp));
        let mut buffer = Buffer::new(PREVIEW_BLOCK_BYTES, 0);
        let (preamble, blocks): (_, Box<dyn Blocks>) = if file.columnar.is_some() && file.is_pipe() {
            let open = ArrowPipe::open(plan.selection(file), true)?;
            (open.preamble().clone(), Box::new(WholePipe(open, None)))
        } else if file.columnar.is_some() {
            let open = ColumnarFile::open(plan.selection(file))?;
            (open.preamble().clone(), open.blocks(0..u64::MAX))
        } else {
            let mut cursor = TextCursor::at_start(file, file.text(&ByteCounter::default(), true)?);
            (Preamble::read(&mut cursor, file, &mut buffer)?.into(), Box::new(WholeText(file, cursor)))
        };
        Ok(Self { preamble, blocks, has_more: true, buffer, text: Vec::new(), records: VecDeque::new() })
    }

    pub fn next_record(&mut self) -> Result<Option<&[u8]>> {
        if self.records.is_empty() && self.has_more {
            self.has_more = self.blocks.read(&mut self.buffer)?;
            self.text.clear();
            for (record, _) in self.buffer.take().iter().flat_map(|block| block.records()) {
                self.records.push_back(self.text.len()..self.text.len() + record.len());
                self.text.extend_from_slice(record);
            }
            self.buffer.clear();
        }
        Ok(self.records.pop_front().map(|range| &self.text[range]))
    }
}

impl Plan {
    /// The header for the output to repeat: that of the first file that has one. After this call, opening
    /// another file of that `[[input]]` fails unless it has the same header. It consumes nothing of a pipe.
    pub fn header(&self) -> Result<Option<Vec<u8>>> {
        for file in self.files().iter().filter(|file| file.rules.header) {
            if let Some(header) = Preview::open(self, file, None)?.preamble.header.clone() {
                self.repeated.get_or_init(|| (header.clone(), file.index));
                return Ok(Some(header));
            }
        }
        Ok(None)
    }
}
