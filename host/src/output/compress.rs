//! Compresses files in pieces of a fixed length, as they are written or once they are finished.
//!
//! Each piece becomes a gzip member or a zstd frame of its own. That keeps every core busy on one large file,
//! and makes the bytes depend on the file's text alone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use partita_job::Compression;
use partita_runtime::disk;
use partita_runtime::error::{IoContext, Result};
use partita_runtime::threads::{self, InOrder};

const MEMBER_BYTES: u64 = 1 << 20;

/// What compression adds to a file's name.
pub(super) fn compressed_path(plain: &Path, format: Compression) -> PathBuf {
    plain.with_added_extension(&partita_store::names::compression_ending(format)[1..])
}

/// A file that is compressed as it is written. Its text waits until each thread can have a piece.
pub(super) struct CompressedFile {
    path: PathBuf,
    format: Compression,
    threads: usize,
    waiting: Vec<u8>,
    is_started: bool,
}

impl CompressedFile {
    pub fn new(plain: &Path, format: Compression, threads: usize) -> Self {
        Self { path: compressed_path(plain, format), format, threads, waiting: Vec::new(), is_started: false }
    }

    pub fn write(&mut self, mut text: &[u8]) -> Result<()> {
        let capacity = self.threads * MEMBER_BYTES as usize;
        while let Some(filling) = text.split_off(..capacity - self.waiting.len()) {
            self.waiting.extend_from_slice(filling);
            self.flush()?;
        }
        self.waiting.extend_from_slice(text);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if self.waiting.is_empty() && self.is_started { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let (text, size) = (&self.waiting, MEMBER_BYTES as usize);
        let (members, file) =
            (Vec::from_iter(0..text.len().div_ceil(size).max(1)), disk::append_to(&self.path)?);
        let in_order = InOrder::new(&file);
        threads::for_each_parallel(&members, self.threads, |packer: &mut Packer, &index, group| {
            let piece = &text[index * size..text.len().min((index + 1) * size)];
            let member = packer.pack(piece, self.format).cannot("compress", &self.path)?;
            in_order.finish(index, group, |file| file.write_all(member).cannot("write", &self.path))
        })?;
        self.waiting.clear();
        self.is_started = true;
        disk::close(file, &self.path)
    }
}

/// A finished file on its way from plain to compressed.
struct Conversion<'a> {
    plain: &'a Path,
    packed: PathBuf,
    len: u64,
    /// Makes the threads append the members in order.
    in_order: InOrder<()>,
}

/// Replaces each file with a compressed one, and gives the new paths.
pub(super) fn replace_all(files: &[PathBuf], format: Compression, threads: usize) -> Result<Vec<PathBuf>> {
    let conversions: Vec<_> =
        files.iter().map(|file| Conversion::new(file, format)).collect::<Result<_>>()?;
    // An empty file gets one member too: no bytes at all would not be valid.
    let members: Vec<_> = conversions
        .iter()
        .flat_map(|file| (0..file.len.max(1)).step_by(MEMBER_BYTES as usize).map(move |at| (file, at)))
        .collect();
    threads::for_each_parallel(
        &members,
        threads,
        |(packer, text): &mut (Packer, Vec<u8>), &(file, offset), group| {
            let len = MEMBER_BYTES.min(file.len - offset);
            text.resize(len as usize, 0);
            let read = File::open(file.plain).and_then(|plain| plain.read_exact_at(text, offset));
            let member = read.and_then(|()| packer.pack(text, format)).cannot("compress", file.plain)?;
            file.in_order.finish((offset / MEMBER_BYTES) as usize, group, |()| {
                file.append(member, offset + len == file.len)
            })
        },
    )?;
    Ok(conversions.into_iter().map(|file| file.packed).collect())
}

impl<'a> Conversion<'a> {
    fn new(plain: &'a Path, format: Compression) -> Result<Self> {
        let packed = compressed_path(plain, format);
        let len = fs::metadata(plain).cannot("look at", plain)?.len();
        Ok(Self { plain, packed, len, in_order: InOrder::new(()) })
    }

    fn append(&self, member: &[u8], is_last: bool) -> Result<()> {
        let mut file = disk::append_to(&self.packed)?;
        file.write_all(member).cannot("write", &self.packed)?;
        disk::close(file, &self.packed)?;
        if is_last {
            fs::remove_file(self.plain).cannot("remove", self.plain)?;
        }
        Ok(())
    }
}

/// One thread's buffers.
#[derive(Default)]
pub struct Packer {
    member: Vec<u8>,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl Packer {
    /// Compresses `text` as one gzip member or zstd frame.
    pub fn pack(&mut self, text: &[u8], format: Compression) -> io::Result<&[u8]> {
        self.member.clear();
        match format {
            Compression::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(&mut self.member, Default::default());
                encoder.write_all(text)?;
                encoder.finish()?;
            }
            Compression::Zstd => {
                let encoder = self.zstd.get_or_insert_default();
                encoder.include_checksum(true)?;
                self.member.reserve(zstd::zstd_safe::compress_bound(text.len()));
                encoder.compress_to_buffer(text, &mut self.member)?;
            }
        }
        Ok(&self.member)
    }
}
