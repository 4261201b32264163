//! `std.expr` sends a record to the partition that an expression gives.

use std::cell::RefCell;

use partita_sdk::prelude::*;
use partita_sql::{Expression, Name, Type, Wanted};
use partita_table::{Arena, DataType, Field};

use crate::expressions::{Columns, Formula, needed_names};

const REDUCERS: &str = "reducers";

pub struct Expr {
    formula: Formula,
    /// The compiled expression, or `None` until the job's columns are known.
    expression: Option<Expression>,
    key: Schema,
    value: Schema,
    /// The columns that it names and the key lacks.
    value_names: Vec<Vec<u8>>,
    /// Each row's fields are the key's, then the value's, and then this.
    reducers: String,
    arena: RefCell<Arena>,
}

impl Component for Expr {
    const ABOUT: &str = "The partition that an SQL expression gives";
    const OPTIONS: &[Opt] =
        &[Opt::text("partition", "an expression of the key's and the value's columns, and of `reducers`")
            .required()];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let formula =
            Formula::read(setup, "partition")?.ok_or_else(|| Error::option("partition", "it is missing"))?;
        let (key, value) = (setup.key_schema()?, setup.value_schema()?);
        let in_key = Columns::of(&[&key]);
        let is_known = |name: &Name| {
            name.is_word(REDUCERS)
                || name.prefixes().any(|name| in_key.find(name.dotted().as_bytes()).is_some())
        };
        let value_names = needed_names(formula.syntax().columns().into_iter().filter(|name| !is_known(name)));
        let mut columns = Columns::of(&[&key, &value]);
        columns.add(DataType::Signed(64).column(REDUCERS), key.columns.len() + value.columns.len());
        let is_ready = !(key.provisional || value.provisional && !value_names.is_empty());
        // Until the columns are known, a mistake may be none.
        let compiled = formula.compile(formula.syntax(), Wanted::Number, &mut columns);
        let expression = if is_ready { Some(compiled?) } else { compiled.ok() };
        if expression.as_ref().is_some_and(|expression| expression.own_type() == Type::Double) {
            let message =
                "it gives a DOUBLE, and a partition is a whole number: divide with //, or CAST it AS INTEGER";
            return Err(Error::option("partition", message));
        }
        let (reducers, arena) = (setup.reducers().to_string(), RefCell::default());
        Ok(Self { formula, expression, key, value, value_names, reducers, arena })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(Declaration { reads_named: true, names: self.value_names.clone(), ..Declaration::default() })
    }
}

impl Partitioner for Expr {
    fn ignores_value(&self) -> bool {
        self.value_names.is_empty()
    }

    #[inline]
    fn partition(&self, key: Datum, value: Datum, _reducers: u32) -> Result<i64> {
        let expression =
            self.expression.as_ref().ok_or_else(|| Error::new("the input has shown no columns"))?;
        let mut arena = self.arena.borrow_mut();
        arena.reset();
        let (key_width, width) = (self.key.columns.len(), self.key.columns.len() + self.value.columns.len());
        let fields = arena.list(width + 1, |_| Field::NULL);
        Field::read_all(&self.key, key, &mut fields[..key_width], &arena);
        if !self.ignores_value() {
            Field::read_all(&self.value, value, &mut fields[key_width..width], &arena);
        }
        fields[width] = Field::text(self.reducers.as_bytes());
        let answer = expression.eval(&*fields, &arena).and_then(|answer| match answer.is_null() {
            true => Err(Error::new("a null is no partition: give CASE an ELSE, or use coalesce()")),
            false => answer.whole(),
        });
        answer.map_err(|error| Error::new(self.formula.blame(error)))
    }
}
