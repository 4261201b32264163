//! Writes packed rows. Any thread encodes a [`RecordBatch`], and a [`Writer`] then appends it to a file.

use std::sync::Arc;

use arrow_array::RecordBatchOptions;
use arrow_ipc::convert::IpcSchemaEncoder;
use arrow_ipc::writer::{DictionaryTracker, EncodedData, IpcDataGenerator, IpcWriteOptions, write_message};
use arrow_ipc::{Block, CompressionType, FooterBuilder, MetadataVersion};
use arrow_schema::{DataType as Arrow, Schema, SchemaRef};
use partita_parquet::{Annotations, Column, Error, Result};
use partita_sdk::Datum;
use partita_table::{Arena, ArrayBuilder, DataType, Field, Rows, Striped, foreign, packed, sparse};

use crate::{END_OF_STREAM, MAGIC};

/// The columns and the settings that all files of a result share.
pub struct Table {
    columns: Vec<Column>,
    schema: SchemaRef,
    options: IpcWriteOptions,
    /// The bytes before the first record batch.
    header: Vec<u8>,
    /// Whether its files are pieces of one stream, and so have neither magic bytes nor an end.
    is_stream: bool,
}

/// Some rows, encoded.
pub struct RecordBatch {
    /// Its message.
    pub bytes: Vec<u8>,
    description_len: usize,
}

impl Table {
    /// A table whose timestamps have the zones in its `annotations`.
    pub fn new(
        columns: Vec<Column>,
        compresses: bool,
        is_stream: bool,
        annotations: &Annotations,
    ) -> Result<Self> {
        let field = |column: &Column| {
            let arrow = match foreign::usual_type(&column.data_type) {
                Arrow::Timestamp(unit, Some(utc)) => {
                    Arrow::Timestamp(unit, Some(annotations.zone(column).unwrap_or(utc)))
                }
                other => other,
            };
            let extension = match column.data_type {
                DataType::Json => Some("arrow.json"),
                DataType::Uuid => Some("arrow.uuid"),
                _ => None,
            };
            let keys = extension
                .into_iter()
                .flat_map(|name| [("ARROW:extension:name", name), ("ARROW:extension:metadata", "")]);
            arrow_schema::Field::new(&column.name, arrow, true).with_metadata(
                std::collections::BTreeMap::from_iter(
                    keys.map(|(key, value)| (key.to_owned(), value.to_owned())),
                ),
            )
        };
        let schema = Arc::new(Schema::new(Vec::from_iter(columns.iter().map(field))));
        let options = IpcWriteOptions::try_new(8, false, MetadataVersion::V5)?;
        let options = options.try_with_compression(compresses.then_some(CompressionType::ZSTD))?;
        let mut header = if is_stream { Vec::new() } else { MAGIC.to_vec() };
        let message = IpcDataGenerator {}.schema_to_bytes_with_dictionary_tracker(
            &schema,
            &mut DictionaryTracker::new(false),
            &options,
        );
        write_message(&mut header, message, &options)?;
        Ok(Self { columns, schema, options, header, is_stream })
    }

    /// The bytes that each file starts with.
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// The size of a file with no rows.
    pub fn empty_size(&self) -> u64 {
        // The list of record batches may need padding once it has any.
        (self.header.len() + Writer::new(self).finish(self).len() + 8) as u64
    }

    /// The bytes that `batch` adds to a file, those in the footer included.
    pub fn added_size(batch: &RecordBatch) -> u64 {
        (batch.bytes.len() + size_of::<Block>()) as u64
    }

    /// Encodes some rows. It fails on a value that its column's type does not hold.
    pub fn encode<'a>(&self, rows: impl Iterator<Item = Rows<'a>>) -> Result<RecordBatch> {
        let mut builders =
            Vec::from_iter(self.columns.iter().map(|column| ArrayBuilder::new(&column.data_type)));
        let width = self.columns.iter().filter_map(|column| Some(column.field? + 1)).max().unwrap_or(0);
        let (mut arena, mut fields, mut count) = (Arena::default(), Vec::new(), 0);
        for rows in rows {
            arena.reset();
            count += rows.count();
            let mut targets = self.columns.iter().zip(&mut builders);
            let row = match rows {
                Rows::One(row) => row,
                Rows::Stripe(stripe) => {
                    let mut striped = Vec::from_iter(stripe.columns().map(Some));
                    targets.try_for_each(|(column, builder)| {
                        let mut push = |field| push(column, field, builder, &arena);
                        match column.field.and_then(|field| striped.get_mut(field)?.take()) {
                            Some(Striped::Dense(width, values)) => {
                                values.chunks(width).map(Field::binary).try_for_each(push)
                            }
                            Some(Striped::Packed(mut own)) => {
                                (0..stripe.rows()).try_for_each(|_| push(packed::take(&mut own)))
                            }
                            None => (0..stripe.rows()).try_for_each(|_| push(Field::NULL)),
                        }
                    })?;
                    continue;
                }
            };
            fields.clear();
            fields.resize(width, Field::NULL);
            match sparse::fields(row) {
                Some(values) => values
                    .filter(|(index, _)| *index < width)
                    .for_each(|(index, value)| fields[index] = value),
                None => fields.iter_mut().zip(packed::fields(row)).for_each(|(field, value)| *field = value),
            }
            targets.try_for_each(|(column, builder)| {
                push(column, column.field.map_or(Field::NULL, |field| fields[field]), builder, &arena)
            })?;
        }
        let array = |(builder, field): (ArrayBuilder, &arrow_schema::FieldRef)| {
            foreign::convert(&builder.finish()?, field.data_type())
        };
        let arrays = builders.into_iter().zip(self.schema.fields()).map(array).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(count));
        let batch = arrow_array::RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)?;
        let (_, message): (_, EncodedData) = IpcDataGenerator {}.encode(
            &batch,
            &mut DictionaryTracker::new(false),
            &self.options,
            &mut Default::default(),
        )?;
        let mut bytes = Vec::with_capacity(message.ipc_message.len() + message.arrow_data.len() + 16);
        let (description_len, _) = write_message(&mut bytes, message, &self.options)?;
        Ok(RecordBatch { bytes, description_len })
    }
}

/// Adds a field to the array of its column.
#[inline(always)]
fn push(column: &Column, field: Field, builder: &mut ArrayBuilder, arena: &Arena) -> Result<()> {
    let Column { name, data_type, own_type, holds_json, .. } = column;
    let value = match field.to_binary(own_type, data_type, arena) {
        Some(value)
            if *data_type == DataType::Json && !value.is_null() && (!holds_json || field.is_string()) =>
        {
            let text = String::from_utf8_lossy(value.bytes);
            Some(Field::binary(
                arena.text(|json| serde_json::to_writer(json, &text).expect("a vector takes every write")),
            ))
        }
        // Only as a string is JSON's `NaN` a marker.
        Some(value) if value.is_null() && *holds_json && field.bytes == b"NaN" && !field.is_string() => {
            field.to_binary(&DataType::Float(64), data_type, arena)
        }
        value => value,
    };
    let misfit = || {
        let text = Datum::new(field.to_text(own_type, arena).bytes);
        Error::Refused(format!("in the column {name:?}, {text} is not of the type {data_type}"))
    };
    value.map(|value| builder.push(value)).ok_or_else(misfit)
}

/// A file that is being written, after its [header](Table::header).
pub struct Writer {
    blocks: Vec<Block>,
    len: usize,
}

impl Writer {
    /// Starts a file.
    pub fn new(table: &Table) -> Self {
        Self { blocks: Vec::new(), len: table.header.len() }
    }

    /// Notes that the bytes of a record batch come next.
    pub fn append(&mut self, RecordBatch { bytes, description_len }: &RecordBatch) {
        self.blocks.push(Block::new(
            self.len as i64,
            *description_len as i32,
            (bytes.len() - description_len) as i64,
        ));
        self.len += bytes.len();
    }

    /// The file's last bytes.
    pub fn finish(self, table: &Table) -> Vec<u8> {
        if table.is_stream {
            return Vec::new();
        }
        let mut builder = flatbuffers::FlatBufferBuilder::new();
        let (dictionaries, batches) =
            (builder.create_vector::<Block>(&[]), builder.create_vector(&self.blocks));
        let schema = IpcSchemaEncoder::new().schema_to_fb_offset(&mut builder, &table.schema);
        let mut footer = FooterBuilder::new(&mut builder);
        footer.add_version(MetadataVersion::V5);
        footer.add_schema(schema);
        footer.add_dictionaries(dictionaries);
        footer.add_recordBatches(batches);
        let footer = footer.finish();
        builder.finish(footer, None);
        let footer = builder.finished_data();
        [&END_OF_STREAM, footer, &(footer.len() as u32).to_le_bytes(), &MAGIC[..6]].concat()
    }
}
