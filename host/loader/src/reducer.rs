//! Safe wrappers for the calls of reducers and folds. The caller notes each key on the monitor first.
#![allow(unsafe_code)]

use std::ffi::c_void;

use partita_abi::{self as abi, Bytes, instance_flag, status};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Activity, Call};

use super::calls::{CHECKED, Callee, Fault};
use super::outlet::{Datum, Inlet, Outlet, Sink, ValueSource};
use super::state::{Loan, StateBuffer};
use super::{Component, Context, Instance, Role};

type StateCall = unsafe extern "C" fn(*mut c_void, *mut abi::State, Bytes) -> i32;

/// What a fold takes into a state.
#[derive(Debug, Clone, Copy)]
pub enum Operand<'a> {
    /// One value.
    Value(Datum<'a>),
    /// The state of some values.
    State(&'a [u8]),
}

/// A reducer's instance. A fold is called through `start`, `fold` and `output`, and any other reducer through
/// `reduce`.
pub struct Reducer {
    callee: Callee,
    calls: &'static abi::ReducerCalls,
    /// Holds the state of a single value, which a fold that has no `add` then merges.
    single: StateBuffer,
}

impl Reducer {
    pub fn new(component: &Component, context: &Context) -> Result<Self> {
        let callee = Callee::new(component, Role::Reducer, context, Call::Key)?;
        // SAFETY: a reducer has this table, for as long as the process lives.
        let calls = unsafe { &*callee.instance.table.reducer };
        Ok(Self { callee, calls, single: StateBuffer::default() })
    }

    pub fn instance(&self) -> &Instance {
        &self.callee.instance
    }

    /// Reduces one key.
    #[inline(always)]
    pub fn reduce(
        &mut self,
        key: Datum,
        values: &mut impl ValueSource,
        outlet: &mut Outlet<impl Sink>,
    ) -> Result<(), Fault> {
        let (reduce, key) = (self.calls.reduce.expect(CHECKED), Bytes::optional(key));
        let mut inlet = Inlet::new(values);
        // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
        let status = self.callee.call(|this| unsafe { reduce(this, key, inlet.as_abi(), outlet.as_abi()) });
        Fault::check(status, if inlet.error.is_some() { &mut inlet.error } else { &mut outlet.error })
    }

    /// Replaces `state` with the state of `first` alone.
    #[inline(always)]
    pub fn start(&mut self, state: &mut StateBuffer, first: Operand) -> Result<(), Fault> {
        match first {
            Operand::Value(value) => start(&self.callee, self.calls, state, value)?,
            Operand::State(first) => state.set(first),
        }
        Ok(())
    }

    /// Folds `later` into `earlier`.
    #[inline(always)]
    pub fn fold(&mut self, earlier: &mut StateBuffer, later: Operand) -> Result<(), Fault> {
        self.fold_lent(earlier, Loan::lend_overflow, later).map(drop)
    }

    /// Folds `later` into the first `len` bytes of `room`. Gives the new length, or `None` if the
    /// state outgrew the room and is now in `overflow`.
    #[inline(always)]
    pub fn fold_in_place(
        &mut self,
        (room, len): (&mut [u8], usize),
        later: Operand,
        overflow: &mut StateBuffer,
    ) -> Result<Option<usize>, Fault> {
        self.fold_lent(overflow, |loan| loan.lend(room, len), later)
    }

    #[inline(always)]
    fn fold_lent<'a>(
        &mut self,
        overflow: &'a mut StateBuffer,
        lend: impl FnOnce(&mut Loan<'a>) -> *mut abi::State,
        later: Operand,
    ) -> Result<Option<usize>, Fault> {
        let (call, later) = match later {
            Operand::Value(value) if self.calls.add.is_some() => (self.calls.add, Bytes::optional(value)),
            Operand::Value(value) => {
                start(&self.callee, self.calls, &mut self.single, value)?;
                (self.calls.merge, Bytes::new(self.single.bytes()))
            }
            Operand::State(state) => (self.calls.merge, Bytes::new(state)),
        };
        call_on_state(&self.callee, call, overflow, lend, later)
    }

    /// Prepares for many calls of the fold's `add` in a row, or returns `None` if it has no `add` or its
    /// calls need a barrier.
    #[inline(always)]
    pub fn adder<'a>(&'a mut self, overflow: &'a mut StateBuffer) -> Option<Adder<'a>> {
        let (add, callee) = (self.calls.add.filter(|_| !self.callee.throws)?, &self.callee);
        let before = callee.thread_monitor.enter(callee.working);
        Some(Adder { add, this: callee.instance.this, callee, before, loan: Loan::new(overflow) })
    }

    /// Writes the result of a key's whole state.
    #[inline(always)]
    pub fn output(&mut self, key: Datum, state: &[u8], outlet: &mut Outlet<impl Sink>) -> Result<(), Fault> {
        let (output, key) = (self.calls.output.expect(CHECKED), Bytes::optional(key));
        // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
        let status =
            self.callee.call(|this| unsafe { output(this, key, Bytes::new(state), outlet.as_abi()) });
        Fault::check(status, &mut outlet.error)
    }

    /// Tells a reducer that is not stateless that its partition has ended.
    pub fn finish(self, outlet: &mut Outlet<impl Sink>) -> Result<(), Fault> {
        let stateful = self.instance().flags & instance_flag::STATELESS == 0;
        self.callee.finish(self.calls.finish.filter(|_| stateful), outlet)
    }

    /// Calls `finish` even on a stateless reducer, to see what a job would miss.
    pub fn finish_anyway(self, outlet: &mut Outlet<impl Sink>) -> Result<(), Fault> {
        self.callee.finish(self.calls.finish, outlet)
    }
}

/// Adds values to states that usually keep their length. The monitor shows the fold while it lives.
pub struct Adder<'a> {
    add: StateCall,
    this: *mut c_void,
    callee: &'a Callee,
    before: Activity,
    loan: Loan<'a>,
}

impl Adder<'_> {
    /// Adds `value` to the state in the first `len` bytes of `room`. If that failed, or changed the state's
    /// length or address, it returns the status, and [`end_call`](Self::end_call) must be the next call.
    #[inline(always)]
    pub fn add(&mut self, room: &mut [u8], len: usize, value: &[u8]) -> Result<(), i32> {
        // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
        let status = unsafe { (self.add)(self.this, self.loan.lend(room, len), Bytes::new(value)) };
        if status == status::OK && self.loan.is_in_place(len) { Ok(()) } else { Err(status) }
    }

    /// Completes an `add` that gave this status, and returns what [`Reducer::fold_in_place`] would have.
    #[inline(always)]
    pub fn end_call(mut self, status: i32) -> Result<Option<usize>, Fault> {
        end_call(self.callee, &mut self.loan, status)
    }
}

impl Drop for Adder<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.callee.thread_monitor.enter(self.before);
    }
}

#[inline(always)]
fn start(
    callee: &Callee,
    calls: &abi::ReducerCalls,
    state: &mut StateBuffer,
    value: Datum,
) -> Result<(), Fault> {
    // The state is not cleared first: reading its length back would wait for stores that missed the cache.
    let lend_empty = |loan: &mut Loan| loan.lend_overflow_up_to(0);
    call_on_state(callee, calls.start, state, lend_empty, Bytes::optional(value)).map(drop)
}

#[inline(always)]
fn call_on_state<'a>(
    callee: &Callee,
    call: Option<StateCall>,
    overflow: &'a mut StateBuffer,
    lend: impl FnOnce(&mut Loan<'a>) -> *mut abi::State,
    operand: Bytes,
) -> Result<Option<usize>, Fault> {
    let (call, mut loan) = (call.expect(CHECKED), Loan::new(overflow));
    // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
    let status = callee.call(|this| unsafe { call(this, lend(&mut loan), operand) });
    end_call(callee, &mut loan, status)
}

#[inline(always)]
fn end_call(callee: &Callee, loan: &mut Loan, status: i32) -> Result<Option<usize>, Fault> {
    Fault::check(status, &mut loan.error)?;
    if loan.is_overlong() { Err(overlong(&callee.instance.component)) } else { Ok(loan.take_back()) }
}

#[cold]
fn overlong(component: &Component) -> Fault {
    Fault::Host(Error::failed(format!("{component} left a fold's state longer than its capacity")))
}
