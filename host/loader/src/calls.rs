//! Safe wrappers for the calls of mappers and partitioners, and the code that reducers' calls share with
//! them.
//!
//! Each call shows on the monitor. The caller notes the record or the key there first, since it can
//! do so more cheaply.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fmt::Display;

use partita_abi::sample::WeightedKey;
use partita_abi::{self as abi, Bytes, status};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Activity, Call, ThreadMonitor, thread_monitor};
use partita_runtime::text;

use super::outlet::{Datum, Outlet, Sink};
use super::{Component, Context, Instance, Role, Sample, barrier, host};

pub(super) const CHECKED: &str = "creating an instance checks its calls";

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
            None => self.explain(component, "on a record with no key"),
        }
    }

    /// Turns a call's status into a result. A host function's error counts even if the plugin ignored it.
    #[inline(always)]
    pub(super) fn check(status: i32, host_error: &mut Option<Error>) -> Result<(), Self> {
        if status == status::OK && host_error.is_none() {
            Ok(())
        } else {
            Err(Self::of(status, host_error.take()))
        }
    }

    #[cold]
    fn of(status: i32, host_error: Option<Error>) -> Self {
        let failure = host::ReportedFailure::take();
        match host_error {
            Some(error) => Self::Host(error),
            None if status == status::REJECTED => Self::Rejected(failure.line().into()),
            None => Self::Failed(failure.lines().into()),
        }
    }
}

/// An instance, with what it takes to note each of its calls on the monitor.
pub(super) struct Callee {
    pub instance: Instance,
    pub thread_monitor: &'static ThreadMonitor,
    pub working: Activity,
    /// Whether its library can throw a C++ exception.
    pub throws: bool,
}

impl Callee {
    pub fn new(component: &Component, role: Role, context: &Context, call: Call) -> Result<Self> {
        assert!(component.role() == role);
        let working = Activity::new(component.label(), call);
        let throws = component.0.library.throws;
        Ok(Self { instance: component.create(context)?, thread_monitor: thread_monitor(), working, throws })
    }

    #[inline(always)]
    pub fn call(&self, call: impl FnOnce(*mut c_void) -> i32) -> i32 {
        let this = self.instance.this;
        self.thread_monitor.during(self.working, || {
            if self.throws { barrier::behind(move || call(this)) } else { call(this) }
        })
    }

    pub fn finish(
        &self,
        finish: Option<unsafe extern "C" fn(*mut c_void, *mut abi::Output) -> i32>,
        outlet: &mut Outlet<impl Sink>,
    ) -> Result<(), Fault> {
        let Some(finish) = finish else { return Ok(()) };
        // SAFETY: the instance is alive, on its own thread, and the outlet outlasts the call.
        let status = self
            .instance
            .component
            .during(Call::Finish, || unsafe { finish(self.instance.this, outlet.as_abi()) });
        Fault::check(status, &mut outlet.error)
    }
}

/// A mapper's instance.
pub struct Mapper {
    callee: Callee,
    calls: &'static abi::MapperCalls,
}

impl Mapper {
    pub fn new(component: &Component, context: &Context) -> Result<Self> {
        let callee = Callee::new(component, Role::Mapper, context, Call::Record)?;
        // SAFETY: a mapper has this table, for as long as the process lives.
        Ok(Self { calls: unsafe { &*callee.instance.table.mapper }, callee })
    }

    pub fn instance(&self) -> &Instance {
        &self.callee.instance
    }

    /// Maps the record at `offset`, which it notes on the monitor.
    #[inline(always)]
    pub fn map(&mut self, text: &[u8], offset: u64, outlet: &mut Outlet<impl Sink>) -> Result<(), Fault> {
        let (map, record) = (self.calls.map.expect(CHECKED), abi::Record { text: Bytes::new(text), offset });
        self.callee.thread_monitor.note_offset(offset);
        // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
        let status = self.callee.call(|this| unsafe { map(this, &record, outlet.as_abi()) });
        Fault::check(status, &mut outlet.error)
    }

    /// Tells the mapper that its split has ended.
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
    pub fn new(component: &Component, context: &Context) -> Result<Self> {
        let callee = Callee::new(component, Role::Partitioner, context, Call::Key)?;
        // SAFETY: a partitioner has this table, for as long as the process lives.
        Ok(Self { calls: unsafe { &*callee.instance.table.partitioner }, callee })
    }

    pub fn instance(&self) -> &Instance {
        &self.callee.instance
    }

    /// Hands over the sample, if it asked for one.
    pub fn sample(&mut self, sample: &Sample) -> Result<(), Fault> {
        let instance = &self.callee.instance;
        if instance.sample_size == 0 {
            return Ok(());
        }
        let keys = sample.0.iter().map(|one| WeightedKey {
            key: Bytes::new(&one.key),
            records: one.records,
            bytes: one.bytes,
        });
        let weighted = instance.sample_calls().and_then(|calls| calls.sample);
        // SAFETY: the instance is alive, on its own thread, and the keys outlast the call.
        let status = instance.component.during(Call::Setup, || unsafe {
            if let Some(sample) = weighted {
                let keys = Vec::from_iter(keys);
                return sample(instance.this, keys.as_ptr(), keys.len());
            }
            let keys =
                Vec::from_iter(keys.flat_map(|one| std::iter::repeat_n(one.key, one.records as usize)));
            self.calls.sample.expect(CHECKED)(instance.this, keys.as_ptr(), keys.len())
        });
        Fault::check(status, &mut None)
    }

    /// Returns the partitioner's answer, without checking its range.
    #[inline(always)]
    pub fn partition(&mut self, key: Datum, value: Datum, reducers: u32) -> Result<i64, Fault> {
        let partition = self.calls.partition.expect(CHECKED);
        let (key, value) = (Bytes::optional(key), Bytes::optional(value));
        // This is out of range, so a plugin that forgets to answer is caught.
        let mut answer = -1;
        let room = &raw mut answer;
        // SAFETY: the instance is alive, on its own thread, and the arguments outlast the call.
        let status = self.callee.call(move |this| unsafe { partition(this, key, value, reducers, room) });
        Fault::check(status, &mut None).map(|()| answer)
    }
}
