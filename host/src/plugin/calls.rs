//! Safe calls of each role's instance.
//!
//! Each call shows on the board. The caller notes the record or the key there first, since it can
//! do so more cheaply.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fmt::Display;

use partita_abi::{self as abi, Bytes, instance_flag, status};

use super::outlet::{Datum, Inlet, Outlet, Sink, ValueSource};
use super::state::{Loan, StateBuffer};
use super::{Component, Context, Instance, Role, host};
use crate::board::{Activity, Call, Slot, slot};
use crate::error::{Error, Result};
use crate::text;

const CHECKED: &str = "creating an instance checks its calls";

/// Why a call did not succeed.
#[derive(Debug)]
pub enum Fault {
    /// A host function that the plugin called failed.
    Host(Error),
    /// The plugin failed, with this message.
    Failed(Box<str>),
    /// The mapper rejected the record, for this reason.
    Rejected(Box<str>),
}

impl Fault {
    /// The error for the user. `subject` is a phrase such as "in its finish".
    #[cold]
    pub fn explain(self, component: &Component, subject: impl Display) -> Error {
        match self {
            Self::Host(error) => error,
            Self::Failed(message) | Self::Rejected(message) => {
                Error::failed(format!("{component} failed {subject}: {message}"))
            }
        }
    }

    /// The error for a call that was working on `key`.
    #[cold]
    pub fn on_key(self, component: &Component, key: Datum) -> Error {
        match key {
            Some(key) => self.explain(component, format_args!("on the key `{}`", text::excerpt(key))),
            None => self.explain(component, "on the absent key"),
        }
    }

    /// A host failure counts even if the plugin ignored it.
    #[inline(always)]
    fn check(status: i32, host_error: &mut Option<Error>) -> Result<(), Self> {
        if status == status::OK && host_error.is_none() {
            Ok(())
        } else {
            Err(Self::of(status, host_error.take()))
        }
    }

    #[cold]
    fn of(status: i32, host_error: Option<Error>) -> Self {
        let message = host::take_failure().into();
        match host_error {
            Some(error) => Self::Host(error),
            None if status == status::REJECTED => Self::Rejected(message),
            None => Self::Failed(message),
        }
    }
}

/// An instance, and what each call of it needs at hand.
struct Callee {
    instance: Instance,
    slot: &'static Slot,
    working: Activity,
}

impl Callee {
    fn new(component: &Component, role: Role, context: &Context, call: Call) -> Result<Self> {
        assert!(component.role() == role);
        let working = Activity::new(component.label(), call);
        Ok(Self { instance: component.create(context)?, slot: slot(), working })
    }

    #[inline(always)]
    fn call(&self, call: impl FnOnce(*mut c_void) -> i32) -> i32 {
        self.slot.during(self.working, || call(self.instance.this))
    }

    fn finish(
        &self,
        finish: Option<unsafe extern "C" fn(*mut c_void, *mut abi::Output) -> i32>,
        outlet: &mut Outlet<impl Sink>,
    ) -> Result<(), Fault> {
        let Some(finish) = finish else { return Ok(()) };
        let finishing = Activity::new(self.instance.component.label(), Call::Finish);
        // SAFETY: the instance is alive, on its own thread, and the outlet outlasts the call.
        let status = self.slot.during(finishing, || unsafe { finish(self.instance.this, outlet.as_abi()) });
        Fault::check(status, &mut outlet.error)
    }
}

/// A mapper's instance.
pub struct Mapper {
    callee: Callee,
    calls: &'static abi::MapperCalls,
}

impl Mapper {
    /// Creates one.
    pub fn new(component: &Component, context: &Context) -> Result<Self> {
        let callee = Callee::new(component, Role::Mapper, context, Call::Record)?;
        // SAFETY: a mapper has this table, for as long as the process lives.
        Ok(Self { calls: unsafe { &*callee.instance.table.mapper }, callee })
    }

    /// Maps the record at `offset`, which it notes on the board.
    #[inline(always)]
    pub fn map(&mut self, text: &[u8], offset: u64, outlet: &mut Outlet<impl Sink>) -> Result<(), Fault> {
        let (map, record) = (self.calls.map.expect(CHECKED), abi::Record { text: Bytes::new(text), offset });
        self.callee.slot.note_offset(offset);
        // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
        let status = self.callee.call(|this| unsafe { map(this, &record, outlet.as_abi()) });
        Fault::check(status, &mut outlet.error)
    }

    /// Ends the split.
    pub fn finish(self, outlet: &mut Outlet<impl Sink>) -> Result<(), Fault> {
        self.callee.finish(self.calls.finish, outlet)
    }
}

/// A partitioner's instance.
pub struct Partitioner {
    callee: Callee,
    calls: &'static abi::PartitionerCalls,
}

impl Partitioner {
    /// Creates one.
    pub fn new(component: &Component, context: &Context) -> Result<Self> {
        let callee = Callee::new(component, Role::Partitioner, context, Call::Key)?;
        // SAFETY: a partitioner has this table, for as long as the process lives.
        Ok(Self { calls: unsafe { &*callee.instance.table.partitioner }, callee })
    }

    /// What it declared.
    pub fn instance(&self) -> &Instance {
        &self.callee.instance
    }

    /// Hands over the sorted sample, if it asked for one.
    pub fn sample(&mut self, keys: &[impl AsRef<[u8]>]) -> Result<(), Fault> {
        let Callee { instance, slot, .. } = &self.callee;
        let Some(sample) = self.calls.sample.filter(|_| instance.sample_size > 0) else { return Ok(()) };
        let keys: Vec<Bytes> = keys.iter().map(|key| Bytes::new(key.as_ref())).collect();
        let setup = Activity::new(instance.component.label(), Call::Setup);
        // SAFETY: the instance is alive, on its own thread, and the keys outlast the call.
        Fault::check(
            slot.during(setup, || unsafe { sample(instance.this, keys.as_ptr(), keys.len()) }),
            &mut None,
        )
    }

    /// Its answer, legal or not.
    #[inline(always)]
    pub fn partition(&mut self, key: Datum, value: Datum, reducers: u32) -> Result<i64, Fault> {
        let partition = self.calls.partition.expect(CHECKED);
        let (key, value) = (Bytes::optional(key), Bytes::optional(value));
        // Illegal, in case the plugin forgets to answer.
        let mut answer = -1;
        // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
        let status = self.callee.call(|this| unsafe { partition(this, key, value, reducers, &mut answer) });
        Fault::check(status, &mut None).map(|()| answer)
    }
}

/// What a fold takes into a state.
#[derive(Debug, Clone, Copy)]
pub enum Operand<'a> {
    /// One value.
    Value(Datum<'a>),
    /// The state of some values.
    State(&'a [u8]),
}

/// A reducer's instance. `reduce` is for one that is no fold, and the calls on states for one that is.
pub struct Reducer {
    callee: Callee,
    calls: &'static abi::ReducerCalls,
    /// For a fold that has no `add`.
    single: StateBuffer,
}

impl Reducer {
    /// Creates one.
    pub fn new(component: &Component, context: &Context) -> Result<Self> {
        let callee = Callee::new(component, Role::Reducer, context, Call::Key)?;
        // SAFETY: a reducer has this table, for as long as the process lives.
        let calls = unsafe { &*callee.instance.table.reducer };
        Ok(Self { callee, calls, single: StateBuffer::default() })
    }

    /// What it declared.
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

    /// Makes `state` that of `first` alone.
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
        earlier.len = self.fold_loan(&mut Loan::of(earlier), later)?;
        Ok(())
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
        let mut loan = Loan::in_place(room, len, &mut overflow.room);
        let len = self.fold_loan(&mut loan, later)?;
        if loan.in_overflow {
            overflow.len = len;
            return Ok(None);
        }
        Ok(Some(len))
    }

    #[inline(always)]
    fn fold_loan(&mut self, earlier: &mut Loan, later: Operand) -> Result<usize, Fault> {
        let (call, later) = match later {
            Operand::Value(value) if self.calls.add.is_some() => (self.calls.add, Bytes::optional(value)),
            Operand::Value(value) => {
                start(&self.callee, self.calls, &mut self.single, value)?;
                (self.calls.merge, Bytes::new(self.single.bytes()))
            }
            Operand::State(state) => (self.calls.merge, Bytes::new(state)),
        };
        call_on_state(&self.callee, call, earlier, later)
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

    /// Ends the partition.
    pub fn finish(self, outlet: &mut Outlet<impl Sink>) -> Result<(), Fault> {
        let stateful = self.instance().flags & instance_flag::STATELESS == 0;
        self.callee.finish(self.calls.finish.filter(|_| stateful), outlet)
    }
}

#[inline(always)]
fn start(
    callee: &Callee,
    calls: &abi::ReducerCalls,
    state: &mut StateBuffer,
    value: Datum,
) -> Result<(), Fault> {
    state.len = 0;
    state.len = call_on_state(callee, calls.start, &mut Loan::of(state), Bytes::optional(value))?;
    Ok(())
}

#[inline(always)]
fn call_on_state(
    callee: &Callee,
    call: Option<unsafe extern "C" fn(*mut c_void, *mut abi::State, Bytes) -> i32>,
    state: &mut Loan,
    operand: Bytes,
) -> Result<usize, Fault> {
    let call = call.expect(CHECKED);
    // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
    let status = callee.call(|this| unsafe { call(this, state.as_abi(), operand) });
    Fault::check(status, &mut state.error)?;
    state.len().ok_or_else(|| Fault::Host(overlong_state(&callee.instance.component)))
}

#[cold]
fn overlong_state(component: &Component) -> Error {
    Error::failed(format!("{component} left a fold's state longer than its capacity"))
}
