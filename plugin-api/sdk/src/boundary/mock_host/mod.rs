//! A host in memory, for [`testing`](crate::testing). It calls components through their C tables, as the
//! real host does.

mod batch;
mod services;

use std::os::unix::ffi::OsStrExt;

use partita_abi::{self as abi, Bytes};

use super::schema::ExtendedSetup;
use super::state::OwnedState;
use crate::batch::Builder;
use crate::schema::{Surroundings, Wants};
use crate::testing::{Emitted, Results, Setting};
use crate::{Datum, Entry, Result, Schema, State, WeightedKey};
use batch::Columns;
pub(crate) use batch::Processed;
use services::{Collector, HOST, ValueReader, call_result, take_failure};

/// What [`abi::Setup`] says of an instance's place in the job.
#[derive(Debug, Clone, Default)]
pub(crate) struct InstanceConfig {
    pub file: Option<String>,
    pub header: Option<Vec<u8>>,
    pub flags: u32,
    pub input: u32,
    pub input_count: u32,
    pub partition: u32,
    pub reducers: u32,
    pub key: Option<Schema>,
    pub value: Option<Schema>,
    /// The columns of a batch component, by their names.
    pub columns: Vec<(String, Builder)>,
}

/// An instance of a component. A method that belongs to another role panics.
pub(crate) struct Instance {
    table: abi::Component,
    created: abi::Instance,
    columns: Columns,
}

const HAS_CALL: &str = "the harness keeps to the component's role";

/// Calls the function `$call` of the role `$role`.
macro_rules! call {
    ($instance:ident.$role:ident.$call:ident($($argument:expr),*)) => {{
        // SAFETY: an entry's tables are constants, the instance is live, and each argument points at
        // a local or a borrow of the calling method.
        let status = unsafe {
            let call = $instance.table.$role.as_ref().and_then(|calls| calls.$call);
            call.expect(HAS_CALL)($instance.created.this, $($argument),*)
        };
        call_result(status)
    }};
}

fn raw(datum: Datum) -> Bytes {
    Bytes::optional(datum.optional())
}

impl Instance {
    pub fn create(entry: Entry, options: &Setting, config: &InstanceConfig) -> Result<Self> {
        let table = entry.0;
        let (mut children, job_folder) = (Vec::new(), std::env::current_dir()?);
        let options = option_tree(None, options, &mut children);
        let setup = abi::Setup {
            host: &raw const HOST,
            options: &raw const options,
            job_folder: Bytes::new(job_folder.as_os_str().as_bytes()),
            file: Bytes::optional(config.file.as_deref().map(str::as_bytes)),
            header: Bytes::optional(config.header.as_deref()),
            flags: config.flags,
            input: config.input,
            input_count: config.input_count,
            partition: config.partition,
            reducers: config.reducers,
        };
        let undeclared = Schema::undeclared("key");
        let wants = Wants { columns: true, ..Wants::default() };
        let given = Surroundings {
            key: Some(config.key.as_ref().unwrap_or(&undeclared)).filter(|_| table.mapper.is_null()),
            values: config.value.as_slice(),
            wants,
            ..Surroundings::default()
        };
        let columns = Columns::new(config.columns.clone());
        let setup = ExtendedSetup::new(setup, &given, &|text| Some(text.to_vec()), &|_, load| load());
        let setup = setup.binding(Some(&columns));
        let mut created =
            abi::Instance { this: std::ptr::null_mut(), flags: 0, partitions: 0, sample_size: 0 };
        let create = table.create.expect("every entry can create");
        // SAFETY: all that the setup points at outlasts the call.
        let status = unsafe { create(setup.as_raw(), &raw mut created) };
        drop(setup);
        columns.refusal.take().map_or_else(|| call_result(status), Err)?;
        Ok(Self { table, created, columns })
    }

    pub fn declared(&self) -> &abi::Instance {
        &self.created
    }

    pub fn map(&mut self, record: &[u8], offset: u64) -> Result<Results> {
        let record = abi::Record { text: Bytes::new(record), offset };
        Collector::gather(|out| call!(self.mapper.map(&raw const record, out)))
    }

    pub fn finish(&mut self) -> Result<Results> {
        Collector::gather(|out| {
            if self.table.mapper.is_null() {
                call!(self.reducer.finish(out))
            } else {
                call!(self.mapper.finish(out))
            }
        })
    }

    pub fn sample(&mut self, keys: &[WeightedKey]) -> Result {
        let lend = |one: &WeightedKey| abi::sample::WeightedKey {
            key: raw(one.key),
            records: one.records,
            bytes: one.bytes,
        };
        let keys: Vec<_> = keys.iter().map(lend).collect();
        // SAFETY: every partitioner of the SDK answers this name with this constant struct. The instance is live,
        // and the keys outlast the call.
        call_result(unsafe {
            let calls = self.table.extension.expect(HAS_CALL)(Bytes::new(abi::sample::NAME.as_bytes()));
            (*calls.cast::<abi::sample::SampleCalls>()).sample.expect(HAS_CALL)(
                self.created.this,
                keys.as_ptr(),
                keys.len(),
            )
        })
    }

    pub fn partition(&mut self, key: Datum, value: Datum, reducers: u32) -> Result<i64> {
        let mut answer = 0;
        call!(self.partitioner.partition(raw(key), raw(value), reducers, &raw mut answer))?;
        Ok(answer)
    }

    pub fn reduce(&mut self, key: Datum, values: &[Emitted]) -> Result<Results> {
        let mut reader = ValueReader::new(values);
        Collector::gather(|out| call!(self.reducer.reduce(raw(key), reader.as_raw(), out)))
    }

    pub fn start(&mut self, value: Datum) -> Result<Vec<u8>> {
        change_state(&[], |state| call!(self.reducer.start(state, raw(value))))
    }

    pub fn add(&mut self, earlier: &[u8], value: Datum) -> Result<Vec<u8>> {
        change_state(earlier, |state| call!(self.reducer.add(state, raw(value))))
    }

    pub fn merge(&mut self, earlier: &[u8], later: &[u8]) -> Result<Vec<u8>> {
        change_state(earlier, |state| call!(self.reducer.merge(state, Bytes::new(later))))
    }

    pub fn output(&mut self, key: Datum, state: &[u8]) -> Result<Results> {
        Collector::gather(|out| call!(self.reducer.output(raw(key), Bytes::new(state), out)))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(destroy) = self.table.destroy {
            // SAFETY: `this` came from this table's `create`, and this is the instance's last call.
            unsafe { destroy(self.created.this) };
        }
        if let Some(failure) = take_failure().filter(|_| !std::thread::panicking()) {
            panic!("while it was dropped, the component {failure}");
        }
    }
}

/// Runs `change` on a state that holds `bytes`, and returns the new state.
fn change_state(bytes: &[u8], change: impl FnOnce(*mut abi::State) -> Result) -> Result<Vec<u8>> {
    let mut owned = OwnedState::default();
    let raw = owned.as_raw();
    let mut handle = raw;
    // SAFETY: `owned` outlasts the handle, which is not used while `change` runs.
    let state = unsafe { State::new(&mut handle) };
    state.set_bytes(bytes)?;
    change(raw)?;
    Ok(state.to_vec())
}

/// Converts `setting` to a C node, which points into it and into `children`. Its texts lack the final zero
/// byte, which only C plugins need.
fn option_tree(
    name: Option<&str>,
    setting: &Setting,
    children: &mut Vec<Vec<abi::OptionValue>>,
) -> abi::OptionValue {
    let (mut integer, mut number, mut text, mut items) = (0, 0.0, Bytes::ABSENT, Vec::new());
    match setting {
        Setting::Boolean(value) => integer = i64::from(*value),
        Setting::Integer(value) => integer = *value,
        Setting::Float(value) => number = *value,
        Setting::Text(value) => text = Bytes::new(value.as_bytes()),
        Setting::List(list) => items.extend(list.iter().map(|item| option_tree(None, item, children))),
        Setting::Table(table) => {
            items.extend(table.iter().map(|(name, item)| option_tree(Some(name), item, children)));
        }
    }
    let (name, kind) = (Bytes::optional(name.map(str::as_bytes)), setting.kind());
    let node = abi::OptionValue {
        name,
        kind,
        integer,
        number,
        text,
        items: items.as_ptr(),
        item_count: items.len(),
    };
    children.push(items);
    node
}
