//! `std.rows` maps the columns of any table. The host says what the records are, and one of three mappers
//! then divides them.

mod typed;

use partita_sdk::prelude::*;
use partita_sdk::schema::{File, TableFormat};

use self::typed::TypedRows;
use super::csv::{Csv, DELIMITER};
use super::json::Json;
use crate::columns::{COLUMNS, ColumnChoice, ORDER, VALUE, WHERE};

pub enum Rows {
    Csv(Box<Csv>),
    Json(Box<Json>),
    Typed(Box<TypedRows>),
}

macro_rules! with_mapper {
    ($rows:expr, $mapper:ident => $call:expr) => {
        match $rows {
            Rows::Csv($mapper) => $call,
            Rows::Json($mapper) => $call,
            Rows::Typed($mapper) => $call,
        }
    };
}

impl Component for Rows {
    const ABOUT: &str = "Picks the key, value and order from the columns of CSV, JSON Lines or Parquet";
    const OPTIONS: &[Opt] = &[
        Opt::list("key", "the key's columns; each may end in :number and :desc (default: none)"),
        VALUE,
        ORDER,
        COLUMNS,
        WHERE,
        DELIMITER,
        Opt::boolean("trim", "whether spaces around a CSV field without quotes are dropped (default: false)"),
    ];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let choice = ColumnChoice::read_for_any_table(setup)?;
        Ok(match choice.table.format {
            TableFormat::Csv => Self::Csv(Csv::with_choice(setup, &choice)?.into()),
            TableFormat::JsonLines => Self::Json(Json::with_choice(setup, &choice)?.into()),
            _ => Self::Typed(TypedRows::new(setup, &choice)?.into()),
        })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(Declaration { reads_tables: true, ..with_mapper!(self, mapper => mapper.declare()?) })
    }

    fn survey(&mut self, file: &File, records: &mut Values) -> Result<bool> {
        match self {
            Self::Csv(mapper) => mapper.survey(file, records),
            Self::Json(mapper) => mapper.survey(file, records),
            Self::Typed(_) => Ok(false),
        }
    }
}

impl Mapper for Rows {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        with_mapper!(self, mapper => mapper.map(record, out))
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        with_mapper!(self, mapper => mapper.finish(out))
    }
}
