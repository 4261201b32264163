//! Builds the C table of one component, at compile time.

use std::ptr::null;

use partita_abi::batch::mapper_flag::{KEEPS_COLUMNS, REPEATS_ROWS};
use partita_abi::instance_flag::{FOLD, IGNORES_VALUE, STATELESS};
use partita_abi::{self as abi, Bytes};

use super::schema::bits;
use super::{calls, finish};
use crate::batch::{ByRowMapper, ByRowPartitioner};
use crate::{
    BatchComponent, Component, Fold, Mapper, Opt, Partitioner, Reducer, Result, RowMapper, RowPartitioner,
    Setup, SometimesFold,
};

/// A component, its role and its name, for [`export!`](crate::export). The name is what follows the
/// dot in `use = "PLUGIN.COMPONENT"`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Entry(pub(super) abi::Component);

/// The entry of `$type`, whose `create` fills in the instance's declarations with `$declare`.
macro_rules! entry {
    ($name:ident, $type:ident: $role:ident, $probe:expr, $declare:expr) => {{
        unsafe extern "C" fn create<T: $role>(setup: *const abi::Setup, instance: *mut abi::Instance) -> i32 {
            // SAFETY: only the host calls this, with a setup and an instance that are valid for the call.
            unsafe { calls::create::<T>(setup, instance, $probe, $declare) }
        }
        abi::Component { create: Some(create::<$type>), ..without_role::<$type>($name) }
    }};
}

impl Entry {
    /// Lists the [`Mapper`] `T` under `name`.
    pub const fn mapper<T: Mapper>(name: &'static str) -> Self {
        let mapper = const {
            &abi::MapperCalls { map: Some(calls::map::<T>), finish: Some(calls::finish_mapper::<T>) }
        };
        Self(abi::Component { mapper, ..entry!(name, T: Mapper, |_| Ok(false), |_, _, _| Ok(())) })
    }

    /// Lists the [`Partitioner`] `T` under `name`.
    pub const fn partitioner<T: Partitioner>(name: &'static str) -> Self {
        let partitioner = const {
            &abi::PartitionerCalls {
                partition: Some(calls::partition::<T>),
                sample: Some(calls::sample::<T>),
            }
        };
        let extension = Some(calls::partitioner_extension::<T> as _);
        Self(abi::Component {
            partitioner,
            extension,
            ..entry!(name, T: Partitioner, |_| Ok(false), declare_partitioner)
        })
    }

    /// Lists the [`RowPartitioner`] `T` under `name`.
    pub const fn row_partitioner<T: RowPartitioner>(name: &'static str) -> Self {
        Self::batch::<ByRowPartitioner<T>>(name)
    }

    /// Lists the [`RowMapper`] `T` under `name`.
    pub const fn row_mapper<T: RowMapper>(name: &'static str) -> Self {
        Self::batch::<ByRowMapper<T>>(name)
    }

    /// Lists the [`BatchComponent`] `T` under `name`.
    pub const fn batch<T: BatchComponent>(name: &'static str) -> Self {
        let extension = Some(calls::batch_extension::<T> as _);
        Self(abi::Component { extension, ..entry!(name, T: BatchComponent, |_| Ok(false), declare_batch) })
    }

    pub(crate) fn options(&self) -> &'static [Opt] {
        // SAFETY: these are the component's constant `OPTIONS`.
        unsafe { super::items(self.0.options.cast(), self.0.option_count) }
    }

    pub(super) const fn any_takes_batches(mut entries: &[Self]) -> bool {
        while let [Self(first), rest @ ..] = entries {
            if first.mapper.is_null() && first.partitioner.is_null() && first.reducer.is_null() {
                return true;
            }
            entries = rest;
        }
        false
    }

    /// Lists the [`Reducer`] `T` under `name`.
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
        Self(abi::Component {
            reducer,
            ..entry!(name, T: Reducer, is_stateless_reducer::<T>, declare_reducer)
        })
    }

    /// Lists the [`Fold`] `T` under `name`. A job uses it as its reducer.
    pub const fn fold<T: Fold>(name: &'static str) -> Self {
        let reducer = const { &fold_calls::<T>() };
        Self(abi::Component { reducer, ..entry!(name, T: Fold, is_stateless_fold::<T>, declare_fold) })
    }

    /// Lists a reducer whose options decide whether it is a fold. See [`SometimesFold`].
    pub const fn sometimes_fold<T: SometimesFold>(name: &'static str) -> Self {
        let reducer = const {
            &abi::ReducerCalls {
                reduce: Some(calls::reduce::<T>),
                finish: Some(calls::finish_sometimes_fold::<T>),
                ..fold_calls::<T>()
            }
        };
        Self(abi::Component {
            reducer,
            ..entry!(name, T: SometimesFold, |_| Ok(false), declare_sometimes_fold)
        })
    }
}

/// The fields that every role shares. The caller sets `create` and one role's functions.
const fn without_role<T: Component>(name: &'static str) -> abi::Component {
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

fn declare_partitioner<T: Partitioner>(partitioner: &T, _: &Setup, instance: &mut abi::Instance) -> Result {
    instance.flags = if partitioner.ignores_value() { IGNORES_VALUE } else { 0 };
    instance.partitions = partitioner.partitions().unwrap_or(0);
    instance.sample_size = partitioner.sample_size();
    Ok(())
}

fn declare_batch<T: BatchComponent>(component: &T, _: &Setup, instance: &mut abi::Instance) -> Result {
    instance.flags = bits([(T::KEEPS_COLUMNS, KEEPS_COLUMNS), (T::REPEATS_ROWS, REPEATS_ROWS)]);
    instance.partitions = component.partitions().unwrap_or(0);
    Ok(())
}

fn is_stateless_reducer<T: Reducer>(setup: &Setup) -> Result<bool> {
    Ok(T::STATELESS && !finish::is_own(setup, false, T::finish)?)
}

fn is_stateless_fold<T: Fold>(setup: &Setup) -> Result<bool> {
    Ok(T::STATELESS && !finish::is_own(setup, true, T::finish)?)
}

fn declare_reducer<T: Reducer>(_: &T, setup: &Setup, instance: &mut abi::Instance) -> Result {
    instance.flags = if is_stateless_reducer::<T>(setup)? { STATELESS } else { 0 };
    Ok(())
}

fn declare_fold<T: Fold>(_: &T, setup: &Setup, instance: &mut abi::Instance) -> Result {
    instance.flags = if is_stateless_fold::<T>(setup)? { FOLD | STATELESS } else { FOLD };
    Ok(())
}

fn declare_sometimes_fold<T: SometimesFold>(
    reducer: &T,
    setup: &Setup,
    instance: &mut abi::Instance,
) -> Result {
    if reducer.folds() {
        declare_fold(reducer, setup, instance)
    } else {
        declare_reducer(reducer, setup, instance)
    }
}
