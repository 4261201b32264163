//! Creates and destroys instances. An instance that lacks a call that it needs is refused as it is created.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::os::unix::ffi::OsStrExt;

use partita_abi::batch::mapper_flag::{KEEPS_COLUMNS, REPEATS_ROWS};
use partita_abi::batch::{self, BatchCalls};
use partita_abi::sample::{self, SampleCalls};
use partita_abi::split::Splits;
use partita_abi::task::DEFERS_OUTPUT;
use partita_abi::{self as abi, Bytes, instance_flag, status};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Call, thread_monitor};
use partita_runtime::supervisor;
use partita_sdk::Setup;
use partita_sdk::raw_binding::Binder;
use partita_sdk::raw_schema::ExtendedSetup;
use partita_sdk::raw_task::Task;
use partita_sdk::schema::{File, Surroundings};
use partita_std::{KnownTable, Linked};

use super::host::{self, ReportedFailure};
use super::shared::Calls;
use super::{Component, Role, side_data};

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
    /// The absolute path or the URL of a mapper's file, and the number of its split.
    pub split: Option<(&'a [u8], u32)>,
    /// Where that split ends, and how many the job has.
    pub splits: Splits,
    /// The folder for temporary files.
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
    /// Shows `make` the setup of an instance.
    fn with_setup<T>(
        &self,
        context: &Context<'_>,
        binder: Option<&dyn Binder>,
        make: impl FnOnce(&ExtendedSetup) -> T,
    ) -> Result<T> {
        supervisor::check_failures()?;
        supervisor::prepare_thread_for_crashes();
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
        let Context { flags, input, reducers, .. } = *context;
        let linked = self.library().is_none().then(|| Linked {
            table: KnownTable { folder_row, machine_written, ..schemas.table.clone() },
            plugins: Some(Box::new(Calls {
                caller: self.clone(),
                flags,
                file: context.file.map(|file| file.name.into()),
                input,
                reducers,
            })),
        });
        let given = Surroundings {
            key: Some(&schemas.key).filter(|_| self.role() != Role::Mapper),
            values: &schemas.values,
            file: context.file,
            nulls: &schemas.nulls,
            notes: schemas.notes.as_deref(),
            task: Task {
                path: context.split.map(|(path, _)| path),
                split: context.split.map_or(0, |(_, number)| number),
                needs_text: if self.role() == Role::Reducer { [true; 2] } else { schemas.needs_text },
            },
            splits: context.splits,
            temp: context.temp,
            wants: schemas.wants,
        };
        let sort_key = |text: &[u8]| schemas.sort_key(text);
        // A table may depend on the reducer count, which differs in a trial for `auto` and in `verify`.
        let share = |name: &[u8], load: &mut dyn FnMut() -> _| {
            side_data::share(&format!("{} {reducers}", binding.side_data_owner), name, load)
        };
        let setup = ExtendedSetup::new(setup, &given, &sort_key, &share).binding(binder);
        Ok(self.during(Call::Setup, || {
            thread_monitor().tick();
            host::in_setup(|| linked.unwrap_or_default().during(|| make(&setup)))
        }))
    }

    /// Makes a part of a built-in component that is called with no ABI between.
    pub(super) fn create_linked<T>(
        &self,
        context: &Context<'_>,
        make: impl FnOnce(&Setup) -> partita_sdk::Result<T>,
    ) -> Result<T> {
        // SAFETY: all that `setup` points at outlives the call.
        let made = self.with_setup(context, None, |setup| make(&unsafe { setup.as_setup() }))?;
        made.map_err(|error| self.setup_error(&ReportedFailure::of(&error)))
    }

    pub fn create(&self, context: &Context<'_>) -> Result<Instance> {
        self.create_with(context, None)
    }

    /// Creates an instance. If the component takes batches, `binder` answers its requests for columns.
    pub(super) fn create_with(&self, context: &Context<'_>, binder: Option<&dyn Binder>) -> Result<Instance> {
        let table = &self.0.library.tables.0[self.0.index];
        let create = table.create.expect("checked when the plugin was loaded");
        let mut made = abi::Instance { this: std::ptr::null_mut(), flags: 0, partitions: 0, sample_size: 0 };
        // SAFETY: all that `setup` points at outlives the call, and `made` is zeroed as the ABI says.
        let status =
            self.with_setup(context, binder, |setup| unsafe { create(setup.as_raw(), &mut made) })?;
        if status != status::OK {
            return Err(self.setup_error(&ReportedFailure::take()));
        }
        let (known_flags, partitions, sample_size) = match self.role() {
            Role::Mapper if self.takes_batches() => (KEEPS_COLUMNS | REPEATS_ROWS, 0, 0),
            Role::Partitioner if self.takes_batches() => (0, made.partitions, 0),
            Role::Function => (0, 0, 0),
            Role::Mapper => (DEFERS_OUTPUT, 0, 0),
            Role::Partitioner => (instance_flag::IGNORES_VALUE, made.partitions, made.sample_size),
            Role::Reducer => (instance_flag::STATELESS | instance_flag::FOLD | DEFERS_OUTPUT, 0, 0),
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
    /// The component's side of an extension.
    ///
    /// # Safety
    /// `T` is the struct of the extension with this name.
    pub(super) unsafe fn extension<T>(&self, name: &str) -> Option<&'static T> {
        let extension = self.table.extension?;
        // SAFETY: a component answers with null, or with the struct for as long as the process lives.
        self.component
            .during(Call::Setup, || unsafe { extension(Bytes::new(name.as_bytes())).cast::<T>().as_ref() })
    }

    pub(super) fn sample_calls(&self) -> Option<&'static SampleCalls> {
        // SAFETY: this is that extension's struct.
        unsafe { self.extension(sample::NAME) }
    }

    pub(super) fn batch_calls(&self) -> Option<&'static BatchCalls> {
        // SAFETY: this is that extension's struct.
        unsafe { self.extension(batch::NAME) }
    }

    /// Whether it has a `finish` that is never called. The SDK's reducers all have one, and declare that they are
    /// stateless only if it does nothing.
    pub fn has_unused_finish(&self) -> bool {
        // SAFETY: it is null or was checked when the plugin was loaded, and lives as long as the process.
        let has_finish = unsafe { self.table.reducer.as_ref() }.is_some_and(|calls| calls.finish.is_some());
        let library = self.component.0.library;
        has_finish
            && self.flags & instance_flag::STATELESS != 0
            && library.path.is_some()
            && !library.has_layout
    }

    /// A call that the instance needs and lacks, and why it needs it.
    fn missing_call(&self) -> Option<(&'static str, &'static str)> {
        // SAFETY: each is null or was checked when the plugin was loaded, and lives as long as the process.
        match unsafe { (self.table.partitioner.as_ref(), self.table.reducer.as_ref()) } {
            (Some(calls), _)
                if self.sample_size > 0
                    && calls.sample.is_none()
                    && self.sample_calls().and_then(|calls| calls.sample).is_none() =>
            {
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
        let Some(destroy) = self.table.destroy else { return };
        ReportedFailure::take();
        // SAFETY: `this` came from a successful `create` on this thread, and this is its last call.
        self.component.during(Call::Finish, || unsafe { destroy(self.this) });
        let failure = ReportedFailure::take();
        if failure.is_reported() {
            let message =
                format!("{} failed as an instance was dropped: {}", self.component, failure.lines());
            supervisor::fail_later(Error::failed(message));
        }
    }
}
