//! Components of typed columns that show what the host hands them, or break the contract on purpose.

use std::sync::Arc;

use arrow_array::{Array, StringViewArray};
use partita_sdk::batch::{Date, Role, Timestamp};
use partita_sdk::prelude::*;
use partita_sdk::{Batch, BatchComponent, BatchOutput, Column, Form, Type};

export!(
    function!(double, "Twice a whole number"),
    function!(strict, "Fails on 13, panics on 14, crashes on 15, and rejects what is negative"),
    function!(words, "The words of a text"),
    function!(total, "The sum of a list"),
    function!(midnight, "The start of a day"),
    function!(or_zero, "A number, or else 0"),
    Entry::batch::<TypeOf>("type_of"),
    Entry::batch::<Same>("same"),
    Entry::row_partitioner::<Modulo>("modulo"),
    Entry::batch::<Broken>("broken"),
    Entry::row_mapper::<Enrich>("enrich"),
    Entry::row_mapper::<Explode>("explode"),
    Entry::mapper::<Declares>("declares"),
);

fn double(number: i64) -> i64 {
    2 * number
}

fn strict(number: i64) -> Result<i64> {
    match number {
        ..0 => Err(Error::reject("it is negative")),
        13 => Err(Error::new("13 is unlucky")),
        14 => panic!("14 is worse"),
        15 => std::process::abort(),
        _ => Ok(number),
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

fn total(numbers: &[f32]) -> f64 {
    numbers.iter().copied().map(f64::from).sum()
}

fn midnight(Date(days): Date) -> Timestamp {
    Timestamp(i64::from(days) * 86_400_000_000)
}

fn or_zero(number: Option<f64>) -> f64 {
    number.unwrap_or(0.0)
}

struct TypeOf;

impl Component for TypeOf {
    const ABOUT: &str = "The Arrow type that its argument comes in";

    fn new(setup: &Setup) -> Result<Self> {
        setup.read_at(0, None)?;
        setup.add_column::<&str>("").map(|()| Self)
    }
}

impl BatchComponent for TypeOf {
    const ROLE: Role = Role::Function;

    fn process(&mut self, batch: Batch, out: &mut BatchOutput) -> Result {
        let values = batch.into_arrow()?.column(0).clone();
        let name = format!("{} as Arrow has it", values.data_type());
        out.arrow_column(&StringViewArray::from_iter_values(std::iter::repeat_n(name, values.len())))
    }
}

struct Same;

impl Component for Same {
    const ABOUT: &str = "Its argument, by way of Arrow";

    fn new(setup: &Setup) -> Result<Self> {
        setup.read_at(0, None)?;
        setup.add_column_of("", &setup.batch_input()?.columns[0].type_name).map(|()| Self)
    }
}

impl BatchComponent for Same {
    const ROLE: Role = Role::Function;

    fn process(&mut self, batch: Batch, out: &mut BatchOutput) -> Result {
        out.arrow_column(batch.into_arrow()?.column(0))
    }
}

struct Modulo(Reader<i64>);

impl Component for Modulo {
    const ABOUT: &str = "The column `n` modulo the reducer count, as `strict` takes it";

    fn new(setup: &Setup) -> Result<Self> {
        setup.column("n").map(Self)
    }
}

impl RowPartitioner for Modulo {
    fn partition(&self, row: Row, reducers: u32) -> Result<i64> {
        Ok(strict(row.require(&self.0)?)? % i64::from(reducers))
    }
}

struct Broken(String);

impl Component for Broken {
    const ABOUT: &str = "A partitioner that breaks the contract";
    const OPTIONS: &[Opt] = &[Opt::text("how", "short, text, none, null, large or place").required()];

    fn new(setup: &Setup) -> Result<Self> {
        setup.read_all()?;
        setup.option("how").map(Self)
    }
}

impl BatchComponent for Broken {
    const ROLE: Role = Role::Partitioner;

    fn process(&mut self, batch: Batch, out: &mut BatchOutput) -> Result {
        let rows = 0..batch.rows() as i64;
        match &*self.0 {
            "short" => out.column(rows.skip(1)),
            "text" => out.column(rows.map(|_| "0")),
            "null" => out.column(rows.map(|_| None::<i64>)),
            "large" => out.column(rows.map(|_| 99_i64)),
            "place" => out.column(rows.map(|row| row % 2)),
            _ => Ok(()),
        }
    }
}

struct Enrich(Reader<f64>, Arc<str>);

impl Component for Enrich {
    const ABOUT: &str = "Adds `tier` and `half`, and drops rows whose `amount` is null";
    const OPTIONS: &[Opt] = &[Opt::text("tier", "the tier of an amount of 10 or more").required()];

    fn new(setup: &Setup) -> Result<Self> {
        setup.add_column::<&str>("tier")?;
        setup.add_column::<f64>("half")?;
        Ok(Self(setup.column("amount")?, setup.option::<String>("tier")?.into()))
    }
}

impl RowMapper for Enrich {
    fn map(&self, row: Row, out: &mut RowOutput) -> Result {
        match row.get(&self.0) {
            Some(amount) if amount < 0.0 => Err(Error::reject("it is negative")),
            Some(amount) => out.emit((if amount >= 10.0 { &*self.1 } else { "basic" }, amount / 2.0)),
            None => Ok(()),
        }
    }
}

struct Explode(Reader<i64>);

impl Component for Explode {
    const ABOUT: &str = "The numbers from `n` down to 1, alone";

    fn new(setup: &Setup) -> Result<Self> {
        setup.add_column::<i64>("n")?;
        setup.column("n").map(Self)
    }
}

impl RowMapper for Explode {
    const KEEPS_COLUMNS: bool = false;
    const REPEATS_ROWS: bool = true;

    fn map(&self, row: Row, out: &mut RowOutput) -> Result {
        (1..=row.require(&self.0)?).rev().try_for_each(|number| out.emit(number))
    }
}

struct Declares(String);

impl Component for Declares {
    const ABOUT: &str = "Each line as a value of a declared type";
    const OPTIONS: &[Opt] = &[Opt::text("type", "that type, or `ask` to ask for a schema").required()];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let name: String = setup.option("type")?;
        if name == "ask" {
            setup.value_schema()?.column("anything")?;
        }
        Ok(Self(name))
    }

    fn declare(&self) -> Result<Declaration> {
        let column = Column { exact: Some(self.0.clone()), ..Column::new("v", Type::Number) };
        Ok(Declaration {
            key: Some(Schema::default()),
            value: Some(Schema::new(Form::Text, [column])),
            ..Declaration::default()
        })
    }
}

impl Mapper for Declares {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        out.emit(Absent, record)
    }
}
