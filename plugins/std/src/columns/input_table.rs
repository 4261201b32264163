//! Adds what the host knows of an input to what a mapper finds in its records: the columns of its folders,
//! and the types that the job gives. It adds the columns that the mapper computes too.

use std::collections::{HashMap, HashSet};

use partita_sdk::{Column, Datum, Error, Result, Type, row};
use partita_sql::{Name, Usage};
use partita_table::notation::{DateOrder, Notation, NumberStyle, Verdict};
use partita_table::{Arena, DataType, Encoding, Field, Frame, InferredType};

use super::TableFormat;
use super::column_ref::stated_types;
use super::load::{Failures, Loader};
use super::markers::MarkerWatch;
use super::notations::{Standardizer, doubt};
use super::{ColumnChoice, ColumnRef, ColumnSource, FoundColumn, Header, KnownTable, Names, Warning};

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
    /// Each takes the place of any column with its name.
    computed: Vec<FoundColumn>,
    /// The indexes of those that a whole record does not have.
    hidden: Vec<usize>,
    /// It learns each column that is read.
    pub loader: Loader,
    pub watches: Vec<MarkerWatch>,
}

/// Which columns there are once a plugin's mapper has had the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mapped {
    /// There is no such mapper.
    No,
    /// Any, since it has not seen the input yet.
    Unknown,
    /// Those of the input, and its own.
    Added,
    /// Just its own.
    Replaced,
}

/// A column whose every field must be of the type that the job gives it.
#[derive(Debug)]
pub struct TypeCheck {
    index: usize,
    column: ColumnRef,
    data_type: DataType,
    /// Whether the source has types, so that `NaN` is a float and not a marker.
    is_typed: bool,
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

    /// The column to read for this use of one: its twin, if it has another notation and its value is needed.
    pub fn read(&mut self, found: FoundColumn, usage: Usage) -> Result<FoundColumn> {
        self.twin(found, usage, None)
    }

    /// The same for a column that the mapper emits, of which the rest of the job has this `usage` unless it names it.
    pub fn read_emitted(&mut self, found: FoundColumn, usage: Usage) -> Result<FoundColumn> {
        let named =
            if self.verdicts.is_empty() { Usage::Any } else { self.table.uses.named.of(&found.column.name) };
        match self.is_by_value(&found) {
            true => self.read(found, named.max(usage)),
            false if usage != Usage::Text && named != Usage::Any => self.read(found, named),
            false => Ok(found),
        }
    }

    /// Whether a column is typed by its fields where no expression asks for that.
    pub fn is_by_value(&self, found: &FoundColumn) -> bool {
        self.for_any_table || matches!(self.verdict(found), Some(Verdict::Stated(_)))
    }

    /// Whether the notation of a column is known, and reads all its fields.
    pub fn has_clean_twin(&self, found: &FoundColumn) -> bool {
        matches!(self.verdict(found), Some(Verdict::Stated(_) | Verdict::Clear { has_strays: false, .. }))
    }

    /// The notation of each column whose fields all have one, by its folded name.
    pub fn notations(&self) -> Vec<(String, Notation)> {
        let known = self.verdicts.iter().filter_map(|(name, verdict)| match verdict {
            Verdict::Stated(notation) | Verdict::Clear { notation, has_strays: false, .. } => {
                Some((String::from_utf8_lossy(name).into(), *notation))
            }
            _ => None,
        });
        let is_standard = |own: &Notation| {
            [Notation::Number(NumberStyle::PLAIN), Notation::Date(DateOrder::Ymd)].contains(own)
        };
        known
            .filter(|(name, own): &(String, _)| !(is_standard(own) && self.is_kept(name.as_bytes())))
            .collect()
    }

    fn is_kept(&self, name: &[u8]) -> bool {
        self.table.kept.iter().any(|(kept, _)| Column::fold_name(kept.as_bytes()) == Column::fold_name(name))
    }

    /// Whether some column has another notation.
    pub fn has_notations(&self) -> bool {
        !self.verdicts.is_empty()
    }

    fn verdict(&self, found: &FoundColumn) -> Option<&Verdict> {
        let is_own = self.has_notations() && !self.loader.is_computed(found.slot);
        is_own.then(|| self.verdicts.get(&Column::fold_name(&found.column.name)))?
    }

    fn twin(&mut self, found: FoundColumn, usage: Usage, stated: Option<&DataType>) -> Result<FoundColumn> {
        let is_stored = self.table.uses.stores_types && self.is_by_value(&found);
        let (Some(verdict), name) = (self.verdict(&found).cloned(), &found.column.name) else {
            return Ok(found);
        };
        let notation = match (&verdict, usage) {
            (_, Usage::Text) => return Ok(found),
            (_, Usage::Any) if !is_stored => return Ok(found),
            (Verdict::Clear { has_strays: true, .. }, Usage::Any) => return Ok(found),
            (Verdict::Unclear { reason, choices, looks_standard: false, .. }, Usage::Any) => {
                let warning = Warning {
                    column: String::from_utf8_lossy(name).into(),
                    message: doubt(name, reason, choices),
                };
                self.warnings.retain(|known| known.column != warning.column);
                self.warnings.push(warning);
                return Ok(found);
            }
            (Verdict::Unclear { reason, choices, .. }, _) => {
                return Err(Error::usage(doubt(name, reason, choices)));
            }
            (_, Usage::AgainstText) => {
                return Err(Error::usage(format_args!(
                    "the column {} holds numbers or dates, so write the constant that it is compared with as in 1234.5 or '2024-03-01'",
                    Datum::new(name)
                )));
            }
            (Verdict::Stated(notation) | Verdict::Clear { notation, .. }, _) => *notation,
        };
        let from = self.loader.index_of(&found);
        let column =
            Column { null_markers: self.has_clean_twin(&found), ..Column::new(name.clone(), Type::Text) };
        let twin = FoundColumn {
            slot: Loader::FIRST_TWIN + from,
            column: stated.map_or(column, |own| own.column(name.clone())),
        };
        let to = self.loader.index_of(&twin);
        if self.standardizers.iter().all(|known| known.to != to) {
            let is_kept = self.is_kept(name);
            self.standardizers.push(Standardizer::new(
                &found.column,
                [from, to],
                notation,
                &verdict,
                is_kept,
            ));
        }
        Ok(twin)
    }

    /// What the first rows have shown of each twin that has no strays, by its name.
    pub fn sampled_twins(&self) -> HashMap<Vec<u8>, InferredType> {
        let sampled = |standardizer: &Standardizer| {
            let inferred = match self.verdicts.get(&Column::fold_name(standardizer.name.as_bytes()))? {
                Verdict::Clear { inferred, .. } => *inferred,
                _ => InferredType::default(),
            };
            Some((standardizer.name.clone().into(), inferred))
        };
        self.standardizers.iter().filter_map(sampled).collect()
    }

    /// The columns of folders. One that the files have too is read from the files.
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

    /// Whether two names are those of one column. In JSON, letter case matters.
    fn is_same(&self, one: &[u8], other: &[u8]) -> bool {
        one == other
            || Column::fold_name(one) == Column::fold_name(other)
                && !matches!(self.source.names(), Names::Pointers)
    }

    fn added_names(&self) -> impl Iterator<Item = Vec<u8>> {
        self.folders().chain(self.computed.iter().cloned()).map(|found| found.column.name)
    }

    /// The names of the columns that are known.
    pub fn names(&self) -> Vec<Vec<u8>> {
        if self.mapped == Mapped::Replaced {
            return self.computed.iter().map(|found| found.column.name.clone()).collect();
        }
        let own = if let Names::Listed(names) = self.source.names() { names } else { Vec::new() };
        own.into_iter().chain(self.added_names()).collect()
    }

    /// Whether this is among its [`names`](Self::names).
    pub fn lists(&self, name: &[u8]) -> bool {
        Header::new(self.names()).has_name(name)
    }

    /// The column that has all of an expression's `name`, if there may be one.
    pub fn find_name(&mut self, option: &str, name: &Name) -> Result<Option<FoundColumn>> {
        let (dotted, added) = (name.dotted(), Header::new(self.added_names()));
        let column = match (self.source.names(), ColumnRef::numbered(&dotted)) {
            _ if added.has_name(dotted.as_bytes()) => ColumnRef::Name(dotted),
            _ if name.prefixes().any(|name| added.has_name(name.dotted().as_bytes())) => return Ok(None),
            _ if self.mapped == Mapped::Replaced => return Ok(None),
            (Names::Pointers, _) => ColumnRef::Name(name.entry()),
            (Names::Listed(names), _) if Header::new(names.clone()).has_name(dotted.as_bytes()) => {
                ColumnRef::Name(dotted)
            }
            (_, Some(numbered)) => numbered,
            (Names::Unknown, _) => ColumnRef::Name(dotted),
            (Names::Listed(_), _) => return Ok(None),
        };
        self.find(option, &column).map(Some)
    }

    /// The columns of a whole record that the rest of the job reads, if it says which. If one is missing it gives
    /// `None`, so that whoever names it gets all, and can tell the user the nearest.
    pub fn needed(&mut self) -> Result<Option<Vec<FoundColumn>>> {
        let mut needed = Vec::<FoundColumn>::new();
        for column in self.table.needed.columns.iter().filter(|_| self.table.needs_no_others) {
            let name = Name::of_entry(&String::from_utf8_lossy(&column.name));
            let find =
                |name: Name| Some(self.find_name("value", &name).transpose()?.map(|found| (name, found)));
            let Some((name, mut found)) = name.prefixes().find_map(find).transpose()? else {
                return Ok(None);
            };
            // A column that was named by its number is sought so again.
            found.column.name = name.dotted().into();
            if !needed.iter().any(|known| known.column.name == found.column.name) {
                needed.push(found);
            }
        }
        Ok((!needed.is_empty()).then_some(needed))
    }

    /// The columns that `select` and `drop` leave of a whole record, if the job has either.
    pub fn kept(&mut self, choice: &ColumnChoice) -> Result<Option<Vec<FoundColumn>>> {
        let is_same = |one: &FoundColumn, other: &FoundColumn| {
            one.column.name == other.column.name && one.slot == other.slot
        };
        let is_listed = |column: &ColumnRef| column.name().is_some_and(|name| self.lists(name.as_bytes()));
        let (mut kept, mut dropped) = (Vec::<FoundColumn>::new(), &choice.dropped[..]);
        match &choice.selected {
            None if dropped.is_empty() || self.source.is_provisional() => return Ok(None),
            Some(selected) => {
                for column in selected {
                    let found = self.find("select", column)?;
                    if kept.iter().any(|known| is_same(known, &found)) {
                        return Err(Error::option("select", format_args!("it has {column} twice")));
                    }
                    kept.push(found);
                }
            }
            // Only a column that is found is read from a typed file, so those that are dropped cost nothing.
            None if self.source.is_typed() && dropped.iter().all(is_listed) => {
                let hidden =
                    Vec::from_iter(self.hidden.iter().map(|index| self.computed[*index].column.name.clone()));
                let is_kept = |name: &Vec<u8>| {
                    !hidden.contains(name) && !dropped.iter().any(|column| column.is_named(name))
                };
                let (names, mut slots) =
                    (Vec::from_iter(self.names().into_iter().filter(is_kept)), HashSet::new());
                for name in names {
                    let found = self.find("drop", &ColumnRef::Name(String::from_utf8_lossy(&name).into()))?;
                    kept.extend(slots.insert(found.slot).then_some(found));
                }
                dropped = &[];
            }
            None => kept = self.all(true),
        }
        for column in dropped {
            let found = self.find("drop", column)?;
            kept.retain(|own| !is_same(own, &found));
        }
        Ok(Some(kept))
    }

    /// Watches each column of a whole record that the rest of the job names.
    pub fn watch_needed(&mut self) -> Result {
        if self.table.needed.columns.is_empty() {
            return Ok(());
        }
        let with_markers = self.all(false).into_iter().filter(|found| found.column.null_markers);
        let with_markers = Header::new(with_markers.map(|found| found.column.name));
        for column in &self.table.needed.columns {
            let name = Name::of_entry(&String::from_utf8_lossy(&column.name));
            if with_markers.has_name(name.dotted().as_bytes())
                && let Some(found) = self.find_name("value", &name)?
            {
                self.watch(&found, false);
            }
        }
        Ok(())
    }

    /// As [`ColumnSource::find`].
    pub fn find(&mut self, option: &str, column: &ColumnRef) -> Result<FoundColumn> {
        let is_named = |found: &&FoundColumn| {
            column.name().is_some_and(|name| self.is_same(name.as_bytes(), &found.column.name))
        };
        if let Some(computed) = self.computed.iter().rfind(is_named) {
            return Ok(computed.clone());
        }
        let name = column.name().unwrap_or_default().as_bytes();
        let is_listed = || {
            self.lists(name) || self.source.has(name) || column.index().is_some() || name.starts_with(b"/")
        };
        match self.mapped {
            Mapped::Unknown => {
                return Ok(FoundColumn {
                    slot: self.loader.file_slot(),
                    column: Column::new(name, Type::Text),
                });
            }
            Mapped::Added if is_listed() => {}
            Mapped::Added | Mapped::Replaced => {
                return Err(Error::option(
                    option,
                    format_args!("the mapper gives {}", Header::new(self.names()).lack_of(column)),
                ));
            }
            Mapped::No => {}
        }
        // A file's column may differ from a folder's only in its letter case.
        let is_meant = |name: &[u8]| {
            column.is_named(name)
                && (!self.source.has(name) || column.name().map(str::as_bytes) == Some(name))
        };
        let folder = self.folders().find(|found| is_meant(&found.column.name));
        let found = folder.map_or_else(|| self.source.find(option, column), Ok)?;
        Ok(self.with_stated_type(found))
    }

    /// As [`ColumnSource::all`].
    pub fn all(&mut self, read: bool) -> Vec<FoundColumn> {
        let folders: Vec<_> = self.folders().collect();
        let all = (self.mapped != Mapped::Replaced)
            .then(|| self.source.all(read).into_iter().chain(folders))
            .into_iter()
            .flatten();
        let mut all = Vec::from_iter(all.map(|found| self.with_stated_type(found)));
        for (_, computed) in
            self.computed.iter().enumerate().filter(|(index, _)| read && !self.hidden.contains(index))
        {
            let name = &computed.column.name;
            let exact = all.iter().position(|found| found.column.name == *name);
            match exact.or_else(|| all.iter().position(|found| self.is_same(&found.column.name, name))) {
                Some(replaced) => all[replaced] = computed.clone(),
                None => all.push(computed.clone()),
            }
        }
        all
    }
}

/// What the first rows have shown of a column of text, which may be a twin. Both are by name.
pub fn sampled(
    column: &Column,
    [own, of_twins]: [&HashMap<Vec<u8>, InferredType>; 2],
) -> Option<InferredType> {
    of_twins.get(&column.name).filter(|_| column.null_markers).or(own.get(&column.name)).copied()
}

impl TypeCheck {
    /// Makes a marker among numbers or times null, and fails each row with a field that the type does not hold.
    pub fn apply<'a>(&self, frame: &mut Frame<'a>, arena: &'a Arena, failures: &mut Failures) {
        let (Self { column, data_type, .. }, array) = (self, &mut frame.columns[self.index]);
        let takes_markers = !matches!(data_type.kind(), Type::Text | Type::Json);
        let keeps_nan = self.is_typed && matches!(data_type, DataType::Float(_));
        let scratch = &mut Vec::new();
        let fields = array.fields_mut(frame.ids.len(), arena).iter_mut().zip(&frame.ids);
        for (field, id) in
            fields.filter(|(field, _)| matches!(field.encoding, Encoding::Text | Encoding::String))
        {
            if takes_markers && row::is_null_marker(field.bytes) && !(keeps_nan && field.bytes == b"NaN") {
                *field = Field::NULL;
            } else if !(data_type.holds(field.bytes, scratch)
                || field.is_string() && *data_type == DataType::Json)
            {
                let field = Datum::new(field.bytes);
                let reason = format_args!(
                    "in field {column}, {field} is not of the type {data_type} that input.types gives"
                );
                failures.entry(*id).or_insert(Error::reject(reason));
            }
        }
    }
}
