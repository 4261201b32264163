//! The checks that only partitioners get: `range`, `ignores-value` and `balance`.

use partita_runtime::limits::MAX_REDUCERS;

use super::any_instance::AnyInstance;
use super::check::{Outcome, Status, Step};
use super::reply::{Reply, show};
use super::runner::InstanceRunner;
use super::samples::Case;
use super::subject::Subject;

/// The reducer counts to try above 16: the edges of integer types, round numbers and a prime.
const LARGE_COUNTS: [u32; 12] = [31, 32, 33, 64, 100, 255, 256, 257, 1000, 65_536, 65_537, MAX_REDUCERS];

/// The `range` check. It starts at 2 reducers, since a job with one never calls its partitioner.
pub fn range(subject: &Subject) -> Step<Outcome> {
    subject.transcript()?;
    let mut counts: Vec<_> = (2..=16).chain(LARGE_COUNTS).chain([subject.declared.reducers]).collect();
    counts.sort_unstable();
    counts.dedup();
    let (mut tried, mut answers) = (Vec::new(), 0);
    for reducers in counts {
        let mut runner = InstanceRunner::with(subject, reducers, &subject.cases);
        let declared = match runner.instance() {
            Ok(AnyInstance::Partitioner(partitioner, _)) => partitioner.instance().partitions,
            Err(outcome) if outcome.status.is_failure() => return Err(outcome),
            _ => continue,
        };
        // A job with fewer reducers than were declared is warned, and may fail.
        if reducers < declared {
            continue;
        }
        for case in &subject.cases {
            let reply = runner.run(case)?;
            check_legal(subject, case, &reply, reducers, declared)?;
            answers += usize::from(matches!(reply, Reply::Partition(_)));
        }
        tried.push(reducers);
    }
    let (Some(least), Some(most)) = (tried.first(), tried.last()) else {
        return Ok(Status::Skipped.because("it accepts no reducer count that a job may have"));
    };
    Ok(Status::Passed
        .because(format!("{answers} answers, for {} reducer counts from {least} to {most}", tried.len())))
}

/// Fails the check if `reply` is an illegal partition. `declared` is the number of partitions that the
/// partitioner declares, or 0 if it declares none.
pub fn check_legal(subject: &Subject, case: &Case, reply: &Reply, reducers: u32, declared: u32) -> Step<()> {
    let &Reply::Partition(answer) = reply else { return Ok(()) };
    let why = match u32::try_from(answer) {
        Ok(answer) if answer < reducers && (declared == 0 || answer < declared) => return Ok(()),
        _ if declared > 0 => format!("it declares {declared} partitions"),
        Err(_) if answer < 0 => "a signed remainder can be negative".to_owned(),
        _ => "if it needs more reducers, it should declare its partitions".to_owned(),
    };
    let key = subject.describe(case);
    Err(Status::Failed.because(format!("with {reducers} reducers, {key} got partition {answer}: {why}")))
}

/// The `ignores-value` check. The host passes no value to a partitioner that declares this.
pub fn ignores_value(subject: &Subject) -> Step<Outcome> {
    let replies = subject.transcript()?;
    let (cases, mut rng, mut runner) = (&subject.cases, subject.samples.rng(), InstanceRunner::new(subject));
    for (case, expected) in cases.iter().zip(&replies) {
        let another = cases[rng.usize(..cases.len())].values[0].clone();
        let random = (0..rng.usize(1..40)).map(|_| rng.u8(..)).collect();
        for value in [None, Some(Vec::new()), another, Some(random)] {
            let reply = runner.run(&Case { key: case.key.clone(), values: vec![value.clone()] })?;
            if reply != *expected {
                let (key, first, second) =
                    (subject.describe(case), show(case.values[0].as_deref()), show(value.as_deref()));
                let detail =
                    format!("{key} got {expected} with the value {first}, but {reply} with {second}");
                return Ok(Status::Failed.because(detail));
            }
        }
    }
    Ok(Status::Passed.because(format!("{} keys, with 5 values each", subject.accepted(&replies).count())))
}

/// The `balance` measurement.
pub fn balance(subject: &Subject) -> Step<Outcome> {
    const LISTED: usize = 12;
    let replies = subject.transcript()?;
    let reducers = subject.declared.reducers.min(MAX_REDUCERS);
    let mut sizes = vec![0; reducers as usize];
    for reply in &replies {
        if let Reply::Partition(answer) = reply
            && let Some(size) = usize::try_from(*answer).ok().and_then(|answer| sizes.get_mut(answer))
        {
            *size += 1;
        }
    }
    let total: u32 = sizes.iter().sum();
    if total == 0 {
        return Ok(Status::Skipped.because("it gave no legal answer"));
    }
    let skew = f64::from(sizes.iter().copied().max().unwrap_or(0)) * f64::from(reducers) / f64::from(total);
    let share = |size: &u32| format!("{:.0}%", f64::from(*size) * 100.0 / f64::from(total));
    let shares = match sizes.len() {
        ..=LISTED => sizes.iter().map(share).collect::<Vec<_>>().join(" "),
        _ => format!("{} empty", sizes.iter().filter(|size| **size == 0).count()),
    };
    let keys = if subject.samples.has_real_keys() { "keys" } else { "made-up keys" };
    let detail =
        format!("{total} {keys} in {reducers} partitions: {shares}; the largest is {skew:.2} times the mean");
    Ok(Status::Measured.because(detail))
}
