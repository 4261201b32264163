//! A job's keys, and their sort keys.
//!
//! A text key is its own sort key. In a key with a number, a time or a descending column, each field is
//! replaced with bytes that sort as its value does, and from which its one plain spelling can be restored. So
//! equal keys form one group however they were written, and the shuffle still compares only bytes. A table's
//! columns of text have [their own](super::text_key). Under a
//! comparator, a sort key is the comparator's bytes, the key, and the length of the former.

use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::row::{self, STRING_MARK, TAB};
use partita_sdk::{Column, Datum, Form, Schema, Type, scan};
use partita_std::KeyFields;
use partita_table::{NULL_ORDER, Written};

use super::key_format::KeyFormat;
use super::text_key::TextKey;
use super::{append_text_as_row, from_text, own_bytes};

/// The keys of all of a job's inputs.
#[derive(Debug)]
pub struct Keys {
    /// Their schema, whose form is text or a row.
    pub schema: Schema,
    /// Whether a sort key may differ from its key.
    pub(super) is_typed: bool,
    /// Whether most keys are their own sort keys all the same, as where the columns are rising times or strings.
    seldom_differ: bool,
    /// For each column, how it sorts if it is a table's text, and the greatest of those.
    text_keys: Vec<Option<TextKey>>,
    widest_text: Option<TextKey>,
    /// For each input, whether its keys are text that must become rows like the others'.
    needs_rows: Vec<bool>,
    /// Whether the empty string and the null are one key, as they are in the text form.
    merges_empty: bool,
    /// For each column, its format if the inputs have it in different types.
    common_formats: Vec<Option<KeyFormat>>,
    comparator: Option<KeyFields>,
}

fn is_number(column: &Column) -> bool {
    column.by_value && column.kind == Type::Number
}

impl Keys {
    /// Unites the key schemas of all inputs. `as_text` says that the reducer takes the text form.
    pub fn new(inputs: &[Schema], as_text: bool) -> Result<Self> {
        let mut columns: Vec<Column> = Vec::new();
        for (number, input) in (1..).zip(inputs) {
            for (ours, theirs) in columns.iter_mut().zip(&input.columns) {
                // A file's own type is no choice of the job's, so text that meets it is read as numbers too.
                let lends_type = |typed: &Column, text: &Column| {
                    is_number(typed) && typed.exact.is_some() && text.exact.is_none()
                };
                if ours.descending == theirs.descending
                    && (lends_type(ours, theirs) || lends_type(theirs, ours))
                {
                    (ours.kind, ours.by_value, ours.exact) = (Type::Number, true, None);
                    continue;
                } else if (is_number(ours), ours.descending) != (is_number(theirs), theirs.descending) {
                    let name = text::excerpt(&theirs.name);
                    return Err(Error::usage(format!(
                        "the key's column `{name}` of input {number} sorts unlike that of an earlier input, so their keys would not meet"
                    ))
                    .help("end it in :number, and in :desc, in every input or in none"));
                }
                ours.by_value &= theirs.by_value;
                ours.no_markers &= theirs.no_markers || ours.kind == theirs.kind;
                ours.kind = if ours.kind == theirs.kind { ours.kind } else { Type::Text };
                // Strings that meet text of no type stay strings.
                let is_string = |exact: &Option<String>| exact.as_deref() == Some("string");
                if ours.exact.is_none() && is_string(&theirs.exact) {
                    ours.exact.clone_from(&theirs.exact);
                } else if !(is_string(&ours.exact) && theirs.exact.is_none()) {
                    ours.exact.take_if(|exact| Some(&*exact) != theirs.exact.as_ref());
                }
            }
            columns.extend(input.columns.iter().skip(columns.len()).cloned());
        }
        let common_formats = Vec::from_iter((0..columns.len()).map(|index| {
            KeyFormat::common(&Vec::from_iter(inputs.iter().filter_map(|input| input.columns.get(index))))
        }));
        for (column, format) in columns.iter_mut().zip(&common_formats) {
            if let Some(format) = format {
                let name = std::mem::take(&mut column.name);
                *column = Column {
                    by_value: true,
                    descending: column.descending,
                    ..Column::new(name, format.kind())
                };
            }
        }
        let has_rows = inputs.iter().any(|input| input.form != Form::Text);
        let schema = Schema {
            verbatim: inputs.iter().all(|input| input.verbatim || input.form == Form::Text),
            undeclared: !has_rows && inputs.iter().any(|input| input.undeclared),
            ..Schema::new(if has_rows { Form::Row } else { Form::Text }, columns)
        };
        Ok(Self {
            is_typed: schema.columns.iter().any(|column| column.by_value || column.descending),
            text_keys: vec![None; schema.columns.len()],
            widest_text: None,
            seldom_differ: !schema.columns.iter().any(|column| is_number(column) || column.descending)
                && common_formats.iter().all(Option::is_none),
            common_formats,
            needs_rows: inputs.iter().map(|input| has_rows && input.form == Form::Text).collect(),
            merges_empty: as_text && has_rows,
            comparator: None,
            schema,
        })
    }

    /// The same keys, whose columns of text sort as those of these tables do.
    pub fn of_tables(mut self, inputs: &[Schema]) -> Self {
        for (index, _) in self.schema.columns.iter().enumerate().filter(|(_, column)| !column.by_value) {
            self.text_keys[index] =
                inputs.iter().filter_map(|input| input.columns.get(index)).map(TextKey::of).min();
        }
        self.is_typed |= !self.text_keys.is_empty();
        self.widest_text = self.text_keys.iter().flatten().copied().max();
        self.seldom_differ &= self.widest_text != Some(TextKey::Values);
        self
    }

    /// The same keys, sorted by a comparator. Those that it holds equal stay apart, in the order of their bytes.
    pub fn sorted_by(self, comparator: &KeyFields) -> Result<Self> {
        if self.is_typed {
            return Err(Error::usage(
                "the key's columns have an order of their own, so it takes no comparator",
            )
            .help("end the columns in :number or :desc instead"));
        }
        Ok(Self { is_typed: true, seldom_differ: false, comparator: Some(comparator.clone()), ..self })
    }

    /// Whether each key that this input emits is its own sort key.
    pub fn are_sort_keys(&self, input: u32) -> bool {
        !(self.is_typed || self.merges_empty || self.needs_rows[input as usize])
    }

    /// The sort key of a key that this input has emitted, or why it has none.
    #[inline]
    pub fn sort_key<'a>(
        &self,
        input: u32,
        key: &'a [u8],
        buffers: &'a mut [Vec<u8>; 2],
    ) -> Result<&'a [u8], String> {
        let [written, sorted] = buffers;
        written.clear();
        let key = if self.needs_rows[input as usize] {
            append_text_as_row(key, self.schema.columns.len(), written);
            written
        } else if self.merges_empty && !row::is_plain(key) {
            let fields =
                scan::delimited(key, TAB).map(|field| if field == [STRING_MARK] { &[][..] } else { field });
            written.extend(fields.collect::<Vec<_>>().join(&TAB));
            written
        } else {
            key
        };
        if !self.is_typed || self.is_own_sort_key(key) {
            return Ok(key);
        }
        sorted.clear();
        self.write_typed(key, &self.common_formats, sorted).map(|()| &sorted[..])
    }

    /// The sort key of a key that a user has written: one field's own bytes, or several between tabs.
    pub fn sort_key_of_text(&self, text: &[u8]) -> Result<Vec<u8>, String> {
        let (key, mut sorted) = (from_text(&self.schema, text), Vec::new());
        let formats = Vec::from_iter(
            self.schema
                .columns
                .iter()
                .zip(&self.common_formats)
                .map(|(column, common)| common.or_else(|| KeyFormat::of(column))),
        );
        if self.is_typed { self.write_typed(&key, &formats, &mut sorted).map(|()| sorted) } else { Ok(key) }
    }

    #[inline(always)]
    fn is_own_sort_key(&self, key: &[u8]) -> bool {
        if !self.seldom_differ || key.len() >= 64 {
            return false;
        }
        let ends = scan::positions(key, 0, [TAB]) | 1 << key.len();
        ends & (ends << 1 | 1) == 0
            && ends.count_ones() as usize == self.schema.columns.len()
            && self.widest_text.is_none_or(|text| TextKey::are_unchanged(key, text != TextKey::Strings))
    }

    fn write_typed(
        &self,
        key: &[u8],
        formats: &[Option<KeyFormat>],
        sorted: &mut Vec<u8>,
    ) -> Result<(), String> {
        if let Some(comparator) = &self.comparator {
            comparator.write_order(own_bytes(&self.schema, key, &mut Vec::new()), sorted);
            let order_len = u32::try_from(sorted.len()).map_err(|_| "the key is too long to compare")?;
            sorted.extend_from_slice(key);
            sorted.extend(order_len.to_be_bytes());
            return Ok(());
        }
        let mut fields = self.schema.written_fields(Datum::new(key));
        for (index, column) in self.schema.columns.iter().enumerate() {
            let (field, start) = (fields.next().unwrap_or_default(), sorted.len());
            if self.has_nulls_last(index) && field.is_empty() {
                sorted.extend(NULL_ORDER);
                continue;
            } else if let Some(text_key) = self.text_keys[index] {
                text_key.write(&self.schema.value(field).unwrap_or_default(), self.has_end(index), sorted);
            } else if is_number(column) {
                let complaint = || {
                    format!("in the key's column {}, {}", Datum::new(&column.name), Written::complaint(field))
                };
                Written::write_order_of(field, sorted).ok_or_else(complaint)?;
            } else {
                if formats[index].and_then(|format| format.write(field, sorted)).is_none() {
                    sorted.extend_from_slice(field);
                }
                sorted.extend(self.has_end(index).then_some(TAB));
            }
            if column.descending {
                sorted[start..].iter_mut().for_each(|byte| *byte = !*byte);
            }
        }
        Ok(())
    }

    fn has_nulls_last(&self, index: usize) -> bool {
        self.schema.columns[index].by_value || self.text_keys[index].is_some()
    }

    /// Whether a tab ends this column's text in a sort key. In descending order, the tab puts `ab` before
    /// `a`.
    fn has_end(&self, index: usize) -> bool {
        index + 1 < self.schema.columns.len() || self.schema.columns[index].descending
    }

    /// Restores the key from its sort key.
    #[inline(always)]
    pub fn key<'a>(&self, sort_key: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if !self.is_typed || self.widest_text.is_some() && self.is_own_sort_key(sort_key) {
            return sort_key;
        } else if self.comparator.is_some() {
            let (rest, order_len) = sort_key.split_last_chunk().expect("the sort key ends in a length");
            return &rest[u32::from_be_bytes(*order_len) as usize..];
        }
        buffer.clear();
        self.read_typed(sort_key, buffer).expect("the sort key was made from a key of this schema");
        buffer.pop();
        buffer
    }

    fn read_typed(&self, mut rest: &[u8], key: &mut Vec<u8>) -> Option<()> {
        for (index, column) in self.schema.columns.iter().enumerate() {
            let flip = if column.descending { 0xff } else { 0 };
            if self.has_nulls_last(index) && rest.starts_with(&NULL_ORDER) {
                rest = &rest[NULL_ORDER.len()..];
            } else if let Some(text_key) = self.text_keys[index] {
                text_key.read(&mut rest, flip, self.schema.form, key)?;
            } else if is_number(column) {
                Written::decode_order(&mut rest, flip, key)?;
            } else {
                let (is_last, end) =
                    (index + 1 == self.schema.columns.len(), usize::from(self.has_end(index)));
                let len =
                    if is_last { rest.len().checked_sub(end)? } else { memchr::memchr(TAB ^ flip, rest)? };
                key.extend(rest[..len].iter().map(|byte| byte ^ flip));
                rest = &rest[len + end..];
            }
            key.push(TAB);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering;

    use super::*;

    /// Some columns, each with its fields as a row writes them: the null, and then the others in ascending order.
    fn columns(of_tables: bool) -> Vec<(Column, Vec<&'static [u8]>)> {
        let typed = |kind| Column { by_value: true, ..Column::new("c", kind) };
        let text = Column::new("c", Type::Text);
        let mut columns = vec![
            (typed(Type::Number), &b"|-10|-0.5|0|9|10"[..]),
            (typed(Type::Date), b"|0001-01-01|2023-12-31|2024-01-02|2024-01-10|9999-12-31"),
            (text.clone(), "|a|a b|ab|b|é".as_bytes()),
        ];
        let of_text = [
            (
                Column { exact: Some("string".into()), ..text.clone() },
                &b"|\0|\0\0|10|9|a|a\x01|a\\tb|a\\n|a\\r|a b|a\\\\|a]|\xff|\xff0|\xff\xff"[..],
            ),
            (text.clone(), b"|2024-03-01 09:00:00Z|2024-03-01T09:00:00.5Z|2024-03-01 08:30:00-01|3.1|3.10|a:b"),
            (
                Column { null_markers: true, ..text },
                b"|-10|-0.5|0|-0|1|1.0|3.1|3.10|007|9|10|2024|2024-03|2024-03-01|2024-03-01 11:00+02|2024-03-01 10|2024-03-01T10:00Z|2025|2025-01-01T01:00Z|2024-12-31T23:00-09|\0|a\\t",
            ),
        ];
        columns.extend(of_text.into_iter().filter(|_| of_tables));
        columns
            .into_iter()
            .map(|(column, fields)| (column, fields.split(|byte| *byte == b'|').collect()))
            .collect()
    }

    #[test]
    fn sort_keys_sort_as_their_values_and_give_them_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for of_tables in [false, true].repeat(300) {
            let all = columns(of_tables);
            let mut chosen =
                Vec::from_iter((0..random.usize(1..4)).map(|_| all[random.usize(..all.len())].clone()));
            chosen.iter_mut().for_each(|(column, _)| column.descending = random.bool());
            let inputs = [Schema::new(Form::Row, chosen.iter().map(|(column, _)| column.clone()))];
            let keys = Keys::new(&inputs, false).unwrap();
            let keys = if of_tables { keys.of_tables(&inputs) } else { keys };
            let mut key = || Vec::from_iter(chosen.iter().map(|(_, fields)| random.usize(..fields.len())));
            for (one, other) in (0..60).map(|_| (key(), key())) {
                let [first, second] = [&one, &other].map(|picks| {
                    let fields = picks.iter().zip(&chosen).map(|(&pick, (_, fields))| fields[pick]);
                    let written = fields.collect::<Vec<_>>().join(&TAB);
                    let sort_key = keys.sort_key(0, &written, &mut Default::default()).unwrap().to_vec();
                    assert_eq!(keys.key(&sort_key, &mut Vec::new()), written);
                    sort_key
                });
                let by_column =
                    one.iter().zip(&other).zip(&chosen).map(|((a, b), (column, _))| match column {
                        _ if (of_tables || column.by_value) && (*a == 0 || *b == 0) => {
                            (*a == 0).cmp(&(*b == 0))
                        }
                        Column { descending: true, .. } => b.cmp(a),
                        _ => a.cmp(b),
                    });
                assert_eq!(
                    first.cmp(&second),
                    by_column.fold(Ordering::Equal, Ordering::then),
                    "{one:?} {other:?}"
                );
            }
        }
    }
}
