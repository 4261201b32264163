//! Decides whether a use of a column reads its text as written, or its twin in the standard notation.

use std::collections::HashMap;

use partita_sdk::{Column, Datum, Error, Result, Type};
use partita_sql::Usage;
use partita_table::notation::{DateOrder, Notation, NumberStyle, Verdict};
use partita_table::{DataType, InferredType};

use super::InputTable;
use crate::columns::load::Loader;
use crate::columns::notations::{Standardizer, doubt};
use crate::columns::{ColumnSource, FoundColumn, Warning};

impl<S: ColumnSource> InputTable<'_, S> {
    /// The column to read for this use of one: its twin, if it has another notation and its value is needed.
    pub fn read(&mut self, found: FoundColumn, usage: Usage) -> Result<FoundColumn> {
        self.twin(found, usage, None)
    }

    /// Like [`read`](Self::read), for a column that the mapper emits. `usage` is how the rest of the job uses the
    /// columns that it does not name.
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

    pub(super) fn twin(
        &mut self,
        found: FoundColumn,
        usage: Usage,
        stated: Option<&DataType>,
    ) -> Result<FoundColumn> {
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
}
