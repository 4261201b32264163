//! Holds back what a mapper emits for one record until the mapper has accepted that record, so that a
//! rejected record leaves no output and changes no counter.

use std::fs::File;
use std::io;
use std::path::Path;

use partita_loader::{Datum, Sink};
use partita_runtime::error::Result;
use partita_shuffle::{checksummed, spill_error};

/// One long line can emit millions of records, so beyond this many bytes they wait on disk.
const IN_MEMORY: usize = 256 << 10;

const EMIT: u8 = 0;
const EMIT_NAMED: u8 = 1;
const COUNT: u8 = 2;

/// A sink that stores its calls, to replay them later. A call is stored as its kind and three fields. Each
/// field follows its length plus 1, or is just 0 if it is absent.
pub struct PendingEmits<'a> {
    /// Room for a block's frame, and then the latest calls.
    calls: Vec<u8>,
    temp: &'a Path,
    /// The earlier calls, and the length of each block of them.
    overflow: Option<(File, Vec<usize>)>,
}

impl<'a> PendingEmits<'a> {
    /// Creates an empty sink, which overflows into the folder `temp`.
    pub fn new(temp: &'a Path) -> Self {
        Self { calls: vec![0; checksummed::FRAME], temp, overflow: None }
    }

    /// Replays the stored calls on `sink`, in order, and forgets them.
    pub fn release(&mut self, sink: &mut impl Sink) -> Result<()> {
        if let Some((file, blocks)) = self.overflow.take() {
            let mut offset = 0;
            for len in blocks {
                let calls = checksummed::read(&file, offset, len)
                    .map_err(|cause| spill_error("read", self.temp, cause))?;
                replay(&calls[checksummed::FRAME..], sink)?;
                offset += len as u64;
            }
        }
        replay(&self.calls[checksummed::FRAME..], sink)?;
        self.forget();
        Ok(())
    }

    /// Drops the stored calls.
    pub fn forget(&mut self) {
        self.calls.truncate(checksummed::FRAME);
        self.overflow = None;
    }

    fn keep(&mut self, kind: u8, fields: [Datum; 3]) -> Result<()> {
        if self.calls.len() >= IN_MEMORY {
            self.write_block().map_err(|cause| spill_error("write", self.temp, cause))?;
        }
        self.calls.push(kind);
        for field in fields {
            self.calls.extend(field.map_or(0, |bytes| bytes.len() + 1).to_le_bytes());
            self.calls.extend_from_slice(field.unwrap_or_default());
        }
        Ok(())
    }

    #[cold]
    fn write_block(&mut self) -> io::Result<()> {
        let (file, blocks) = match &mut self.overflow {
            Some(overflow) => overflow,
            None => self.overflow.insert((tempfile::tempfile_in(self.temp)?, Vec::new())),
        };
        checksummed::seal(&mut self.calls);
        io::Write::write_all(file, &self.calls)?;
        blocks.push(self.calls.len());
        self.calls.truncate(checksummed::FRAME);
        Ok(())
    }
}

fn replay(mut calls: &[u8], sink: &mut impl Sink) -> Result<()> {
    while let Some(kind) = calls.split_off_first() {
        let [first, second, third] = std::array::from_fn(|_| {
            let (len, rest) = calls.split_first_chunk().expect("a call is whole");
            calls = rest;
            calls.split_off(..usize::from_le_bytes(*len).checked_sub(1)?)
        });
        let bytes = first.unwrap_or_default();
        match *kind {
            EMIT => sink.emit(second, third, bytes),
            EMIT_NAMED => sink.emit_named(bytes, second, third),
            _ => sink.count(
                bytes,
                i64::from_le_bytes(*second.and_then(<[u8]>::first_chunk).expect("a call is whole")),
            ),
        }?;
    }
    Ok(())
}

impl Sink for PendingEmits<'_> {
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()> {
        self.keep(EMIT, [Some(order), key, value])
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.keep(EMIT_NAMED, [Some(name), key, value])
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.keep(COUNT, [Some(name), Some(&amount.to_le_bytes()), None])
    }
}
