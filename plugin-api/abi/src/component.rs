//! The tables of functions that a plugin gives the host, and the structs with which an instance is made.

use std::ffi::c_void;

use abi_stable::StableAbi;

use crate::{Bytes, Host, OptionInfo, OptionValue, Output, Record, State, Values};

/// A library's table of contents. It and all that it points at live as long as the process, and
/// never change.
#[repr(C)]
#[derive(StableAbi)]
pub struct Plugin {
    /// Must be [`VERSION`](crate::VERSION).
    pub abi_version: u32,
    /// The plugin's own version, which is only shown to users.
    pub version: Bytes,
    /// One line that says what the plugin is for.
    pub about: Bytes,
    /// An array of the plugin's components.
    pub components: *const Component,
    /// The length of `components`.
    pub component_count: usize,
    /// The names of the host extensions that it cannot do without. A host that lacks one refuses it.
    pub needs: *const Bytes,
    /// The length of `needs`.
    pub need_count: usize,
}

/// A mapper, a partitioner or a reducer: exactly one of those three pointers is set, or none for a
/// [batch](crate::batch) component.
#[repr(C)]
#[derive(StableAbi, Clone, Copy)]
pub struct Component {
    /// What follows the dot in `use = "PLUGIN.COMPONENT"`.
    pub name: Bytes,
    /// One line that says what the component does.
    pub about: Bytes,
    /// An array of the options that the component takes.
    pub options: *const OptionInfo,
    /// The length of `options`.
    pub option_count: usize,
    /// Makes an instance, and fills in `instance`, which arrives zeroed. The host may call it on any
    /// thread, at the same time as other calls.
    pub create: Option<unsafe extern "C" fn(setup: *const Setup, instance: *mut Instance) -> i32>,
    /// Frees an instance, and is its last call. The host does not call it if `create` failed, and may skip
    /// it once the job has failed. May be null.
    pub destroy: Option<unsafe extern "C" fn(this: *mut c_void)>,
    /// Returns the struct of the named extension, which lives as long as the process, or null if the
    /// component lacks it. The host may call it on any thread at any time. May be null.
    pub extension: Option<unsafe extern "C" fn(name: Bytes) -> *const c_void>,
    /// A mapper's functions; null for the other roles.
    pub mapper: *const MapperCalls,
    /// A partitioner's functions; null for the other roles.
    pub partitioner: *const PartitionerCalls,
    /// A reducer's functions; null for the other roles.
    pub reducer: *const ReducerCalls,
}

/// The options of a new instance, and its place in the job. Apart from `host`, it lives until `create`
/// returns.
#[repr(C)]
#[derive(StableAbi)]
pub struct Setup {
    /// The same host that the entry function got.
    pub host: *const Host,
    /// The job's `with` table; empty if it has none.
    pub options: *const OptionValue,
    /// The folder of the job file, as an absolute path.
    pub job_folder: Bytes,
    /// For a mapper, its split's file, named as the job names it; else absent.
    pub file: Bytes,
    /// For a mapper, that file's header record, if the input has `header = true`; else absent.
    pub header: Bytes,
    /// [`setup_flag`] bits. Unknown ones are to be ignored.
    pub flags: u32,
    /// For a mapper, which `[[input]]` table it reads, from 0.
    pub input: u32,
    /// How many `[[input]]` tables the job has.
    pub input_count: u32,
    /// For a reducer that will write output, its partition.
    pub partition: u32,
    /// How many reducers the job has. It is 0 for a map-only job, and in a trial that is made before
    /// `reducers = "auto"` is resolved.
    pub reducers: u32,
}

/// The bits of [`Setup::flags`].
pub mod setup_flag {
    /// The instance only checks the options and declares what it is, before any input is read.
    /// It has no file or header, and is destroyed without another call.
    pub const TRIAL: u32 = 1;
    /// The mapper's input has `header = true`.
    pub const HAS_HEADER: u32 = 2;
    /// The mapper's input has `format = "csv"`.
    pub const CSV: u32 = 4;
}

/// What `create` gives back. Every field but `this` must depend only on the options and the reducer count.
#[repr(C)]
#[derive(StableAbi, Debug)]
pub struct Instance {
    /// The plugin's own pointer, handed to every call of this instance.
    pub this: *mut c_void,
    /// [`instance_flag`] bits.
    pub flags: u32,
    /// How many partitions a partitioner fills, or 0 if it fills as many as there are.
    pub partitions: u32,
    /// How many keys a partitioner wants as a sample, or 0 for no sample. It may get fewer.
    pub sample_size: u32,
}

/// The bits of [`Instance::flags`].
pub mod instance_flag {
    /// The partitioner never reads the value, so the host may combine first and pass none.
    pub const IGNORES_VALUE: u32 = 1;
    /// The reducer carries nothing from key to key, so several instances may share a partition.
    /// Its `finish` is not called.
    pub const STATELESS: u32 = 2;
    /// The reducer is a fold: `start`, `merge` and `output` are called instead of `reduce`.
    pub const FOLD: u32 = 4;
}

/// A mapper's functions. An instance serves one split. The host may make further instances to draw a
/// sample, and discards their output.
#[repr(C)]
#[derive(StableAbi)]
pub struct MapperCalls {
    /// Called for each record, in order. May return `REJECTED`.
    pub map:
        Option<unsafe extern "C" fn(this: *mut c_void, record: *const Record, output: *mut Output) -> i32>,
    /// Called once, after the last record. May be null.
    pub finish: Option<unsafe extern "C" fn(this: *mut c_void, output: *mut Output) -> i32>,
}

/// A partitioner's functions. Its answer must depend only on the arguments, options and sample, because the
/// host may skip or repeat calls.
#[repr(C)]
#[derive(StableAbi)]
pub struct PartitionerCalls {
    /// Stores the record's partition in `answer`. An answer outside `0..reducers` fails the job.
    pub partition: Option<
        unsafe extern "C" fn(
            this: *mut c_void,
            key: Bytes,
            value: Bytes,
            reducers: u32,
            answer: *mut i64,
        ) -> i32,
    >,
    /// Called once, before any `partition`, if [`Instance::sample_size`] is not 0. The keys are
    /// sorted, may repeat, and may be cut short if very long. May be null otherwise.
    pub sample: Option<unsafe extern "C" fn(this: *mut c_void, keys: *const Bytes, count: usize) -> i32>,
}

/// A reducer's functions. An instance serves one partition, and sees its keys in unsigned byte order.
///
/// A fold's `start`, `add` and `merge` are also called on other instances, wherever the host
/// combines, so their results must depend only on their arguments and the options.
#[repr(C)]
#[derive(StableAbi)]
pub struct ReducerCalls {
    /// Called for each key. It need not read every value. May be null for a fold.
    pub reduce: Option<
        unsafe extern "C" fn(this: *mut c_void, key: Bytes, values: *mut Values, output: *mut Output) -> i32,
    >,
    /// Called once, after the partition's last key, even if it had none. May be null.
    pub finish: Option<unsafe extern "C" fn(this: *mut c_void, output: *mut Output) -> i32>,
    /// Writes the state of one value into `state`, which arrives empty.
    pub start: Option<unsafe extern "C" fn(this: *mut c_void, state: *mut State, value: Bytes) -> i32>,
    /// Adds one value to `earlier`, as `start` and then `merge` would, but faster. May be null.
    pub add: Option<unsafe extern "C" fn(this: *mut c_void, earlier: *mut State, value: Bytes) -> i32>,
    /// Merges `later` into `earlier`, whose earliest record comes first. Their other records may
    /// interleave in any way, and the result must not depend on how they were grouped.
    pub merge: Option<unsafe extern "C" fn(this: *mut c_void, earlier: *mut State, later: Bytes) -> i32>,
    /// Called for each key, with the state of all its values.
    pub output:
        Option<unsafe extern "C" fn(this: *mut c_void, key: Bytes, state: Bytes, output: *mut Output) -> i32>,
}
