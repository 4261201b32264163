//! Encodes row blocks for the files of a dataset, in lines, as Parquet or as Arrow.

use std::ops::Range;

use partita_job::{Codec, Compression, Header, Output, OutputFormat, Write};
use partita_loader::rows::FieldIndex;
use partita_parquet::{self as parquet, Annotations, RowGroup};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_sdk::row::TAB;
use partita_sdk::{Column, Form, Schema, Type};
use partita_store::names;
use partita_table::{DataType, Rows, sparse};

use super::ResultColumn;
use super::block::RowBlock;
use crate::output::{Encoder, Packer};

/// A block of lines ends at this many bytes, which is what a compressed member holds in other files too.
const LINES_BYTES: usize = 1 << 20;
/// A row group ends once its rows and their parsed values take this much memory.
pub const ROW_GROUP_MEMORY: usize = 24 << 20;
/// Where the job says how many rows it has, it still ends at this size, since offsets in it have 32 bits.
const MOST_ROW_GROUP_MEMORY: usize = 2 << 30;
/// What a parsed value takes, besides the bytes of a string.
const VALUE_BYTES: usize = 10;

/// How the files of one result are encoded. All threads share it.
pub struct FileFormat {
    pub(super) kind: Kind,
    /// The ending of the files' names, and what compression adds to it.
    pub(super) endings: (&'static str, &'static str),
    width: usize,
    /// The rows of a block, if the job says.
    pub(super) block_rows: Option<usize>,
}

pub(super) enum Kind {
    Lines(Box<Lines>),
    /// A table, and the size of a file of it that has no rows.
    Parquet(Box<parquet::Table>, u64),
    Arrow(Box<partita_ipc::Table>),
}

pub(super) struct Lines {
    encoder: Encoder,
    /// The runs of a row's fields that make the written row. An empty run is one null.
    runs: Option<Vec<Range<usize>>>,
    header: Vec<u8>,
    compression: Option<Compression>,
}

/// A block, or some of its rows, as a file will hold them.
pub(super) struct Encoded {
    pub body: Body,
    /// The bytes of its lines, before any compression and without the header.
    pub plain_len: u64,
}

pub(super) enum Body {
    Bytes { bytes: Vec<u8>, has_header: bool },
    RowGroup(RowGroup),
    RecordBatch(partita_ipc::RecordBatch),
}

impl Encoded {
    /// Adds the second half of a block to the first.
    pub fn join(mut self, second: Self) -> Self {
        if let (Body::RowGroup(first), Body::RowGroup(second)) = (&mut self.body, second.body) {
            first.join(second);
        }
        Self { plain_len: self.plain_len + second.plain_len, ..self }
    }
}

pub(super) fn parquet_error(cause: parquet::Error) -> Error {
    let error = Error::failed(format!("cannot write Parquet: {}", text::printable(cause.to_string())));
    if matches!(cause, parquet::Error::Io(_)) { error.transient() } else { error }
}

fn arrow_error(cause: parquet::Error) -> Error {
    Error::failed(format!("cannot write Arrow: {}", text::printable(cause.to_string())))
}

impl FileFormat {
    /// The format of files that have all `columns` but those of the folders. Its rows are packed for a columnar format, and else in the row form.
    pub fn new(output: &Output, columns: &[ResultColumn]) -> Result<Self> {
        let is_written = |column: &&ResultColumn| {
            output.keep_partition_columns || !output.partition_by.contains(&column.stored.name)
        };
        let written: Vec<_> = columns.iter().filter(is_written).collect();
        let width = columns.iter().filter(|column| column.source.is_some()).count();
        let kind = match output.format {
            OutputFormat::Parquet => {
                let table = parquet_table(output, &written)?;
                let empty_size = table.empty_size().map_err(parquet_error)?;
                Kind::Parquet(table.into(), empty_size)
            }
            OutputFormat::Arrow => {
                let (columns, none) = (
                    written.iter().map(|column| typed_column(output, column)).collect(),
                    Annotations::default(),
                );
                let annotations = output.annotations.as_ref().unwrap_or(&none);
                let table = partita_ipc::Table::new(
                    columns,
                    output.codec == Codec::Zstd,
                    output.folder().is_none(),
                    annotations,
                );
                Kind::Arrow(table.map_err(arrow_error)?.into())
            }
            _ => Kind::Lines(Lines::new(output, &written, width)?.into()),
        };
        Ok(Self {
            kind,
            endings: names::endings(output),
            width: columns.len(),
            block_rows: output.row_group_size.map(|rows| rows as usize),
        })
    }

    /// The format of files with this one's header, whose rows each have one field that is a finished line.
    pub(super) fn for_finished_lines(mut self) -> Result<Self> {
        if let Kind::Lines(lines) = &mut self.kind {
            (lines.encoder, lines.runs) = (finished_lines()?, None);
        }
        Ok(self)
    }

    /// How many bytes of each file's text are its header.
    pub fn header_len(&self) -> u64 {
        match &self.kind {
            Kind::Lines(lines) => lines.header.len() as u64,
            Kind::Arrow(table) => table.header().len() as u64,
            Kind::Parquet(..) => 0,
        }
    }

    /// What some rows add to the weight of a block.
    #[inline(always)]
    pub(super) fn weight_of(&self, rows: Rows) -> usize {
        let dense = |len: usize| 2 * len + rows.count() * (2 + (self.width + 1) * VALUE_BYTES);
        match (&self.kind, rows) {
            (Kind::Lines(_), Rows::One(row)) => row.len() + 1,
            // Its nulls still have levels for a moment, one column at a time.
            (_, Rows::One(row)) if let Some(values) = sparse::fields(row) => {
                2 * row.len() + (values.count() + 1) * 4 * VALUE_BYTES
            }
            (_, Rows::One(row)) => dense(row.len()),
            (_, Rows::Stripe(stripe)) => dense(stripe.packed_len()),
        }
    }

    /// The weight at which a block ends.
    #[inline(always)]
    pub(super) fn block_weight(&self) -> usize {
        match (&self.kind, self.block_rows) {
            (Kind::Lines(_), _) => LINES_BYTES,
            (_, Some(_)) => MOST_ROW_GROUP_MEMORY,
            (_, None) => ROW_GROUP_MEMORY,
        }
    }

    /// The size of a file before any rows or header are added.
    pub(super) fn empty_size(&self) -> u64 {
        match &self.kind {
            Kind::Lines(_) => 0,
            Kind::Parquet(_, size) => *size,
            Kind::Arrow(table) => table.empty_size(),
        }
    }

    /// The most that `encoded` adds to a file on disk.
    pub(super) fn size_of(&self, encoded: &Encoded) -> Result<u64> {
        match (&self.kind, &encoded.body) {
            (Kind::Parquet(table, _), Body::RowGroup(group)) => {
                table.added_size(group).map_err(parquet_error)
            }
            (_, Body::Bytes { bytes, .. }) => Ok(bytes.len() as u64),
            (_, Body::RecordBatch(batch)) => Ok(partita_ipc::Table::added_size(batch)),
            (_, Body::RowGroup(_)) => unreachable!("only Parquet has row groups"),
        }
    }

    /// Whether a file's size is the sum of its rows' sizes.
    pub(super) fn is_plain(&self) -> bool {
        matches!(&self.kind, Kind::Lines(lines) if lines.compression.is_none())
    }

    /// The first half of its columns and the second, if they can be encoded apart.
    pub(super) fn halves(&self) -> Option<[Range<usize>; 2]> {
        let Kind::Parquet(table, _) = &self.kind else { return None };
        (table.width() > 1).then(|| [0..table.width() / 2, table.width() / 2..table.width()])
    }

    pub(super) fn encoder(&self) -> BlockEncoder<'_> {
        match &self.kind {
            Kind::Lines(lines) => BlockEncoder::Lines(lines, Buffers::default()),
            Kind::Parquet(table, _) => BlockEncoder::Parquet(parquet::Encoder::new(table)),
            Kind::Arrow(table) => BlockEncoder::Arrow(table),
        }
    }
}

fn holds_floats(column: &Column) -> bool {
    matches!(DataType::of(column), Some(DataType::Float(_)))
}

/// Whether rows that are sorted by a column are in Parquet's order for the type that it is stored as.
fn sorts_as_stored(ResultColumn { stored, source, mixes_values }: &ResultColumn) -> bool {
    let own = source.as_ref().and_then(|(_, column)| DataType::of(column));
    match &stored.data_type {
        Some(DataType::String) => own.map_or(!mixes_values, |own| own.is_verbatim()),
        Some(DataType::Int96) | None => false,
        Some(other) => other.takes_markers() || matches!(other, DataType::Boolean | DataType::Binary),
    }
}

fn typed_column(output: &Output, ResultColumn { stored, source, .. }: &ResultColumn) -> parquet::Column {
    parquet::Column {
        name: stored.name.clone(),
        data_type: stored.data_type.clone().unwrap_or(DataType::String),
        field: source.as_ref().map(|(field, _)| *field),
        own_type: source.as_ref().map_or(DataType::Null, |(_, column)| DataType::of_fields(column)),
        holds_json: source.as_ref().is_some_and(|(_, column)| column.kind == Type::Json),
        has_bloom_filter: output.bloom.contains(&stored.name),
    }
}

fn parquet_table(output: &Output, written: &[&ResultColumn]) -> Result<parquet::Table> {
    let codec = match output.codec {
        Codec::None => parquet::Codec::None,
        Codec::Gzip => parquet::Codec::Gzip,
        Codec::Zstd => parquet::Codec::Zstd,
        Codec::Snappy => parquet::Codec::Snappy,
    };
    // A column of the folders has one value in each file.
    let sorted_by = output
        .sorted_by
        .iter()
        .filter(|(name, _)| output.keep_partition_columns || !output.partition_by.contains(name));
    let sorted_by = sorted_by.map_while(|(name, descends)| {
        let index = written.iter().position(|column| column.stored.name == *name)?;
        sorts_as_stored(written[index]).then_some((index, *descends))
    });
    let is_ordered = !output.sorted_by.is_empty() || !output.cluster_by.is_empty();
    let none = Annotations::default();
    parquet::Table::new(
        written.iter().map(|column| typed_column(output, column)).collect(),
        parquet::Settings { codec, sorted_by: sorted_by.collect(), is_ordered },
        output.annotations.as_ref().unwrap_or(&none),
    )
    .map_err(parquet_error)
}

/// The encoder of rows whose one field is a line.
fn finished_lines() -> Result<Encoder> {
    let schema = Schema { verbatim: true, ..Schema::new(Form::Row, [Column::default()]) };
    Encoder::new(&Output { write: Write::Value, ..Output::default() }, Schema::default(), schema)
}

/// A column as the formats of lines are to spell it.
fn line_column(ResultColumn { stored, source, .. }: &ResultColumn) -> Column {
    let own = source.as_ref().map(|(_, column)| column.clone()).unwrap_or_default();
    // The header of CSV keeps a name that is not UTF-8.
    let name = if String::from_utf8_lossy(&own.name) == stored.name {
        own.name.clone()
    } else {
        stored.name.clone().into()
    };
    match &stored.data_type {
        Some(data_type)
            if data_type.kind() != Type::Json && !DataType::of(&own).is_some_and(|own| own.is_binary()) =>
        {
            Column { no_markers: holds_floats(&own), ..data_type.column(name) }
        }
        _ => Column { name, ..own },
    }
}

impl Lines {
    fn new(output: &Output, written: &[&ResultColumn], width: usize) -> Result<Self> {
        let schema = Schema::new(Form::Row, written.iter().copied().map(line_column));
        let output = Output { write: Write::Value, ..output.clone() };
        let is_table = output.format != OutputFormat::Text || !output.partition_by.is_empty();
        let encoder =
            if is_table { Encoder::new(&output, Schema::default(), schema)? } else { finished_lines()? };
        let header =
            if is_table || output.header != Header::Names { encoder.header(&output)? } else { Vec::new() };
        let mut runs = Vec::<Range<usize>>::new();
        for column in written {
            match (runs.last_mut(), &column.source) {
                (Some(run), Some((field, _))) if run.end == *field && run.start < run.end => run.end += 1,
                (_, source) => runs.push(source.as_ref().map_or(0..0, |(field, _)| *field..field + 1)),
            }
        }
        let is_whole = matches!(&runs[..], [only] if *only == (0..width));
        Ok(Self { encoder, runs: (!is_whole).then_some(runs), header, compression: output.compression() })
    }

    fn encode<'r>(
        &self,
        rows: impl Iterator<Item = Rows<'r>>,
        has_header: bool,
        buffers: &mut Buffers,
    ) -> Result<Encoded> {
        let Buffers { text, index, projected, scratch, packer } = buffers;
        text.clear();
        text.extend_from_slice(if has_header { &self.header } else { &[] });
        let header_len = text.len();
        for row in rows {
            let Rows::One(row) = row else { unreachable!("only packed rows are in stripes") };
            let row = self.runs.as_ref().map_or(row, |runs| project(row, runs, index, projected));
            self.encoder.append_value(row, text, scratch)?;
        }
        let plain_len = (text.len() - header_len) as u64;
        let bytes = match self.compression {
            Some(compression) => {
                packer.pack(text, compression).cannot("compress", "a file".as_ref())?.to_vec()
            }
            None => std::mem::take(text),
        };
        Ok(Encoded { body: Body::Bytes { bytes, has_header }, plain_len })
    }
}

/// The row that these `runs` of a row's fields make. It is a slice of the row where it can be.
#[inline(always)]
fn project<'a>(
    row: &'a [u8],
    runs: &[Range<usize>],
    index: &mut FieldIndex,
    projected: &'a mut Vec<u8>,
) -> &'a [u8] {
    index.index(row);
    let fields = |run: &Range<usize>| &row[index.span(run.clone())];
    if let [only] = runs {
        return fields(only);
    }
    projected.clear();
    for run in runs {
        projected.extend_from_slice(fields(run));
        projected.push(TAB);
    }
    projected.pop();
    projected
}

#[derive(Default)]
pub(super) struct Buffers {
    text: Vec<u8>,
    index: FieldIndex,
    projected: Vec<u8>,
    scratch: Vec<u8>,
    packer: Packer,
}

/// One thread's means to encode blocks.
pub(super) enum BlockEncoder<'f> {
    Lines(&'f Lines, Buffers),
    Parquet(parquet::Encoder<'f>),
    Arrow(&'f partita_ipc::Table),
}

impl BlockEncoder<'_> {
    /// Encodes all of a block.
    pub fn encode_all(&mut self, block: &RowBlock) -> Result<Encoded> {
        self.encode(block, 0..block.count, block.starts_file)
    }

    /// Encodes one of a block's [halves](FileFormat::halves).
    pub fn encode_half(&mut self, block: &RowBlock, columns: Range<usize>) -> Result<Encoded> {
        let Self::Parquet(encoder) = self else { unreachable!("only Parquet has halves") };
        let group = encoder
            .encode_columns(&block.bytes, block.rows(0..block.count), columns)
            .map_err(parquet_error)?;
        Ok(Encoded { plain_len: group.size(), body: Body::RowGroup(group) })
    }

    /// Encodes the rows of `block` with these indexes, after the header if they start a file.
    pub fn encode(&mut self, block: &RowBlock, indexes: Range<usize>, starts_file: bool) -> Result<Encoded> {
        match self {
            Self::Lines(lines, buffers) => lines.encode(block.rows(indexes), starts_file, buffers),
            Self::Parquet(encoder) => {
                let group = encoder.encode(&block.bytes, block.rows(indexes)).map_err(parquet_error)?;
                Ok(Encoded { plain_len: group.size(), body: Body::RowGroup(group) })
            }
            Self::Arrow(table) => {
                let batch = table.encode(block.rows(indexes)).map_err(arrow_error)?;
                Ok(Encoded { plain_len: batch.bytes.len() as u64, body: Body::RecordBatch(batch) })
            }
        }
    }

    /// Takes back what it has encoded, to use its memory again.
    pub fn recycle(&mut self, encoded: Encoded) {
        match (self, encoded.body) {
            (Self::Lines(_, buffers), Body::Bytes { bytes, .. })
                if bytes.capacity() > buffers.text.capacity() =>
            {
                buffers.text = bytes
            }
            (Self::Parquet(encoder), Body::RowGroup(group)) => encoder.recycle(group),
            _ => {}
        }
    }
}
