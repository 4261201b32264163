//! What the components that take [expressions](partita_sql) share: reading them from options, and showing them
//! the columns of keys and values.

use std::collections::HashMap;
use std::sync::Arc;

use partita_sdk::{Column, Datum, Error, Result, Schema, Setup, Type};
use partita_sql::{Expression, Found, Mistake, Name, Parsed, Scope, Syntax, Usage, Wanted};
use partita_table::call::Callable;
use partita_table::{Field, InferredType, packed};

use crate::Linked;

/// An expression that an option gives.
#[derive(Debug, Clone)]
pub struct Formula {
    option: &'static str,
    pub parsed: Arc<Parsed>,
}

impl Formula {
    fn parse(option: &'static str, text: &str) -> Result<Self> {
        let parsed = partita_sql::parse(text).map_err(|mistake| mistake.in_option(option, text))?;
        Ok(Self { option, parsed })
    }

    /// An entry of this option, if it is an expression that calls a function.
    pub fn of_call(option: &'static str, entry: &str) -> Option<Self> {
        let formula = entry.contains('(').then(|| Self::parse(option, entry).ok())?;
        formula.filter(|formula| formula.parsed.alias.is_none() && formula.syntax().calls_function())
    }

    /// The option's one expression, which has no name.
    pub fn read(setup: &Setup, option: &'static str) -> Result<Option<Self>> {
        let formula =
            setup.option::<Option<String>>(option)?.map(|text| Self::parse(option, &text)).transpose()?;
        match formula {
            Some(formula) if formula.parsed.alias.is_some() => {
                Err(Error::option(option, "it makes no column, so it takes no AS"))
            }
            _ => Ok(formula),
        }
    }

    /// The entries of `columns`, whose names must differ.
    pub fn read_columns(setup: &Setup) -> Result<Vec<Self>> {
        let (mut formulas, mut names) = (Vec::new(), Columns::default());
        for text in setup.option_or("columns", Vec::<String>::new())? {
            let formula = Self::parse("columns", &text)?;
            if names.add(Column::new(formula.name(), Type::Text), 0).is_some() {
                return Err(Error::option(
                    "columns",
                    format_args!("two are named {}", Datum::new(&formula.name())),
                ));
            }
            formulas.push(formula);
        }
        Ok(formulas)
    }

    pub fn syntax(&self) -> &Syntax {
        &self.parsed.syntax
    }

    /// The name of its column.
    pub fn name(&self) -> Vec<u8> {
        self.parsed.name().into()
    }

    /// Compiles a part of it.
    pub fn compile(&self, part: &Syntax, wanted: Wanted, scope: &mut dyn Scope) -> Result<Expression> {
        partita_sql::compile(part, wanted, &mut WithPlugins(scope, &Linked::current()))
            .map_err(|mistake| self.error(mistake))
    }

    /// The error of the job for a mistake in it.
    pub fn error(&self, mistake: Mistake) -> Error {
        mistake.in_option(self.option, &self.parsed.text)
    }

    /// Adds its text to the reason why a row cannot be evaluated.
    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        let text = self.parsed.text.trim();
        let message = format_args!("{error} (in `{}`)", &text[..text.floor_char_boundary(120)]);
        if error.is_rejection() { Error::reject(message) } else { Error::new(message) }
    }
}

/// A scope, with the functions of the job's plugins.
struct WithPlugins<'a>(&'a mut dyn Scope, &'a Linked);

impl Scope for WithPlugins<'_> {
    fn column(&mut self, name: &Name) -> Result<Option<Found>> {
        self.0.column(name)
    }

    fn column_for(&mut self, name: &Name, usage: Usage) -> Result<Option<Found>> {
        self.0.column_for(name, usage)
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }

    fn hint(&self, name: &Name) -> Option<String> {
        self.0.hint(name)
    }

    fn call(&mut self, syntax: &Syntax) -> Result<Option<Found>, Mistake> {
        self.0.call(syntax)
    }

    fn plugins(&self) -> Option<&dyn Callable> {
        self.1.plugins.as_deref()
    }

    fn is_provisional(&self) -> bool {
        self.0.is_provisional()
    }

    fn sampled(&self, column: &Column) -> Option<InferredType> {
        self.0.sampled(column)
    }
}

/// The names that a declaration gives for these columns, each once.
pub fn needed_names<'a>(columns: impl IntoIterator<Item = &'a Name>) -> Vec<Vec<u8>> {
    let mut names = Vec::from_iter(columns.into_iter().map(|name| name.entry().into_bytes()));
    names.sort();
    names.dedup();
    names
}

/// Columns, each with the index of its field. An exact name beats one that differs in letter case.
#[derive(Debug, Default)]
pub struct Columns(HashMap<Vec<u8>, Vec<(usize, Column)>>);

impl Columns {
    /// The columns of these schemas, whose fields follow each other. An earlier one hides a later.
    pub fn of(schemas: &[&Schema]) -> Self {
        let mut columns = Self::default();
        for (index, column) in schemas.iter().flat_map(|schema| &schema.columns).enumerate() {
            columns.0.entry(Column::fold_name(&column.name)).or_default().push((index, column.clone()));
        }
        columns
    }

    /// Adds a column in place of any with its name, and gives the index of that.
    pub fn add(&mut self, column: Column, index: usize) -> Option<usize> {
        self.0.insert(Column::fold_name(&column.name), vec![(index, column)]).map(|old| old[0].0)
    }

    pub fn find(&self, name: &[u8]) -> Option<Found> {
        let alike = self.0.get(&Column::fold_name(name))?;
        let (index, column) =
            alike.iter().find(|(_, column)| column.name == name).unwrap_or(&alike[0]).clone();
        Some(Found { index, column })
    }
}

impl Scope for Columns {
    fn column(&mut self, name: &Name) -> Result<Option<Found>> {
        Ok(self.find(name.dotted().as_bytes()))
    }

    fn names(&self) -> Vec<String> {
        let mut columns = Vec::from_iter(self.0.values().map(|alike| &alike[0]));
        columns.sort_by_key(|(index, _)| *index);
        columns.into_iter().map(|(_, column)| String::from_utf8_lossy(&column.name).into()).collect()
    }
}

/// Fills `fields` with the first fields of a packed value.
#[inline(always)]
pub fn unpack<'a>(value: Datum<'a>, fields: &mut [Field<'a>]) {
    let mut rest = value.bytes();
    fields.iter_mut().for_each(|field| *field = packed::take(&mut rest));
}

/// Appends a field of this column to a packed row. Only a column of JSON marks its strings.
#[inline]
pub fn pack(field: Field, column: &Column, row: &mut Vec<u8>) {
    packed::push(if column.kind == Type::Json { field } else { field.unmarked() }, row);
}
