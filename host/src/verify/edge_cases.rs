//! The `odd-records`, `odd-keys` and `odd-values` checks. A component may refuse an edge case with a
//! message, but must not crash on it.

use partita_runtime::monitor::monitor;

use super::check::{Check, Outcome, Status, Step};
use super::partitioner::check_legal;
use super::reply::{Reply, show};
use super::runner::InstanceRunner;
use super::samples::{Case, OwnedDatum, Samples};
use super::subject::{Candidate, Subject};

const HUGE: usize = (1 << 20) + 1;
/// How many ordinary samples are cut short and damaged.
const DAMAGED: usize = 40;

/// Data that real input holds sooner or later, and that authors forget.
pub struct EdgeCases {
    check: Check,
    data: Vec<OwnedDatum>,
}

impl EdgeCases {
    pub fn new(check: Check, candidate: &Candidate, samples: &Samples) -> Self {
        let mut rng = samples.rng();
        let short: [&[u8]; 9] = [
            b"",
            b"\0",
            b"a\0b",
            b" ",
            b"\t\t",
            b"\xff",
            b"\xe5\x8c",
            b"\xed\xa0\x80",
            b"-9223372036854775808",
        ];
        let mut data: Vec<_> = short.map(Vec::from).into();
        data.extend([vec![b'x'; HUGE], vec![b'9'; HUGE], (0..HUGE).map(|_| rng.u8(..)).collect()]);
        data.extend((1..=64).map(|len| (0..len).map(|_| rng.u8(..)).collect()));
        let cases = samples.cases(candidate.role, &candidate.used);
        for _ in 0..DAMAGED {
            let case = &cases[rng.usize(..cases.len())];
            let ordinary = if check == Check::OddValues { &case.values[0] } else { &case.key };
            let ordinary = ordinary.as_deref().unwrap_or_default();
            let (start, rest) = ordinary.split_at(rng.usize(..=ordinary.len()));
            data.extend([start.to_vec(), [start, b"\xc3", rest].concat()]);
        }
        if check == Check::OddRecords {
            data.iter_mut().for_each(|record| record.retain(|byte| !b"\r\n".contains(byte)));
        }
        let absent = (check != Check::OddRecords).then_some(None);
        Self { check, data: data.into_iter().map(Some).chain(absent).collect() }
    }

    /// Runs the edge cases, in the worker process. It counts each in the monitor's progress before it
    /// starts, so that [`name_culprit`](Self::name_culprit) works even after a crash.
    pub fn run(&self, subject: &Subject) -> Step<Outcome> {
        let replies = subject.transcript();
        let ordinary = match &replies {
            Ok(replies) => subject.accepted(replies).map(|(case, _)| case).next(),
            Err(outcome) if outcome.status.is_failure() => return Err(outcome.clone()),
            Err(_) => None,
        };
        let ordinary = ordinary.unwrap_or(&subject.cases[0]);
        let cases = self.data.iter().cloned().map(|datum| match self.check {
            Check::OddValues => {
                Case { key: ordinary.key.clone(), values: vec![datum; ordinary.values.len().min(2)] }
            }
            _ => Case { key: datum, values: ordinary.values.clone() },
        });
        let cases: Vec<_> = cases.collect();
        let declared = subject.declared;
        let mut runner = InstanceRunner::with(subject, declared.reducers, &cases);
        if runner.instance().is_err_and(|outcome| outcome.status == Status::Skipped) {
            runner = InstanceRunner::new(subject);
        }
        let mut refused = 0;
        for case in &cases {
            monitor().advance(1);
            let reply = runner.run(case)?;
            check_legal(subject, case, &reply, declared.reducers, declared.partitions)?;
            refused += usize::from(matches!(reply, Reply::Refusal(_)));
        }
        monitor().advance(1);
        runner.finish()?;
        // A component that also refuses every ordinary case is skipped, since its code may never have run.
        if refused == cases.len() {
            replies?;
        }
        Ok(Status::Passed.because(format!("{} accepted, {refused} refused cleanly", cases.len() - refused)))
    }

    /// Adds to a failed outcome the edge case that caused it, which only the monitor's progress can tell.
    pub fn name_culprit(&self, outcome: Outcome) -> Outcome {
        let (_, begun, _) = monitor().progress();
        let culprit = (begun as usize).checked_sub(1).and_then(|index| self.data.get(index));
        let Some(culprit) = culprit.filter(|_| outcome.status.is_failure()) else { return outcome };
        let noun = match self.check {
            Check::OddRecords => "record",
            Check::OddKeys => "key",
            _ => "value",
        };
        let given = match culprit.as_deref() {
            None => format!("an absent {noun}"),
            Some([]) => format!("an empty {noun}"),
            Some(huge) if huge.len() > HUGE / 2 => format!("a {noun} of {} bytes", huge.len()),
            Some(_) if self.check != Check::OddValues => return outcome,
            value => format!("the value {}", show(value)),
        };
        outcome.status.because(format!("given {given}: {}", outcome.detail))
    }
}
