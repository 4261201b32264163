//! Takes the rows of a dataset before the shuffle. It gives each the key of its folder and file, and gathers
//! the evidence for the columns' types.

use partita_sdk::row::{self, TAB};
use partita_sdk::{Form, Type};
use partita_table::{Arena, DataType, Encoding, Field, number, packed, parse_boolean, time};
use twox_hash::XxHash3_64;

use super::Layout;
use super::columns::Inference;
use super::folder_spelling::FolderSpelling;
use crate::error::{Error, Result};
use crate::output::hive::{self, MAX_FOLDER_LEN};
use crate::report::DatasetTotals;
use crate::rows::FieldIndex;
use crate::text;

/// A column of `partition_by`.
struct FolderColumn<'l> {
    field: usize,
    data_type: DataType,
    stored: FolderSpelling<'l>,
    /// Whether it holds numbers or times, among which markers are null and outer spaces mean nothing.
    takes_markers: bool,
    is_timestamp: bool,
    /// Its type, if that has one spelling for values that text spells in several ways.
    respelled: Option<DataType>,
    /// A value of up to this many bytes fits in a folder's name, however it is escaped.
    surely_short: usize,
}

/// One worker's intake.
pub struct Intake<'l> {
    layout: &'l Layout,
    /// The fields whose types are still open, and how to judge each.
    judged: Vec<(usize, Inference)>,
    /// How many of a row's first fields are looked at.
    width: usize,
    index: FieldIndex,
    arena: Arena,
    /// Those of them that are keys or folders, which a type must not merge.
    distinct: Vec<usize>,
    folder_columns: Vec<FolderColumn<'l>>,
    key: Vec<u8>,
    pub totals: DatasetTotals,
}

impl<'l> Intake<'l> {
    pub fn new(layout: &'l Layout) -> Self {
        let mut inferences: Vec<_> =
            layout.columns.iter().map(|column| Inference::of(column, &layout.output)).collect();
        let folder_column = |(index, &field): (usize, &usize)| {
            let column = &layout.columns[field];
            if column.null_markers {
                inferences[field] = Inference::FromText;
            }
            FolderColumn {
                field,
                data_type: DataType::of_fields(column),
                stored: layout.stored_folders(index).map(FolderSpelling::new).unwrap_or_default(),
                takes_markers: column.null_markers,
                is_timestamp: column.kind == Type::Time,
                respelled: DataType::of(column).filter(|exact| {
                    matches!(
                        exact,
                        DataType::Signed(_)
                            | DataType::Unsigned(_)
                            | DataType::Decimal(..=38, _)
                            | DataType::Float(64)
                            | DataType::Boolean
                    )
                }),
                surely_short: (MAX_FOLDER_LEN / 3).saturating_sub(column.name.len() + 1),
            }
        };
        let folder_columns = layout.partition_fields.iter().enumerate().map(folder_column).collect();
        let (evidence, spellings) =
            (vec![Default::default(); inferences.len()], vec![Default::default(); inferences.len()]);
        let totals = DatasetTotals { evidence, spellings, ..Default::default() };
        let is_distinct = |field: &usize| {
            matches!(inferences[*field], Inference::FromText | Inference::FromJson | Inference::FromStrings)
                && (layout.columns[*field].in_key || layout.partition_fields.contains(field))
        };
        let distinct = (0..inferences.len()).filter(is_distinct).collect();
        let is_judged =
            |(_, inference): &(_, _)| !matches!(inference, Inference::Known(_) | Inference::Unneeded);
        let judged: Vec<_> = inferences.into_iter().enumerate().filter(is_judged).collect();
        let looked_at = judged.iter().map(|(field, _)| field).chain(&layout.partition_fields);
        Self {
            layout,
            width: looked_at.max().map_or(0, |last| last + 1),
            judged,
            distinct,
            index: FieldIndex::default(),
            arena: Arena::default(),
            folder_columns,
            key: Vec::new(),
            totals,
        }
    }

    /// Takes a row that has this [number](super::Numbering), and gives its key in the shuffle.
    #[inline]
    pub fn take(&mut self, row: &[u8], number: u32) -> Result<&[u8]> {
        let mut arena = std::mem::take(&mut self.arena);
        arena.reset();
        let fields = arena.list(self.width, |_| Field::NULL);
        if self.layout.is_packed {
            let mut rest = row;
            fields.iter_mut().for_each(|field| *field = packed::take(&mut rest));
            self.totals.lacks_hashes = true;
            self.check_text(row)?;
        } else {
            self.read_text(row, fields, &arena)?;
        }
        self.judge(row, fields);
        self.key.clear();
        for index in 0..self.folder_columns.len() {
            self.key.extend((index > 0).then_some(TAB));
            let FolderColumn { field, data_type, .. } = &self.folder_columns[index];
            let value = fields[*field].to_text(data_type, &arena);
            if !value.is_null() {
                self.add_folder(index, value.bytes)?;
            }
        }
        if self.layout.has_numbers() {
            self.key.extend_from_slice(&number.to_be_bytes());
        }
        self.arena = arena;
        Ok(&self.key)
    }

    /// Fills in those `fields` that are looked at, from a row in the row form.
    #[inline(always)]
    fn read_text<'a>(&mut self, row: &'a [u8], fields: &mut [Field<'a>], arena: &'a Arena) -> Result<()> {
        self.totals.hash_sum = self.totals.hash_sum.wrapping_add(XxHash3_64::oneshot(row));
        if self.layout.output.is_typed() && !row.is_ascii() && str::from_utf8(row).is_err() {
            let mut packed = Vec::new();
            packed::push_all(
                &partita_sdk::Schema::new(Form::Row, []),
                partita_sdk::Datum::new(row),
                &mut packed,
            );
            self.check_text(&packed)?;
        }
        if self.width > 0 {
            self.index.index(row);
        }
        for &field in self.judged.iter().map(|(field, _)| field).chain(&self.layout.partition_fields) {
            fields[field] = Field::of_written(Form::Row, &row[self.index.span(field..field + 1)], arena);
        }
        Ok(())
    }

    #[inline(always)]
    fn judge(&mut self, row: &[u8], fields: &[Field]) {
        self.distinct.iter().for_each(|&index| self.totals.spellings[index].add(fields[index].bytes));
        for (index, inference) in &self.judged {
            let (Field { bytes, encoding }, evidence) = (fields[*index], &mut self.totals.evidence[*index]);
            match (inference, encoding) {
                (_, Encoding::Null) => {}
                (_, Encoding::String) | (Inference::FromStrings, _) => evidence.add_string(bytes),
                (Inference::FromJson, _) => evidence.add_json(bytes),
                _ if evidence.add_usual(bytes, row) => {}
                (Inference::FromNumbers, _) => evidence.add_number(bytes),
                _ => evidence.add_text(bytes),
            }
        }
    }

    /// Adds a folder's value to the key, spelled so that rows of one folder have one key.
    #[inline(always)]
    fn add_folder(&mut self, index: usize, value: &[u8]) -> Result<()> {
        let column = &mut self.folder_columns[index];
        let value = if column.takes_markers { value.trim_ascii() } else { value };
        if column.takes_markers && !value.last().is_some_and(u8::is_ascii_digit) && row::is_null_marker(value)
        {
            self.totals.guessed_folders.insert(column.field);
            return Ok(());
        } else if value.len() > column.surely_short {
            check_length(&self.layout.output.partition_by[index], value)?;
        }
        if let Some(stored) = column.stored.of(value) {
            self.key.extend_from_slice(stored);
            return Ok(());
        } else if column
            .respelled
            .as_ref()
            .and_then(|exact| write_plainly(exact, value, &mut self.key))
            .is_some()
        {
            return Ok(());
        }
        if column.stored.has_t {
            row::write_field(value, &mut self.key);
            return Ok(());
        }
        let is_guessed_time = column.takes_markers
            && value.get(10) == Some(&b'T')
            && self.layout.output.is_typed()
            && time::parse_timestamp(value).is_some();
        self.totals.guessed_folders.extend(is_guessed_time.then_some(column.field));
        let start = self.key.len();
        row::write_field(value, &mut self.key);
        // Hive and Spark know a timestamp only with a space in it.
        if let Some(mark) = self.key[start..]
            .iter_mut()
            .take_while(|_| column.is_timestamp || is_guessed_time)
            .find(|byte| **byte == b'T')
        {
            *mark = b' ';
        }
        Ok(())
    }

    /// Refuses a packed row in which a column of text is not UTF-8, if the output needs that.
    #[inline(always)]
    fn check_text(&self, row: &[u8]) -> Result<()> {
        let Layout { columns, output, .. } = self.layout;
        let is_text = |index| {
            output.is_typed() && columns.get(index).is_some_and(|own| !DataType::of_fields(own).is_binary())
        };
        let Some((index, field)) = packed::find_not_utf8(row, is_text) else { return Ok(()) };
        let (name, field) = (text::excerpt(&columns[index].name), text::excerpt(field));
        Err(Error::failed(format!("in the column `{name}`, `{field}` is not UTF-8 text"))
            .help("set `encoding` in [input] to the encoding that the file was saved in"))
    }
}

/// Appends a number or a boolean as it is read from Parquet, so that `01` and `1` have one folder.
fn write_plainly(exact: &DataType, value: &[u8], key: &mut Vec<u8>) -> Option<()> {
    match *exact {
        DataType::Boolean => key.extend_from_slice(if parse_boolean(value)? { b"true" } else { b"false" }),
        DataType::Float(_) => number::write_float(number::parse_float::<f64>(value)?, key),
        _ => {
            let scale = if let DataType::Decimal(_, scale) = *exact { scale } else { 0 };
            number::write_wide_decimal(number::unscaled(value, scale)?, scale, key);
        }
    }
    Some(())
}

#[cold]
fn check_length(column: &str, value: &[u8]) -> Result<()> {
    if hive::folder(column.as_bytes(), Some(&value[..value.len().min(MAX_FOLDER_LEN)])).len()
        <= MAX_FOLDER_LEN
    {
        return Ok(());
    }
    let (column, value) = (text::excerpt(column.as_bytes()), text::excerpt(value));
    Err(Error::failed(format!(
        "in the column `{column}`, `{value}` is too long for a folder, whose name has at most {MAX_FOLDER_LEN} bytes"
    ))
    .help("partition by a column with shorter values"))
}
