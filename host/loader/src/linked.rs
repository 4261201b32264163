//! The parts of built-in components that take many rows at once, and so are called as library code.

use partita_job::ComponentUse;
use partita_runtime::error::Result;
use partita_runtime::text;
use partita_sdk::schema::Wants;
use partita_std::{Aggregator, MakeTableMapper, Packing, TableMapper};

use super::{Component, Context, Fault, Role};

impl Component {
    /// Its name in `std`, if it is built in.
    fn built_in_name(&self) -> Option<&str> {
        self.library().is_none().then(|| &*self.0.library.info.components[self.0.index].name)
    }

    fn make_table_mapper(&self) -> Option<MakeTableMapper> {
        self.built_in_name().filter(|_| self.role() == Role::Mapper).and_then(partita_std::table_mapper)
    }

    /// Whether it is a built-in mapper of tables.
    pub fn is_table_mapper(&self) -> bool {
        self.make_table_mapper().is_some()
    }

    /// An instance of it, if it is one. That `packs` its values, or else writes them as it declares.
    pub fn table_mapper(&self, context: &Context, packs: bool) -> Result<Option<Box<dyn TableMapper>>> {
        self.make_table_mapper()
            .map(|make| self.create_linked(context, |setup| make(setup, packs)))
            .transpose()
    }

    /// The map side of a reducer, if it has one.
    pub fn aggregator(&self, context: &Context) -> Result<Option<Aggregator>> {
        let create = |name| self.create_linked(context, |setup| partita_std::aggregator(name, setup));
        self.built_in_name().map_or(Ok(None), create)
    }

    /// The counter of the rows of one input that have no match, if it is a join that drops them. The job has `chosen` it.
    pub fn unmatched_counter(&self, chosen: &ComponentUse, input: usize) -> Option<&'static str> {
        let kind = chosen.option("kind").and_then(toml::Value::as_str);
        self.built_in_name()
            .filter(|name| *name == "join")
            .and_then(|_| partita_std::unmatched_counter(kind, input))
    }

    /// How a reducer takes values, in a job that `wants` this of them.
    pub fn packing(&self, wants: Wants) -> Packing {
        self.built_in_name().map_or(Packing::Never, |name| partita_std::packing(name, wants))
    }
}

impl From<partita_sdk::Error> for Fault {
    fn from(error: partita_sdk::Error) -> Self {
        let message = error.message().trim_ascii_end();
        match error.is_rejection() {
            true => Self::Rejected(text::printable(message).into()),
            false => Self::Failed(text::printable_lines(message).into()),
        }
    }
}
