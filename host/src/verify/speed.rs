//! The `speed` measurement: the time that a component takes for a record, with its output thrown away.

use std::hint::black_box;
use std::time::{Duration, Instant};

use partita_loader::{Datum, Outlet, Role, Sink};
use partita_runtime::error::Result;
use partita_runtime::monitor::thread_monitor;

use super::any_instance::{AnyInstance, CaseValues};
use super::check::{Outcome, Status, Step};
use super::reply::refusal;
use super::subject::Subject;

const DURATION: Duration = Duration::from_millis(50);

pub fn measure(subject: &Subject) -> Step<Outcome> {
    let replies = subject.transcript()?;
    let mut cases: Vec<_> = subject.accepted(&replies).map(|(case, _)| case).collect();
    if subject.role() == Role::Reducer {
        cases.dedup_by_key(|case| &case.key);
    }
    let records: usize = cases.iter().map(|case| case.values.len().max(1)).sum();
    let (started, mut best, mut outlet) = (Instant::now(), Duration::MAX, Outlet::new(Discard));
    thread_monitor().note_file("the sample");
    thread_monitor().note_key(b"(one of the sample)");
    // The fastest pass is the one that the rest of the machine disturbed least.
    while best == Duration::MAX || started.elapsed() < DURATION {
        let mut instance = AnyInstance::new(subject, subject.declared.reducers, &subject.cases)?;
        let pass = Instant::now();
        for case in &cases {
            let values = CaseValues::new(case, subject.declared.inputs, None);
            if let Err(fault) = black_box(instance.call(case.key.as_deref(), values, &mut outlet)) {
                let reason = refusal(fault, format_args!("on {}", subject.describe(case)))?;
                return Ok(Status::Skipped.because(format!("it refused what it had accepted: {reason}")));
            }
        }
        best = best.min(pass.elapsed());
    }
    let each = best.as_secs_f64() * 1e9 / records as f64;
    Ok(Status::Measured.because(format!("{each:.1} ns per record, over {records} records")))
}

struct Discard;

impl Sink for Discard {
    fn emit(&mut self, _key: Datum, _value: Datum, _order: &[u8]) -> Result<()> {
        Ok(())
    }

    fn emit_named(&mut self, _name: &[u8], _key: Datum, _value: Datum) -> Result<()> {
        Ok(())
    }

    fn count(&mut self, _name: &[u8], _amount: i64) -> Result<()> {
        Ok(())
    }
}
