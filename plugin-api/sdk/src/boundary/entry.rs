//! A component's line in its plugin's table of contents.

use std::ptr::null;

use partita_abi::instance_flag::{FOLD, IGNORES_VALUE, STATELESS};
use partita_abi::{self as abi, Bytes};

use super::calls;
use crate::{Component, Fold, Mapper, Partitioner, Reducer, SometimesFold};

/// A component, its role and its name, for [`export!`](crate::export). The name is what follows the
/// dot in `use = "PLUGIN.COMPONENT"`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Entry(pub(super) abi::Component);

/// The entry of `$type`, whose `create` fills in the instance's declarations with `$declare`.
macro_rules! entry {
    ($name:ident, $type:ident: $role:ident, $declare:expr) => {{
        unsafe extern "C" fn create<T: $role>(setup: *const abi::Setup, made: *mut abi::Instance) -> i32 {
            // SAFETY: only the host calls this, as `Component::create`.
            unsafe { calls::create::<T>(setup, made, $declare) }
        }
        abi::Component { create: Some(create::<$type>), ..described::<$type>($name) }
    }};
}

impl Entry {
    /// A [`Mapper`].
    pub const fn mapper<T: Mapper>(name: &'static str) -> Self {
        let mapper = const {
            &abi::MapperCalls { map: Some(calls::map::<T>), finish: Some(calls::finish_mapper::<T>) }
        };
        Self(abi::Component { mapper, ..entry!(name, T: Mapper, |_, _| {}) })
    }

    /// A [`Partitioner`].
    pub const fn partitioner<T: Partitioner>(name: &'static str) -> Self {
        let partitioner = const {
            &abi::PartitionerCalls {
                partition: Some(calls::partition::<T>),
                sample: Some(calls::sample::<T>),
            }
        };
        Self(abi::Component { partitioner, ..entry!(name, T: Partitioner, declare_partitioner) })
    }

    /// A [`Reducer`].
    pub const fn reducer<T: Reducer>(name: &'static str) -> Self {
        let reducer = const {
            &abi::ReducerCalls {
                reduce: Some(calls::reduce::<T>),
                finish: Some(calls::finish_reducer::<T>),
                start: None,
                add: None,
                merge: None,
                output: None,
            }
        };
        Self(abi::Component { reducer, ..entry!(name, T: Reducer, declare_reducer) })
    }

    /// A reducer that is a [`Fold`].
    pub const fn fold<T: Fold>(name: &'static str) -> Self {
        let reducer = const { &fold_calls::<T>() };
        Self(abi::Component { reducer, ..entry!(name, T: Fold, declare_fold) })
    }

    /// A reducer that is [`SometimesFold`].
    pub const fn sometimes_fold<T: SometimesFold>(name: &'static str) -> Self {
        let reducer = const {
            &abi::ReducerCalls {
                reduce: Some(calls::reduce::<T>),
                finish: Some(calls::finish_either::<T>),
                ..fold_calls::<T>()
            }
        };
        Self(abi::Component { reducer, ..entry!(name, T: SometimesFold, declare_either) })
    }
}

const fn described<T: Component>(name: &'static str) -> abi::Component {
    abi::Component {
        name: Bytes::new(name.as_bytes()),
        about: Bytes::new(T::ABOUT.as_bytes()),
        // An `Opt` is a transparent `OptionInfo`.
        options: T::OPTIONS.as_ptr().cast(),
        option_count: T::OPTIONS.len(),
        create: None,
        destroy: Some(calls::destroy::<T>),
        extension: if T::USES_SCHEMA { Some(calls::extension::<T>) } else { None },
        mapper: null(),
        partitioner: null(),
        reducer: null(),
    }
}

const fn fold_calls<T: Fold>() -> abi::ReducerCalls {
    abi::ReducerCalls {
        reduce: None,
        finish: Some(calls::finish_fold::<T>),
        start: Some(calls::start::<T>),
        add: Some(calls::add::<T>),
        merge: Some(calls::merge::<T>),
        output: Some(calls::output::<T>),
    }
}

fn declare_partitioner<T: Partitioner>(partitioner: &T, instance: &mut abi::Instance) {
    instance.flags = if T::IGNORES_VALUE { IGNORES_VALUE } else { 0 };
    instance.partitions = partitioner.partitions().unwrap_or(0);
    instance.sample_size = partitioner.sample_size();
}

fn declare_reducer<T: Reducer>(_: &T, instance: &mut abi::Instance) {
    instance.flags = if T::STATELESS { STATELESS } else { 0 };
}

fn declare_fold<T: Fold>(_: &T, instance: &mut abi::Instance) {
    instance.flags = if T::STATELESS { FOLD | STATELESS } else { FOLD };
}

fn declare_either<T: SometimesFold>(either: &T, instance: &mut abi::Instance) {
    if either.folds() { declare_fold(either, instance) } else { declare_reducer(either, instance) }
}
