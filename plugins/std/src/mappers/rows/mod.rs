//! `std.rows` maps the columns of any table. The host says what the records are, and one of three scanners
//! then divides them.

mod typed;

use partita_sdk::prelude::*;
use partita_sdk::schema::File;
use partita_table::DataType;

use self::typed::TypedRows;
use super::csv::{Csv, DELIMITER};
use super::json::Json;
use super::table::{Scanned, Scanner};
use crate::columns::{
    COLUMNS, ColumnChoice, DROP, ORDER, RENAME, Row, SELECT, Selection, TableFormat, VALUE, WHERE,
};

pub enum Rows {
    Csv(Box<Csv>),
    Json(Box<Json>),
    Typed(Box<TypedRows>),
}

impl Scanner for Rows {
    const ABOUT: &str = "Picks the key, value and order from the columns of CSV, JSON, Parquet or Arrow";
    const OPTIONS: &[Opt] = &[
        Opt::list("key", "the key's columns; each may end in :number and :desc (default: none)"),
        VALUE,
        ORDER,
        COLUMNS,
        WHERE,
        SELECT,
        DROP,
        RENAME,
        DELIMITER,
        Opt::boolean(
            "trim",
            "whether spaces around a CSV field without quotes are dropped (default: if the header has them)",
        ),
    ];

    fn choose(setup: &Setup) -> Result<ColumnChoice> {
        ColumnChoice::read_for_any_table(setup)
    }

    fn new(setup: &Setup, choice: &ColumnChoice) -> Result<(Self, Selection)> {
        match choice.table.format {
            TableFormat::Csv => {
                Csv::new(setup, choice).map(|(csv, selection)| (Self::Csv(csv.into()), selection))
            }
            TableFormat::JsonLines => {
                Json::new(setup, choice).map(|(json, selection)| (Self::Json(json.into()), selection))
            }
            _ => {
                TypedRows::new(setup, choice).map(|(typed, selection)| (Self::Typed(typed.into()), selection))
            }
        }
    }

    fn declare(&self, declaration: Declaration) -> Result<Declaration> {
        let declaration = Declaration { reads_tables: true, ..declaration };
        match self {
            Self::Csv(csv) => csv.declare(declaration),
            Self::Json(json) => json.declare(declaration),
            Self::Typed(typed) => Ok(typed.declare(declaration)),
        }
    }

    fn survey(&mut self, file: &File, records: &mut Values) -> Result<bool> {
        match self {
            Self::Csv(csv) => csv.survey(file, records),
            Self::Json(json) => json.survey(file, records),
            Self::Typed(_) => Ok(false),
        }
    }

    #[inline(always)]
    fn scan<'a>(&mut self, record: &'a [u8], row: &mut Row<'a>) -> Result<Scanned> {
        match self {
            Self::Csv(csv) => csv.scan(record, row),
            Self::Json(json) => json.scan(record, row),
            Self::Typed(typed) => Ok(typed.scan(record, row)),
        }
    }

    fn lacks_columns(&self) -> bool {
        matches!(self, Self::Json(json) if json.lacks_columns())
    }

    fn own_types(&self) -> &[DataType] {
        if let Self::Typed(typed) = self { &typed.types } else { &[] }
    }
}
