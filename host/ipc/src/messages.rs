//! Finds the messages of a file or a stream, and checks that they lie within it.

use std::ops::Range;

use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::convert::try_fb_to_schema;
use arrow_schema::Schema;
use partita_parquet::{Error, MAX_FOOTER_SIZE, RandomAccess, Result};

use crate::{CONTINUATION, MAGIC};

/// A file's footer is followed by its length and by most of the magic bytes.
const TAIL: u64 = 10;

/// The bytes of a file or a stream.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: &'a dyn RandomAccess,
    pub len: u64,
}

/// The description of one message.
pub struct Message(pub Vec<u8>, pub Range<u64>);

pub fn damaged(how: impl ToString) -> Error {
    Error::Damaged(how.to_string().lines().next().unwrap_or_default().into())
}

pub fn trailing_bytes() -> Error {
    Error::Refused("other bytes follow the end of its stream".into())
}

/// How many bytes a description has, by the four that state it.
pub fn description_len(stated: &[u8]) -> Result<u64> {
    match u64::from(u32::from_le_bytes(stated.try_into().unwrap_or_default())) {
        len @ ..=MAX_FOOTER_SIZE => Ok(len),
        len => Err(damaged(format_args!("a description claims {len} bytes"))),
    }
}

pub fn cut_short() -> Error {
    Error::Refused("it is cut short, or its writer has not closed it".into())
}

impl Message {
    pub fn header(&self) -> Result<arrow_ipc::Message<'_>> {
        arrow_ipc::root_as_message(&self.0).map_err(damaged)
    }

    pub fn body_len(&self) -> Result<u64> {
        u64::try_from(self.header()?.bodyLength()).map_err(|_| cut_short())
    }
}

impl Source<'_> {
    pub fn read(self, bytes: Range<u64>) -> Result<Buffer> {
        (bytes.end <= self.len).then_some(()).ok_or_else(cut_short)?;
        let mut buffer = MutableBuffer::from_len_zeroed((bytes.end - bytes.start) as usize);
        self.file.fill_from(&mut buffer, bytes.start)?;
        Ok(buffer.into())
    }

    fn read_description(self, start: u64, len: &[u8]) -> Result<Vec<u8>> {
        Ok(self.read(start..start + description_len(len)?)?.to_vec())
    }

    /// The message that starts here, unless the stream ends.
    pub fn message(self, start: u64) -> Result<Option<Message>> {
        let prefix = self.read(start..start.saturating_add(8))?;
        if prefix[..4] != CONTINUATION {
            return Err(damaged(format_args!("no message starts at byte {start}")));
        }
        let mut message = Message(self.read_description(start + 8, &prefix[4..])?, 0..0);
        if message.0.is_empty() {
            return Ok(None);
        }
        let start = start + 8 + message.0.len() as u64;
        message.1 = start..start + message.body_len()?;
        if message.1.end > self.len {
            return Err(cut_short());
        }
        Ok(Some(message))
    }

    /// Gives the schema, and shows `each` every other message in turn, with its start.
    pub fn visit(self, mut each: impl FnMut(u64, Message) -> Result<()>) -> Result<Schema> {
        let head = self.read(0..self.len.min(MAGIC.len() as u64))?;
        if !crate::has_signature(&head) {
            return Err(Error::Refused("it is not Arrow IPC".into()));
        } else if *head == *MAGIC {
            return self.visit_file(each);
        }
        let first = self.message(0)?.ok_or_else(|| damaged("it has no schema"))?;
        let (schema, mut start) = (schema_of(first.header()?.header_as_schema())?, first.1.end);
        while let Some(message) = self.message(start)? {
            each(std::mem::replace(&mut start, message.1.end), message)?;
        }
        match start + 8 == self.len {
            true => Ok(schema),
            false => Err(trailing_bytes()),
        }
    }

    fn visit_file(self, mut each: impl FnMut(u64, Message) -> Result<()>) -> Result<Schema> {
        let tail = self.read(self.len.saturating_sub(TAIL)..self.len)?;
        let (len, _) =
            tail.split_first_chunk().filter(|(_, magic)| **magic == MAGIC[..6]).ok_or_else(cut_short)?;
        let start = (self.len - TAIL)
            .checked_sub(u32::from_le_bytes(*len).into())
            .ok_or_else(|| damaged("its footer is longer than it"))?;
        let footer = self.read_description(start, len)?;
        let (footer, mut unclaimed) = (arrow_ipc::root_as_footer(&footer).map_err(damaged)?, self.len);
        for block in footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten() {
            let start = block.offset().cast_unsigned();
            let message =
                self.message(start)?.ok_or_else(|| damaged("its footer lists a message that is empty"))?;
            unclaimed = unclaimed
                .checked_sub(message.1.end - start)
                .ok_or_else(|| damaged("its messages share bytes"))?;
            each(start, message)?;
        }
        schema_of(footer.schema())
    }
}

pub fn schema_of(schema: Option<arrow_ipc::Schema>) -> Result<Schema> {
    match schema {
        Some(schema) if schema.endianness().equals_to_target_endianness() => Ok(try_fb_to_schema(schema)?),
        Some(_) => Err(Error::Refused("its numbers are big-endian".into())),
        None => Err(damaged("it has no schema")),
    }
}
