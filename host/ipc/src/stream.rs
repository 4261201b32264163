//! Reads a stream from its start, with no seeking, as a pipe needs.

use std::io::{self, Read};
use std::sync::Arc;

use arrow_buffer::Buffer;
use arrow_schema::SchemaRef;
use partita_parquet::{Error, Result, RowGroupSpan, catching};

use crate::messages::{Message, cut_short, damaged, description_len, schema_of, trailing_bytes};
use crate::read::{Dictionaries, Encoded, Reader, add_dictionary, check_size, span_after};

/// Whether some first bytes are those of a stream, and not of a file.
pub fn is_stream(head: &[u8]) -> bool {
    crate::has_signature(head) && !head.starts_with(crate::MAGIC)
}

/// A stream that is being read.
pub struct Stream<R> {
    bytes: R,
    schema: SchemaRef,
    dictionaries: Arc<Dictionaries>,
    /// The latest record batch.
    last: Option<RowGroupSpan>,
    has_ended: bool,
}

fn fill(bytes: &mut impl Read, len: u64) -> Result<Vec<u8>> {
    let mut filled = vec![0; len as usize];
    match bytes.read_exact(&mut filled) {
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(cut_short()),
        read => read.map(|()| filled).map_err(Error::from),
    }
}

/// The next message and its body, unless the stream ends. The message's range counts from its own start.
fn next_message(bytes: &mut impl Read) -> Result<Option<(Message, Buffer)>> {
    let prefix = fill(bytes, 8)?;
    if prefix[..4] != crate::CONTINUATION {
        return Err(damaged("a message is missing"));
    }
    let len = description_len(&prefix[4..])?;
    if len == 0 {
        return Ok(None);
    }
    let mut message = Message(fill(bytes, len)?, 0..0);
    let body = message.body_len()?;
    check_size(body)?;
    message.1 = 8 + len..8 + len + body;
    Ok(Some((message, fill(bytes, body)?.into())))
}

impl<R: Read> Stream<R> {
    /// Reads its schema, and no more.
    pub fn open(mut bytes: R) -> Result<Self> {
        let (first, _) = next_message(&mut bytes)?.ok_or_else(|| damaged("it has no schema"))?;
        let schema = catching(|| schema_of(first.header()?.header_as_schema()))?.into();
        Ok(Self { bytes, schema, dictionaries: Arc::default(), last: None, has_ended: false })
    }

    /// Where the next record batch starts, among the bytes of all that a [`Reader`] of the whole would count. It is `None` at the end.
    pub fn position(&self) -> Option<u64> {
        (!self.has_ended).then(|| self.last.as_ref().map_or(0, |last| last.bytes.end))
    }

    /// Takes the record batches that start before `end`. Their rows and bytes are numbered as in the whole.
    pub fn read_until(&mut self, end: u64) -> Result<Reader> {
        let (mut spans, mut held) = (Vec::new(), Vec::new());
        while self.position().is_some_and(|position| position < end) {
            let Some((message, body)) = next_message(&mut self.bytes)? else {
                self.has_ended = true;
                if self.bytes.read(&mut [0])? > 0 {
                    return Err(trailing_bytes());
                }
                break;
            };
            if message.header()?.header_as_dictionary_batch().is_some() {
                catching(|| {
                    add_dictionary((&message, &body), &self.schema, Arc::make_mut(&mut self.dictionaries))
                })?;
                continue;
            }
            let span = span_after(self.last.as_ref(), &message, message.1.end)?;
            spans.push(self.last.insert(span).clone());
            held.push(Encoded { message: message.into(), body, dictionaries: self.dictionaries.clone() });
        }
        Ok(Reader::of_held(self.schema.clone(), spans, held))
    }
}
