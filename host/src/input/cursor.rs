//! Divides a file's text into blocks of whole records, and refuses a record that is too long or leaves a
//! quote open.

use std::ops::Range;

use bytesize::ByteSize;
use partita_csv::Quotes;
use partita_runtime::error::{Error, Result};

use super::buffer::{BlockInfo, Buffer};
use super::ends::{self, EndSearch};
use super::file::InputFile;
use super::lines::LineCounter;
use super::stored::{self, ByteSource, Handle};
use super::windows::Windows;

/// How far to read past a limit, in the hope of finding the end of the record that crosses it.
const OVERSHOOT: usize = 512;

/// Reads a file's text onward from the start of a record.
pub struct TextCursor {
    text: ByteSource,
    /// Where the next record starts in the file's text.
    pub offset: u64,
    /// The line at `offset`. Lines are counted only where reading the file again would be slow or impossible.
    lines: Option<LineCounter>,
    /// Text from `offset` on that has been read already.
    ahead: Vec<u8>,
    text_ended: bool,
    /// The quotes inside which a line end ends no record.
    pub quotes: Option<Quotes>,
    /// Whether it has failed on a record that is too long or leaves a quote open.
    pub met_endless_record: bool,
}

impl TextCursor {
    /// A cursor at the start of `text`, which is the whole text of `file`.
    pub fn at_start(file: &InputFile, text: ByteSource) -> Self {
        let lines = file.text_start.is_none().then_some(LineCounter::START);
        Self { lines, ..Self::at(text, 0) }
    }

    /// A cursor on `text`, which starts with the record at `offset`.
    pub fn at(text: ByteSource, offset: u64) -> Self {
        Self {
            text,
            offset,
            lines: None,
            ahead: Vec::new(),
            text_ended: false,
            quotes: None,
            met_endless_record: false,
        }
    }

    /// As [`at`](Self::at), for a mere guess at where a record starts. Its errors do not read the file to find their line.
    pub fn guessing(text: ByteSource, offset: u64, quotes: Option<Quotes>) -> Self {
        Self { lines: Some(LineCounter::START), quotes, ..Self::at(text, offset) }
    }

    /// Passes over the records that start before `offset`.
    pub fn skip_to(&mut self, file: &InputFile, offset: u64, buffer: &mut Buffer) -> Result<()> {
        while self.offset < offset
            && self.read(file, offset, buffer).inspect_err(|_| buffer.discard())?.is_some()
        {
            buffer.discard();
        }
        Ok(())
    }

    /// Whether there are known to be no more records.
    pub fn is_at_end(&self) -> bool {
        self.text_ended && self.ahead.is_empty()
    }

    /// Jumps to the first line that starts from `expected.start` on and before `limit`, in text that is stored as it is, or
    /// to `limit` or beyond if none does. A long line that starts earlier is never held in memory.
    pub fn jump(
        &mut self,
        file: &InputFile,
        handle: &Handle,
        expected: Range<u64>,
        limit: u64,
    ) -> Result<()> {
        let before = expected.start - 1;
        *self = Self::at(file.text_from(handle, before..expected.end), before);
        let mut len = OVERSHOOT;
        while self.offset < limit && !self.text_ended {
            let mut filled = self.ahead.len();
            self.ahead.resize(len, 0);
            stored::fill(&mut self.text, &mut self.ahead, &mut filled)
                .map_err(|e| file.unreadable(e, None))?;
            self.ahead.truncate(filled);
            self.text_ended = filled < len;
            let searchable = filled - usize::from(!self.text_ended);
            let end = memchr::memchr2(b'\n', b'\r', &self.ahead[..searchable]);
            let passed = end.map_or(searchable, |end| ends::start_after(&self.ahead, end));
            self.ahead.drain(..passed);
            self.offset += passed as u64;
            if end.is_some() {
                break;
            }
            len = (2 * len).min(64 << 10);
        }
        Ok(())
    }

    /// Queues the next block of the records that start both in `span` and in `windows`, if there is one,
    /// and tells whether more may follow. With a `handle`, it jumps over unwanted text instead of
    /// reading through it.
    pub fn read_wanted(
        &mut self,
        file: &InputFile,
        span: &Range<u64>,
        windows: Windows,
        handle: Option<&Handle>,
        buffer: &mut Buffer,
    ) -> Result<bool> {
        while !self.is_at_end() {
            let window = windows.next(self.offset.max(span.start));
            let limit = window.end.min(span.end);
            if window.start >= limit {
                break;
            } else if self.offset >= window.start {
                let Some(block_info) = self.read(file, limit, buffer)? else { break };
                buffer.keep(block_info);
                return Ok(self.offset < span.end && !self.is_at_end());
            } else if let Some(handle) = handle {
                self.jump(file, handle, window.start..limit, span.end)?;
            } else {
                self.read(file, window.start, buffer)?;
                buffer.discard();
            }
        }
        Ok(false)
    }

    /// Reads one record.
    pub fn take(&mut self, file: &InputFile, buffer: &mut Buffer) -> Result<Option<Vec<u8>>> {
        let block_info = self.read(file, self.offset + 1, buffer)?;
        let record = block_info
            .as_ref()
            .and_then(|block_info| buffer.newest(block_info).records().next())
            .map(|(text, _)| text.into());
        buffer.discard();
        Ok(record)
    }

    /// Returns up to `count` of the records that start in the next `bytes`, and leaves them to be read again.
    pub fn peek(
        &mut self,
        file: &InputFile,
        bytes: u64,
        count: usize,
        buffer: &mut Buffer,
    ) -> Result<Vec<Vec<u8>>> {
        let (start, lines) = (self.offset, self.lines);
        let (mut text, mut records) = (Vec::new(), Vec::new());
        while self.offset < start + bytes
            && let Some(block_info) = self.read(file, start + bytes, buffer)?
        {
            let block = buffer.newest(&block_info);
            text.extend_from_slice(&block.padded()[..block_info.len]);
            records.extend(block.records().take(count - records.len()).map(|(record, _)| record.to_vec()));
            buffer.discard();
        }
        text.append(&mut self.ahead);
        (self.offset, self.lines, self.ahead) = (start, lines, text);
        Ok(records)
    }

    /// Reads a block of the records that start before `limit`, which lies ahead. The caller must
    /// keep or discard it. `None` is the end of the text.
    pub fn read(&mut self, file: &InputFile, limit: u64, buffer: &mut Buffer) -> Result<Option<BlockInfo>> {
        if self.is_at_end() {
            return Ok(None);
        }
        let longest = file.rules.max_record_size as usize;
        let block_bytes = buffer.block_bytes;
        let reach = usize::try_from(limit - self.offset).unwrap_or(usize::MAX);
        let mut goal = reach.saturating_add(OVERSHOOT).min(block_bytes).max(self.ahead.len());
        let most = goal.max(longest + 1 + block_bytes);
        let mut search = EndSearch::new(self.quotes);
        let mut filled = 0;
        let (room, len) = loop {
            let room = buffer.room(filled, goal, most).map_err(|cause| file.unreadable(cause, None))?;
            self.fill(file, &mut room[..goal], &mut filled)?;
            // A final CR is not searched until the next byte shows whether it starts a CRLF.
            let searchable = filled - usize::from(!self.text_ended);
            match search.find(room, searchable, reach - 1) {
                Some(end) => break (&*room, ends::start_after(&room[..filled], end)),
                None if searchable > longest => return Err(self.too_long(file, &[], search.in_quotes)),
                None if self.text_ended && search.in_quotes => return Err(self.unclosed_quote(file)),
                None if self.text_ended => break (&*room, filled),
                None => goal = filled + filled.max(OVERSHOOT).min(block_bytes),
            }
        };
        let block_info = BlockInfo {
            len,
            offset: self.offset,
            lines: self.lines,
            line_ends: search.into_line_ends(),
            batch: None,
        };
        let lines_after = self.lines.map(|lines| lines.after(&room[..len]));
        self.ahead.extend_from_slice(&room[len..filled]);
        if len > longest {
            let block = buffer.newest(&block_info);
            if let Some((_, offset)) = block.records().find(|(record, _)| record.len() > longest) {
                return Err(self.too_long(
                    file,
                    &block.padded()[..(offset - block_info.offset) as usize],
                    false,
                ));
            }
        }
        (self.offset, self.lines) = (self.offset + len as u64, lines_after);
        if len == 0 {
            buffer.discard();
        }
        Ok((len > 0).then_some(block_info))
    }

    fn fill(&mut self, file: &InputFile, room: &mut [u8], filled: &mut usize) -> Result<()> {
        room[*filled..][..self.ahead.len()].copy_from_slice(&self.ahead);
        *filled += self.ahead.len();
        self.ahead.clear();
        if !self.text_ended {
            stored::fill(&mut self.text, room, filled).map_err(|cause| {
                file.unreadable(cause, self.lines.map(|lines| lines.after(&room[..*filled]).line))
            })?;
            self.text_ended = *filled < room.len();
        }
        Ok(())
    }

    /// Names the file and the line that follows `passed`, which is text from the cursor on.
    fn place(&self, file: &InputFile, passed: &[u8]) -> String {
        let offset = self.offset + passed.len() as u64;
        let counted = self.lines.map(|lines| lines.after(passed).line);
        match counted.or_else(|| file.lines_at(&[offset]).ok()?.pop()) {
            Some(line) => format!("{}, line {line}", file.name),
            None => format!("{}, byte {offset}", file.name),
        }
    }

    fn too_long(&mut self, file: &InputFile, passed: &[u8], in_quotes: bool) -> Error {
        self.met_endless_record = true;
        let (place, longest) = (self.place(file, passed), ByteSize(file.rules.max_record_size));
        let error = Error::failed(format!("{place}: the record is longer than max_record_size ({longest})"));
        error.help(match in_quotes {
            true => "a quote in it is still open: close it, or raise `max_record_size` in [input], or with --set input.max_record_size=SIZE",
            false => "check that the file is text with line ends, or raise `max_record_size` in [input], or with --set input.max_record_size=SIZE",
        })
    }

    fn unclosed_quote(&mut self, file: &InputFile) -> Error {
        self.met_endless_record = true;
        Error::failed(format!("{}: the record opens a quote that is never closed", self.place(file, &[])))
            .help("close the quote; if \\\" stands for a quote, set `escape = \"\\\\\"`, and if quotes are ordinary text in this file, set `quote = \"\"` in [input]. The flags are --set 'input.escape=\\' and --set input.quote=")
    }
}
