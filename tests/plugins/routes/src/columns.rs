//! Components that read columns by name, as a third party's would.

use partita_sdk::prelude::*;
use partita_sdk::schema::ColumnReader;
use partita_sdk::{Column, Form, Type, row};

pub struct ByColumn(ColumnReader);

impl Component for ByColumn {
    const ABOUT: &str = "The length of a column of the value, and the last partition for a null";
    const OPTIONS: &[Opt] = &[Opt::text("column", "its name").required()];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        setup.value_schema()?.column(&setup.option::<String>("column")?).map(Self)
    }
}

impl Partitioner for ByColumn {
    fn partition(&self, _key: Datum, value: Datum, reducers: u32) -> Result<i64> {
        Ok(self.0.get(value).map_or(i64::from(reducers) - 1, |field| field.len() as i64))
    }
}

pub struct Describe(Schema);

impl Component for Describe {
    const ABOUT: &str = "A row for each field of each value: its column's name, its length and itself";
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        setup.value_schema().map(Self)
    }

    fn declare(&self) -> Result<Declaration> {
        let columns = [("name", Type::Text), ("length", Type::Number), ("field", Type::Text)];
        let value = Schema::new(Form::Row, columns.map(|(name, kind)| Column::new(name, kind)));
        Ok(Declaration { value: Some(value), ..Declaration::default() })
    }
}

impl Reducer for Describe {
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        while let Some(value) = values.next()? {
            for (column, field) in self.0.columns.iter().zip(self.0.fields(value.data)) {
                let (length, mut written) = (field.as_ref().map(|field| field.len().to_string()), Vec::new());
                row::write(
                    [Some(&column.name[..]), length.as_ref().map(String::as_bytes), field.as_deref()],
                    &mut written,
                );
                out.emit(key, &written)?;
            }
        }
        Ok(())
    }
}
