//! Finds the columns of one option's entries, and settles how each is read.

use partita_sdk::{Column, Form, Result, Schema, Type};
use partita_sql::Usage;
use partita_table::{DataType, TextForm};

use super::input_table::InputTable;
use super::load::{Loader, Origin};
use super::pick::Pick;
use super::sorting::Sorting;
use super::spec::{ColumnChoice, ColumnEntry, ReadAs};
use super::time::TimeFormat;
use super::{ColumnRef, ColumnSource, FoundColumn};

/// The picks of one option, and the columns that they make.
#[derive(Default)]
pub struct PickedColumns {
    pub picks: Vec<Pick>,
    pub columns: Vec<Column>,
}

impl PickedColumns {
    pub fn push(
        &mut self,
        entry: ColumnEntry,
        FoundColumn { slot, mut column }: FoundColumn,
        may_lack: bool,
        loader: &mut Loader,
    ) {
        let index =
            loader.index(if entry.is_rest() { Origin::Rest(slot) } else { Origin::Slot(slot) }, &column);
        let data_type = DataType::of_fields(&column);
        match entry.read_as {
            ReadAs::Text | ReadAs::Rest | ReadAs::Typed(_) => {}
            ReadAs::Number(_) if column.kind == Type::Number => {}
            ReadAs::Number(_) => (column.kind, column.exact) = (Type::Number, None),
            ReadAs::Time(_, kind) => (column.kind, column.exact) = (kind, None),
        }
        let has_markers =
            if matches!(entry.read_as, ReadAs::Typed(_)) { column.null_markers } else { !column.no_markers };
        self.picks.push(Pick { entry, slot, index, data_type, may_lack, has_markers });
        self.columns.push(column);
    }

    pub fn of(
        option: &str,
        entries: &[ColumnEntry],
        choice: &ColumnChoice,
        source: &mut InputTable<impl ColumnSource>,
    ) -> Result<Self> {
        let mut picked = Self::default();
        for entry in entries {
            let (mut entry, found) = (entry.clone(), source.find(option, &entry.column)?);
            let has_type =
                source.is_by_value(&found) || found.column.exact.is_some() || found.column.by_value;
            let found = match (entry.usage(), option) {
                (Some(usage), _) => source.read(found, usage)?,
                (None, "order") => source.read(found, if has_type { Usage::Value } else { Usage::Text })?,
                (None, "key") => source.read_emitted(found, choice.table.uses.keys)?,
                (None, _) => source.read_emitted(found, choice.table.uses.values)?,
            };
            let needs_type = option == "order" || option == "key" && found.column.null_markers;
            if has_type && needs_type && matches!(entry.read_as, ReadAs::Text) {
                entry.read_as = ReadAs::Typed(Sorting::of(&found.column));
                let index = source.watch(&found, false);
                // A computed column may be a copy of any other.
                let is_read = |watched| watched == index || source.loader.is_computed(found.slot);
                let watches = source.watches.iter_mut().filter(|watch| is_read(watch.index));
                watches.for_each(|watch| watch.sorts_keys |= option == "key");
            }
            picked.push(entry, found, choice.for_any_table, &mut source.loader);
        }
        Ok(picked)
    }

    pub fn push_all(&mut self, columns: impl IntoIterator<Item = FoundColumn>, loader: &mut Loader) {
        for found in columns {
            self.push(
                ColumnEntry::text(ColumnRef::Number(found.slot.saturating_add(1))),
                found,
                true,
                loader,
            );
        }
    }
}

/// How these columns are written in a key or a value of this form.
pub fn text_form(form: Form, columns: &[Column]) -> TextForm {
    match form {
        Form::Text => TextForm::Verbatim,
        _ if columns.iter().any(|column| column.kind == Type::Json) => TextForm::MarkedRow,
        _ => TextForm::Row,
    }
}

pub fn bind_key(key: PickedColumns, input: &mut InputTable<impl ColumnSource>) -> (Vec<Pick>, Schema) {
    let (fits_text, source) = (input.fits_text(), &mut *input.source);
    let PickedColumns { mut picks, mut columns } = key;
    for (pick, column) in picks.iter_mut().zip(&mut columns) {
        let data_type = DataType::of(column);
        // A key's field has no mark to tell a string from other JSON, so its type is inferred as that of text is.
        if column.kind == Type::Json && data_type.is_none() {
            *column = Column::new(std::mem::take(&mut column.name), Type::Text);
        }
        // These keys must sort as they do with an ending, and so have one spelling.
        let is_timestamp = match data_type {
            None => column.by_value && column.kind == Type::Time,
            _ => matches!(data_type, Some(DataType::Timestamp(..) | DataType::Int96)),
        };
        if is_timestamp && matches!(pick.entry.read_as, ReadAs::Text) {
            pick.entry.read_as = ReadAs::Time(TimeFormat::iso().into(), Type::Time);
        }
        column.by_value |= matches!(pick.entry.read_as, ReadAs::Number(_) | ReadAs::Time(..))
            || data_type.is_some_and(|data_type| data_type.takes_markers());
        column.descending = pick.entry.descending;
        if pick.entry.is_rest() {
            let rest = source.rest(FoundColumn { slot: pick.slot, column: column.clone() });
            column.name = source.header(Some(&rest));
        }
    }
    // The text form's last column takes all the rest, and so may hold tabs.
    let rest_is_last = !picks.iter().rev().skip(1).any(|pick| pick.entry.is_rest());
    let is_alone = source.is_verbatim() && picks.len() == 1;
    let form = if is_alone || fits_text && rest_is_last { Form::Text } else { Form::Row };
    (picks, Schema { verbatim: source.is_verbatim(), ..Schema::new(form, columns) })
}
