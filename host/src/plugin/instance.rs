//! Creates and destroys instances. An instance that lacks a call that it needs is refused as it is created.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::os::unix::ffi::OsStrExt;

use partita_abi::{self as abi, Bytes, instance_flag, status};
use partita_sdk::raw_schema::ExtendedSetup;
use partita_sdk::schema::{File, Surroundings, Table};

use super::host::{self, Failure};
use super::{Component, Role};
use crate::error::{Error, Result};
use crate::monitor::{Activity, Call, thread_monitor};

/// What one instance is made for. The fields are those of [`partita_abi::Setup`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Context<'a> {
    /// [`partita_abi::setup_flag`] bits.
    pub flags: u32,
    /// A mapper's file.
    pub file: Option<File<'a>>,
    /// The row of the folders above that file.
    pub folder_row: &'a [u8],
    /// Whether a program wrote that file.
    pub machine_written: bool,
    /// A mapper's `[[input]]` table.
    pub input: u32,
    /// A reducer's partition.
    pub partition: u32,
    /// How many reducers the job has.
    pub reducers: u32,
    /// A reducer's folder for temporary files.
    pub temp: Option<&'a std::path::Path>,
}

/// A live instance, tied to its thread. Every call that its role and flags need is set in its table.
pub struct Instance {
    pub(super) this: *mut c_void,
    pub(super) table: &'static abi::Component,
    pub component: Component,
    /// The [`instance_flag`] bits that it declared, of those that its role has.
    pub flags: u32,
    /// How many partitions a partitioner fills, or 0.
    pub partitions: u32,
    /// How many keys a partitioner wants as a sample, or 0.
    pub sample_size: u32,
}

impl Component {
    pub fn create(&self, context: &Context<'_>) -> Result<Instance> {
        let binding = &*self.0;
        let setup = abi::Setup {
            host: binding.library.host.table(),
            options: binding.options.root(),
            job_folder: Bytes::new(binding.surroundings.folder.as_os_str().as_bytes()),
            file: Bytes::optional(context.file.map(|file| file.name.as_bytes())),
            header: Bytes::optional(context.file.and_then(|file| file.header)),
            flags: context.flags,
            input: context.input,
            input_count: binding.surroundings.input_count,
            partition: context.partition,
            reducers: context.reducers,
        };
        let schemas = &*self.1;
        let (folder_row, machine_written) = (context.folder_row.into(), context.machine_written);
        let table = schemas.table.clone().map(|table| Table { folder_row, machine_written, ..table });
        let given = Surroundings {
            table: table.as_ref(),
            key: Some(&schemas.key),
            values: &schemas.values,
            file: context.file,
            nulls: &schemas.nulls,
            notes: schemas.notes.as_deref(),
            temp: context.temp,
            wants: schemas.wants,
        };
        let sort_key = |text: &[u8]| schemas.sort_key(text);
        let setup = ExtendedSetup::new(setup, &given, &sort_key);
        let table = &binding.library.tables.0[binding.index];
        let create = table.create.expect("checked when the plugin was loaded");
        let mut made = abi::Instance { this: std::ptr::null_mut(), flags: 0, partitions: 0, sample_size: 0 };
        let status = thread_monitor().during(Activity::new(self.label(), Call::Setup), || {
            thread_monitor().tick();
            // SAFETY: all that `setup` points at outlives the call, and `made` is zeroed as the ABI says.
            host::in_setup(|| unsafe { create(setup.as_raw(), &mut made) })
        });
        if status != status::OK {
            return Err(self.setup_error(&Failure::take()));
        }
        let (known_flags, partitions, sample_size) = match self.role() {
            Role::Mapper => (0, 0, 0),
            Role::Partitioner => (instance_flag::IGNORES_VALUE, made.partitions, made.sample_size),
            Role::Reducer => (instance_flag::STATELESS | instance_flag::FOLD, 0, 0),
        };
        let (this, flags) = (made.this, made.flags & known_flags);
        let instance = Instance { this, table, component: self.clone(), flags, partitions, sample_size };
        match instance.missing_call() {
            Some((call, why)) => Err(Error::failed(format!("{self} {why}, but its `{call}` is null"))
                .help("this is a fault in the plugin: fill in its tables as partita.h describes")),
            None => Ok(instance),
        }
    }
}

impl Instance {
    /// A call that the instance needs and lacks, and why it needs it.
    fn missing_call(&self) -> Option<(&'static str, &'static str)> {
        // SAFETY: each is null or was checked when the plugin was loaded, and lives as long as the process.
        match unsafe { (self.table.partitioner.as_ref(), self.table.reducer.as_ref()) } {
            (Some(calls), _) if self.sample_size > 0 && calls.sample.is_none() => {
                Some(("sample", "asks for a sample"))
            }
            (_, Some(calls)) if self.flags & instance_flag::FOLD != 0 => {
                let set = [calls.start.is_some(), calls.merge.is_some(), calls.output.is_some()];
                set.iter().position(|set| !set).map(|i| (["start", "merge", "output"][i], "is a fold"))
            }
            (_, Some(calls)) if calls.reduce.is_none() => Some(("reduce", "is not a fold")),
            _ => None,
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(destroy) = self.table.destroy {
            // SAFETY: `this` came from a successful `create` on this thread, and this is its last call.
            thread_monitor().during(Activity::new(self.component.label(), Call::Finish), || unsafe {
                destroy(self.this)
            });
        }
    }
}
