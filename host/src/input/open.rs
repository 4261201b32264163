//! Opens an input file, as stored or as text, and refuses one that was replaced after planning.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use partita_runtime::error::{Error, Result};
use partita_store::objects;

use super::decode;
use super::file::InputFile;
use super::json_records::JsonRecords;
use super::lines::LineCounter;
use super::stored::{ByteCounter, ByteSource, Counted, FileRange, Handle, Identity};

impl InputFile {
    /// Opens a file that is not a pipe.
    pub(super) fn open(&self) -> Result<Handle> {
        Ok(match (&self.spool, &self.object) {
            (Some(spool), _) => spool.clone(),
            (None, Some(object)) => objects::open(object),
            (None, None) => Arc::new(self.reopen().map_err(|cause| self.unreadable(cause, None))?),
        })
    }

    fn reopen(&self) -> io::Result<File> {
        let handle = File::open(self.real_path())?;
        let found = Identity::of(&handle, self.stored_len.unwrap_or(0))?;
        if !self.identity.as_ref().is_some_and(|planned| planned.is_still(&found)) {
            return Err(io::Error::other("it was replaced while the job ran"));
        }
        Ok(handle)
    }

    fn range(&self, file: Handle, expected: Range<u64>) -> FileRange {
        let (position, len) = (expected.start, self.stored_len.unwrap_or(0));
        FileRange {
            file: file.for_reader(position..expected.end.min(len), 1),
            position,
            len,
            is_text: self.text_start.is_some(),
        }
    }

    /// The text from the start of `expected` on, of a file whose text is stored as it is. Most likely no more is read.
    pub(super) fn text_from(&self, handle: &Handle, expected: Range<u64>) -> ByteSource {
        let start = self.text_start.unwrap_or(0);
        Box::new(self.range(handle.clone(), start + expected.start..expected.end.saturating_add(start)))
    }

    /// The whole text of any file. With `peek`, a pipe keeps what is read for its next reader.
    pub(super) fn text(&self, stored_bytes_read: &ByteCounter, peek: bool) -> Result<ByteSource> {
        self.text_on_threads(stored_bytes_read, peek, 1)
    }

    /// As [`text`](Self::text), with up to this many threads to decompress it.
    pub(super) fn text_on_threads(
        &self,
        stored_bytes_read: &ByteCounter,
        peek: bool,
        threads: usize,
    ) -> Result<ByteSource> {
        let text = decode::text_of(
            self.stored(stored_bytes_read, peek)?,
            &self.path,
            self.rules.encoding.as_deref(),
            threads,
        );
        let text = text.map_err(|cause| self.unreadable(cause, None))?;
        Ok(if self.rules.divides_json { Box::new(JsonRecords::new(text)) } else { text })
    }

    pub(super) fn stored(&self, bytes_read: &ByteCounter, peek: bool) -> Result<ByteSource> {
        Ok(match self.stored_len {
            Some(_) => Box::new(Counted(self.range(self.open()?, 0..0), bytes_read.clone())),
            None => Box::new(Counted(self.pipe_reader(peek), bytes_read.clone())),
        })
    }

    /// Whether it has no text but white space, once it is decompressed. It consumes nothing of a pipe.
    pub(super) fn is_blank(&self) -> bool {
        const LOOKED_AT: usize = 4096;
        // A file that is no text, such as Parquet, is judged by its reader.
        let Ok(text) = self.text(&ByteCounter::default(), true) else { return false };
        let mut bytes = io::BufReader::with_capacity(LOOKED_AT, text).bytes().enumerate();
        !self.is_schema_only()
            && bytes
                .all(|(index, byte)| index < LOOKED_AT && byte.is_ok_and(|byte| byte.is_ascii_whitespace()))
    }

    /// The line at each of `sorted_offsets`, found by reading the file again.
    pub(super) fn lines_at(&self, sorted_offsets: &[u64]) -> Result<Vec<u64>> {
        if self.is_pipe() || self.columnar.is_some() {
            return Err(Error::failed(format!("cannot read {} again to count its lines", self.name)));
        }
        let mut text = self.text(&ByteCounter::default(), false)?;
        let mut piece = vec![0; 64 << 10];
        let (mut lines, mut position) = (LineCounter::START, 0);
        let mut found = Vec::with_capacity(sorted_offsets.len());
        for &offset in sorted_offsets {
            while position < offset {
                let len = (offset - position).min(piece.len() as u64);
                let piece = &mut piece[..len as usize];
                text.read_exact(piece).map_err(|cause| self.unreadable(cause, None))?;
                (lines, position) = (lines.after(piece), position + len);
            }
            found.push(lines.line);
        }
        Ok(found)
    }
}
