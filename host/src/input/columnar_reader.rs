//! Opens a file of typed columns, which is Parquet or Arrow IPC, with the names that the job gives them.

use std::ops::Range;

use partita_job::Format;
use partita_parquet::{Annotations, RowFilter, RowGroupSpan};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Activity, Call, monitor, thread_monitor};
use partita_runtime::text;
use partita_table::{Batch, DataType, Physical};

use super::delta::Mapping;
use super::file::InputFile;

/// Runs the decoder. If damage makes it crash, the supervisor can then name the file.
pub fn decoding<T>(
    file: &InputFile,
    offset: u64,
    decode: impl FnOnce() -> partita_parquet::Result<T>,
) -> Result<T> {
    thread_monitor().note_file(&file.name);
    thread_monitor().note_offset(offset);
    let label = if file.columnar == Some(Format::Arrow) { "the Arrow reader" } else { "the Parquet reader" };
    thread_monitor().during(Activity::new(monitor().label(label), Call::Record), decode).map_err(|cause| {
        let error = Error::failed(format!("cannot read {}: {}", file.name, text::printable(cause.to_string())));
        match cause {
            partita_parquet::Error::Io(_) => error.transient(),
            partita_parquet::Error::TooLarge(_) => error.help(
                "a row may have `max_record_size` bytes, and a page twice as many: if the file is sound, raise it in [input], \
                 or with --set input.max_record_size=SIZE",
            ),
            _ => error,
        }
    })
}

enum Decoder {
    Parquet(Box<partita_parquet::Reader>),
    Arrow(partita_ipc::Reader),
}

/// An open file. Any number of threads may read its row groups at once. Those of Arrow are its record batches.
pub struct ColumnarReader {
    decoder: Decoder,
    /// It is set in a Delta table, whose log says what the columns are.
    mapping: Option<Mapping>,
    pub columns: Vec<FoundColumn>,
}

/// A column's name, and its type or what it has that cannot be read.
pub type FoundColumn = (String, Result<DataType, String>);

/// Gives the next rows of a row group, unless there are none. It may ask a filter which of them to keep.
pub type Batches = Box<dyn FnMut(Option<&mut dyn RowFilter>) -> partita_parquet::Result<Option<Batch>>>;

impl ColumnarReader {
    /// Opens a columnar file. The reader of a pipe has the columns, but no rows.
    pub fn open(file: &InputFile, with_statistics: bool) -> Result<Self> {
        if file.is_schema_only() {
            return Self::of_arrow(file, partita_ipc::Reader::empty());
        } else if file.is_pipe() {
            let mut stream = file.arrow_stream(true)?;
            return Self::of_arrow(file, decoding(file, 0, || stream.read_until(0))?);
        }
        let (handle, len) = (file.open()?, file.stored_len.unwrap_or(0));
        let decoder = decoding(file, 0, || match file.columnar {
            Some(Format::Arrow) => partita_ipc::Reader::open(handle, len).map(Decoder::Arrow),
            _ => partita_parquet::Reader::open(handle, len, with_statistics)
                .map(|reader| Decoder::Parquet(reader.into())),
        })?;
        Self::new(file, decoder)
    }

    /// A reader of some record batches that were taken from a pipe.
    pub fn of_arrow(file: &InputFile, part: partita_ipc::Reader) -> Result<Self> {
        Self::new(file, Decoder::Arrow(part))
    }

    fn new(file: &InputFile, decoder: Decoder) -> Result<Self> {
        let owned = |(name, found): (&str, _)| (name.to_owned(), found);
        let stored: Vec<_> = match &decoder {
            Decoder::Parquet(reader) => reader.columns().map(owned).collect(),
            Decoder::Arrow(reader) => reader.columns().map(owned).collect(),
        };
        let (mapping, declared) =
            file.declared.as_ref().map(|declared| Mapping::new(declared, &stored)).unzip();
        let (names, types): (Vec<_>, Vec<_>) = declared.unwrap_or(stored).into_iter().unzip();
        let names = file.rules.renames.apply(names.into_iter().map(Vec::from).collect());
        let names =
            names.map_err(|why| Error::usage(format!("in {}, {}", file.name, text::printable(why))))?;
        let columns = names.iter().map(|name| String::from_utf8_lossy(name).into()).zip(types).collect();
        Ok(Self { decoder, mapping, columns })
    }

    /// The reader of its statistics, if it has any.
    pub fn parquet(&self) -> Option<&partita_parquet::Reader> {
        if let Decoder::Parquet(reader) = &self.decoder { Some(reader) } else { None }
    }

    /// The index by which those statistics know the column with this one.
    pub fn stored_index(&self, column: usize) -> Option<usize> {
        self.mapping.as_ref().map_or(Some(column), |mapping| mapping.stored_index(column))
    }

    /// What the `file` says beyond its columns' types.
    pub fn annotations(&self, file: &InputFile) -> Annotations {
        let annotations = match &self.decoder {
            _ if self.mapping.is_some() => Annotations::default(),
            Decoder::Parquet(reader) => reader.annotations(),
            Decoder::Arrow(reader) => reader.annotations(),
        };
        annotations.renamed(|name| file.rules.renames.of(name.as_bytes()).map(String::from))
    }

    pub fn row_groups(&self) -> &[RowGroupSpan] {
        match &self.decoder {
            Decoder::Parquet(reader) => reader.row_groups(),
            Decoder::Arrow(reader) => reader.row_groups(),
        }
    }

    pub fn row_count(&self) -> u64 {
        self.row_groups().last().map_or(0, |last| last.rows.end)
    }

    /// As [`partita_parquet::Reader::batches`]. Only statistics choose `some` rows.
    pub fn batches(
        &self,
        (group, some): (usize, Option<Range<u64>>),
        columns: &[Option<usize>],
        wanted: &[DataType],
        longest: u64,
    ) -> partita_parquet::Result<Batches> {
        let read = |columns: &[Option<usize>], wanted: &[DataType]| -> partita_parquet::Result<Batches> {
            match &self.decoder {
                Decoder::Parquet(reader) => {
                    reader.batches((group, some), columns, wanted, longest).map(|mut own| {
                        Box::new(move |filter: Option<&mut dyn RowFilter>| own.read_filtered(filter)) as _
                    })
                }
                Decoder::Arrow(reader) => reader
                    .batches(group, columns, wanted)
                    .map(|mut own| Box::new(move |_: Option<&mut dyn RowFilter>| own.read()) as _),
            }
        };
        match &self.mapping {
            Some(mapping) => mapping.batches((columns, wanted), read),
            None => read(columns, wanted),
        }
    }

    /// Whether `holds` for each value of a column that is not null. It reads no further than it must.
    pub fn all_values(
        &self,
        column: usize,
        longest: u64,
        holds: fn(&DataType, &[u8]) -> bool,
    ) -> partita_parquet::Result<bool> {
        for group in 0..self.row_groups().len() {
            let mut batches = self.batches((group, None), &[Some(column)], &[], longest)?;
            while let Some(batch) = batches(None)? {
                let values = Physical::of(&batch.arrays[0]);
                if !(0..batch.rows)
                    .all(|row| values.is_null(row) || holds(&batch.types[0], values.bytes(row)))
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
