//! Binds a job's choice of columns to one input, and declares their schemas.

use std::collections::HashMap;

use partita_sdk::schema::Wants;
use partita_sdk::{Column, Declaration, Error, Form, Result, Schema, Setup};
use partita_sql::Usage;
use partita_table::notation::Notation;
use partita_table::{InferredType, TextForm};

use super::computed::Computed;
use super::emit::{Emitter, Value};
use super::input_table::{self, InputTable, Mapped};
use super::load::{Loader, Origin};
use super::markers::MarkerWatch;
use super::notations::Standardizer;
use super::pick::{Pick, Picks};
use super::picked::{PickedColumns, bind_key, text_form};
use super::plugin_mapper::PluginMapper;
use super::spec::{ColumnChoice, ColumnEntry};
use super::type_check::TypeCheck;
use super::{ColumnRef, ColumnSource, FoundColumn, Warning};
use crate::Linked;

/// A [`ColumnChoice`] whose columns have been found.
#[derive(Debug)]
pub struct Selection {
    pub loader: Loader,
    pub(super) standardizers: Vec<Standardizer>,
    pub(super) type_checks: Vec<TypeCheck>,
    pub(super) watches: Vec<MarkerWatch>,
    pub(super) plugin_mapper: Option<PluginMapper>,
    pub(super) computed: Computed,
    /// What the first rows have shown of each column of text, and of each twin, by its name.
    sampled: [HashMap<Vec<u8>, InferredType>; 2],
    /// What is to be said of the columns, unless they end up with a type.
    pub warnings: Vec<Warning>,
    /// The notation of each column that is not in the standard one.
    pub notations: Vec<(String, Notation)>,
    pub(super) emitter: Emitter,
    /// Whether `where` names a column of the folders that the files have too.
    pub names_hidden_folder: bool,
    /// How many rows `where` has dropped.
    pub(super) filtered: usize,
    /// The key's schema, and then the value's.
    schemas: [Schema; 2],
    /// Whether the value holds the record's text, so that files must agree on its columns' order.
    pub keeps_text: bool,
    /// Whether the value is the whole record, which the mapper must give as a row.
    pub takes_rows: bool,
    /// Whether the value has every field from some column on.
    pub reads_to_end: bool,
    /// Whether a field beyond the input's columns would be lost, so that its record must be rejected.
    pub loses_extra_fields: bool,
}

/// The value that is the record's text.
fn record(loader: &mut Loader) -> Value {
    Value::Record(loader.index(Origin::Record, &Column::default()))
}

/// The picks of these columns of a whole record, some of which may be in the `key`.
fn whole_record(
    columns: Vec<FoundColumn>,
    key: &[Pick],
    choice: &ColumnChoice,
    input: &mut InputTable<impl ColumnSource>,
) -> Result<PickedColumns> {
    let columns = columns.into_iter().map(|found| input.read_emitted(found, choice.table.uses.values));
    let (columns, mut picked) = (columns.collect::<Result<Vec<_>>>()?, PickedColumns::default());
    picked.push_all(columns, &mut input.loader);
    for (pick, column) in picked.picks.iter().zip(&mut picked.columns) {
        let is_same = |part: &Pick| input.loader.original(part.slot) == input.loader.original(pick.slot);
        column.in_key |= key.iter().any(|part| is_same(part) && part.is_unchanged());
    }
    Ok(picked)
}

impl Selection {
    pub fn new(choice: &ColumnChoice, setup: &Setup, source: &mut impl ColumnSource) -> Result<Self> {
        let (is_verbatim, wants) = (source.is_verbatim(), setup.wants());
        let (mut input, type_checks) = InputTable::new(source, choice, Loader::new(setup))?;
        let source = &mut input;
        let is_surveyed =
            setup.notes().is_some() || source.source.is_typed() && !source.source.is_provisional();
        let plugin_mapper = match Linked::current().plugins.as_deref().filter(|_| choice.has_plugin_mapper) {
            Some(plugins) if is_surveyed => Some(PluginMapper::new(plugins, source)?),
            Some(_) => {
                source.mapped = Mapped::Unknown;
                None
            }
            None => None,
        };
        let mut uses = choice.table.uses.clone();
        choice.order.iter().for_each(|entry| uses.add_parsed(entry, Usage::Value));
        choice.key.iter().for_each(|entry| uses.add_parsed(entry, choice.table.uses.keys));
        let computed = Computed::new(&choice.formulas, source, &uses, is_surveyed)?;
        for (old, new) in choice.renames.0.iter().filter(|_| is_surveyed) {
            if !source.lists(new.as_bytes()) && !source.source.has(new.as_bytes()) {
                let message = format!("the input has no column {old:?} to rename");
                source.warnings.push(Warning { column: old.clone(), message });
            }
        }
        if computed.unnest_step().is_some() && plugin_mapper.as_ref().is_some_and(PluginMapper::repeats_rows)
        {
            return Err(Error::option(
                "columns",
                "the mapper repeats rows, so give unnest() a [[step]] of its own",
            ));
        }
        let key = PickedColumns::of("key", &choice.key, choice, source)?;
        let order = PickedColumns::of("order", &choice.order, choice, source)?;
        let (key, key_schema) = bind_key(key, source);
        let emitter = Emitter {
            key: Picks::new(key.clone(), text_form(key_schema.form, &[]), true),
            value: Value::Picks(Picks::new(Vec::new(), TextForm::Verbatim, false)),
            order: order.picks,
            buffers: Default::default(),
        };
        let hidden = source.hidden_folders();
        let mut selection = Self {
            loader: Loader::default(),
            type_checks,
            watches: Vec::new(),
            plugin_mapper,
            computed,
            standardizers: Vec::new(),
            sampled: Default::default(),
            warnings: Vec::new(),
            notations: Vec::new(),
            emitter,
            names_hidden_folder: choice
                .formulas
                .names()
                .any(|name| hidden.contains(&Column::fold_name(name.dotted().as_bytes()))),
            filtered: 0,
            schemas: [key_schema, Schema { verbatim: is_verbatim, ..Schema::default() }],
            keeps_text: false,
            takes_rows: false,
            reads_to_end: false,
            loses_extra_fields: false,
        };
        match &choice.value {
            Some(entries) => selection.bind_chosen(entries, choice, wants, source)?,
            None if !(wants.text || wants.columns || wants.table) => {}
            None if let Some(needed) = source.needed()?.filter(|_| !wants.text) => {
                selection.bind_needed(needed, choice, source)?
            }
            None if let Some(kept) = source.kept(choice)? => {
                if kept.is_empty() && is_surveyed {
                    return Err(Error::usage("`select` and `drop` leave no column"));
                }
                let picked = whole_record(kept, &key, choice, source)?;
                selection.bind_picked(picked);
                (selection.reads_to_end, selection.loses_extra_fields) =
                    (choice.is_whole(), choice.is_whole());
            }
            None if source.source.records_are_rows()
                && !choice.packs
                && source.adds_nothing()
                && !(source.has_notations() && choice.table.uses.may_need_values())
                && choice.formulas.is_empty()
                && !choice.has_plugin_mapper
                && setup.nulls().is_empty() =>
            {
                let columns = source.all(false).into_iter().map(|found| found.column);
                (selection.emitter.value, selection.schemas[1]) =
                    (record(&mut source.loader), Schema::new(Form::Row, columns));
                (selection.schemas[1].whole_record, selection.takes_rows, selection.loses_extra_fields) =
                    (true, true, true);
                let unchanged =
                    key.iter().zip(&selection.schemas[0].columns).filter(|(pick, _)| pick.is_unchanged());
                for name in Vec::from_iter(unchanged.map(|(_, column)| column.name.clone())) {
                    let column = selection.schemas[1].columns.iter_mut().find(|column| column.name == name);
                    column.into_iter().for_each(|column| column.in_key = true);
                }
            }
            None if choice.for_any_table => {
                selection.bind_whole(&key, Wants { text: false, table: true, ..wants }, choice, source)?;
            }
            None => selection.bind_whole(&key, wants, choice, source)?,
        }
        if choice.value.is_none() && !choice.table.needs_no_others {
            source.watch_needed()?;
        }
        if let Value::Picks(picks) = &mut selection.emitter.value {
            picks.packs = choice.packs;
        }
        let notations = input.notations();
        let (of_twins, InputTable { loader, watches, sampled, standardizers, warnings, .. }) =
            (input.sampled_twins(), input);
        Ok(Self {
            loader,
            watches,
            sampled: [sampled, of_twins],
            standardizers,
            warnings,
            notations,
            ..selection
        })
    }

    /// Binds the value of a job that leaves out `value`, and reads only these columns of the whole record.
    fn bind_needed(
        &mut self,
        needed: Vec<FoundColumn>,
        choice: &ColumnChoice,
        input: &mut InputTable<impl ColumnSource>,
    ) -> Result {
        let picked = whole_record(needed, &[], choice, input)?;
        for (pick, column) in picked.picks.iter().zip(&picked.columns) {
            input.watch(&FoundColumn { slot: pick.slot, column: column.clone() }, true);
        }
        self.bind_picked(picked);
        Ok(())
    }

    /// Binds a value that stands for the whole record, and has only these of its columns.
    fn bind_picked(&mut self, PickedColumns { picks, columns }: PickedColumns) {
        self.emitter.value = Value::Picks(Picks::new(picks, text_form(Form::Row, &columns), false));
        self.schemas[1] = Schema { whole_record: true, ..Schema::new(Form::Row, columns) };
    }

    /// Binds the value of a job that leaves out `value`, and so keeps the whole record.
    fn bind_whole(
        &mut self,
        key: &[Pick],
        wants: Wants,
        choice: &ColumnChoice,
        source: &mut InputTable<impl ColumnSource>,
    ) -> Result {
        let wants_rows = wants.columns || wants.table;
        let found = source.all(wants_rows);
        (self.keeps_text, self.schemas[1].whole_record) = (wants.text, true);
        if wants_rows {
            let all = whole_record(found, key, choice, source)?;
            self.bind_rows(all, None, wants, source);
        } else {
            self.emitter.value = record(&mut source.loader);
            self.schemas[1].columns = found.into_iter().map(|found| found.column).collect();
        }
        self.schemas[1].text_header = wants.text.then(|| source.source.header(None));
        Ok(())
    }

    /// Binds the value of a job that lists its columns in `value`.
    fn bind_chosen(
        &mut self,
        entries: &[ColumnEntry],
        choice: &ColumnChoice,
        wants: Wants,
        input: &mut InputTable<impl ColumnSource>,
    ) -> Result {
        let wants_rows = wants.columns || wants.table;
        let chosen = PickedColumns::of("value", entries, choice, input)?;
        for (pick, column) in chosen.picks.iter().zip(&chosen.columns).filter(|_| wants.columns) {
            input.watch(&FoundColumn { slot: pick.slot, column: column.clone() }, false);
        }
        if !entries.iter().any(ColumnEntry::is_rest) {
            let fits_text =
                input.fits_text() || input.source.is_verbatim() && !wants_rows && !input.computes();
            let form = if fits_text { Form::Text } else { Form::Row };
            self.emitter.value =
                Value::Picks(Picks::new(chosen.picks, text_form(form, &chosen.columns), false));
            (self.schemas[1].form, self.schemas[1].columns) = (form, chosen.columns);
            return Ok(());
        }
        // The columns that `..` stands for are loaded only if they are wanted one by one.
        let (source, mut unused) = (&mut *input.source, Loader::default());
        let loader = if wants_rows { &mut input.loader } else { &mut unused };
        let (mut expanded, mut headers) = (PickedColumns::default(), Vec::new());
        for (pick, column) in chosen.picks.iter().zip(chosen.columns) {
            let found = FoundColumn { slot: pick.slot, column };
            if pick.entry.is_rest() {
                let mut rest = source.rest(found);
                headers.push(source.header(Some(&rest)));
                expanded.push(ColumnEntry::text(pick.entry.column.clone()), rest.remove(0), false, loader);
                expanded.push_all(rest, loader);
            } else {
                headers.push(found.column.name.clone());
                expanded.push(pick.entry.clone(), found, false, loader);
            }
        }
        let text = Picks::new(chosen.picks, TextForm::Verbatim, false);
        if wants_rows {
            let ends_in_rest = entries.iter().position(ColumnEntry::is_rest) == Some(entries.len() - 1);
            self.bind_rows(expanded, Some((text, ends_in_rest.then_some(entries.len()))), wants, input);
        } else {
            (self.emitter.value, self.schemas[1].columns) = (Value::Picks(text), expanded.columns);
        }
        self.schemas[1].text_header = wants.text.then(|| headers.join(&b'\t'));
        Ok(())
    }

    /// Binds a value that runs to the record's end, for a job that wants its columns. `chosen` has the
    /// picks of its text form, and how many entries there are if only the last has `..`.
    fn bind_rows(
        &mut self,
        mut picked: PickedColumns,
        chosen: Option<(Picks, Option<usize>)>,
        wants: Wants,
        source: &mut InputTable<impl ColumnSource>,
    ) {
        let is_ragged = source.source.is_ragged() && !source.computes();
        let (text, entries) =
            chosen.map_or((None, is_ragged.then_some(1)), |(text, entries)| (Some(text), entries));
        let form = if source.fits_text() && !wants.text { Form::Text } else { Form::Row };
        let text_form = text_form(form, &picked.columns);
        self.reads_to_end = true;
        (self.schemas[1].form, self.schemas[1].columns) =
            (if wants.text { Form::Both } else { form }, picked.columns);
        self.emitter.value = match entries {
            _ if wants.text => Value::Both {
                row: Picks::new(picked.picks, text_form, false),
                text: text.map_or_else(|| record(&mut source.loader), Value::Picks).into(),
                joined: Vec::new(),
            },
            // Text output has no fixed width, so each record may keep its own.
            Some(entries) if !wants.table => {
                picked.picks.truncate(entries);
                let after = picked.picks.last().map(|last| Origin::After(last.slot));
                let mut picks = Picks::new(picked.picks, text_form, false);
                picks.extra_fields = after.map(|after| source.loader.index(after, &Column::default()));
                Value::Picks(picks)
            }
            _ => {
                self.loses_extra_fields = true;
                Value::Picks(Picks::new(picked.picks, text_form, false))
            }
        };
    }

    /// The first columns of the key and the order that sort as their types do, each with whether it descends.
    pub fn sorted_by(&self) -> impl Iterator<Item = (ColumnRef, bool)> {
        // A twin's order is not that of the text, where the rows keep that.
        let is_emitted = |pick: &Pick| {
            self.loader.original(pick.slot) == pick.slot
                || matches!(&self.emitter.value, Value::Picks(value) if value.picks.iter().any(|own| own.slot == pick.slot))
        };
        let picks = self.emitter.key.picks.iter().chain(&self.emitter.order);
        picks
            .take_while(move |pick| pick.is_unchanged() && is_emitted(pick))
            .map(|pick| (pick.entry.column.clone(), pick.entry.descending))
    }

    /// What the first rows have shown of a column of text that it emits.
    pub fn sampled(&self, column: &Column) -> Option<InferredType> {
        input_table::sampled(column, self.sampled.each_ref())
    }

    /// What a mapper with this selection emits.
    pub fn declaration(&self) -> Declaration {
        let [key, value] = self.schemas.clone().map(Some);
        Declaration { key, value, applies_types: true, ..Declaration::default() }
    }
}
