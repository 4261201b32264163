//! The host's calls of the extension `partita.schema/1`.
#![allow(unsafe_code)]

use std::ffi::c_void;

use partita_abi::schema::{NAME, SchemaCalls};
use partita_abi::{Bytes, status};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::Call;
use partita_runtime::text;
use partita_sdk::schema::File;
use partita_sdk::{Declaration, raw_schema};
use partita_table::DataType;

use super::calls::{Callee, Fault};
use super::catalog::TABLE_UPGRADE;
use super::host::{self, ReportedFailure};
use super::outlet::{Datum, Inlet, ValueSource};
use super::{Component, Context, Instance, Role};

impl Instance {
    fn schema_calls(&self) -> Option<&'static SchemaCalls> {
        // SAFETY: this is that extension's struct.
        unsafe { self.extension(NAME) }
    }

    /// Returns what the instance declares, or `None` if its component does not use the schema.
    pub fn declare(&self) -> Result<Option<Declaration>> {
        let Some(calls) = self.schema_calls() else { return Ok(None) };
        let declare = calls.declare.ok_or_else(|| self.lacks("declare"))?;
        let declaration = self.component.during(Call::Setup, || {
            // SAFETY: the instance is alive and on its own thread, and what it declares lasts until its next call.
            host::in_setup(|| unsafe { raw_schema::read_declaration(|raw| declare(self.this, raw)) })
        });
        let declaration = declaration.map_err(|_| self.component.setup_error(&ReportedFailure::take()))?;
        if self.component.library().is_some() { self.of_plugin(declaration) } else { Ok(declaration) }
            .map(Some)
    }

    /// Checks a plugin's declaration, and clears the bits that are the host's own.
    fn of_plugin(&self, declaration: Declaration) -> Result<Declaration> {
        if declaration.reads_tables {
            return Err(Error::failed(format!(
                "{} reads tables through partita.table/1, which is gone",
                self.component
            ))
            .help(TABLE_UPGRADE));
        }
        for column in declaration.key.iter().chain(&declaration.value).flat_map(|schema| &schema.columns) {
            if let Some(exact) = &column.exact
                && let Err(expected) = exact.parse::<DataType>()
            {
                let [name, exact] = [&column.name, exact.as_bytes()].map(text::excerpt);
                return Err(Error::failed(format!(
                    "{} declares the column `{name}` as `{exact}`, which is not {expected}",
                    self.component
                ))
                .help("this is a fault in the plugin"));
            }
        }
        Ok(Declaration { applies_types: false, copies: false, reads_named: false, ..declaration })
    }

    /// Shows a mapper one file of its input, and gives whether it wants the next.
    pub fn survey(&self, file: File, records: &mut impl ValueSource) -> Result<bool> {
        let survey =
            self.schema_calls().and_then(|calls| calls.survey).ok_or_else(|| self.lacks("survey"))?;
        let (file, mut inlet) = (raw_schema::lend_file(file), Inlet::new(records));
        let answer = self.component.during(Call::Setup, || {
            // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
            host::in_setup(|| unsafe { survey(self.this, &file, inlet.as_abi()) })
        });
        match (inlet.error, answer) {
            (Some(error), _) => Err(error),
            (None, status::OK | status::END) => Ok(answer == status::OK),
            (None, _) => Err(self.component.setup_error(&ReportedFailure::take())),
        }
    }

    fn lacks(&self, call: &str) -> Error {
        Error::failed(format!("{} needs the call `{call}` of {NAME}, but that is null", self.component))
            .help("this is a fault in the plugin: fill in its tables as partita.h describes")
    }
}

/// An instance of a reducer that checks values as they are emitted.
pub struct Acceptor {
    callee: Callee,
    accept: unsafe extern "C" fn(*mut c_void, Bytes, u32, *mut u64, *mut Bytes) -> i32,
}

impl Acceptor {
    /// Creates an instance of a reducer that declares that it checks values.
    pub fn new(component: &Component, context: &Context) -> Result<Self> {
        let callee = Callee::new(component, Role::Reducer, context, Call::Record)?;
        let accept = callee.instance.schema_calls().and_then(|calls| calls.accept);
        Ok(Self { accept: accept.ok_or_else(|| callee.instance.lacks("accept"))?, callee })
    }

    /// Has the reducer check a value of this input, and adds the nulls that it will skip to `nulls`.
    /// It gives the value's packed form, if the reducer makes one.
    #[inline(always)]
    pub fn accept(&mut self, value: Datum, input: u32, nulls: &mut u64) -> Result<Option<&[u8]>, Fault> {
        let (value, mut packed) = (Bytes::optional(value), Bytes::ABSENT);
        // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
        let status =
            self.callee.call(|this| unsafe { (self.accept)(this, value, input, nulls, &mut packed) });
        // SAFETY: the bytes live until the instance's next call, which this borrow of `self` holds off.
        Fault::check(status, &mut None).map(|()| unsafe { packed.get() })
    }
}
