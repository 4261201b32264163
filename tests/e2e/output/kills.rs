//! SIGKILL at each step of a run.

use super::shim::{Rehearsal, Shim};
use super::{JOB, Job, run_with};

/// Kills a run at each call that changes the disk, and gives how often the output was missing.
fn kill_at_each_step(overwrite: bool, disk: &str) -> usize {
    let job = Rehearsal::new(Job { reducers: 2, ..JOB }.over("a,1\nb,2\n"), overwrite);
    let settings = [("DO", "kill"), ("DISK", disk), ("CALLS", "mkdir,open,lock,write,sync,rename,remove")];
    let gaps = std::cell::Cell::new(0);
    let kills = job.walk(&Shim::new(), &settings, |step, run| {
        run.exits(128 + libc::SIGKILL);
        let mut found = job.visible();
        if overwrite && !found.contains_key("out/") {
            gaps.set(gaps.get() + 1);
            found = job.before.clone();
        }
        assert!(found == job.before || found == job.after, "killed at {step}, it left {:?}", found.keys());

        // Without --overwrite, so that what the killed run left can be told from a new result.
        let next = job.sandbox.partita(&run_with(&[]));
        let (status, expected) = if found.contains_key("out/") { (2, &found) } else { (0, &job.after) };
        next.exits(status);
        assert!(job.sandbox.entries("") == *expected, "after {step}: {:?}", job.sandbox.entries("").keys());
    });
    assert!(kills.iter().any(|step| step.starts_with("rename")), "{kills:?}");
    gaps.get()
}

#[test]
fn a_new_result_is_whole_or_absent() {
    kill_at_each_step(false, "");
    kill_at_each_step(false, "plain");
}

#[test]
fn with_overwrite_the_old_or_the_new_result_is_always_there() {
    assert_eq!(kill_at_each_step(true, ""), 0);
}

#[test]
fn on_a_disk_that_cannot_exchange_folders_the_next_run_puts_the_old_result_back() {
    assert_eq!(kill_at_each_step(true, "plain"), 1);
}
