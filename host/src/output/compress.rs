//! Compresses finished files in pieces of a fixed length.
//!
//! Each piece becomes a gzip member or a zstd frame of its own. That keeps every core busy on one large file,
//! and makes the bytes depend on the file's text alone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{IoContext, Result};
use crate::job::Compression;
use crate::monitor::monitor;
use crate::threads::{self, InOrder};

const MEMBER_BYTES: u64 = 1 << 20;

/// A file on its way from plain to compressed.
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
    threads::for_each_parallel(&members, threads, |packer: &mut Packer, &(file, offset), group| {
        let len = MEMBER_BYTES.min(file.len - offset);
        let member = packer.pack(file.plain, offset, len, format).cannot("compress", file.plain)?;
        file.in_order.finish((offset / MEMBER_BYTES) as usize, group, |()| {
            file.append(member, offset + len == file.len)
        })?;
        monitor().advance(len);
        Ok(())
    })?;
    Ok(conversions.into_iter().map(|file| file.packed).collect())
}

impl<'a> Conversion<'a> {
    fn new(plain: &'a Path, format: Compression) -> Result<Self> {
        let packed = plain.with_added_extension(match format {
            Compression::Gzip => "gz",
            Compression::Zstd => "zst",
        });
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
struct Packer {
    text: Vec<u8>,
    member: Vec<u8>,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl Packer {
    fn pack(&mut self, file: &Path, offset: u64, len: u64, format: Compression) -> io::Result<&[u8]> {
        self.text.resize(len as usize, 0);
        File::open(file)?.read_exact_at(&mut self.text, offset)?;
        self.member.clear();
        match format {
            Compression::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(&mut self.member, Default::default());
                encoder.write_all(&self.text)?;
                encoder.finish()?;
            }
            Compression::Zstd => {
                let encoder = self.zstd.get_or_insert_default();
                encoder.include_checksum(true)?;
                self.member.reserve(zstd::zstd_safe::compress_bound(self.text.len()));
                encoder.compress_to_buffer(&self.text, &mut self.member)?;
            }
        }
        Ok(&self.member)
    }
}
