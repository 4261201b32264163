//! Takes the rows of a dataset before the shuffle. It gives each the key of its folder and file, and gathers
//! the columns' inferred types.

mod inference;
mod key;

use std::ops::Range;

use partita_loader::rows::FieldIndex;
use partita_runtime::error::{Error, Result, SET_ENCODING};
use partita_runtime::text;
use partita_sdk::row::{self, STRING_MARK, TAB};
use partita_sdk::{Form, Type, scan};
use partita_std::Stray;
use partita_store::hive::MAX_FOLDER_LEN;
use partita_table::{Arena, Array, DataType, Encoding, Field, Frame, packed};
use twox_hash::XxHash3_64;

use self::inference::{Unusual, judge};
use super::Layout;
use super::columns::Inference;
use super::folder_format::FolderFormat;
use crate::report::DatasetTotals;

/// A column of `partition_by`.
struct FolderColumn<'l> {
    field: usize,
    data_type: DataType,
    stored: FolderFormat<'l>,
    /// Whether it holds numbers or times, among which markers are null and outer spaces mean nothing.
    takes_markers: bool,
    is_timestamp: bool,
    /// Its type, if that has one spelling for values that text spells in several ways.
    canonical_type: Option<DataType>,
    /// A value of up to this many bytes fits in a folder's name, however it is escaped.
    surely_short: usize,
}

/// What is done with the fields of one column.
struct Duties {
    /// How to judge them, if their type is still open.
    inference: Option<Inference>,
    /// Whether they are keys or folders, which a type must not merge.
    is_distinct: bool,
    /// Whether they sort the rows, and none has looked like a number or a time yet.
    sorts_as_text: bool,
    /// The index of their column in `partition_by`.
    folder: Option<usize>,
}

/// One worker's intake.
pub struct Intake<'l> {
    pub(super) layout: &'l Layout,
    /// The duties of each column, up to the last that has any. `with_duties` indexes the columns that have some.
    duties: Vec<Duties>,
    with_duties: Vec<usize>,
    index: FieldIndex,
    folder_columns: Vec<FolderColumn<'l>>,
    /// Where the row at hand has the field of each of those.
    folder_fields: Vec<(Range<usize>, Encoding)>,
    key: Vec<u8>,
    text: Vec<u8>,
    pub totals: DatasetTotals,
    /// The index of the input record whose row comes next.
    pub record: u32,
    /// The strays that have not been taken yet, each with the index of its record.
    pub strays: Vec<(u32, Stray)>,
    marks: Vec<u64>,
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
                stored: layout.stored_folders(index).map(FolderFormat::new).unwrap_or_default(),
                takes_markers: column.null_markers,
                is_timestamp: column.kind == Type::Time,
                canonical_type: DataType::of(column).filter(|exact| {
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
        let (inferred, spellings) =
            (vec![Default::default(); inferences.len()], vec![Default::default(); inferences.len()]);
        let totals = DatasetTotals { inferred, spellings, ..Default::default() };
        let sorted = layout.sorted_fields();
        let duties = inferences.into_iter().enumerate().map(|(field, inference)| {
            let folder = layout.partition_fields.iter().position(|own| *own == field);
            let is_text =
                matches!(inference, Inference::FromText | Inference::FromJson | Inference::FromStrings);
            Duties {
                is_distinct: is_text && (layout.columns[field].in_key || folder.is_some()),
                inference: Some(inference)
                    .filter(|own| !matches!(own, Inference::Known(_) | Inference::Unneeded)),
                sorts_as_text: sorted.contains(&field),
                folder,
            }
        });
        let mut duties = Vec::from_iter(duties);
        let has_duties =
            |field: &usize| duties[*field].inference.is_some() || duties[*field].folder.is_some();
        let with_duties = Vec::from_iter((0..duties.len()).filter(has_duties));
        duties.truncate(with_duties.last().map_or(0, |last| last + 1));
        let (index, key, text, record, strays, marks) = Default::default();
        let folder_fields = vec![(0..0, Encoding::Null); layout.partition_fields.len()];
        Self {
            layout,
            duties,
            with_duties,
            index,
            folder_columns,
            folder_fields,
            key,
            text,
            totals,
            record,
            strays,
            marks,
        }
    }

    /// Takes a row that has this [number](super::Numbering), and gives its key in the shuffle.
    #[inline]
    pub fn take(&mut self, row: &[u8], number: u32) -> Result<&[u8]> {
        if !self.layout.key_fields.is_empty() {
            self.check_key(row)?;
        }
        let Self { layout, duties, with_duties, index, folder_fields, totals, record, strays, marks, .. } =
            self;
        let (count, has_duties) = (duties.len(), !duties.is_empty());
        let mut see = |column: usize, field: Field| {
            let Duties { inference, is_distinct, sorts_as_text, folder } = &mut duties[column];
            if let Some(folder) = folder {
                folder_fields[*folder] = place_in(row, field);
            }
            if let Some(inference) = inference.as_ref().filter(|_| !field.is_null()) {
                if *is_distinct {
                    totals.spellings[column].add(field.bytes);
                }
                if *sorts_as_text && may_be_value(field.bytes) {
                    *sorts_as_text = false;
                    totals.with_values.insert(column);
                }
                judge(inference, field, (row, layout.is_packed), &mut totals.inferred[column], |before| {
                    Unusual { layout, column, shapes: &mut totals.shapes, strays, marks }.note(
                        field.bytes,
                        *record,
                        before,
                    )
                });
            }
        };
        if layout.is_packed {
            let mut rest = row;
            (0..count).for_each(|column| see(column, packed::take(&mut rest)));
            totals.lacks_hashes = true;
            self.check_text(row)?;
        } else {
            if has_duties {
                index.index(row);
            }
            // The fields keep their escapes, which matter only in a folder.
            for &column in &*with_duties {
                let written = &row[index.span(column..column + 1)];
                see(
                    column,
                    written.strip_prefix(&[STRING_MARK]).map_or_else(|| Field::text(written), Field::string),
                );
            }
            totals.hash_sum = totals.hash_sum.wrapping_add(XxHash3_64::oneshot(row));
            if layout.output.is_typed() && !row.is_ascii() && simdutf8::basic::from_utf8(row).is_err() {
                let mut packed = Vec::new();
                scan::delimited(row, TAB)
                    .for_each(|written| packed::push_written(Form::Row, written, &mut packed));
                self.check_text(&packed)?;
            }
        }
        self.write_key(row, number).map(|()| &self.key[..])
    }

    /// Rejects a row that has a null in the key of `--upsert`.
    #[inline(never)]
    fn check_key(&self, row: &[u8]) -> Result<()> {
        let (Layout { key_fields, columns, is_packed, .. }, arena) = (self.layout, Arena::default());
        let field = |index| match is_packed {
            true => packed::fields(row).nth(index),
            false => scan::delimited(row, TAB)
                .nth(index)
                .map(|written| Field::of_written(Form::Row, written, &arena)),
        };
        let Some((index, _)) =
            key_fields.iter().find(|(index, markers)| field(*index).is_none_or(|own| is_null(own, *markers)))
        else {
            return Ok(());
        };
        Err(Error::failed(format!("the key column `{}` is null", text::excerpt(&columns[*index].name)))
            .rejecting_row())
    }

    /// The key of the rows that have this number, and in the columns of `partition_by` the fields of this packed `row`.
    pub(super) fn key_of(&mut self, row: &[u8], number: u32) -> Result<&[u8]> {
        self.folder_fields
            .iter_mut()
            .zip(packed::fields(row))
            .for_each(|(place, field)| *place = place_in(row, field));
        self.write_key(row, number).map(|()| &self.key[..])
    }

    /// Takes the rows of a frame, apart from their keys. It takes none, and answers `false`, if some row is bad.
    pub(super) fn take_frame(&mut self, frame: &Frame) -> bool {
        let plain = if frame.source.is_ascii() { frame.source.as_ptr_range() } else { [].as_ptr_range() };
        let is_text = |field: &Field| {
            plain.contains(&field.bytes.as_ptr())
                || field.encoding == Encoding::Binary
                || simdutf8::basic::from_utf8(field.bytes).is_ok()
        };
        let has_null = |(index, markers): &(usize, bool)| {
            (0..frame.rows()).any(|row| is_null(frame.columns[*index].field(row), *markers))
        };
        if !frame.columns.iter().all(|array| listed(array).iter().all(is_text))
            || self.layout.key_fields.iter().any(has_null)
        {
            return false;
        }
        self.totals.lacks_hashes = true;
        for (&column, array) in
            self.with_duties.iter().filter_map(|column| Some((column, frame.columns.get(*column)?)))
        {
            let Duties { inference: Some(inference), is_distinct, .. } = &self.duties[column] else {
                continue;
            };
            let own = Vec::from_iter(
                (0..frame.rows())
                    .take_while(|_| matches!(array, Array::Arrow(..)))
                    .map(|row| array.field(row)),
            );
            let fields = if own.is_empty() { listed(array) } else { &own }
                .iter()
                .zip(&frame.ids)
                .filter(|(field, _)| !field.is_null());
            if *is_distinct {
                fields.clone().for_each(|(field, _)| self.totals.spellings[column].add(field.bytes));
            }
            let inferred = &mut self.totals.inferred[column];
            if !inferred.has_text() || *inference == Inference::FromJson {
                let mut own = *inferred;
                let (shapes, strays, marks) = (&mut self.totals.shapes, &mut self.strays, &mut self.marks);
                let mut unusual = Unusual { layout: self.layout, column, shapes, strays, marks };
                for (field, record) in fields {
                    judge(inference, *field, (frame.source, true), &mut own, |before| {
                        unusual.note(field.bytes, *record, before)
                    });
                }
                *inferred = own;
            }
        }
        true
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
        Err(Error::failed(format!("in the column `{name}`, `{field}` is not UTF-8 text")).help(SET_ENCODING))
    }
}

/// Whether a field is null, in a column that may take `markers` for that.
fn is_null(field: Field, markers: bool) -> bool {
    field.is_null()
        || markers && field.encoding != Encoding::Binary && row::is_null_marker(field.bytes.trim_ascii())
}

/// Whether text may be a number or a time, and so sort by its value.
#[inline(always)]
fn may_be_value(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'0'..=b'9' | b'+' | b'-' | b'.', ..] | [0xe2, 0x88, 0x92, ..])
}

/// Where a field of `row` lies in it, and its encoding.
#[inline(always)]
fn place_in(row: &[u8], field: Field) -> (Range<usize>, Encoding) {
    let start = field.bytes.as_ptr().addr().wrapping_sub(row.as_ptr().addr());
    (if field.is_null() { 0..0 } else { start..start + field.bytes.len() }, field.encoding)
}

/// The different fields of an array, unless it is Arrow's.
fn listed<'a>(array: &'a Array<'a>) -> &'a [Field<'a>] {
    match array {
        Array::Fields(fields) => fields,
        Array::Constant(field) => std::slice::from_ref(field),
        Array::Arrow(..) => &[],
    }
}
