//! The C functions behind a component, one copy for each type so that its methods are inlined.
//!
//! # Safety
//! Each function here relies on the host to keep the rules of [`partita_abi`]: `this` came from
//! [`create`] for the same type, and every pointer lives until the call returns.

use std::ffi::c_void;

use partita_abi::{self as abi, Bytes, status};

use super::failure::{GUARDED, catch, report};
use super::output::Scratch;
use super::schema::{Loans, read_file};
use super::{datum, items};
use crate::{
    Component, Declaration, Fold, Mapper, Output, Partitioner, Record, Reducer, Result, Setup, SometimesFold,
    State, Values,
};

/// What `this` points at. Its own cache lines keep one thread's writes from slowing another.
#[repr(align(64))]
struct Slot<T> {
    component: T,
    scratch: Scratch,
    host: *const abi::Host,
    /// The latest declaration, which the host reads after the call that made it.
    declared: Option<Box<(Declaration, Loans)>>,
}

/// # Safety
/// See the module.
pub(super) unsafe fn create<T: Component>(
    setup: *const abi::Setup,
    instance: *mut abi::Instance,
    declare: fn(&T, &mut abi::Instance),
) -> i32 {
    GUARDED.set(true);
    // SAFETY: see the module.
    let (host, setup, instance) =
        unsafe { ((*setup).host, Setup::new(setup, T::USES_SCHEMA), &mut *instance) };
    let made = catch(|| {
        let component = T::new(&setup)?;
        declare(&component, instance);
        instance.this =
            Box::into_raw(Box::new(Slot { component, scratch: Scratch::default(), host, declared: None }))
                .cast();
        Ok(())
    });
    // SAFETY: the host is this call's.
    made.map_or_else(|error| unsafe { report(host, error, true) }, |()| status::OK)
}

pub(super) unsafe extern "C" fn destroy<T>(this: *mut c_void) {
    // SAFETY: see the module. This is the instance's last call.
    let slot = unsafe { Box::from_raw(this.cast::<Slot<T>>()) };
    let dropped = catch(|| {
        drop(slot);
        Ok(())
    });
    if let Err(error) = dropped {
        log::error!("while an instance was dropped, it {error}");
    }
}

/// # Safety
/// See the module.
#[inline(always)]
unsafe fn call<T>(this: *mut c_void, body: impl FnOnce(&mut T, &mut Scratch) -> Result) -> i32 {
    // SAFETY: an instance has one call at a time.
    let slot = unsafe { &mut *this.cast::<Slot<T>>() };
    match catch(|| body(&mut slot.component, &mut slot.scratch)) {
        Ok(()) => status::OK,
        // SAFETY: the host made this instance.
        Err(error) => unsafe { report(slot.host, error, false) },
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
    // SAFETY: see the module.
    let is_schema = *unsafe { datum(name) } == *abi::schema::NAME.as_bytes();
    if is_schema { std::ptr::from_ref(calls).cast() } else { std::ptr::null() }
}

unsafe extern "C" fn declare<T: Component>(this: *mut c_void, raw: *mut abi::schema::Declaration) -> i32 {
    let mut said = None;
    // SAFETY: see the module. The slot keeps what `raw` points at until the next declaration.
    unsafe {
        let status = call(this, |component: &mut T, _| component.declare().map(|made| said = Some(made)));
        if let Some(said) = said {
            let (said, loans) =
                &mut **(*this.cast::<Slot<T>>()).declared.insert(Box::new((said, Loans::default())));
            raw.write(loans.declaration(said));
        }
        status
    }
}

unsafe extern "C" fn survey<T: Component>(
    this: *mut c_void,
    file: *const abi::schema::File,
    records: *mut abi::Values,
) -> i32 {
    let mut goes_on = true;
    // SAFETY: see the module. No handle outlives the body.
    let status = unsafe {
        call(this, |mapper: &mut T, _| {
            mapper.survey(&read_file(&*file), &mut Values::new(records)).map(|answer| goes_on = answer)
        })
    };
    if goes_on { status } else { status::END }
}

/// Defines C functions whose bodies run under [`call`], and turn the host's pointers into handles.
macro_rules! callbacks {
    ($($name:ident<$role:ident>($this:ident, $scratch:pat $(, $arg:ident: $type:ty)*) $body:block)*) => {$(
        pub(super) unsafe extern "C" fn $name<T: $role>(this: *mut c_void $(, $arg: $type)*) -> i32 {
            // SAFETY: see the module. No handle outlives the body.
            unsafe { call(this, #[inline(always)] |$this: &mut T, $scratch| $body) }
        }
    )*};
}

callbacks! {
    accept<Component>(reducer, _, value: Bytes, input: u32, nulls: *mut u64) {
        *nulls += reducer.accept(datum(value), input)?;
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

    sample<Partitioner>(partitioner, _, keys: *const Bytes, count: usize) {
        partitioner.sample(&items(keys, count).iter().map(|&key| datum(key)).collect::<Vec<_>>())
    }

    reduce<Reducer>(reducer, scratch, key: Bytes, values: *mut abi::Values, out: *mut abi::Output) {
        reducer.reduce(datum(key), &mut Values::new(values), &mut Output::new(out, scratch))
    }

    finish_reducer<Reducer>(reducer, scratch, out: *mut abi::Output) {
        reducer.finish(&mut Output::new(out, scratch))
    }

    start<Fold>(fold, _, state: *mut abi::State, value: Bytes) {
        fold.start(&mut State::new(state), datum(value))
    }

    add<Fold>(fold, _, earlier: *mut abi::State, value: Bytes) {
        fold.add(&mut State::new(earlier), datum(value))
    }

    merge<Fold>(fold, _, earlier: *mut abi::State, later: Bytes) {
        State::view(&datum(later), |later| fold.merge(&mut State::new(earlier), later))
    }

    output<Fold>(fold, scratch, key: Bytes, state: Bytes, out: *mut abi::Output) {
        State::view(&datum(state), |state| fold.output(datum(key), state, &mut Output::new(out, scratch)))
    }

    finish_fold<Fold>(fold, scratch, out: *mut abi::Output) {
        fold.finish(&mut Output::new(out, scratch))
    }

    finish_either<SometimesFold>(either, scratch, out: *mut abi::Output) {
        let out = &mut Output::new(out, scratch);
        if either.folds() { Fold::finish(either, out) } else { Reducer::finish(either, out) }
    }
}
