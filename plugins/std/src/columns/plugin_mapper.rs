//! A plugin's mapper of batches. It takes each frame first, and `columns`, `where`, `key` and `order` then apply to its rows.

use std::fmt;

use partita_sdk::Result;
use partita_sql::Usage;
use partita_table::call::{BatchCall, Callable, Offer, Processed};
use partita_table::{Arena, Array, Frame};

use super::input_table::{InputTable, Mapped};
use super::load::{Failures, drop_failed};
use super::{ColumnSource, FoundColumn};

pub struct PluginMapper {
    instance: Box<dyn BatchCall>,
    /// The index in the frames of each column that it reads, and of each that it writes.
    reads: Vec<usize>,
    writes: Vec<usize>,
}

impl fmt::Debug for PluginMapper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PluginMapper").field(&self.reads).field(&self.writes).finish()
    }
}

impl PluginMapper {
    /// Binds the job's mapper to `input`, and adds its columns to that.
    pub fn new(plugins: &dyn Callable, input: &mut InputTable<impl ColumnSource>) -> Result<Self> {
        let mut all = input.all(true);
        for found in &mut all {
            if input.has_clean_twin(found) {
                *found = input.read(found.clone(), Usage::Value)?;
            }
        }
        let offer = |found: &FoundColumn| Offer {
            sampled: input.sampled(&found.column),
            column: found.column.clone(),
        };
        let instance = plugins.mapper(all.iter().map(offer).collect())?;
        let signature = instance.signature();
        let reads = signature.reads.iter().map(|index| input.loader.index_of(&all[*index])).collect();
        let mut writes = Vec::new();
        for (name, data_type) in &signature.writes {
            let found = FoundColumn { slot: input.next_slot(), column: data_type.column(name.clone()) };
            writes.push(input.loader.index_of(&found));
            input.add(found);
        }
        input.mapped = if signature.keeps_columns { Mapped::Added } else { Mapped::Replaced };
        Ok(Self { instance, reads, writes })
    }

    /// Whether it may make several rows of one.
    pub fn repeats_rows(&self) -> bool {
        self.instance.signature().repeats_rows
    }

    /// Replaces the rows of a frame with those that it makes of them. Each has the id of its source.
    pub fn apply<'a>(&mut self, frame: &mut Frame<'a>, arena: &'a Arena, failures: &mut Failures) {
        if frame.rows() == 0 {
            return;
        }
        let read = Vec::from_iter(self.reads.iter().map(|index| frame.columns[*index].clone()));
        let Processed { columns, sources, failures: own } = self.instance.process(&read, frame.rows());
        failures.extend(own.into_iter().map(|(row, error)| (frame.ids[row as usize], error)));
        if let Some(sources) = sources.filter(|sources| !sources.iter().copied().eq(0..frame.rows() as u32)) {
            *frame = frame.take(sources);
        }
        for (index, values) in self.writes.iter().zip(columns) {
            frame.columns[*index] = Array::of_arrow(values, arena);
        }
        drop_failed(frame, failures);
    }
}
