//! Decompresses input files. A file's name chooses the compression.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use bzip2::bufread::BzDecoder;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

use super::members::{MemberFormat, ParallelMembers};
use super::stored::ByteSource;

/// The largest window that `zstd --long` writes is 2 to this power.
const MAX_ZSTD_WINDOW_LOG: u32 = 31;

type Stored = BufReader<ByteSource>;

/// How an input file is compressed.
#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    /// What Hadoop's `DefaultCodec` writes.
    Zlib,
}

impl Compression {
    /// The compression that a file's name declares.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Self::Gzip),
            "zst" => Some(Self::Zstd),
            "bz2" => Some(Self::Bzip2),
            "xz" => Some(Self::Xz),
            "deflate" => Some(Self::Zlib),
            _ => None,
        }
    }

    /// Returns a reader of the decompressed bytes. `stored` may hold several compressed streams in a row.
    /// Up to `threads` of those are decompressed at once.
    pub fn unpack(self, stored: ByteSource, threads: usize) -> io::Result<ByteSource> {
        let format = match self {
            Self::Gzip if threads > 1 => MemberFormat::Gzip,
            Self::Bzip2 if threads > 1 => MemberFormat::Bzip2,
            Self::Zstd if threads > 1 => MemberFormat::Zstd,
            _ => return self.unpack_sequentially(stored, false),
        };
        let sequential = Box::new(move |rest, after_member| self.unpack_sequentially(rest, after_member));
        Ok(Box::new(ParallelMembers::new(format, threads, stored, sequential)))
    }

    /// With `after_member`, `stored` is the rest of a file, and so may be only padding.
    fn unpack_sequentially(self, stored: ByteSource, after_member: bool) -> io::Result<ByteSource> {
        let stored = BufReader::with_capacity(128 << 10, stored);
        let (format, bytes): (_, ByteSource) = match self {
            Self::Gzip => (
                "gzip",
                Members::boxed(stored, after_member, GzDecoder::new, GzDecoder::into_inner, |byte| {
                    byte == 0x1f
                })?,
            ),
            Self::Bzip2 => (
                "bzip2",
                Members::boxed(stored, after_member, BzDecoder::new, BzDecoder::into_inner, |byte| {
                    byte == b'B'
                })?,
            ),
            Self::Zlib => {
                let names_deflate = |byte| byte & 0x8f == 8;
                (
                    "zlib",
                    Members::boxed(
                        stored,
                        after_member,
                        ZlibDecoder::new,
                        ZlibDecoder::into_inner,
                        names_deflate,
                    )?,
                )
            }
            Self::Xz => {
                let stream = Stream::new_stream_decoder(u64::MAX, CONCATENATED)?;
                ("xz", Box::new(XzDecoder::new_stream(stored, stream)))
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(stored)?;
                decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
                ("zstd", Box::new(decoder))
            }
        };
        Ok(Box::new(Unpacked { format, bytes }))
    }
}

/// Names the format in a decompressor's errors, which would otherwise be taken for errors of encoding.
struct Unpacked {
    format: &'static str,
    bytes: ByteSource,
}

impl Read for Unpacked {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(into).map_err(|cause| match cause.kind() {
            ErrorKind::InvalidData | ErrorKind::InvalidInput if cause.raw_os_error().is_none() => {
                io::Error::other(format!("it is damaged, or is not {} data ({cause})", self.format))
            }
            _ => cause,
        })
    }
}

/// Compressed streams in a row. Zero bytes may follow the last, as tapes and block devices pad files.
struct Members<D> {
    /// `None` after the last one.
    current: Option<D>,
    open: fn(Stored) -> D,
    close: fn(D) -> Stored,
    may_start_with: fn(u8) -> bool,
}

impl<D: Read + Send + 'static> Members<D> {
    fn boxed(
        stored: Stored,
        after_member: bool,
        open: fn(Stored) -> D,
        close: fn(D) -> Stored,
        may_start_with: fn(u8) -> bool,
    ) -> io::Result<ByteSource> {
        let mut members = Self { current: None, open, close, may_start_with };
        members.current = if after_member { members.next_member(stored)? } else { Some(open(stored)) };
        Ok(Box::new(members))
    }

    fn next_member(&self, mut stored: Stored) -> io::Result<Option<D>> {
        match stored.fill_buf()?.first() {
            None => return Ok(None),
            Some(&byte) if (self.may_start_with)(byte) => return Ok(Some((self.open)(stored))),
            Some(_) => {}
        }
        match stored.bytes().find(|byte| !matches!(byte, Ok(0))).transpose()? {
            None => Ok(None),
            Some(_) => Err(io::Error::other("other bytes follow the end of its compressed data")),
        }
    }
}

impl<D: Read + Send + 'static> Read for Members<D> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.current {
            let count = member.read(into)?;
            if count > 0 || into.is_empty() {
                return Ok(count);
            }
            if let Some(ended) = self.current.take() {
                self.current = self.next_member((self.close)(ended))?;
            }
        }
        Ok(0)
    }
}
