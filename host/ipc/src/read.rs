//! Reads record batches, and gives each column its one Arrow type.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{ArrayRef, NullArray};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{Field, Schema, SchemaRef};
use partita_parquet::{Annotations, Error, RandomAccess, Result, RowGroupSpan, catching, check_times};
use partita_table::{Batch, DataType, arrow_type, foreign};

use crate::messages::{Message, Source, damaged};

/// The most bytes of a record batch or a dictionary, once it is decompressed.
pub const MAX_BATCH_SIZE: u64 = 4 << 30;
/// A record batch is converted in slices of at most so many rows, and about so many bytes.
const SLICE_ROWS: usize = 4096;
const SLICE_BYTES: usize = 2 << 20;

/// The starts of the messages that make the dictionaries of a record batch.
type DictionaryStarts = Arc<[u64]>;

pub type Dictionaries = HashMap<i64, ArrayRef>;

/// An open file or stream, or a part of a pipe's. Any number of threads may read its record batches at once.
pub struct Reader {
    schema: SchemaRef,
    spans: Vec<RowGroupSpan>,
    store: Store,
}

enum Store {
    File(Seekable),
    Held(Vec<Encoded>),
}

/// A record batch, with all that decoding it takes.
#[derive(Clone)]
pub(crate) struct Encoded {
    pub message: Arc<Message>,
    pub body: Buffer,
    pub dictionaries: Arc<Dictionaries>,
}

struct Seekable {
    file: Arc<dyn RandomAccess>,
    len: u64,
    /// Where each record batch starts, and its dictionaries.
    starts: Vec<(u64, DictionaryStarts)>,
    /// The latest dictionaries that were decoded, which most record batches share.
    dictionaries: Mutex<(DictionaryStarts, Arc<Dictionaries>)>,
}

impl Seekable {
    fn message(&self, start: u64) -> Result<(Message, Buffer)> {
        let source = Source { file: &*self.file, len: self.len };
        let message = source.message(start)?.ok_or_else(|| damaged("it has changed"))?;
        check_size(message.1.end - message.1.start)?;
        let body = source.read(message.1.clone())?;
        Ok((message, body))
    }

    fn encoded(&self, group: usize, schema: &SchemaRef) -> Result<Encoded> {
        let (start, starts) = &self.starts[group];
        let (message, body) = self.message(*start)?;
        let mut latest = self.dictionaries.lock().unwrap_or_else(PoisonError::into_inner);
        let (known, mut dictionaries) = std::mem::take(&mut *latest);
        let shared = if starts.starts_with(&known) { known.len() } else { 0 };
        for start in &starts[shared..] {
            let (message, body) = self.message(*start)?;
            add_dictionary((&message, &body), schema, Arc::make_mut(&mut dictionaries))?;
        }
        *latest = (starts.clone(), dictionaries.clone());
        Ok(Encoded { message: message.into(), body, dictionaries })
    }
}

pub(crate) fn add_dictionary(
    (message, body): (&Message, &Buffer),
    schema: &SchemaRef,
    all: &mut Dictionaries,
) -> Result<()> {
    let header = checked_header(message, body)?;
    let dictionary = header.header_as_dictionary_batch().ok_or_else(|| damaged("it has changed"))?;
    Ok(read_dictionary(body, dictionary, schema, all, &header.version())?)
}

/// A message's header, unless its body is too large once it is decompressed.
fn checked_header<'a>(message: &'a Message, body: &Buffer) -> Result<arrow_ipc::Message<'a>> {
    let header = message.header()?;
    let batch = header.header_as_record_batch().or_else(|| header.header_as_dictionary_batch()?.data());
    // A compressed buffer starts with the size that the decoder allocates.
    let size = |buffer: &arrow_ipc::Buffer| {
        let start = body.get(buffer.offset() as usize..).filter(|_| buffer.length() > 0)?;
        u64::try_from(i64::from_le_bytes(*start.first_chunk()?)).ok()
    };
    let buffers = batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
    check_size(buffers.into_iter().flatten().filter_map(size).fold(0, u64::saturating_add)).map(|()| header)
}

/// The span of the record batch in a message of so many `bytes`, which follows the `last` one.
pub(crate) fn span_after(last: Option<&RowGroupSpan>, message: &Message, bytes: u64) -> Result<RowGroupSpan> {
    let batch =
        message.header()?.header_as_record_batch().ok_or_else(|| damaged("a message is no record batch"))?;
    let (row, byte) = last.map_or((0, 0), |last| (last.rows.end, last.bytes.end));
    let rows = u32::try_from(batch.length())
        .map_err(|_| damaged("a record batch claims an impossible number of rows"))?;
    Ok(RowGroupSpan { rows: row..row + u64::from(rows), bytes: byte..byte + bytes })
}

fn data_type_of(field: &Field) -> Result<DataType, String> {
    foreign::data_type_of_field(field).ok_or_else(|| format!("the type {}", field.data_type()))
}

impl Reader {
    /// Finds the record batches in `len` bytes.
    pub fn open(file: Arc<dyn RandomAccess>, len: u64) -> Result<Self> {
        let (mut spans, mut starts) = (Vec::<RowGroupSpan>::new(), Vec::new());
        let (mut by_id, mut current) = (BTreeMap::<i64, Vec<u64>>::new(), None);
        let add = |start: u64, message: Message| {
            let header = message.header()?;
            if let Some(dictionary) = header.header_as_dictionary_batch() {
                let own = by_id.entry(dictionary.id()).or_default();
                own.truncate(if dictionary.isDelta() { own.len() } else { 0 });
                own.push(start);
                current = None;
                return Ok(());
            }
            spans.push(span_after(spans.last(), &message, message.1.end - start)?);
            let in_order = || {
                let mut all = Vec::from_iter(by_id.values().flatten().copied());
                all.sort_unstable();
                DictionaryStarts::from(all)
            };
            starts.push((start, current.get_or_insert_with(in_order).clone()));
            Ok(())
        };
        let schema = catching(|| Source { file: &*file, len }.visit(add))?;
        let store = Store::File(Seekable { file, len, starts, dictionaries: Mutex::default() });
        Ok(Self { schema: schema.into(), spans, store })
    }

    /// One with no columns and no rows.
    pub fn empty() -> Self {
        Self::of_held(Schema::empty().into(), Vec::new(), Vec::new())
    }

    pub(crate) fn of_held(schema: SchemaRef, spans: Vec<RowGroupSpan>, held: Vec<Encoded>) -> Self {
        Self { schema, spans, store: Store::Held(held) }
    }

    /// Each column's name, and its type or what it has that cannot be read.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Result<DataType, String>)> {
        self.schema.fields().iter().map(|field| (&**field.name(), data_type_of(field)))
    }

    /// The zones of its timestamps.
    pub fn annotations(&self) -> Annotations {
        Annotations::of_zones(self.schema.fields())
    }

    /// Its record batches, in order.
    pub fn row_groups(&self) -> &[RowGroupSpan] {
        &self.spans
    }

    /// Reads a record batch. Each batch of it will have the columns at these indexes, and nulls for `None`. Durations take the
    /// unit of any type that is `wanted` in their place.
    pub fn batches(&self, group: usize, columns: &[Option<usize>], wanted: &[DataType]) -> Result<Batches> {
        let mut projection = Vec::from_iter(columns.iter().flatten().copied());
        // Where no column is read, one must still prove that the rows exist.
        projection.extend((projection.is_empty() && !self.schema.fields().is_empty()).then_some(0));
        let decoded = catching(|| {
            let Encoded { message, body, dictionaries } = match &self.store {
                Store::File(file) => file.encoded(group, &self.schema)?,
                Store::Held(held) => held[group].clone(),
            };
            let header = checked_header(&message, &body)?;
            let batch = header.header_as_record_batch().ok_or_else(|| damaged("it has changed"))?;
            Ok(read_record_batch(
                &body,
                batch,
                self.schema.clone(),
                &dictionaries,
                Some(&projection),
                &header.version(),
            )?)
        })?;
        let data_type = |(index, column): (usize, &Option<usize>)| {
            let own = column.map_or(Ok(DataType::Null), |own| data_type_of(self.schema.field(own)));
            Ok(
                match (own.map_err(|what| Error::Refused(format!("a column has {what}")))?, wanted.get(index))
                {
                    (DataType::Duration(_), Some(wanted @ DataType::Duration(_))) => wanted.clone(),
                    (own, _) => own,
                },
            )
        };
        let (mut arrays, rows) = (decoded.columns().iter().cloned(), decoded.num_rows());
        let bytes = decoded
            .columns()
            .iter()
            .filter_map(|array| array.to_data().get_slice_memory_size().ok())
            .sum::<usize>();
        Ok(Batches {
            types: columns.iter().enumerate().map(data_type).collect::<Result<_>>()?,
            arrays: columns.iter().map(|column| column.and_then(|_| arrays.next())).collect(),
            rows_at_a_time: (SLICE_BYTES / (bytes / rows.max(1)).max(1)).clamp(16, SLICE_ROWS),
            unread: 0..rows,
        })
    }
}

pub(crate) fn check_size(bytes: u64) -> Result<()> {
    let refusal =
        || Error::Refused(format!("a record batch has {bytes} bytes, and the limit is {MAX_BATCH_SIZE}"));
    (bytes <= MAX_BATCH_SIZE).then_some(()).ok_or_else(refusal)
}

/// The unread rows of a record batch.
pub struct Batches {
    types: Arc<[DataType]>,
    arrays: Vec<Option<ArrayRef>>,
    rows_at_a_time: usize,
    unread: std::ops::Range<usize>,
}

impl Batches {
    /// The next rows, unless there are none.
    pub fn read(&mut self) -> Result<Option<Batch>> {
        let (start, rows) = (self.unread.start, self.unread.len().min(self.rows_at_a_time));
        if rows == 0 {
            return Ok(None);
        }
        self.unread.start += rows;
        let convert = |(array, data_type): (&Option<ArrayRef>, &DataType)| -> Result<ArrayRef> {
            let Some(own) = array.as_ref().map(|array| array.slice(start, rows)) else {
                return Ok(Arc::new(NullArray::new(rows)));
            };
            let converted = foreign::convert(&own, &arrow_type(data_type))?;
            match *data_type {
                DataType::Time(unit, _) => check_times(converted, unit),
                DataType::Duration(_) if *foreign::convert(&converted, own.data_type())? != *own => {
                    Err(Error::Refused(format!("a duration does not fit the type {data_type}")))
                }
                _ => Ok(converted),
            }
        };
        let arrays = catching(|| self.arrays.iter().zip(&*self.types).map(convert).collect())?;
        Ok(Some(Batch { types: self.types.clone(), arrays, rows }))
    }
}
