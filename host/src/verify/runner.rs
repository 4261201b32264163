//! Runs cases through a component of any role, making only the calls that a job could make.

use std::collections::BTreeMap;

use partita_abi::task::DEFERS_OUTPUT;
use partita_loader::{Fault, Outlet, Role};
use partita_runtime::monitor::thread_monitor;

use super::any_instance::{AnyInstance, CaseValues};
use super::check::{Status, Step};
use super::guard_page::GuardedBuffer;
use super::reply::{Recorder, Reply, refusal, show};
use super::samples::{Case, OwnedDatum};
use super::subject::Subject;

/// Makes a new instance whenever the contract needs one, and tells a clean refusal from a fault.
pub struct InstanceRunner<'a> {
    subject: &'a Subject<'a>,
    reducers: u32,
    sampled: &'a [Case],
    instance: Option<AnyInstance>,
    last_key: Option<OwnedDatum>,
    /// One buffer for the key, and one for the values.
    guards: (GuardedBuffer, GuardedBuffer),
    outlet: Outlet<Recorder>,
}

impl<'a> InstanceRunner<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        Self::with(subject, subject.declared.reducers, &subject.cases)
    }

    /// As [`new`](Self::new), with another reducer count and other cases for a partitioner's sample.
    pub fn with(subject: &'a Subject, reducers: u32, sampled: &'a [Case]) -> Self {
        let outlet = Outlet::new(Recorder::default());
        Self {
            subject,
            reducers,
            sampled,
            instance: None,
            last_key: None,
            guards: Default::default(),
            outlet,
        }
    }

    /// The current instance, which is made if there is none.
    pub fn instance(&mut self) -> Step<&mut AnyInstance> {
        Ok(match &mut self.instance {
            Some(instance) => instance,
            none => none.insert(AnyInstance::new(self.subject, self.reducers, self.sampled)?),
        })
    }

    pub fn run(&mut self, case: &Case) -> Step<Reply> {
        let role = self.subject.role();
        // A reducer may rely on rising keys, so any other key gets a new instance.
        if role == Role::Reducer
            && self.last_key.replace(case.key.clone()).is_some_and(|last| last >= case.key)
        {
            self.finish()?;
        }
        self.instance()?;
        let instance = self.instance.as_mut().expect("just made");
        let key = self.guards.0.place(case.key.as_deref());
        thread_monitor().note_key(key.unwrap_or_default());
        if role == Role::Mapper {
            thread_monitor().note_file(&format!("the sample, {}", show(key)));
        }
        let values = CaseValues::new(case, self.subject.declared.inputs, Some(&mut self.guards.1));
        let pairs_before = self.outlet.sink.pairs.len();
        let result = instance.call(key, values, &mut self.outlet);
        // Output that may come during any later call is judged as a whole, with that of the finish.
        let is_deferred = self.subject.declared.flags & DEFERS_OUTPUT != 0;
        let output =
            if is_deferred { Default::default() } else { std::mem::take(&mut self.outlet.sink.text) };
        match result {
            Ok(answer) => Ok(answer.map_or(Reply::Output(output), Reply::Partition)),
            Err(fault) => {
                self.outlet.sink.pairs.truncate(pairs_before);
                // Only a mapper that rejects is called again; any other failure ends a job.
                if !matches!((role, &fault), (Role::Mapper, Fault::Rejected(_))) {
                    self.instance = None;
                }
                refusal(fault, format_args!("on {}", self.subject.describe(case))).map(Reply::Refusal)
            }
        }
    }

    /// Ends the current instance, and gives its last output.
    pub fn finish(&mut self) -> Step<Reply> {
        let result = match self.instance.take() {
            Some(AnyInstance::Mapper(mapper, _)) => mapper.finish(&mut self.outlet),
            Some(AnyInstance::Reducer(reducer) | AnyInstance::Fold(reducer, _)) => {
                reducer.finish(&mut self.outlet)
            }
            Some(AnyInstance::Partitioner(..)) | None => Ok(()),
        };
        self.last_reply(result)
    }

    /// Ends a stateless reducer with the `finish` that no job calls.
    pub fn finish_anyway(&mut self) -> Step<Reply> {
        let result = match self.instance.take() {
            Some(AnyInstance::Reducer(reducer) | AnyInstance::Fold(reducer, _)) => {
                reducer.finish_anyway(&mut self.outlet)
            }
            _ => Ok(()),
        };
        self.last_reply(result)
    }

    fn last_reply(&mut self, result: Result<(), Fault>) -> Step<Reply> {
        let output = std::mem::take(&mut self.outlet.sink.text);
        result
            .map(|()| Reply::Output(output))
            .or_else(|fault| refusal(fault, "in its finish").map(Reply::Refusal))
    }

    /// Runs all of the subject's cases. Gives the reply to each, and then the reply to the finish.
    pub fn replies(&mut self) -> Step<Vec<Reply>> {
        let mut replies = self.subject.cases.iter().map(|case| self.run(case)).collect::<Step<Vec<_>>>()?;
        replies.push(self.finish()?);
        Ok(replies)
    }

    /// What a mapper emits for its cases.
    pub fn emitted_pairs(mut self) -> Step<Vec<(OwnedDatum, OwnedDatum)>> {
        self.replies()?;
        Ok(self.outlet.sink.pairs)
    }
}

impl Subject<'_> {
    /// Gives [`InstanceRunner::replies`], or skips the check if the component refuses every case.
    pub fn transcript(&self) -> Step<Vec<Reply>> {
        let replies = InstanceRunner::new(self).replies()?;
        if self.accepted(&replies).next().is_some() {
            return Ok(replies);
        }
        // The commonest reason is the likeliest to say what the component wants.
        let mut counts = BTreeMap::new();
        for reply in &replies {
            if let Reply::Refusal(reason) = reply {
                *counts.entry(reason.as_str()).or_insert(0) += 1;
            }
        }
        let reason = counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default().0;
        let flags = if self.role() == Role::Mapper { "--records" } else { "--keys, --values or --records" };
        Err(Status::Skipped
            .because(format!("it refused every sample, as in: {reason}; give it others with {flags}")))
    }

    /// The cases that were not refused, with their replies.
    pub fn accepted<'s>(
        &'s self,
        replies: &'s [Reply],
    ) -> impl Iterator<Item = (&'s Case, &'s Reply)> + Clone {
        self.cases.iter().zip(replies).filter(|(_, reply)| !matches!(reply, Reply::Refusal(_)))
    }

    /// Describes a case for a message, as in "the key `a`".
    pub fn describe(&self, case: &Case) -> String {
        match (self.role(), &case.key) {
            (Role::Mapper, key) => format!("the record {}", show(key.as_deref())),
            (_, None) => "the absent key".to_owned(),
            (_, key) => format!("the key {}", show(key.as_deref())),
        }
    }

    /// The plural noun for this component's cases.
    pub fn unit(&self) -> &'static str {
        if self.role() == Role::Mapper { "records" } else { "keys" }
    }
}
