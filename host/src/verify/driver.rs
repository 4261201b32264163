//! Runs cases through a component of any role, as a job would.

use std::collections::BTreeMap;

use super::callee::{Callee, Feeder};
use super::check::{Status, Step};
use super::guard_page::GuardedBuffer;
use super::reply::{Recorder, Reply, refusal, show};
use super::samples::{Case, Owned};
use super::subject::Subject;
use crate::monitor::thread_monitor;
use crate::plugin::{Fault, Outlet, Role};

/// Makes instances as the contract needs them, and tells a refusal from a fault.
pub struct Driver<'a> {
    subject: &'a Subject<'a>,
    reducers: u32,
    sampled: &'a [Case],
    callee: Option<Callee>,
    last_key: Option<Owned>,
    fences: (GuardedBuffer, GuardedBuffer),
    outlet: Outlet<Recorder>,
}

impl<'a> Driver<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        Self::with(subject, subject.declared.reducers, &subject.cases)
    }

    pub fn with(subject: &'a Subject, reducers: u32, sampled: &'a [Case]) -> Self {
        let outlet = Outlet::new(Recorder::default());
        Self { subject, reducers, sampled, callee: None, last_key: None, fences: Default::default(), outlet }
    }

    /// The current instance, which is made if there is none.
    pub fn callee(&mut self) -> Step<&mut Callee> {
        Ok(match &mut self.callee {
            Some(callee) => callee,
            none => none.insert(Callee::new(self.subject, self.reducers, self.sampled)?),
        })
    }

    pub fn run(&mut self, case: &Case) -> Step<Reply> {
        let role = self.subject.role();
        // A reducer may rely on rising keys.
        if role == Role::Reducer
            && self.last_key.replace(case.key.clone()).is_some_and(|last| last >= case.key)
        {
            self.finish()?;
        }
        self.callee()?;
        let callee = self.callee.as_mut().expect("just made");
        let key = self.fences.0.place(case.key.as_deref());
        thread_monitor().note_key(key.unwrap_or_default());
        if role == Role::Mapper {
            thread_monitor().note_file(&format!("the sample, {}", show(key)));
        }
        let values = Feeder::new(case, self.subject.declared.inputs, Some(&mut self.fences.1));
        let pairs_before = self.outlet.sink.pairs.len();
        let result = callee.call(key, values, &mut self.outlet);
        let output = std::mem::take(&mut self.outlet.sink.text);
        match result {
            Ok(answer) => Ok(answer.map_or(Reply::Output(output), Reply::Partition)),
            Err(fault) => {
                self.outlet.sink.pairs.truncate(pairs_before);
                // Only a mapper that rejects is called again; any other failure ends a job.
                if !matches!((role, &fault), (Role::Mapper, Fault::Rejected(_))) {
                    self.callee = None;
                }
                refusal(fault, format_args!("on {}", self.subject.name(case))).map(Reply::Refusal)
            }
        }
    }

    /// Ends the current instance, and gives its last output.
    pub fn finish(&mut self) -> Step<Reply> {
        let result = match self.callee.take() {
            Some(Callee::Mapper(mapper, _)) => mapper.finish(&mut self.outlet),
            Some(Callee::Reducer(reducer) | Callee::Fold(reducer, _)) => reducer.finish(&mut self.outlet),
            Some(Callee::Partitioner(..)) | None => Ok(()),
        };
        let output = std::mem::take(&mut self.outlet.sink.text);
        result
            .map(|()| Reply::Output(output))
            .or_else(|fault| refusal(fault, "in its finish").map(Reply::Refusal))
    }

    /// The reply to each of the subject's cases, and then that of the finish.
    pub fn replies(&mut self) -> Step<Vec<Reply>> {
        let mut replies = self.subject.cases.iter().map(|case| self.run(case)).collect::<Step<Vec<_>>>()?;
        replies.push(self.finish()?);
        Ok(replies)
    }

    /// What a mapper emits for its cases.
    pub fn emitted_pairs(mut self) -> Step<Vec<(Owned, Owned)>> {
        self.replies()?;
        Ok(self.outlet.sink.pairs)
    }
}

impl Subject<'_> {
    /// [`Driver::replies`], unless every case is refused: then there is nothing to check.
    pub fn transcript(&self) -> Step<Vec<Reply>> {
        let replies = Driver::new(self).replies()?;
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

    /// A case, as a phrase.
    pub fn name(&self, case: &Case) -> String {
        match (self.role(), &case.key) {
            (Role::Mapper, key) => format!("the record {}", show(key.as_deref())),
            (_, None) => "the absent key".to_owned(),
            (_, key) => format!("the key {}", show(key.as_deref())),
        }
    }

    /// What its cases are, in the plural.
    pub fn unit(&self) -> &'static str {
        if self.role() == Role::Mapper { "records" } else { "keys" }
    }
}
