//! What a run may and may not replace.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use super::{JOB, Job, OVERWRITE, RUN, result, run_with};
use crate::support::{Running, Sandbox, wait_until};

const NEW: [&str; 1] = ["part-r-00000: new\t1\n"];

/// A job whose output folder holds a result with every kind of file.
fn with_earlier_result() -> Sandbox {
    let sandbox = JOB.over("new,1\n");
    for name in ["_rejected", "part-r-00000", "part-r-00001.gz", "x-m-00000", "key/part-r-00000.zst"] {
        sandbox.write(format!("out/{name}"), "old,1\n");
    }
    sandbox.write("out/_SUCCESS", "").write("out/._SUCCESS.crc", "").write("out/.part-r-00000.crc", "");
    sandbox
}

#[test]
fn an_output_that_exists_is_refused_even_if_empty() {
    let sandbox = JOB.over("new,1\n");
    fs::create_dir(sandbox.path("out")).unwrap();
    for sandbox in [sandbox, with_earlier_result()] {
        sandbox.fails_cleanly(RUN, 2).says("out already exists").says("--overwrite");
        sandbox.partita(OVERWRITE).succeeds();
        assert_eq!(result(&sandbox), NEW);
        assert_eq!(sandbox.names(""), ["in.txt", "job.toml", "out"]);
    }
}

#[test]
fn a_job_that_fails_leaves_the_earlier_result() {
    with_earlier_result().write("in.txt", "a,1\na,bad\n").fails_cleanly(OVERWRITE, 1).says("line 2");
}

#[test]
fn nothing_of_the_users_is_replaced() {
    for name in ["notes.txt", ".hidden", "part-r-00000.bak", "key/notes.txt", "key/deeper/part-r-00000"] {
        let sandbox = with_earlier_result();
        sandbox.write(format!("out/{name}"), "mine");
        sandbox.fails_cleanly(OVERWRITE, 2).says(&format!("it holds `{name}`"));
    }
    let sandbox = with_earlier_result();
    symlink("../in.txt", sandbox.path("out/part-r-00002")).unwrap();
    sandbox.fails_cleanly(OVERWRITE, 2).says("it holds `part-r-00002`");

    let sandbox = JOB.over("new,1\n");
    sandbox.write("out/part-r-00000", "mine").fails_cleanly(OVERWRITE, 2).says("it has no `_SUCCESS`");
    sandbox.fails_cleanly(&run_with(&["--overwrite", "--output", "job.toml"]), 2).says("is not a folder");
    sandbox.fails_cleanly(&run_with(&["--output", "in.txt/out"]), 1).says("Not a directory");
}

#[test]
fn a_result_that_the_job_reads_is_not_replaced_under_any_name() {
    let sandbox = with_earlier_result();
    symlink("out", sandbox.path("alias")).unwrap();
    symlink("out/part-r-00000", sandbox.path("linked.txt")).unwrap();
    let names = [
        ["out/part-r-0000[0]", "out"],
        ["out/key/../part-r-00000", "out/"],
        ["alias/part-r-00000", "out"],
        ["linked.txt", "out"],
        ["out/part-r-00000", "alias"],
    ];
    for [input, output] in names {
        let args = run_with(&["--overwrite", "--input", input, "--output", output]);
        sandbox.fails_cleanly(&args, 2).says("an input of this job");
    }
    let script = "partita run job.toml --overwrite --input - < out/part-r-00000";
    sandbox.unchanged_by(|| sandbox.shell(script)).exits(2).says("an input of this job");
}

#[test]
fn an_output_that_is_a_link_stays_a_link() {
    let sandbox = with_earlier_result();
    symlink("out", sandbox.path("latest")).unwrap();
    sandbox.partita(&run_with(&["--overwrite", "--output", "latest"])).succeeds();
    assert!(sandbox.path("latest").is_symlink());
    assert_eq!(result(&sandbox), NEW);

    symlink("nowhere", sandbox.path("dangling")).unwrap();
    sandbox.fails_cleanly(&run_with(&["--overwrite", "--output", "dangling"]), 2).says("is not a folder");
}

#[test]
fn parent_folders_are_made_and_removed_again_after_a_failure() {
    let sandbox = JOB.over("a,bad\n");
    let longest = format!("a/b/{}", "é".repeat(127));
    let args = run_with(&["--output", &longest]);
    sandbox.fails_cleanly(&args, 1).says("line 1");
    sandbox.write("in.txt", "a,1\n").partita(&args).succeeds();
    assert_eq!(sandbox.parts(&longest), ["a\t1\n"]);
    assert_eq!(sandbox.names("a/b").len(), 1);
}

#[test]
fn a_link_in_the_staging_folders_place_is_not_followed() {
    let sandbox = JOB.over("a,1\n");
    sandbox.write("precious/result/thesis.txt", "mine");
    symlink("precious", sandbox.path(".out.partita")).unwrap();
    sandbox.fails_cleanly(RUN, 1).says(".out.partita: not a directory");
}

/// Starts a run that waits for its standard input.
fn start_waiting(sandbox: &Sandbox, args: &[&str]) -> Running {
    let running = Running::start(sandbox.command(args).args(["--input", "-"]).stdin(Stdio::piped()));
    wait_until("the run has begun", || sandbox.path(".out.partita/scratch").exists());
    running
}

fn feed(mut running: Running) -> crate::support::Run {
    running.child.stdin.take().unwrap().write_all(b"new,1\n").unwrap();
    running.wait()
}

#[test]
fn of_two_runs_to_one_output_the_first_wins_and_the_second_says_so() {
    for (sandbox, args) in [(JOB.over(""), RUN), (with_earlier_result(), OVERWRITE)] {
        sandbox.write("in.txt", "second,1\n");
        let first = start_waiting(&sandbox, args);
        let refusal = format!("another run (process {}) is writing to", first.child.id());
        sandbox.partita(args).exits(1).says(&refusal);
        sandbox.partita(&run_with(&["--output", "beside"])).succeeds();
        feed(first).succeeds();
        assert_eq!(result(&sandbox), NEW);
        assert_eq!(sandbox.names(""), ["beside", "in.txt", "job.toml", "out"]);
    }
}

#[test]
fn what_appears_at_the_output_during_the_run_is_kept() {
    for (args, words) in [(RUN, "already exists"), (OVERWRITE, "it holds `notes.txt`")] {
        let sandbox = Job { reducers: 2, ..JOB }.over("");
        let running = start_waiting(&sandbox, args);
        sandbox.write("out/notes.txt", "mine");
        feed(running).exits(1).says(words);
        assert_eq!(sandbox.names("out"), ["notes.txt"]);
        assert_eq!(sandbox.names(""), ["in.txt", "job.toml", "out"]);
    }
}
