//! Disks that fail, fill up, damage data or ignore case.

use std::io;

use super::shim::{Rehearsal, SPILL, Shim};
use super::{JOB, Job, OVERWRITE, RUN, result};
use crate::support::Sandbox;

/// A job that spills, rejects a record and writes a named output.
fn busy_job(output: &'static str) -> Sandbox {
    let records: String = (0..300).map(|n| format!("{},{n:0100}\n", n % 3)).collect();
    Job { reducers: 2, input: "max_bad_records = 1", output, ..JOB }.over(records + "a,bad\na,1,x\n")
}

/// Fails each of the `calls` in turn. A run may succeed only if the call did not matter.
fn fail_each(job: &Rehearsal, calls: &str, errno: i32, more: &[(&str, &str)]) -> Vec<String> {
    let (number, cause) = (errno.to_string(), io::Error::from_raw_os_error(errno).to_string());
    let settings = [&[("DO", &*number), ("CALLS", calls)], more].concat();
    job.walk(&Shim::new(), &settings, |step, run| {
        let found = job.sandbox.entries("");
        let report = format!("after {step} failed: {:?}\n{run:?}", found.keys());
        if run.status != 0 {
            assert!(run.status == if run.stderr.contains("the job file") { 2 } else { 1 }, "{report}");
            assert!(run.stderr.contains(&cause) && !run.stderr.contains("panicked"), "{report}");
            assert!(found == job.before, "{report}");
            return;
        }
        let is_written =
            !step.contains("/lock") && ["write", "sync", "rename"].iter().any(|c| step.starts_with(c));
        assert!(!is_written && job.visible() == job.after, "{report}");
        if found != job.after {
            assert!(run.stderr.contains("the next run") && run.stderr.contains(&cause), "{report}");
            job.sandbox.partita(OVERWRITE).succeeds();
            assert!(job.sandbox.entries("") == job.after, "{report}");
        }
    })
}

#[track_caller]
fn assert_reached(faults: &[String], steps: &[(&str, &str)]) {
    for (call, path) in steps {
        let reached = faults.iter().any(|fault| fault.starts_with(call) && fault.ends_with(path));
        assert!(reached, "no {call} of {path} among {faults:#?}");
    }
}

#[test]
fn any_step_of_a_first_run_may_fail() {
    let faults = fail_each(&Rehearsal::new(busy_job("compress = 'gzip'"), false), "", libc::EIO, &[]);
    let files =
        [("read", "in.txt"), ("write", SPILL), ("read", SPILL), ("write", ".gz"), ("sync", "_rejected")];
    assert_reached(&faults, &files);
    assert_reached(&faults, &[("lock", "lock"), ("rename", "result"), ("sync", "."), ("remove", ".partita")]);
}

#[test]
fn any_step_of_an_overwriting_run_may_fail() {
    let faults = fail_each(&Rehearsal::new(busy_job("by_key = true"), true), "", libc::EIO, &[]);
    assert_reached(
        &faults,
        &[("write", SPILL), ("mkdir", "result/a"), ("list", "out"), ("rename", "result")],
    );
}

#[test]
fn any_step_of_a_replacement_in_two_renames_may_fail() {
    let job = Rehearsal::new(JOB.over("a,1\n"), true);
    let faults = fail_each(&job, "stat,sync,rename,remove", libc::EIO, &[("DISK", "plain")]);
    assert_reached(&faults, &[("rename", "out"), ("rename", "result"), ("sync", ".")]);
}

#[test]
fn a_disk_may_fill_up_at_any_step_and_stay_full() {
    let job = Rehearsal::new(busy_job(""), true);
    let faults = fail_each(&job, "mkdir,write,sync", libc::ENOSPC, &[("STICKY", "yes")]);
    assert_reached(&faults, &[("write", SPILL), ("write", "part-r-00001"), ("sync", "part-r-00001")]);
    assert_reached(&fail_each(&job, "rename", libc::ENOSPC, &[("STICKY", "yes")]), &[("rename", "result")]);
}

#[test]
fn a_write_that_fails_only_at_close_fails_the_job() {
    let job = Rehearsal::new(busy_job("sync = false"), true);
    let (shim, quota) = (Shim::new(), libc::EDQUOT.to_string());
    for file in ["part-r-00000", "x-m-00000", "result/_rejected"] {
        let settings = [("CALLS", "close"), ("PATH", file), ("AT", "1"), ("DO", &quota)];
        job.run(&shim, &settings).run.exits(1).says(file).says("Disk quota exceeded");
        assert!(job.sandbox.entries("") == job.before);
    }
}

#[test]
fn a_file_size_limit_is_an_ordinary_error_in_a_spill_or_a_part() {
    for (settings, file) in [("PARTITA_TINY_BUDGET=20000", "spill"), ("", "part-r-0000")] {
        let sandbox = busy_job("");
        sandbox.write("out/_SUCCESS", "").write("out/part-r-00000", "old");
        // A plugin's private copy is a file too, and would be the first to pass the limit.
        let script =
            format!("ulimit -f 1; PARTITA_LOAD_IN_PLACE=1 {settings} \"$PARTITA\" run job.toml --overwrite");
        sandbox.unchanged_by(|| sandbox.shell(&script)).exits(1).says("File too large").says(file);
    }
}

#[test]
fn one_wrong_bit_in_a_spill_is_found() {
    let job = Rehearsal::new(busy_job(""), true);
    let settings = [("DO", "flip"), ("CALLS", "write"), ("PATH", SPILL)];
    let faults = job.walk(&Shim::new(), &settings, |step, run| {
        assert!(job.sandbox.entries("") == job.before, "{step}: {run:?}");
        run.exits(1).says("damaged");
    });
    assert!(faults.len() > 1);
}

#[test]
fn everything_is_on_disk_before_the_rename_unless_sync_is_off() {
    let shim = Shim::new();
    let sandbox = busy_job("by_key = true\ncompress = 'zstd'");
    let args = ["run", "job.toml", "--output", "new/out"];
    let trace = shim.run(&sandbox, &args, &[("CALLS", "sync,rename")]);
    trace.run.succeeds();
    let staged = "./new/.out.partita/result";
    let (before, after) = trace.calls.split_at(trace.calls.len() - 2);
    assert_eq!(after, [&format!("rename {staged}"), "sync ./new"]);
    let inside = sandbox.entries("new/out").into_keys().map(|name| format!("{staged}/{name}"));
    for path in inside.chain([staged.into(), ".".into()]) {
        assert!(before.contains(&format!("sync {}", path.trim_end_matches('/'))), "{path} in {before:#?}");
    }

    let trace = shim.run(&busy_job("sync = false"), RUN, &[("CALLS", "sync")]);
    trace.run.succeeds();
    assert_eq!(trace.calls, [""; 0]);
}

#[test]
fn names_that_a_case_blind_disk_takes_for_one_fail_the_job() {
    let (shim, blind) = (Shim::new(), [("DISK", "case-blind")]);
    let by_key = Job { output: "by_key = true", ..JOB };
    for sandbox in [by_key.over("Key,1\nkey,2\n"), JOB.over("a,1,Key\na,2,key\n")] {
        let run = sandbox.unchanged_by(|| shim.run(&sandbox, RUN, &blind).run);
        run.exits(1).says("`Key").says("`key").says("this disk takes for one");
    }
    // One key from two reducers is no clash.
    let sandbox = Job { reducers: 2, reducer: "routes.swap", ..by_key }.over("a,Key\nb,Key\n");
    shim.run(&sandbox, RUN, &blind).run.succeeds();
    assert_eq!(result(&sandbox), ["Key/part-r-00000: Key\ta\n", "Key/part-r-00001: Key\tb\n"]);
}
