//! The C functions behind a component, one copy for each type so that its methods are inlined.
//!
//! # Safety
//! Each function here relies on the host to keep the rules of [`partita_abi`]: `this` came from
//! [`create`] for the same type, and every pointer lives until the call returns.

use std::ffi::c_void;

use partita_abi::batch::{ArrowArray, ArrowSchema, BatchCalls};
use partita_abi::{self as abi, Bytes, status};

use super::failure::{CATCHES_PANICS, catch, report};
use super::output::Scratch;
use super::schema::{Loans, read_file};
use super::{datum, items};
use crate::{
    Batch, BatchComponent, BatchOutput, Component, Declaration, Fold, Mapper, Output, Partitioner, Record,
    Reducer, Result, Setup, SometimesFold, State, Values, WeightedKey,
};

/// What `this` points at. It is aligned to a cache line, so that one thread's writes do not slow another.
#[repr(align(64))]
struct InstanceData<T> {
    component: T,
    scratch: Scratch,
    host: *const abi::Host,
    /// The latest declaration, which the host reads after the call that made it.
    declared: Option<Box<(Declaration, Loans)>>,
}

/// Makes an instance of `T`. `declare` fills in the flags and counts of its role. `probe` comes first, so that any spare
/// instance that `declare` relies on is gone before the real one takes what it needs, such as a file.
///
/// # Safety
/// The host passed both pointers to the running `create`.
pub(super) unsafe fn create<T: Component>(
    setup: *const abi::Setup,
    instance: *mut abi::Instance,
    probe: fn(&Setup) -> Result<bool>,
    declare: fn(&T, &Setup, &mut abi::Instance) -> Result,
) -> i32 {
    CATCHES_PANICS.set(true);
    // SAFETY: the host keeps both structs valid until `create` returns, and `T::new` cannot keep `setup`.
    let (host, setup, instance) =
        unsafe { ((*setup).host, Setup::new(setup, T::USES_SCHEMA), &mut *instance) };
    let created = catch(|| {
        probe(&setup)?;
        let component = T::new(&setup)?;
        declare(&component, &setup, instance)?;
        instance.flags |= if T::DEFERS_OUTPUT { abi::task::DEFERS_OUTPUT } else { 0 };
        instance.this = Box::into_raw(Box::new(InstanceData {
            component,
            scratch: Scratch::new(setup.task().needs_text),
            host,
            declared: None,
        }))
        .cast();
        Ok(())
    });
    // SAFETY: `host` came from this call's setup.
    created.map_or_else(|error| unsafe { report(host, error, true) }, |()| status::OK)
}

pub(super) unsafe extern "C" fn destroy<T>(this: *mut c_void) {
    // SAFETY: `this` is the box that `create` leaked, and this is the instance's last call.
    let data = unsafe { Box::from_raw(this.cast::<InstanceData<T>>()) };
    let host = data.host;
    let dropped = catch(|| {
        drop(data);
        Ok(())
    });
    if let Err(error) = dropped {
        // SAFETY: `host` made this instance, and so is the one that is calling it.
        unsafe { report(host, error, false) };
    }
}

/// Runs `body` on an instance, and reports its error or panic to the host.
///
/// # Safety
/// `this` came from `create::<T>`, and no other call of that instance is running.
#[inline(always)]
unsafe fn call<T>(this: *mut c_void, body: impl FnOnce(&mut T, &mut Scratch) -> Result) -> i32 {
    // SAFETY: `this` points at an `InstanceData<T>`, and an instance has one call at a time.
    let data = unsafe { &mut *this.cast::<InstanceData<T>>() };
    match catch(|| body(&mut data.component, &mut data.scratch)) {
        Ok(()) => status::OK,
        // SAFETY: `data.host` is the host that made this instance, and so the one that is calling it.
        Err(error) => unsafe { report(data.host, error, false) },
    }
}

pub(super) unsafe extern "C" fn extension<T: Component>(name: Bytes) -> *const c_void {
    let calls = const {
        &abi::schema::SchemaCalls {
            declare: Some(declare::<T>),
            survey: Some(survey::<T>),
            accept: Some(accept::<T>),
        }
    };
    // SAFETY: the host keeps `name` valid until this call returns.
    let is_schema = *unsafe { datum(name) } == *abi::schema::NAME.as_bytes();
    if is_schema && T::USES_SCHEMA { std::ptr::from_ref(calls).cast() } else { std::ptr::null() }
}

pub(super) unsafe extern "C" fn partitioner_extension<T: Partitioner>(name: Bytes) -> *const c_void {
    let calls = const { &abi::sample::SampleCalls { sample: Some(weighted_sample::<T>) } };
    // SAFETY: the host keeps `name` valid until this call returns.
    unsafe {
        if *datum(name) == *abi::sample::NAME.as_bytes() {
            std::ptr::from_ref(calls).cast()
        } else {
            extension::<T>(name)
        }
    }
}

pub(super) unsafe extern "C" fn batch_extension<T: BatchComponent>(name: Bytes) -> *const c_void {
    let calls = const { &BatchCalls { role: T::ROLE as u32, process: Some(process::<T>) } };
    // SAFETY: the host keeps `name` valid until this call returns.
    unsafe {
        if *datum(name) == *abi::batch::NAME.as_bytes() {
            std::ptr::from_ref(calls).cast()
        } else {
            extension::<T>(name)
        }
    }
}

unsafe extern "C" fn declare<T: Component>(this: *mut c_void, raw: *mut abi::schema::Declaration) -> i32 {
    let mut declaration = None;
    // SAFETY: `this` is an instance of `T` with no other call running, and `raw` is valid for this call.
    // The instance keeps all that is written there alive until its next declaration.
    unsafe {
        let status =
            call(this, |component: &mut T, _| component.declare().map(|new| declaration = Some(new)));
        if let Some(declaration) = declaration {
            let (declaration, loans) = &mut **(*this.cast::<InstanceData<T>>())
                .declared
                .insert(Box::new((declaration, Loans::default())));
            raw.write(loans.declaration(declaration));
        }
        status
    }
}

unsafe extern "C" fn survey<T: Component>(
    this: *mut c_void,
    file: *const abi::schema::File,
    records: *mut abi::Values,
) -> i32 {
    let mut wants_next_file = true;
    // SAFETY: `this` is an instance of `T`. `file` and `records` are valid for this call, and the mapper
    // only borrows them.
    let status = unsafe {
        call(this, |mapper: &mut T, _| {
            mapper
                .survey(&read_file(&*file), Values::new(&mut { records }))
                .map(|answer| wants_next_file = answer)
        })
    };
    if wants_next_file { status } else { status::END }
}

/// Defines C functions whose bodies run under [`call`], and turn the host's pointers into handles.
macro_rules! callbacks {
    ($($name:ident<$role:ident>($this:ident, $scratch:pat $(, $arg:ident: $type:ty)*) $body:block)*) => {$(
        pub(super) unsafe extern "C" fn $name<T: $role>(this: *mut c_void $(, $arg: $type)*) -> i32 {
            // SAFETY: `this` is an instance of `T`. The host's pointers are valid for this call, and the
            // component only borrows the handles that wrap them.
            unsafe { call(this, #[inline(always)] |$this: &mut T, $scratch| $body) }
        }
    )*};
}

callbacks! {
    accept<Component>(reducer, scratch, value: Bytes, input: u32, nulls: *mut u64, packed: *mut Bytes) {
        scratch.value.clear();
        *nulls += reducer.accept(datum(value), input, &mut scratch.value)?;
        *packed = Bytes::optional(Some(&scratch.value[..]).filter(|bytes| !bytes.is_empty()));
        Ok(())
    }

    map<Mapper>(mapper, scratch, record: *const abi::Record, out: *mut abi::Output) {
        let abi::Record { text, offset } = *record;
        let record = Record { bytes: std::slice::from_raw_parts(text.data, text.len), offset };
        mapper.map(record, &mut Output::new(out, scratch))
    }

    finish_mapper<Mapper>(mapper, scratch, out: *mut abi::Output) {
        mapper.finish(&mut Output::new(out, scratch))
    }

    partition<Partitioner>(partitioner, _, key: Bytes, value: Bytes, reducers: u32, answer: *mut i64) {
        *answer = partitioner.partition(datum(key), datum(value), reducers)?;
        Ok(())
    }

    process<BatchComponent>(component, _, schema: *const ArrowSchema, batch: *mut ArrowArray, out: *mut abi::batch::BatchOutput) {
        component.process(Batch::new(schema, batch), &mut BatchOutput::new(out))
    }

    sample<Partitioner>(partitioner, _, keys: *const Bytes, count: usize) {
        partitioner.sample(&items(keys, count).iter().map(|&key| datum(key)).collect::<Vec<_>>())
    }

    weighted_sample<Partitioner>(partitioner, _, keys: *const abi::sample::WeightedKey, count: usize) {
        let keys = items(keys, count).iter();
        let keys = keys.map(|one| WeightedKey { key: datum(one.key), records: one.records, bytes: one.bytes });
        partitioner.weighted_sample(&Vec::from_iter(keys))
    }

    reduce<Reducer>(reducer, scratch, key: Bytes, values: *mut abi::Values, out: *mut abi::Output) {
        reducer.reduce(datum(key), Values::new(&mut { values }), &mut Output::new(out, scratch))
    }

    finish_reducer<Reducer>(reducer, scratch, out: *mut abi::Output) {
        reducer.finish(&mut Output::new(out, scratch))
    }

    start<Fold>(fold, _, state: *mut abi::State, value: Bytes) {
        fold.start(State::new(&mut { state }), datum(value))
    }

    add<Fold>(fold, _, earlier: *mut abi::State, value: Bytes) {
        fold.add(State::new(&mut { earlier }), datum(value))
    }

    merge<Fold>(fold, _, earlier: *mut abi::State, later: Bytes) {
        State::view(&datum(later), |later| fold.merge(State::new(&mut { earlier }), later))
    }

    output<Fold>(fold, scratch, key: Bytes, state: Bytes, out: *mut abi::Output) {
        State::view(&datum(state), |state| fold.output(datum(key), state, &mut Output::new(out, scratch)))
    }

    finish_fold<Fold>(fold, scratch, out: *mut abi::Output) {
        fold.finish(&mut Output::new(out, scratch))
    }

    finish_sometimes_fold<SometimesFold>(reducer, scratch, out: *mut abi::Output) {
        let out = &mut Output::new(out, scratch);
        if reducer.folds() { Fold::finish(reducer, out) } else { Reducer::finish(reducer, out) }
    }
}
