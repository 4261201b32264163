//! Puts row groups into a file. The `parquet` crate only counts their pages, which are not copied.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedFileWriter;

use super::{RowGroup, Table};
use crate::Result;

/// Keeps what is written to it, once so many bytes have been skipped.
#[derive(Default)]
struct Sink {
    kept: Vec<u8>,
    skipped: usize,
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let skipped = self.skipped.min(bytes.len());
        self.skipped -= skipped;
        self.kept.extend_from_slice(&bytes[skipped..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Stands for the pages that a sink will skip. It has any number of bytes, which mean nothing.
struct Skipped;

impl Read for Skipped {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        Ok(into.len())
    }
}

impl Length for Skipped {
    fn len(&self) -> u64 {
        u64::MAX
    }
}

impl ChunkReader for Skipped {
    type T = Self;

    fn get_read(&self, _start: u64) -> parquet::errors::Result<Self> {
        Ok(Self)
    }

    fn get_bytes(&self, _start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(vec![0; length].into())
    }
}

/// A file that is being written. Each call gives its next bytes, so it need not stay open.
pub struct Writer(SerializedFileWriter<Sink>);

impl Writer {
    /// Starts a file.
    pub fn new(table: &Table) -> Result<Self> {
        let file = SerializedFileWriter::new(
            Sink::default(),
            table.schema.root_schema_ptr(),
            table.properties.clone(),
        )?;
        Ok(Self(file))
    }

    /// Appends a row group of the same table, and gives the file's next bytes in three parts.
    pub fn append<'g>(&mut self, group: &'g RowGroup) -> Result<[Cow<'g, [u8]>; 3]> {
        let before = self.take_bytes()?;
        self.0.inner_mut().skipped = group.bytes.len();
        let mut writer = self.0.next_row_group()?;
        group.chunks.iter().try_for_each(|chunk| writer.append_column(&Skipped, chunk.clone()))?;
        writer.close()?;
        Ok([before.into(), Cow::Borrowed(&group.bytes), self.take_bytes()?.into()])
    }

    fn take_bytes(&mut self) -> Result<Vec<u8>> {
        self.0.flush()?;
        Ok(std::mem::take(&mut self.0.inner_mut().kept))
    }

    /// Adds the footer.
    ///
    /// The crate declares an order for floats that pyarrow and Spark do not know yet, and they would ignore those
    /// columns' bounds. The orders end the footer, so the one that all know is written over them.
    pub fn finish(self) -> Result<Vec<u8>> {
        const TYPE_DEFINED_ORDER: [u8; 3] = [0x1c, 0, 0];
        /// The footer's last byte, its length, and the magic bytes.
        const AFTER_ORDERS: usize = 9;
        let orders = TYPE_DEFINED_ORDER.repeat(self.0.schema_descr().num_columns());
        let mut footer = self.0.into_inner()?.kept;
        let end = footer.len() - AFTER_ORDERS;
        footer[end - orders.len()..end].copy_from_slice(&orders);
        Ok(footer)
    }
}
