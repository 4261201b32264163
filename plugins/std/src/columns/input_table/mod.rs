//! Adds what the host knows of an input to what a mapper finds in its records: the columns of its folders,
//! and the types that the job gives. It adds the columns that the mapper computes too.

mod lookup;
mod twins;

use std::collections::HashMap;

use partita_sdk::{Column, Result};
use partita_sql::Usage;
use partita_table::notation::{DateOrder, Notation, NumberStyle, Verdict};
use partita_table::{DataType, InferredType};

use super::column_ref::stated_types;
use super::load::Loader;
use super::markers::MarkerWatch;
use super::notations::Standardizer;
use super::type_check::TypeCheck;
use super::{ColumnChoice, ColumnRef, ColumnSource, FoundColumn, KnownTable, TableFormat, Warning};

/// A mapper's source of columns, with the folders' columns after its own.
pub struct InputTable<'a, S> {
    pub source: &'a mut S,
    table: &'a KnownTable,
    /// What the first rows have shown of each column of text, by its name.
    pub sampled: HashMap<Vec<u8>, InferredType>,
    /// Which columns a plugin's mapper has left.
    pub mapped: Mapped,
    /// Whether the mapper reads any table, and so gives text the type of its fields.
    for_any_table: bool,
    /// The folded name of each column that the job gives a type, with that type and the slot that is read.
    stated: Vec<(Vec<u8>, DataType, usize)>,
    /// How to read each other column that has a notation, by its folded name.
    verdicts: HashMap<Vec<u8>, Verdict>,
    pub standardizers: Vec<Standardizer>,
    pub warnings: Vec<Warning>,
    /// The computed columns. Each takes the place of any column with its name.
    computed: Vec<FoundColumn>,
    /// The indexes of the computed columns that a whole record does not have.
    hidden: Vec<usize>,
    /// Learns each column that is read, so that frames have only those.
    pub loader: Loader,
    pub watches: Vec<MarkerWatch>,
}

/// Which columns there are once a plugin's mapper has had the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mapped {
    /// There is no such mapper.
    No,
    /// Any column may exist, since the mapper has not seen the input yet.
    Unknown,
    /// The input's columns and the mapper's.
    Added,
    /// Only the mapper's columns.
    Replaced,
}

impl<'a, S: ColumnSource> InputTable<'a, S> {
    /// Also gives the checks that each record must pass.
    pub fn new(
        source: &'a mut S,
        choice: &'a ColumnChoice,
        loader: Loader,
    ) -> Result<(Self, Vec<TypeCheck>)> {
        let (stated, computed, hidden, watches, standardizers, mut checks): (_, _, _, _, _, Vec<_>) =
            Default::default();
        let (table, folded) = (&choice.table, |name: &str| Column::fold_name(name.as_bytes()));
        let known = table
            .verdicts
            .iter()
            .filter(|(name, verdict)| matches!(verdict, Verdict::Stated(_)) || !source.has(name.as_bytes()));
        let verdicts =
            source.verdicts().into_iter().map(|(name, verdict)| (Column::fold_name(&name), verdict));
        let mut this = Self {
            sampled: source.sampled().into_iter().collect(),
            verdicts: verdicts.chain(known.map(|(name, verdict)| (folded(name), verdict.clone()))).collect(),
            warnings: source.warnings(),
            mapped: Mapped::No,
            for_any_table: choice.for_any_table,
            source,
            table,
            stated,
            computed,
            hidden,
            loader,
            watches,
            standardizers,
        };
        let stated_notations =
            table.verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Stated(_)));
        let (mut notated, mut types) =
            (Vec::from_iter(stated_notations.map(|(name, _)| name)), Vec::from_iter(stated_types(table)));
        for (name, remembered) in table.remembered.iter().filter(|(name, _)| this.source.has(name.as_bytes()))
        {
            let verdict = this.verdicts.get(&folded(name));
            if matches!(verdict, Some(Verdict::Stated(_)))
                || types.iter().any(|(own, _)| own.is_named(name.as_bytes()))
            {
                continue;
            } else if let Ok(data_type) = remembered.parse() {
                types.push((ColumnRef::Name(name.clone()), data_type));
            } else if let Ok(notation) = remembered.parse()
                // Numbers of JSON and typed files have no notation.
                && table.format == TableFormat::Csv
            {
                this.verdicts.insert(folded(name), Verdict::Stated(notation));
                notated.push(name);
            }
        }
        for (name, has_numbers) in table.kept.iter().filter(|(name, _)| this.source.has(name.as_bytes())) {
            let notation = match this.verdicts.get(&folded(name)) {
                Some(Verdict::Stated(own) | Verdict::Clear { notation: own, .. })
                    if matches!(own, Notation::Number(_)) == *has_numbers =>
                {
                    *own
                }
                // Reading it says what is in doubt.
                Some(Verdict::Unclear { .. }) => {
                    notated.push(name);
                    continue;
                }
                _ if *has_numbers => Notation::Number(NumberStyle::PLAIN),
                _ => Notation::Date(DateOrder::Ymd),
            };
            this.verdicts.insert(folded(name), Verdict::Stated(notation));
            notated.push(name);
        }
        for name in notated {
            let found = this.find("types", &ColumnRef::Name(name.clone()))?;
            // A name in JSON may be a pointer, and any column may go by its number.
            let verdict = this.verdicts.remove(&folded(name));
            this.verdicts.extend(verdict.map(|verdict| (Column::fold_name(&found.column.name), verdict)));
            this.warnings.retain(|warning| warning.column.as_bytes() != found.column.name);
            this.read(found, Usage::Value)?;
        }
        for (column, data_type) in types {
            let found = this.find("types", &column)?;
            let name = Column::fold_name(&found.column.name);
            let found = if data_type.takes_markers() {
                this.twin(found, Usage::Value, Some(&data_type))?
            } else {
                found
            };
            this.verdicts.remove(&name);
            this.warnings.retain(|warning| warning.column.as_bytes() != found.column.name);
            this.stated.push((name, data_type.clone(), found.slot));
            let index = this.loader.index_of(&this.with_stated_type(found));
            checks.push(TypeCheck { index, column, data_type, is_typed: this.source.is_typed() });
        }
        Ok((this, checks))
    }

    /// The columns of folders. One that the files have too is read from the files, unless `in_key` says
    /// that a manifest rules that out. That meaning of the flag ends here, so it is cleared.
    fn folders(&self) -> impl Iterator<Item = FoundColumn> {
        let columns = self.table.folders.columns.iter().enumerate();
        columns.filter(|(_, column)| column.in_key || !self.source.has(&column.name)).map(
            |(index, column)| FoundColumn {
                slot: Loader::FIRST_ADDED + index,
                column: Column { in_key: false, ..column.clone() },
            },
        )
    }

    /// The folded names of the folders' columns that are not read, since the files have them too.
    pub fn hidden_folders(&self) -> Vec<Vec<u8>> {
        let hidden = self.table.folders.columns.iter().filter(|column| self.source.has(&column.name));
        hidden.map(|column| Column::fold_name(&column.name)).collect()
    }

    /// Whether the mapper's own fields are all that a whole record has, and stay as they are.
    pub fn adds_nothing(&self) -> bool {
        self.stated.is_empty() && self.folders().next().is_none()
    }

    fn with_stated_type(&self, found: FoundColumn) -> FoundColumn {
        let name = (!self.stated.is_empty()).then(|| Column::fold_name(&found.column.name));
        match self.stated.iter().find(|(stated, ..)| Some(stated) == name.as_ref()) {
            Some((_, data_type, slot)) => {
                let slot = if self.loader.original(*slot) == found.slot { *slot } else { found.slot };
                FoundColumn { slot, column: data_type.column(found.column.name) }
            }
            None => found,
        }
    }

    /// The index in the frames of a column whose markers may count as nulls, which the run must then confirm. It `clears` them
    /// for a reader that cannot know of that. A computed column is watched through those that it reads.
    pub fn watch(&mut self, found: &FoundColumn, clears: bool) -> usize {
        let index = self.loader.index_of(found);
        if found.column.null_markers && found.slot < self.loader.file_slot() {
            let known = self.watches.iter().position(|watch| watch.index == index);
            let sampled = self.sampled.get(&found.column.name).copied().unwrap_or_default();
            self.watches.extend(known.is_none().then(|| MarkerWatch::new(index, &found.column, sampled)));
            let watch = known.unwrap_or(self.watches.len() - 1);
            self.watches[watch].clears_markers |= clears;
        }
        index
    }

    /// Adds a computed column.
    pub fn add(&mut self, found: FoundColumn) {
        // A result keeps the annotations of the columns that a mapper does not name, so one that is replaced must be named.
        if self.source.is_typed() && self.source.has(&found.column.name) {
            _ = self
                .source
                .find("columns", &ColumnRef::Name(String::from_utf8_lossy(&found.column.name).into()));
        }
        self.computed.push(found);
    }

    /// Keeps so many of the latest computed columns out of a whole record.
    pub fn hide_last(&mut self, count: usize) {
        self.hidden.extend(self.computed.len() - count..self.computed.len());
    }

    /// What the first rows have shown of a column, if it is text that is typed by its rows.
    pub fn sampled(&self, column: &Column) -> Option<InferredType> {
        column
            .exact
            .is_none()
            .then(|| sampled(column, [&self.sampled, &self.sampled_twins()]).unwrap_or_default())
    }

    /// The slot of the next column that is added.
    pub fn next_slot(&self) -> usize {
        self.loader.file_slot() + 1 + self.computed.len()
    }

    /// Whether it has computed columns.
    pub fn computes(&self) -> bool {
        !self.computed.is_empty()
    }

    /// As [`ColumnSource::fits_text`].
    pub fn fits_text(&self) -> bool {
        self.source.fits_text() && !self.computes()
    }
}

/// What the first rows have shown of a column of text, which may be a twin. Both are by name.
pub fn sampled(
    column: &Column,
    [own, of_twins]: [&HashMap<Vec<u8>, InferredType>; 2],
) -> Option<InferredType> {
    of_twins.get(&column.name).filter(|_| column.null_markers).or(own.get(&column.name)).copied()
}
