//! What a file says of its table beyond its columns' types: their Arrow fields and ids, and the footer's keys. A result keeps
//! whatever of that is still true.

mod fields;
mod keys;

use std::collections::BTreeMap;

use arrow_schema::Schema;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::schema::types::SchemaDescriptor;
use partita_table::DataType;
use serde::{Deserialize, Serialize};

pub(crate) use self::fields::{ArrowFields, mark_durations};
use crate::Column;
use crate::tree::Node;

/// The annotations of one file, or those that several share.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Annotations {
    columns: BTreeMap<String, Annotation>,
    keys: BTreeMap<String, String>,
}

/// The annotations of one column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Annotation {
    /// They hold only for a column of this type.
    data_type: DataType,
    /// Its Arrow field, encoded as in a footer, unless a reader would infer just that.
    field: Option<String>,
    /// The field ids that it has, each with the number of its [node](Node::ids).
    ids: Vec<(usize, i32)>,
}

impl Annotation {
    /// Keeps what also holds for the rows of a column that has the `other`, or for nulls.
    fn meet(&mut self, other: Option<&Self>) {
        let is_shared = other.is_some_and(|other| other.field == self.field);
        self.field = self.field.take().and_then(|field| fields::for_more_rows(&field, is_shared));
        if other.is_some_and(|other| !other.ids.is_empty() && other.ids != self.ids) {
            self.ids.clear();
        }
    }
}

impl Annotations {
    /// The annotations of a file whose columns have these `nodes`.
    pub(crate) fn of<'a>(file: &FileMetaData, nodes: impl Iterator<Item = Option<&'a Node>>) -> Self {
        let fields = ArrowFields::of(file);
        let annotation = |(index, node): (usize, Option<&Node>)| {
            let (name, node) = (file.schema().get_fields()[index].name().to_owned(), node?);
            let field = fields.as_ref().and_then(|fields| fields.encoded(index));
            let ids =
                node.ids().into_iter().enumerate().filter_map(|(number, id)| Some((number, id?))).collect();
            Some((name, Annotation { data_type: node.data_type(), field, ids }))
        };
        let pairs = file.key_value_metadata().into_iter().flatten();
        let keys = pairs.filter_map(|pair| {
            Some((pair.key.clone(), keys::read(&pair.key, pair.value.as_deref().unwrap_or_default())?))
        });
        Self { columns: nodes.enumerate().filter_map(annotation).collect(), keys: keys.collect() }
    }

    /// The annotations that Arrow `fields` carry: the zones of their timestamps.
    pub fn of_zones(fields: &arrow_schema::Fields) -> Self {
        let annotation = |own: &arrow_schema::FieldRef| {
            let data_type = partita_table::foreign::data_type_of(own.data_type())?;
            let field = fields::with_zone_of(own, &data_type);
            Some((own.name().clone(), Annotation { data_type, field, ids: Vec::new() }))
        };
        Self { columns: fields.iter().filter_map(annotation).collect(), keys: BTreeMap::new() }
    }

    /// The zone of a column of timestamps, if it has one.
    pub fn zone(&self, column: &Column) -> Option<std::sync::Arc<str>> {
        match fields::decode(self.of_column(column)?.field.as_ref()?)?.data_type() {
            arrow_schema::DataType::Timestamp(_, zone) => zone.clone(),
            _ => None,
        }
    }

    /// These annotations, after each column that has a `new_name` is renamed.
    #[must_use]
    pub fn renamed(self, new_name: impl Fn(&str) -> Option<String>) -> Self {
        let column = |(name, own): (String, Annotation)| match new_name(&name) {
            Some(new) => {
                let field =
                    own.field.and_then(|field| Some(fields::encode(fields::decode(&field)?.with_name(&new))));
                (new, Annotation { field, ..own })
            }
            None => (name, own),
        };
        Self { columns: self.columns.into_iter().map(column).collect(), ..self }
    }

    /// Keeps what also holds for the rows of a file that has the `other`.
    pub fn meet(&mut self, other: Self) {
        self.keys = (std::mem::take(&mut self.keys).into_iter())
            .filter_map(|(key, own)| keys::meet(&key, own, other.keys.get(&key)?).map(|shared| (key, shared)))
            .collect();
        self.columns.iter_mut().for_each(|(name, own)| own.meet(other.columns.get(name)));
        for (name, mut new) in other.columns {
            self.columns.entry(name).or_insert_with(|| {
                new.meet(None);
                new
            });
        }
        // Ids from different tables may name different columns.
        let mut ids = std::collections::HashSet::new();
        if !self.columns.values().flat_map(|column| &column.ids).all(|(_, id)| ids.insert(*id)) {
            self.columns.values_mut().for_each(|column| column.ids.clear());
        }
    }

    /// Takes the columns' annotations of a `stored` table that these rows join, since its files must agree. It tells whether
    /// the stored ones still hold. The keys describe each file's own rows, and stay.
    pub fn follow(&mut self, stored: &Self) -> bool {
        let mut all_hold = true;
        self.columns.values_mut().filter(|_| !stored.columns.is_empty()).for_each(|own| own.ids.clear());
        for (name, own) in self.columns.iter_mut().filter(|_| !stored.columns.is_empty()) {
            if !stored.columns.contains_key(name) {
                own.meet(None);
            }
        }
        for (name, old) in &stored.columns {
            let mut kept = old.clone();
            if self.columns.get(name).is_none_or(|own| own.field != old.field) {
                kept.meet(None);
            }
            all_hold &= kept == *old;
            self.columns.insert(name.clone(), kept);
        }
        all_hold
    }

    /// Keeps what would hold for any values, in the columns whose values a job `may_change`.
    #[must_use]
    pub fn for_other_values(mut self, may_change: impl Fn(&str) -> bool) -> Self {
        self.columns
            .iter_mut()
            .filter(|(name, _)| may_change(name))
            .for_each(|(_, column)| column.meet(None));
        self
    }

    /// These annotations of columns, with the footer keys of `other`.
    pub fn with_keys_of(&self, other: Self) -> Self {
        Self { columns: self.columns.clone(), keys: other.keys }
    }

    fn of_column(&self, column: &Column) -> Option<&Annotation> {
        self.columns.get(&column.name).filter(|annotation| annotation.data_type == column.data_type)
    }

    /// The id of each node of a column that is written, in order.
    pub(crate) fn ids(&self, column: &Column) -> impl FnMut() -> Option<i32> {
        let (ids, mut numbers) = (self.of_column(column).map_or(&[][..], |annotation| &annotation.ids), 0..);
        move || {
            numbers
                .next()
                .and_then(|number| Some(ids[ids.binary_search_by_key(&number, |(own, _)| *own).ok()?].1))
        }
    }

    /// The keys for the footer of a file with these `columns`, in this `schema`.
    pub(crate) fn footer(&self, columns: &[Column], schema: &SchemaDescriptor) -> Vec<KeyValue> {
        let kept = columns
            .iter()
            .filter(|column| self.of_column(column).is_some())
            .map(|column| &*column.name)
            .collect();
        let keys = self
            .keys
            .iter()
            .filter_map(|(key, value)| Some((key.clone(), keys::written(key, value, &kept)?)));
        let keys = Vec::from_iter(keys);
        let stated = Vec::from_iter(columns.iter().map(|column| {
            let field =
                self.of_column(column).and_then(|annotation| fields::decode(annotation.field.as_ref()?));
            field.or_else(|| fields::of_duration(column))
        }));
        // Some readers take an Arrow schema for the whole truth, so it repeats the keys, and the other columns have what
        // those would infer.
        let inferred =
            stated.iter().any(Option::is_some).then(|| parquet_to_arrow_schema(schema, None).ok()).flatten();
        let arrow = inferred.map(|inferred| {
            let fields = inferred
                .fields()
                .iter()
                .zip(stated)
                .map(|(inferred, stated)| stated.map_or(inferred.clone(), Into::into));
            KeyValue::new(
                ARROW_SCHEMA_META_KEY.into(),
                encode_arrow_schema(&Schema::new_with_metadata(
                    Vec::from_iter(fields),
                    BTreeMap::from_iter(keys.clone()),
                )),
            )
        });
        keys.into_iter().map(|(key, value)| KeyValue::new(key, value)).chain(arrow).collect()
    }
}
