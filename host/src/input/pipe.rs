//! Handles an input file that can be read only once: peeks at its start, or spools it to a temporary file.

use std::io;
use std::path::Path;
use std::sync::{Arc, MutexGuard, PoisonError};

use partita_job::Format;
use partita_runtime::error::{IoContext, Result};

use super::columnar_reader::decoding;
use super::compression::Compression;
use super::decode::MARK_BYTES;
use super::file::InputFile;
use super::listing::STANDARD_INPUT;
use super::non_text;
use super::stored::{self, ByteCounter, ByteSource, Pipe, PipeReader};

impl InputFile {
    /// The columnar format that it starts as, if it is a pipe. It consumes nothing.
    pub(super) fn piped_format(&self) -> Result<Option<Format>> {
        self.piped_head().map(|head| non_text::columnar_format(&head))
    }

    /// The Arrow stream in its pipe. With `peek`, the pipe keeps what is read for its next reader.
    pub(super) fn arrow_stream(&self, peek: bool) -> Result<partita_ipc::Stream<ByteSource>> {
        decoding(self, 0, || partita_ipc::Stream::open(Box::new(self.pipe_reader(peek)) as _))
    }

    fn piped_head(&self) -> Result<Vec<u8>> {
        let (mut head, mut len) = ([0; MARK_BYTES], 0);
        if self.is_pipe() {
            stored::fill(&mut self.pipe_reader(true), &mut head, &mut len)
                .map_err(|cause| self.unreadable(cause, None))?;
        }
        Ok(head[..len].into())
    }

    /// Makes it a file of this columnar `format`, unless it starts as one of another. Only a stream of Arrow is read from its
    /// start, so any other pipe or a compressed file is first copied to `temp`.
    pub(super) fn prepare_as_columnar(&mut self, format: Format, is_alone: bool, temp: &Path) -> Result<()> {
        let compression = Compression::of(&self.path).filter(|_| self.columnar.is_none());
        // Beside other files, its values may have to settle their common types.
        if is_alone && partita_ipc::is_stream(&self.piped_head()?) {
            self.keep_peeked_in(temp);
            self.columnar = Some(Format::Arrow);
            return Ok(());
        } else if self.is_pipe() || compression.is_some() {
            let mut bytes = self.stored(&ByteCounter::default(), false)?;
            if let Some(compression) = compression {
                bytes = compression.unpack(bytes, 1).map_err(|cause| self.unreadable(cause, None))?;
            }
            self.spool_from(bytes, format, temp)?;
        }
        (self.columnar, self.text_start) = (self.columnar.or(Some(format)), Some(0));
        Ok(())
    }

    /// Copies a pipe to an anonymous file in `temp`.
    pub(super) fn spool(&mut self, temp: &Path) -> Result<()> {
        let format = self.piped_format()?.unwrap_or(Format::Lines);
        self.spool_from(Box::new(self.pipe_reader(false)), format, temp)
    }

    fn spool_from(&mut self, bytes: ByteSource, format: Format, temp: &Path) -> Result<()> {
        let action = format!("copy {} to a temporary file in", self.name);
        let mut copy = tempfile::tempfile_in(temp).cannot(&action, temp)?;
        io::copy(&mut io::BufReader::with_capacity(64 << 10, bytes), &mut copy).cannot(&action, temp)?;
        self.measure_file(&copy, Some(format)).cannot(&action, temp)?;
        self.spool = Some(Arc::new(copy));
        self.pipe = Arc::default();
        match self.split_count() {
            Some(count) if count > self.splits.len() as u64 => return Err(self.too_many_splits()),
            Some(count) => self.splits.end = self.splits.start + count as u32,
            None => {}
        }
        Ok(())
    }

    /// Names the folder in which a pipe keeps the bytes that are peeked at, once they outgrow memory.
    pub(super) fn keep_peeked_in(&self, temp: &Path) {
        self.pipe().temp = Some(temp.into());
    }

    pub(super) fn pipe(&self) -> MutexGuard<'_, Pipe> {
        self.pipe.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops copying a pipe, since the job will not start again.
    pub fn drop_copy(&self) -> Result<()> {
        self.pipe().drop_copy().map_err(|cause| self.unreadable(cause, None))
    }

    pub(super) fn pipe_reader(&self, peek: bool) -> PipeReader {
        let path = (self.path != Path::new(STANDARD_INPUT)).then(|| self.path.clone());
        PipeReader { pipe: self.pipe.clone(), path, peek, position: 0 }
    }
}
