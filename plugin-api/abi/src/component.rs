//! What a plugin does for the host.

use std::ffi::c_void;

use abi_stable::StableAbi;

use crate::{Bytes, Host, OptionInfo, OptionValue, Output, Record, State, Values};

/// A library's table of contents. It and all that it points at live as long as the process, and
/// never change.
#[repr(C)]
#[derive(StableAbi)]
pub struct Plugin {
    /// [`VERSION`](crate::VERSION).
    pub abi_version: u32,
    /// The plugin's own version, for people.
    pub version: Bytes,
    /// One line on what it is for.
    pub about: Bytes,
    /// Its components.
    pub components: *const Component,
    /// How many components there are.
    pub component_count: usize,
    /// The names of the host extensions that it cannot do without. A host that lacks one refuses it.
    pub needs: *const Bytes,
    /// How many such names there are.
    pub need_count: usize,
}

/// A mapper, a partitioner or a reducer: exactly one of those three pointers is set.
#[repr(C)]
#[derive(StableAbi, Clone, Copy)]
pub struct Component {
    /// What follows the dot in `use = "PLUGIN.COMPONENT"`.
    pub name: Bytes,
    /// One line on what it does.
    pub about: Bytes,
    /// The options that it takes.
    pub options: *const OptionInfo,
    /// How many options there are.
    pub option_count: usize,
    /// Makes an instance, and fills in `instance`, which arrives zeroed. Any thread, at the same
    /// time as other calls.
    pub create: Option<unsafe extern "C" fn(setup: *const Setup, instance: *mut Instance) -> i32>,
    /// Frees an instance: its last call. It is not made if `create` failed, and may not be once
    /// the job has. May be null.
    pub destroy: Option<unsafe extern "C" fn(this: *mut c_void)>,
    /// The struct of the extension with this name, which lives as long as the process, or null
    /// if the component lacks it. Any thread, any time. May be null.
    pub extension: Option<unsafe extern "C" fn(name: Bytes) -> *const c_void>,
    /// Set for a mapper.
    pub mapper: *const MapperCalls,
    /// Set for a partitioner.
    pub partitioner: *const PartitionerCalls,
    /// Set for a reducer.
    pub reducer: *const ReducerCalls,
}

/// What an instance is made for. Apart from `host`, it lives until `create` returns.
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
    /// How many reducers the job has. 0 for a map-only job, and in a trial while `"auto"` is open.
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

/// What `create` gives back. All but `this` must follow from the options and the reducer count.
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

/// A mapper. An instance serves one split. Others map records for a sample, and leave no trace.
#[repr(C)]
#[derive(StableAbi)]
pub struct MapperCalls {
    /// Called for each record, in order. May return `REJECTED`.
    pub map:
        Option<unsafe extern "C" fn(this: *mut c_void, record: *const Record, output: *mut Output) -> i32>,
    /// Called once, after the last record. May be null.
    pub finish: Option<unsafe extern "C" fn(this: *mut c_void, output: *mut Output) -> i32>,
}

/// A partitioner. Its answer follows from the arguments, options and sample alone, so the host may
/// skip or repeat calls.
#[repr(C)]
#[derive(StableAbi)]
pub struct PartitionerCalls {
    /// Stores the record's partition in `answer`. Outside `0..reducers` the job fails.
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

/// A reducer. An instance serves one partition, and sees its keys in unsigned byte order.
///
/// A fold's `start`, `add` and `merge` are also called on other instances, wherever the host
/// combines, so their results must follow from their arguments and the options alone.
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
    /// Does what `merge` would do with the `start` of `value`, but faster. May be null.
    pub add: Option<unsafe extern "C" fn(this: *mut c_void, earlier: *mut State, value: Bytes) -> i32>,
    /// Merges `later` into `earlier`, whose earliest record comes first. Their other records may
    /// interleave in any way, and the result must not depend on how they were grouped.
    pub merge: Option<unsafe extern "C" fn(this: *mut c_void, earlier: *mut State, later: Bytes) -> i32>,
    /// Called for each key, with the state of all its values.
    pub output:
        Option<unsafe extern "C" fn(this: *mut c_void, key: Bytes, state: Bytes, output: *mut Output) -> i32>,
}
