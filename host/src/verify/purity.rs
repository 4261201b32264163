//! The checks that a result follows from its input alone.

use std::sync::Barrier;

use super::check::{Outcome, Status, Step};
use super::driver::Driver;
use super::reply::Reply;
use super::subject::Subject;
use crate::plugin::Role;

/// The `across-instances` check.
pub fn across_instances(subject: &Subject) -> Step<Outcome> {
    let first = subject.transcript()?;
    compare(subject, &first, &Driver::new(subject).replies()?, "from another instance")?;
    if subject.role() == Role::Partitioner {
        // The host may skip and repeat a partitioner's calls.
        let (mut rng, mut driver) = (subject.samples.rng(), Driver::new(subject));
        for _ in &subject.cases {
            let index = rng.usize(..subject.cases.len());
            same(subject, index, &first[index], &driver.run(&subject.cases[index])?, "after other keys")?;
        }
    }
    let together = Barrier::new(2);
    let replay = || {
        together.wait();
        compare(subject, &first, &Driver::new(subject).replies()?, "while another thread ran an instance")
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(replay);
        replay().and(other.join().expect("a panic ends the worker"))
    })?;
    Ok(agreed(subject, &first, "from each instance, in turn and at once"))
}

/// The second half of the `across-processes` check.
pub fn across_processes(subject: &Subject, first: &[Reply]) -> Step<Outcome> {
    compare(subject, first, &Driver::new(subject).replies()?, "in another process")?;
    Ok(agreed(subject, first, "in two processes"))
}

/// Two workers forked from one parent would load a library, and allocate, at the same addresses.
/// Taking some memory first lets a result that depends on an address differ, as it would between runs.
pub fn move_addresses() {
    for bits in 4..24 {
        for _ in 0..fastrand::usize(1..8) {
            std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(3 << bits)));
        }
    }
}

/// The `stateless` check: each key gets the same output from an instance that has seen no other.
pub fn stateless(subject: &Subject) -> Step<Outcome> {
    let together = subject.transcript()?;
    let accepted = |index: usize| !matches!(together[index], Reply::Refusal(_));
    let mut compared = 0;
    // A refusal or a repeated key starts a new instance, so the keys that remain are run again.
    let mut veteran = Driver::new(subject);
    let mut last = None;
    for (index, case) in subject.cases.iter().enumerate().filter(|(index, _)| accepted(*index)) {
        if last.replace(&case.key) != Some(&case.key) {
            let alone = Driver::new(subject).run(case)?;
            same(subject, index, &alone, &veteran.run(case)?, "after earlier keys")?;
            compared += 1;
        }
    }
    Ok(match compared {
        ..2 => Status::Skipped.because("it accepted only one key; give it others with --keys"),
        _ => Status::Passed.because(format!("{compared} keys, the same alone as after others")),
    })
}

fn compare(subject: &Subject, first: &[Reply], second: &[Reply], how: &str) -> Step<()> {
    first.iter().zip(second).enumerate().try_for_each(|(index, (a, b))| same(subject, index, a, b, how))
}

fn same(subject: &Subject, index: usize, first: &Reply, second: &Reply, how: &str) -> Step<()> {
    if first == second {
        return Ok(());
    }
    let case = subject.cases.get(index).map_or_else(|| "its finish".to_owned(), |case| subject.name(case));
    Err(Status::Failed.because(format!("{case} gave {first}, but {second} {how}")))
}

fn agreed(subject: &Subject, replies: &[Reply], how: &str) -> Outcome {
    Status::Passed.because(format!(
        "{} {}, the same {how}",
        subject.accepted(replies).count(),
        subject.unit()
    ))
}
