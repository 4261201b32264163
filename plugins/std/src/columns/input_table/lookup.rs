//! Finds the columns that the job names, among those of the source, the folders and the mapper.

use std::collections::HashSet;

use partita_sdk::{Column, Error, Result, Type};
use partita_sql::Name;

use super::{InputTable, Mapped};
use crate::columns::{ColumnChoice, ColumnRef, ColumnSource, FoundColumn, Header, Names};

impl<S: ColumnSource> InputTable<'_, S> {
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

    /// Whether two names are those of one column. In JSON, letter case matters.
    fn is_same(&self, one: &[u8], other: &[u8]) -> bool {
        one == other
            || Column::fold_name(one) == Column::fold_name(other)
                && !matches!(self.source.names(), Names::Pointers)
    }

    fn added_names(&self) -> impl Iterator<Item = Vec<u8>> {
        self.folders().chain(self.computed.iter().cloned()).map(|found| found.column.name)
    }
}
