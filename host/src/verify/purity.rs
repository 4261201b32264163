//! The checks that a component's result depends on its input alone, and not on which instance, thread or
//! process computed it.

use std::sync::Barrier;

use partita_loader::Role;

use super::check::{Outcome, Status, Step};
use super::reply::Reply;
use super::runner::InstanceRunner;
use super::subject::Subject;

/// The `across-instances` check.
pub fn across_instances(subject: &Subject) -> Step<Outcome> {
    let first = subject.transcript()?;
    compare(subject, &first, &InstanceRunner::new(subject).replies()?, "from another instance")?;
    if subject.role() == Role::Partitioner {
        // The host may skip and repeat a partitioner's calls.
        let (mut rng, mut runner) = (subject.samples.rng(), InstanceRunner::new(subject));
        for _ in &subject.cases {
            let index = rng.usize(..subject.cases.len());
            expect_same(
                subject,
                index,
                &first[index],
                &runner.run(&subject.cases[index])?,
                "after other keys",
            )?;
        }
    }
    let together = Barrier::new(2);
    let replay = || {
        together.wait();
        compare(
            subject,
            &first,
            &InstanceRunner::new(subject).replies()?,
            "while another thread ran an instance",
        )
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(replay);
        replay().and(other.join().expect("a panic ends the worker"))
    })?;
    Ok(passed(subject, &first, "from each instance, in turn and at once"))
}

/// The second half of the `across-processes` check.
pub fn across_processes(subject: &Subject, first: &[Reply]) -> Step<Outcome> {
    if subject.role() == Role::Partitioner {
        // State that all instances share shows only when the keys first come in another order.
        let mut runner = InstanceRunner::new(subject);
        for (index, case) in subject.cases.iter().enumerate().rev() {
            expect_same(subject, index, &first[index], &runner.run(case)?, "in another process")?;
        }
    } else {
        compare(subject, first, &InstanceRunner::new(subject).replies()?, "in another process")?;
    }
    Ok(passed(subject, first, "in two processes"))
}

/// Two processes forked from one parent would load a library, and allocate, at the same addresses. Leaking
/// some memory first makes a result that depends on an address differ, as it would between runs.
pub fn move_addresses() {
    for bits in 4..24 {
        for _ in 0..fastrand::usize(1..8) {
            std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(3 << bits)));
        }
    }
}

/// The `stateless` check: each key gets the same output from an instance that has seen no other, and nothing
/// waits for a finish.
pub fn stateless(subject: &Subject) -> Step<Outcome> {
    let together = subject.transcript()?;
    let accepted = |index: usize| !matches!(together[index], Reply::Refusal(_));
    let mut compared = 0;
    // A refusal or a repeated key starts a new instance, so the keys that remain are run again.
    let mut reused = InstanceRunner::new(subject);
    let mut last = None;
    for (index, case) in subject.cases.iter().enumerate().filter(|(index, _)| accepted(*index)) {
        if last.replace(&case.key) != Some(&case.key) {
            let alone = InstanceRunner::new(subject).run(case)?;
            expect_same(subject, index, &alone, &reused.run(case)?, "after earlier keys")?;
            compared += 1;
        }
    }
    let last_output = reused.finish_anyway()?;
    Ok(match compared {
        _ if last_output != Reply::Output(String::new()) => Status::Failed
            .because(format!("its finish gives {last_output}, but a stateless reducer gets no finish")),
        ..2 => Status::Skipped.because("it accepted only one key; give it others with --keys"),
        _ => Status::Passed.because(format!("{compared} keys, the same alone as after others")),
    })
}

fn compare(subject: &Subject, first: &[Reply], second: &[Reply], how: &str) -> Step<()> {
    first
        .iter()
        .zip(second)
        .enumerate()
        .try_for_each(|(index, (a, b))| expect_same(subject, index, a, b, how))
}

fn expect_same(subject: &Subject, index: usize, first: &Reply, second: &Reply, how: &str) -> Step<()> {
    if first == second {
        return Ok(());
    }
    let case =
        subject.cases.get(index).map_or_else(|| "its finish".to_owned(), |case| subject.describe(case));
    Err(Status::Failed.because(format!("{case} gave {first}, but {second} {how}")))
}

fn passed(subject: &Subject, replies: &[Reply], how: &str) -> Outcome {
    Status::Passed.because(format!(
        "{} {}, the same {how}",
        subject.accepted(replies).count(),
        subject.unit()
    ))
}
