//! The input formats. Each turns a file's bytes into blocks of whole records, and knows nothing of
//! threads or mappers.
//!
//! Text comes in two kinds: [`seekable`] text can be entered anywhere, and a [`stream`] must be read from
//! its start. A [`columnar`] file has batches, or makes lines of its rows. To add a format, implement [`OpenFile`] and choose it in [`open`].

pub mod arrow_pipe;
pub mod columnar;
mod group_cursor;
mod seekable;
mod stream;

use std::ops::Range;
use std::sync::Arc;

use partita_runtime::error::Result;

use super::buffer::Buffer;
use super::file::InputFile;
use super::preamble::Preamble;
use super::skipping::Skipped;
use super::windows::Windows;

/// A file whose splits are being handed out. The first reader to reach the file opens it, and every
/// call is made under the file's lock, so other readers wait meanwhile.
pub trait OpenFile<'f>: Send {
    /// The file's header and dialect. The mapper of each split is given them.
    fn preamble(&self) -> &Arc<Preamble>;

    /// Starts the next split, which may turn out to own no record. After `None`, the file is closed.
    /// Which records a split owns must depend on the file alone.
    fn next_split(&mut self) -> Option<NextSplit<'f>>;

    /// The blocks of the latest split. It is called only if that split came with none of its own.
    fn shared_blocks(&mut self) -> Option<&mut (dyn Blocks + 'f)> {
        None
    }
}

/// A split that has been started.
pub struct NextSplit<'f> {
    /// Its index among the file's splits.
    pub index: u64,
    /// Its blocks, if they can be read while other readers use the file. Otherwise the reader keeps the
    /// file locked until it has read them all from [`OpenFile::shared_blocks`].
    pub blocks: Option<Box<dyn Blocks + 'f>>,
}

/// The unread records of one split.
pub trait Blocks {
    /// Adds at least one block to `buffer` unless the split has no more, and tells whether more may
    /// follow. The split's reader calls it each time the buffer is empty, until it answers `false`. An
    /// error fails the job.
    fn read(&mut self, buffer: &mut Buffer) -> Result<bool>;
}

/// What to read of a file.
#[derive(Clone)]
pub struct Selection<'f> {
    pub file: &'f InputFile,
    /// The columns to read, if it is columnar.
    pub projection: &'f columnar::Projection,
    /// The splits to read, numbered from 0 within the file.
    pub splits: Range<u64>,
    /// Which records of those splits to read: all, or a sample.
    pub windows: Windows,
    /// How many threads may decompress it at once, at 16 MiB each.
    pub threads: usize,
    /// If rows may be skipped, this counts them.
    pub skipped: Option<Arc<Skipped>>,
}

/// Opens a file in its format, and reads what stands above its records.
pub fn open<'f>(selection: Selection<'f>, buffer: &mut Buffer) -> Result<Box<dyn OpenFile<'f> + 'f>> {
    Ok(if selection.file.columnar.is_some() && selection.file.is_pipe() {
        Box::new(arrow_pipe::ArrowPipe::open(selection, false)?)
    } else if selection.file.columnar.is_some() {
        Box::new(columnar::ColumnarFile::open(selection)?)
    } else if selection.file.is_stream() {
        Box::new(stream::Stream::open(selection, buffer)?)
    } else {
        Box::new(seekable::Seekable::open(selection, buffer)?)
    })
}
