//! Decompresses a file's members on several threads.
//!
//! `bgzip`, `pbzip2` and Partita itself write many small members, or zstd frames, each of which can be
//! decompressed alone. No index says where they start, so each thread starts at what looks like one. Its
//! text counts only if the thread before it has stopped at that very byte. Whatever this cannot handle,
//! such as a large member or damage, goes to the sequential decoder, which also words the errors.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use partita_runtime::threads::ThreadGroup;

use super::stored::ByteSource;

/// How much compressed data a thread takes at a time.
const SEGMENT_BYTES: usize = if cfg!(test) { 256 } else { 2 << 20 };
/// The most text that it makes of that.
const MAX_TEXT_BYTES: usize = 6 * SEGMENT_BYTES;

/// A kind of compression whose files may be many members in a row.
#[derive(Clone, Copy)]
pub enum MemberFormat {
    Gzip,
    Bzip2,
    Zstd,
}

impl MemberFormat {
    fn magic(self) -> &'static [u8] {
        match self {
            Self::Gzip => b"\x1f\x8b\x08",
            Self::Bzip2 => b"BZh",
            Self::Zstd => b"\x28\xb5\x2f\xfd",
        }
    }

    /// Takes one member off `stored`, and appends up to `most` bytes of its text.
    fn decompress(self, stored: &mut &[u8], text: &mut Vec<u8>, most: u64) -> Option<usize> {
        let read = match self {
            Self::Gzip => GzDecoder::new(stored).take(most).read_to_end(text),
            Self::Bzip2 => BzDecoder::new(stored).take(most).read_to_end(text),
            Self::Zstd => {
                let frame = stored.split_off(..zstd::zstd_safe::find_frame_compressed_size(stored).ok()?)?;
                zstd::Decoder::with_buffer(frame).ok()?.take(most).read_to_end(text)
            }
        };
        read.ok()
    }

    /// The text of the whole members from `start` until `stop` is passed, and where they end.
    fn decompress_range(self, window: &[u8], start: usize, stop: usize) -> (Vec<u8>, usize) {
        let (mut text, mut end) = (Vec::with_capacity(MAX_TEXT_BYTES), start);
        while end < stop {
            let (mut rest, whole) = (&window[end..], text.len());
            let room = MAX_TEXT_BYTES - whole;
            if self.decompress(&mut rest, &mut text, room as u64).is_none_or(|len| len == room) {
                text.truncate(whole);
                break;
            }
            end = window.len() - rest.len();
        }
        (text, end)
    }
}

/// Makes the sequential decoder of the rest of a file. It is told whether any member came before.
pub type Sequential = Box<dyn FnOnce(ByteSource, bool) -> io::Result<ByteSource> + Send>;

/// The text of a file of members.
pub struct ParallelMembers {
    format: MemberFormat,
    threads: usize,
    /// The unread stored bytes and their fallback, until that has taken over.
    stored: Option<(ByteSource, Sequential)>,
    /// Stored bytes that have been read, from the start of a member.
    window: Vec<u8>,
    has_begun: bool,
    ready: VecDeque<ByteSource>,
}

impl ParallelMembers {
    pub fn new(format: MemberFormat, threads: usize, stored: ByteSource, sequential: Sequential) -> Self {
        let stored = Some((stored, sequential));
        Self { format, threads, stored, window: Vec::new(), has_begun: false, ready: VecDeque::new() }
    }

    /// Makes more text ready, and gives whether there is any.
    fn refill(&mut self) -> io::Result<bool> {
        let Some((mut stored, sequential)) = self.stored.take() else { return Ok(false) };
        // One segment more is read, for the member that crosses the end of the last.
        let missing = (self.threads + 1) * SEGMENT_BYTES - self.window.len();
        let has_ended = (&mut stored).take(missing as u64).read_to_end(&mut self.window)? < missing;
        let used = if has_ended { 0 } else { self.decompress_window() };
        if used == 0 {
            // A terminal that has reported its end would wait for more if it were asked again.
            let rest = stored.take(if has_ended { 0 } else { u64::MAX });
            let rest = Cursor::new(std::mem::take(&mut self.window)).chain(rest);
            self.ready.push_back(sequential(Box::new(rest), self.has_begun)?);
        } else {
            self.window.drain(..used);
            (self.stored, self.has_begun) = (Some((stored, sequential)), true);
        }
        Ok(true)
    }

    /// Gives how many bytes of the window it has made text of.
    fn decompress_window(&mut self) -> usize {
        let (format, window) = (self.format, &self.window[..]);
        // The last byte is left, so that the sequential decoder never starts on nothing.
        let window = &window[..window.len() - 1];
        let start_in = |segment: usize| {
            let from = segment * SEGMENT_BYTES;
            Some(from + memchr::memmem::find(&window[from..from + SEGMENT_BYTES], format.magic())?)
        };
        let starts = [0].into_iter().chain((1..self.threads).filter_map(start_in));
        let bounds: Vec<_> = starts.chain([self.threads * SEGMENT_BYTES]).collect();
        if bounds.len() == 2 {
            return 0;
        }
        let texts = ThreadGroup::new(&|_| ()).each(bounds.array_windows(), |&[start, stop]| {
            Ok((start, format.decompress_range(window, start, stop)))
        });
        let mut used = 0;
        for (start, (text, end)) in texts.unwrap_or_default() {
            if start == used {
                self.ready.push_back(Box::new(Cursor::new(text)));
                used = end;
            }
        }
        used
    }
}

impl Read for ParallelMembers {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while !into.is_empty() && (!self.ready.is_empty() || self.refill()?) {
            match self.ready[0].read(into)? {
                0 => drop(self.ready.pop_front()),
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::input::compression::Compression;

    fn member(compression: Compression, text: &[u8]) -> Vec<u8> {
        let mut stored = Vec::new();
        match compression {
            // Stored as it is, the text's false magic numbers show.
            Compression::Gzip => {
                flate2::write::GzEncoder::new(&mut stored, flate2::Compression::none()).write_all(text)
            }
            Compression::Bzip2 => {
                bzip2::write::BzEncoder::new(&mut stored, bzip2::Compression::fast()).write_all(text)
            }
            _ => zstd::stream::copy_encode(text, &mut stored, 1),
        }
        .unwrap();
        stored
    }

    #[test]
    fn any_number_of_threads_gives_the_same_text_or_the_same_error() {
        let mut random = fastrand::Rng::with_seed(1);
        for compression in [Compression::Gzip, Compression::Bzip2, Compression::Zstd].repeat(40) {
            let (mut stored, longest) = (Vec::new(), [30, 100, 2000][random.usize(..3)]);
            for _ in 0..random.usize(1..40) {
                let mut text: Vec<_> = (0..random.usize(..longest)).map(|_| random.u8(b'a'..b'e')).collect();
                if random.bool() {
                    text.extend(member(compression, b"inner"));
                }
                stored.extend(member(compression, &text));
            }
            match random.usize(..6) {
                0 => stored.extend([0; 900]),
                1 => stored.truncate(random.usize(..stored.len())),
                2 => *random.choice(&mut stored).unwrap() ^= 0x55,
                _ => {}
            }
            let [alone, together] = [1, 3].map(|threads| {
                let (mut text, stored) = (Vec::new(), Box::new(Cursor::new(stored.clone())));
                let read =
                    compression.unpack(stored, threads).and_then(|mut source| source.read_to_end(&mut text));
                read.map(|_| text).map_err(|error| error.to_string())
            });
            assert_eq!(alone, together);
        }
    }
}
