//! Reads the key of an upsert from rows: its hash, which is the same however a value is stored, and its bounds.

use partita_job::StoredColumn;
use partita_sdk::Column;
use partita_table::{Arena, DataType, Encoding, Field, packed, scalar};
use twox_hash::XxHash3_128;

/// A longer string is not worth a condition.
const LONGEST_BOUND: usize = 256;

/// The key's columns in a table.
pub struct Key {
    pub columns: Vec<StoredColumn>,
    /// It differs in each run, so that no input can be made to collide. Among 128 bits, nothing collides by chance.
    seed: u64,
}

/// The key's columns in the rows of one scan: the index of each, and its type there.
pub struct KeyReader<'k> {
    key: &'k Key,
    fields: Vec<(usize, DataType)>,
}

/// A value of a column by which statistics can rule out files.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Bound<T> {
    Whole(i64),
    Text(T),
}

/// One thread's buffers, and the least and the greatest value that it has seen in each column, if it is to note them.
#[derive(Default)]
pub struct KeyScratch {
    arena: Arena,
    bytes: Vec<u8>,
    ranges: Vec<Option<[Bound<Vec<u8>>; 2]>>,
}

impl Bound<Vec<u8>> {
    fn borrowed(&self) -> Bound<&[u8]> {
        match self {
            Self::Whole(whole) => Bound::Whole(*whole),
            Self::Text(text) => Bound::Text(text),
        }
    }

    /// As a constant of SQL, in a column of this type.
    fn written(&self, data_type: &DataType) -> Option<String> {
        let quoted = |text: &[u8]| Some(format!("'{}'", str::from_utf8(text).ok()?.replace('\'', "''")));
        match (self, data_type) {
            (Self::Whole(whole), DataType::Signed(_)) => Some(whole.to_string()),
            (Self::Whole(days), DataType::Date) if (0..2_000_000).contains(days) => {
                let (bytes, arena) = ((*days as i32).to_le_bytes(), Arena::default());
                Some(format!("DATE {}", quoted(Field::binary(&bytes).to_text(data_type, &arena).bytes)?))
            }
            (Self::Text(text), DataType::String) if text.len() <= LONGEST_BOUND && !text.contains(&0) => {
                quoted(text)
            }
            _ => None,
        }
    }
}

impl Key {
    /// The key with these `names` among a table's `columns`.
    pub fn new(names: &[String], columns: &[StoredColumn]) -> Self {
        let find = |name: &String| {
            columns
                .iter()
                .find(|own| own.name == *name)
                .or(columns.iter().find(|own| is_named(own.name.as_bytes(), name)))
        };
        Self { columns: names.iter().filter_map(find).cloned().collect(), seed: fastrand::u64(..) }
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// A reader of rows that have these `columns`.
    pub fn reader(&self, columns: &[Column]) -> KeyReader<'_> {
        let field = |StoredColumn { name, .. }: &StoredColumn| {
            let index = columns
                .iter()
                .position(|own| own.name == name.as_bytes())
                .or(columns.iter().position(|own| is_named(&own.name, name)));
            index.map_or((usize::MAX, DataType::Null), |index| (index, DataType::of_fields(&columns[index])))
        };
        KeyReader { key: self, fields: self.columns.iter().map(field).collect() }
    }

    /// A condition that is true for every key that has been `seen`, unless it would be so for all.
    pub fn condition<'a>(&self, seen: impl Iterator<Item = &'a KeyScratch> + Clone) -> Option<String> {
        let part = |(index, column): (usize, &StoredColumn)| {
            let (bounds, data_type) = (
                seen.clone().filter_map(|own| own.ranges.get(index)?.as_ref()).flatten(),
                column.data_type.as_ref()?,
            );
            let (least, greatest) =
                (bounds.clone().min()?.written(data_type)?, bounds.max()?.written(data_type)?);
            Some(format!("\"{}\" BETWEEN {least} AND {greatest}", column.name.replace('"', "\"\"")))
        };
        Some(Vec::from_iter(self.columns.iter().enumerate().filter_map(part)).join(" AND "))
            .filter(|own| !own.is_empty())
    }
}

fn is_named(name: &[u8], other: &str) -> bool {
    Column::fold_name(name) == Column::fold_name(other.as_bytes())
}

impl KeyReader<'_> {
    /// The hash of a packed row's key, unless that has a null. With `notes_bounds`, it widens those that have been seen.
    #[inline]
    pub fn hash(
        &self,
        row: &[u8],
        KeyScratch { arena, bytes, ranges }: &mut KeyScratch,
        notes_bounds: bool,
    ) -> Option<u128> {
        bytes.clear();
        arena.reset();
        for (number, ((index, own), column)) in self.fields.iter().zip(&self.key.columns).enumerate() {
            let (field, stored) =
                (packed::fields(row).nth(*index)?, column.data_type.as_ref().unwrap_or(&DataType::String));
            let value = field.to_binary(own, stored, arena).unwrap_or_else(|| field.to_text(own, arena));
            let value = match stored {
                _ if value.is_null() => return None,
                DataType::Signed(_) | DataType::Date | DataType::Timestamp(..)
                    if value.encoding == Encoding::Binary =>
                {
                    Bound::Whole(scalar::signed(value.bytes))
                }
                _ => Bound::Text(value.to_text(stored, arena).bytes),
            };
            match value {
                Bound::Whole(whole) => bytes.extend(whole.to_le_bytes()),
                Bound::Text(text) => [&text.len().to_le_bytes(), text]
                    .into_iter()
                    .for_each(|part| bytes.extend_from_slice(part)),
            }
            if notes_bounds {
                ranges.resize(self.fields.len(), None);
                widen(&mut ranges[number], value);
            }
        }
        Some(XxHash3_128::oneshot_with_seed(self.key.seed, bytes))
    }
}

fn widen(range: &mut Option<[Bound<Vec<u8>>; 2]>, value: Bound<&[u8]>) {
    let owned = || match value {
        Bound::Whole(whole) => Bound::Whole(whole),
        Bound::Text(text) => Bound::Text(text.into()),
    };
    let [least, greatest] = range.get_or_insert_with(|| [owned(), owned()]);
    if value < least.borrowed() {
        *least = owned();
    } else if value > greatest.borrowed() {
        *greatest = owned();
    }
}
