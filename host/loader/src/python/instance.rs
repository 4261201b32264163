//! Binds a component in Python to its columns, and has it process batches, as `partita.batch/1` has a native one do.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Field, Schema};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Call, thread_monitor};
use partita_runtime::text;
use partita_sdk::raw_binding::{Binder as _, Request};
use partita_table::{DataType, foreign};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Module;
use super::interpreter::Failure;
use crate::batch::{Binder, Declaration, Given};
use crate::{Component, Role, placed};

const STATE_COLUMNS: &str = r#"state its columns, as in @partita.mapper(returns={"name": "string"})"#;

/// What a component's decorator says.
#[derive(Deserialize)]
struct Mark {
    /// The name of each column that it reads and any type for it, unless it reads all.
    columns: Option<Vec<(String, Option<String>)>>,
    takes: Vec<String>,
    returns: Option<Vec<(String, String)>>,
    partitions: u32,
    keeps_columns: bool,
}

/// What comes with the rows that were made of a batch.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Reply {
    rejected: Vec<(usize, String)>,
    /// Whether the last column has each row's source.
    has_sources: bool,
    /// Whether it has rejected every row, and so made no columns.
    is_empty: bool,
}

pub(crate) struct PythonInstance {
    module: &'static Module,
    component: Component,
    reducers: u32,
    /// Whether it is a mapper whose columns are those that it has made of no rows.
    infers_columns: bool,
}

impl PythonInstance {
    /// Makes its requests of `binder`, which remembers any that it refuses.
    pub fn new(
        module: &'static Module,
        component: &Component,
        reducers: u32,
        binder: &Binder,
    ) -> Result<(Self, Declaration)> {
        let (mut this, input) =
            (Self { module, component: component.clone(), reducers, infers_columns: false }, binder.input());
        let (mark, _): (Mark, _) =
            this.ask("declare", input.columns.len(), &[]).map_err(|failure| this.setup_error(failure, ""))?;
        match (component.role(), &mark.columns) {
            (Role::Function, _) => (0..input.columns.len()).for_each(|index| {
                _ = binder.grant(Request::Read(index, mark.takes.get(index).map(String::as_bytes)))
            }),
            (_, None) => _ = binder.grant(Request::ReadAll),
            (_, Some(columns)) => columns.iter().for_each(|(name, wanted)| {
                binder.grant(Request::ReadNamed(name.as_bytes(), wanted.as_ref().map(String::as_bytes)));
            }),
        }
        let writes = match mark.returns {
            None if component.role() == Role::Mapper
                && !input.is_provisional
                && let Some(empty) = binder.empty_batch() =>
            {
                this.infers_columns = true;
                this.columns_made_of(&empty)?
            }
            stated => stated.unwrap_or_default(),
        };
        for (name, type_name) in writes {
            binder.grant(Request::Write(name.as_bytes(), type_name.as_bytes()));
        }
        let (partitions, keeps_columns) = (mark.partitions, mark.keeps_columns);
        Ok((this, Declaration { partitions, keeps_columns, repeats_rows: component.role() == Role::Mapper }))
    }

    /// The names and the types of the columns that a mapper makes of an `empty` batch.
    fn columns_made_of(&self, empty: &RecordBatch) -> Result<Vec<(String, String)>> {
        let (reply, made) = self
            .exchange(empty, &[])
            .map_err(|failure| self.setup_error(failure, " on a batch of no rows").help(STATE_COLUMNS))?;
        let is_passed_on =
            |field: &Field| empty.column_by_name(field.name()).is_some_and(|own| own.data_type().is_null());
        let column = |field: &Arc<Field>| match foreign::data_type_of_field(field) {
            Some(own) if !has_unknown_part(&own) || is_passed_on(field) => {
                Ok((field.name().clone(), own.to_string()))
            }
            _ => Err(Error::failed(format!(
                "a batch of no rows does not show the type of the column `{}` of {}",
                text::excerpt(field.name().as_bytes()),
                self.component
            ))
            .help(STATE_COLUMNS)),
        };
        let columns = made.num_columns() - usize::from(reply.has_sources);
        made.schema().fields().iter().take(columns).map(column).collect()
    }

    fn setup_error(&self, failure: Failure, when: &str) -> Error {
        let (component, reason) = (&self.component, text::printable_lines(failure.message));
        match failure.is_misuse {
            true => placed(Error::usage(format!("{component} is misused: {reason}")), component.place()),
            false => Error::failed(format!("{component} failed in its setup{when}: {reason}")),
        }
    }

    fn ask<T: DeserializeOwned>(
        &self,
        request: &str,
        arguments: usize,
        body: &[u8],
    ) -> Result<(T, Vec<u8>), Failure> {
        let binding = &*self.component.0;
        let head = json!({
            "request": request,
            "component": binding.library.info.components[binding.index].name,
            "options": binding.options_as_json,
            "arguments": arguments,
            "reducers": self.reducers,
        });
        thread_monitor().tick();
        self.component
            .during(if body.is_empty() { Call::Setup } else { Call::Batch }, || self.module.ask(&head, body))
    }

    /// Has it process a batch, and give what it makes the types of the columns that are `due`.
    fn exchange(
        &self,
        batch: &RecordBatch,
        due: &[(String, DataType)],
    ) -> Result<(Reply, RecordBatch), Failure> {
        let fields = due.iter().map(|(name, own)| Field::new(name, foreign::usual_type(own), true));
        let due = RecordBatch::new_empty(Schema::new(Vec::from_iter(fields)).into());
        let streams = encode(&due, Vec::new()).and_then(|bytes| encode(batch, bytes));
        let (reply, body) = self.ask("process", 0, &streams.expect("IPC has every usual type"))?;
        let rows = decode(&body).map_err(|cause| format!("it gave a malformed array ({cause})"))?;
        Ok((reply, rows))
    }

    /// What it makes of a batch. It has declared that it `writes` these columns.
    pub fn process(&self, batch: &RecordBatch, writes: &[(String, DataType)]) -> Given {
        self.try_process(batch, writes).unwrap_or_else(|Failure { message, row, .. }| Given {
            failure: Some((text::printable_lines(message), row)),
            ..Given::default()
        })
    }

    fn try_process(&self, batch: &RecordBatch, writes: &[(String, DataType)]) -> Result<Given, Failure> {
        // A partition is never a float. Nor may whole numbers become floats only because pandas takes no values for those.
        let is_due = |(name, own): &&(String, DataType)| match self.component.role() {
            Role::Partitioner => false,
            _ => {
                !(self.infers_columns && matches!(own, DataType::Float(_)))
                    || batch.column_by_name(name).is_some()
            }
        };
        let due = Vec::from_iter(writes.iter().filter(is_due).cloned());
        let (Reply { rejected, has_sources, is_empty }, mut rows) = self.exchange(batch, &due)?;
        let rejected = rejected.into_iter().map(|(row, reason)| (row, text::printable(reason))).collect();
        if is_empty {
            let nulls = |(_, own): &(_, DataType)| {
                arrow_array::new_null_array(&foreign::usual_type(own), batch.num_rows())
            };
            return Ok(Given { columns: writes.iter().map(nulls).collect(), rejected, ..Given::default() });
        }
        let sources = has_sources.then(|| rows.remove_column(rows.num_columns() - 1));
        let sources = sources.map(|sources| sources.as_primitive::<UInt32Type>().values().to_vec());
        let names = Vec::from_iter(rows.schema_ref().fields().iter().map(|field| &**field.name()));
        let due = Vec::from_iter(writes.iter().map(|(name, _)| &**name));
        if names.len() != due.len() || !due.iter().all(|name| names.contains(name)) {
            return Err(format!("it gave the columns {names:?}, where {due:?} are due").into());
        }
        let column =
            |(name, declared): &(String, _)| self.in_usual_type(&rows[name.as_str()], name, declared);
        Ok(Given {
            columns: writes.iter().map(column).collect::<Result<_, _>>()?,
            sources,
            rejected,
            failure: None,
        })
    }

    fn in_usual_type(&self, array: &ArrayRef, name: &str, declared: &DataType) -> Result<ArrayRef, String> {
        let own = foreign::data_type_of(array.data_type())
            .ok_or_else(|| format!("it gave {}, which is no column's type", array.data_type()))?;
        if self.infers_columns && own.widen(declared).is_none() {
            return Err(format!(
                "it gave {own} for {name:?}, but {declared} for a batch of no rows: {STATE_COLUMNS}"
            ));
        }
        foreign::convert(array, &foreign::usual_type(&own))
            .map_err(|cause| format!("it gave a malformed array ({cause})"))
    }
}

/// Adds a stream of one batch to some `bytes`.
fn encode(batch: &RecordBatch, bytes: Vec<u8>) -> Result<Vec<u8>, ArrowError> {
    let mut writer = StreamWriter::try_new(bytes, batch.schema_ref())?;
    writer.write(batch)?;
    writer.into_inner()
}

fn decode(body: &[u8]) -> Result<RecordBatch, ArrowError> {
    StreamReader::try_new(body, None)?
        .next()
        .unwrap_or_else(|| Err(ArrowError::IpcError("it has no rows".into())))
}

/// Whether pyarrow has had no value to infer some part of a type from.
fn has_unknown_part(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(element) => has_unknown_part(&element.data_type),
        other => *other == DataType::Null,
    }
}
