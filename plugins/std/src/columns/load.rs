//! Makes a frame of some records, or of a batch. It has just the columns that the job reads.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use partita_sdk::{Column, Error, Setup, row, scan};
use partita_table::{Arena, Array, Batch, DataType, Encoding, Field, Frame, packed};

use super::FoundColumn;
use crate::Linked;

/// Why some rows are bad, by their ids.
pub type Failures = BTreeMap<u32, Error>;

/// The fields of one record, by slot. The scanner decides which column each slot holds.
pub struct Row<'a> {
    /// The fields of the earlier records, and then those of this one.
    pub fields: Vec<Field<'a>>,
    /// What a value that is the whole record holds: the record, perhaps rewritten.
    pub text: &'a [u8],
    /// For what is not in the record as it is.
    pub arena: &'a Arena,
}

/// Where a column of a frame comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Slot(usize),
    /// The record, from the start of the field in this slot.
    Rest(usize),
    /// All the fields after this slot, packed.
    After(usize),
    /// The row's [`text`](Row::text).
    Record,
}

/// The columns of a mapper's frames.
#[derive(Debug, Default)]
pub struct Loader {
    /// Each with the type that the job takes it to have.
    columns: Vec<(Origin, DataType)>,
    indexes: HashMap<Origin, usize>,
    /// The row of the folders' values, and the name of the file.
    added: (Vec<u8>, Vec<u8>),
    folder_count: usize,
    /// The entries of `input.null`.
    nulls: Vec<Vec<u8>>,
}

impl Loader {
    /// The slot of the first column that is not in the record. Those of the folders come first, and then the file's name.
    pub const FIRST_ADDED: usize = usize::MAX / 2;

    /// The slot of a column's twin in the standard notation is this, plus the column's index in the frames.
    pub const FIRST_TWIN: usize = Self::FIRST_ADDED + usize::MAX / 4;

    pub fn new(setup: &Setup) -> Self {
        let linked = Linked::current();
        let (table, file) = (&linked.table, setup.file().unwrap_or_default().into());
        let folder_count = table.folders.columns.len();
        Self {
            added: (table.folder_row.clone(), file),
            folder_count,
            nulls: setup.nulls(),
            ..Self::default()
        }
    }

    /// The slot of the file's name. Those of computed columns follow it.
    pub fn file_slot(&self) -> usize {
        Self::FIRST_ADDED + self.folder_count
    }

    /// Whether a slot is that of a computed column.
    pub fn is_computed(&self, slot: usize) -> bool {
        (self.file_slot() + 1..Self::FIRST_TWIN).contains(&slot)
    }

    /// The slot of the column whose twin has this one, or else this one.
    pub fn original(&self, slot: usize) -> usize {
        match slot.checked_sub(Self::FIRST_TWIN).and_then(|index| self.columns.get(index)) {
            Some((Origin::Slot(original), _)) => *original,
            _ => slot,
        }
    }

    /// The index in each frame of a column, which is added if it is new.
    pub fn index(&mut self, origin: Origin, column: &Column) -> usize {
        *self.indexes.entry(origin).or_insert_with(|| {
            self.columns.push((origin, DataType::of_fields(column)));
            self.columns.len() - 1
        })
    }

    /// The index in each frame of a column that has been found, which is added if it is new.
    pub fn index_of(&mut self, found: &FoundColumn) -> usize {
        self.index(Origin::Slot(found.slot), &found.column)
    }

    /// How many rows a frame may have, so that it stays in the processor's cache. With too few, each column would cost more than its fields.
    pub fn most_rows(&self) -> usize {
        (4096 / self.columns.len().max(1)).clamp(16, 512)
    }

    /// The values of a column that no record holds. A computed one is null until its turn.
    fn added<'a>(&self, origin: Origin, arena: &'a Arena) -> Option<Array<'a>> {
        let Origin::Slot(slot @ Self::FIRST_ADDED..) = origin else { return None };
        let (folders, file) = &self.added;
        let folder = || scan::delimited(arena.copy(folders), row::TAB).nth(slot - Self::FIRST_ADDED);
        Some(Array::Constant(match (slot < self.file_slot()).then(folder).flatten() {
            Some(written) => Field::of_written(partita_sdk::Form::Row, written, arena).unmarked(),
            None if slot == self.file_slot() => Field::string(arena.copy(file)),
            None => Field::MISSING,
        }))
    }

    fn or_null<'a>(&self, field: Field<'a>) -> Field<'a> {
        let is_listed =
            field.encoding != Encoding::Missing && self.nulls.iter().any(|null| null == field.bytes);
        if is_listed { Field::NULL } else { field }
    }

    /// The frame of those `records` for which `scan` fills in a row. Their ids are their indexes, and they lie in `source`.
    #[inline(always)]
    pub fn of_records<'a>(
        &self,
        (records, source): (&[&'a [u8]], &'a [u8]),
        arena: &'a Arena,
        mut scan: impl FnMut(u32, &'a [u8], &mut Row<'a>) -> bool,
    ) -> Frame<'a> {
        let mut row =
            Row { fields: Vec::with_capacity(records.len() * self.columns.len()), text: &[], arena };
        let (mut ids, mut texts, mut starts) =
            (Vec::with_capacity(records.len()), Vec::new(), Vec::with_capacity(records.len() + 1));
        let needs_texts = self.indexes.contains_key(&Origin::Record);
        starts.push(0);
        for (id, &record) in (0..).zip(records) {
            row.text = record;
            if scan(id, record, &mut row) {
                ids.push(id);
                starts.push(row.fields.len());
                texts.extend(needs_texts.then(|| Field::text(row.text)));
            } else {
                row.fields.truncate(starts[ids.len()]);
            }
        }
        let rows = || starts.iter().zip(&starts[1..]).map(|(start, end)| &row.fields[*start..*end]);
        let array = |origin| match origin {
            _ if let Some(added) = self.added(origin, arena) => added,
            Origin::Slot(slot) => {
                Array::Fields(rows().map(|row| *row.get(slot).unwrap_or(&Field::MISSING)).collect())
            }
            Origin::Record => Array::Fields(texts[..].into()),
            Origin::Rest(slot) => Array::Fields(Rc::from_iter(rows().zip(&ids).map(|(row, id)| {
                let record = records[*id as usize];
                row.get(slot).map_or(Field::MISSING, |field| {
                    Field::text(&record[field.bytes.as_ptr().addr() - record.as_ptr().addr()..])
                })
            }))),
            Origin::After(slot) => Array::Fields(Rc::from_iter(rows().map(|row| {
                let later = row.iter().skip(slot.saturating_add(1));
                Field::binary(
                    arena.text(|bytes| later.for_each(|field| packed::push(self.or_null(*field), bytes))),
                )
            }))),
        };
        Frame { columns: self.columns.iter().map(|(origin, _)| array(*origin)).collect(), ids, source }
    }

    /// The frame of a batch, whose arrays are the slots.
    pub fn of_batch<'a>(&self, batch: &Batch, arena: &'a Arena) -> Frame<'a> {
        let array = |(origin, _): &(Origin, _)| match origin {
            Origin::Slot(slot) if let Some(array) = batch.arrays.get(*slot) => {
                Array::of_arrow(array.clone(), arena)
            }
            _ => self.added(*origin, arena).unwrap_or(Array::Constant(Field::MISSING)),
        };
        Frame {
            columns: self.columns.iter().map(array).collect(),
            ids: (0..batch.rows as u32).collect(),
            source: &[],
        }
    }

    /// Applies `input.null`, and gives each column the job's type for it. A slot that has another among these `own_types`
    /// becomes text, which any type can read.
    pub fn conform<'a>(&self, frame: &mut Frame<'a>, own_types: &[DataType], arena: &'a Arena) {
        for ((origin, data_type), array) in self.columns.iter().zip(&mut frame.columns) {
            let Origin::Slot(slot @ ..Self::FIRST_ADDED) = *origin else { continue };
            let own_type = own_types.get(slot).unwrap_or(&DataType::Null);
            if self.nulls.is_empty() && (own_type == data_type || *own_type == DataType::Null) {
                continue;
            }
            for field in array.fields_mut(frame.ids.len(), arena) {
                let text = self.or_null(field.to_text(own_type, arena));
                *field = if text.is_null() || own_type != data_type { text } else { *field };
            }
        }
    }

    /// Turns each nested value into its text, which is then not made again for every use.
    pub fn write_nested<'a>(&self, frame: &mut Frame<'a>, arena: &'a Arena) {
        for ((_, data_type), array) in
            self.columns.iter().zip(&mut frame.columns).filter(|((_, own), _)| own.is_nested())
        {
            array
                .fields_mut(frame.ids.len(), arena)
                .iter_mut()
                .for_each(|field| *field = field.to_text(data_type, arena));
        }
    }
}

/// Drops the rows that have failed. After a failure that ends the job, the others have no values, so all go.
pub fn drop_failed(frame: &mut Frame, failures: &mut Failures) {
    if let Some((&id, error)) = failures.iter().find(|(_, error)| !error.is_rejection()) {
        (*failures, *frame) = (Failures::from([(id, error.clone())]), frame.take(Vec::new()));
    } else if !failures.is_empty() {
        frame.retain(
            (0..).zip(&frame.ids).filter(|(_, id)| !failures.contains_key(id)).map(|(row, _)| row).collect(),
        );
    }
}
