//! What the parts of a job need of the columns that its mappers emit. That decides whether `12,50` reaches them as it is written.

use partita_std::{Usage, Uses};
use partita_table::DataType;

use super::{ComponentUse, Job, Output, Reducers, Write};

/// The texts of an option that is one or a list of them.
fn texts<'a>(component: &'a ComponentUse, option: &str) -> impl DoubleEndedIterator<Item = &'a str> {
    let values = component
        .option(option)
        .map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    values.into_iter().flatten().filter_map(toml::Value::as_str)
}

/// Its name in `std`, if it is built in.
fn built_in(component: &ComponentUse) -> Option<&str> {
    (component.plugin == "std").then_some(&component.component)
}

/// An earlier result's columns keep their kind.
fn of_output(output: &Output) -> Uses {
    let mut uses = Uses { stores_types: output.is_typed(), ..Uses::default() };
    for column in output.earlier_columns.iter().flatten().filter(|_| output.is_typed()) {
        match &column.data_type {
            _ if column.inferred.is_some_and(|inferred| !inferred.has_values()) => {}
            Some(data_type) if data_type.takes_markers() => {
                uses.named.add(column.name.as_bytes(), Usage::Value)
            }
            Some(DataType::String | DataType::Json) => uses.named.add(column.name.as_bytes(), Usage::Text),
            _ => {}
        }
    }
    uses
}

impl Job {
    /// What follows its mappers, apart from a plugin's partitioner.
    pub fn uses(&self) -> Uses {
        let mut uses = self.later_uses.clone().unwrap_or_else(|| of_output(&self.output));
        let Self { reducer, partitioner, .. } = self;
        match built_in(reducer) {
            _ if self.reducers == Reducers::Count(0) => return uses,
            Some("aggregate" | "window") => {
                texts(reducer, "columns")
                    .chain(texts(reducer, "having"))
                    .rev()
                    .for_each(|text| uses.add_expression(text));
            }
            Some("sum" | "stats") => uses.values = uses.values.max(Usage::Value),
            Some("identity" | "first" | "last" | "distinct" | "count" | "join") => {}
            _ => uses = Uses::as_text(),
        }
        match built_in(partitioner) {
            _ if self.reducers == Reducers::Count(1) && self.only_sorts_by_key() => {
                uses.keys = uses.keys.max(Usage::Value)
            }
            _ if self.reducers == Reducers::Count(1) => {}
            Some("expr") => texts(partitioner, "partition").for_each(|text| uses.add_expression(text)),
            Some("range") => uses.keys = uses.keys.max(Usage::Value),
            Some("hash" | "balanced" | "spark" | "iceberg") | None => {}
            Some(_) => uses.keys = Usage::Text,
        }
        if self.comparator.is_some() || self.output.by_key {
            uses.keys = Usage::Text;
        }
        uses
    }

    /// Whether its keys are never written, since its whole rows are.
    fn only_sorts_by_key(&self) -> bool {
        self.reducer.is_built_in("identity")
            && self.output.is_table()
            && self.output.write != Write::Key
            && self.inputs.iter().all(|input| input.mapper.option("value").is_none())
    }

    /// What it needs of the rows that an earlier step writes.
    pub fn uses_of_rows(&self) -> Uses {
        let has_text_partitioner = built_in(&self.partitioner).is_none();
        if has_text_partitioner
            || self.inputs.iter().any(|input| input.step.is_some() && !input.mapper.is_built_in("rows"))
        {
            return Uses::as_text();
        }
        let mut uses = self.uses();
        let mappers = self.inputs.iter().filter(|input| input.step.is_some()).map(|input| &input.mapper);
        for mapper in mappers.clone() {
            for (option, usage) in [("order", Usage::Value), ("key", uses.keys), ("value", uses.values)] {
                texts(mapper, option).for_each(|entry| uses.add_entry(entry, usage));
            }
            texts(mapper, "columns")
                .chain(texts(mapper, "where"))
                .rev()
                .for_each(|text| uses.add_expression(text));
        }
        let others =
            if { mappers }.all(|mapper| mapper.option("value").is_some()) { Usage::Any } else { uses.values };
        Uses { keys: others, values: others, ..uses }
    }
}
