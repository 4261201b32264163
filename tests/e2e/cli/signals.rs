//! Stopping a run from outside, and running with nobody listening.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{RUN, fault, run_with, sandbox};
use crate::support::{PARTITA, Run, Running, Sandbox, wait_until};

const NEW_RESULT: [&str; 2] = ["fine\t1\nok\t4\n", "bad\tbad\n"];

/// A run, in a process group of its own, that hangs in the reducer; and its worker.
fn hung_run(sandbox: &Sandbox) -> (Running, Pid) {
    let mut command = sandbox.command(&run_with(&["--set", &fault("reducer", "hang", "reduce")]));
    let mut running = Running::start(command.process_group(0));
    running.wait_for("hanging in process ");
    let worker = running.stderr().split_whitespace().last().unwrap().parse().unwrap();
    (running, Pid::from_raw(worker).unwrap())
}

/// An orphan may stay a zombie where no init reaps it.
fn is_alive(process: Pid) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", process.as_raw_nonzero()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_stop_signal_ends_the_run_and_leaves_nothing() {
    let sandbox = sandbox();
    for (signal, name) in [(Signal::INT, "SIGINT"), (Signal::TERM, "SIGTERM")] {
        // A terminal signals the whole group; `kill` signals the supervisor alone.
        for send in [kill_process, kill_process_group] {
            let run = sandbox.unchanged_by(|| {
                let (running, worker) = hung_run(&sandbox);
                send(Pid::from_child(&running.child), signal).unwrap();
                let run = running.wait();
                assert!(!is_alive(worker));
                run
            });
            run.exits(128 + signal.as_raw()).says(&format!("interrupted by {name}"));
        }
    }
}

#[test]
fn a_run_that_waits_for_standard_input_can_be_stopped() {
    let sandbox = sandbox();
    let run = sandbox.unchanged_by(|| {
        let mut running =
            Running::start(sandbox.command(&run_with(&["--input", "-", "-v"])).stdin(Stdio::piped()));
        running.wait_for("memory budget");
        running.signal(Signal::TERM);
        running.wait()
    });
    run.exits(143);
}

#[test]
fn a_stop_signal_after_the_commit_gives_status_0() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = sandbox();
        // Nobody reads the pipe, so the run waits there, after its summary.
        sandbox.shell("mkfifo report").succeeds();
        let mut running = Running::start(&mut sandbox.command(&run_with(&["--report", "report"])));
        running.wait_for("Wrote out");
        running.signal(signal);
        running.wait().succeeds();
        assert_eq!(sandbox.parts("out"), NEW_RESULT);
        assert_eq!(sandbox.names(""), ["in.txt", "job.toml", "out", "report"]);
    }
}

#[test]
fn under_nohup_a_hang_up_is_ignored() {
    let sandbox = sandbox();
    let mut command = sandbox.program("nohup");
    command.arg(PARTITA).args(run_with(&["--input", "-", "-v"])).stdin(Stdio::piped());
    let mut running = Running::start(&mut command);
    running.wait_for("memory budget");
    running.signal(Signal::HUP);
    running.child.stdin.take();
    running.wait().succeeds();
    assert_eq!(sandbox.parts("out"), ["", ""]);
}

#[test]
fn a_stuck_plugin_is_named_while_it_is_stuck_and_when_it_is_interrupted() {
    let sandbox = sandbox();
    let run = sandbox.unchanged_by(|| {
        let (mut running, _) = hung_run(&sandbox);
        running.wait_for("warning: reducer faulty.reducer has been stuck on the key `bad`");
        running.signal(Signal::INT);
        running.wait()
    });
    run.exits(130).says("interrupted by SIGINT while reducer faulty.reducer was stuck on the key `bad`");
}

#[test]
fn killing_the_supervisor_leaves_no_worker_and_the_next_run_clears_up() {
    let sandbox = sandbox();
    let (running, worker) = hung_run(&sandbox);
    assert!(is_alive(worker));
    running.signal(Signal::KILL);
    running.wait().exits(137);
    wait_until("the worker is gone", || !is_alive(worker));
    assert_eq!(sandbox.parts("out"), ["earlier\n"]);
    sandbox.partita(&RUN).succeeds();
    assert_eq!(sandbox.parts("out"), NEW_RESULT);
    assert_eq!(sandbox.names(""), ["in.txt", "job.toml", "out"]);
}

#[test]
fn a_killed_worker_fails_the_job_with_a_hint_at_memory() {
    let sandbox = sandbox();
    let run = sandbox.unchanged_by(|| {
        let (running, worker) = hung_run(&sandbox);
        kill_process(worker, Signal::KILL).unwrap();
        running.wait()
    });
    run.exits(1)
        .says("killed by SIGKILL")
        .says("faulty.reducer was running on the key `bad`")
        .says("--memory");
}

#[test]
fn closed_or_full_standard_streams_change_neither_result_nor_status() {
    for redirection in ["2>&-", "<&- >&- 2>&-", ">/dev/full 2>&1"] {
        let sandbox = sandbox();
        let script = |kind| {
            format!(
                "partita run job.toml --overwrite -vv --set \"{}\" {redirection}",
                fault("mapper", kind, "map")
            )
        };
        for kind in ["error", "panic", "segfault"] {
            sandbox.unchanged_by(|| sandbox.shell(&script(kind))).exits(1);
        }
        sandbox.shell(&script("log")).succeeds();
        assert_eq!(sandbox.parts("out"), NEW_RESULT);
    }
}

#[test]
fn a_reader_that_has_left_fails_no_command() {
    let sandbox = sandbox();
    let logging = fault("mapper", "log", "map");
    let run = run_with(&["--set", &logging, "--report", "-"]);
    let others =
        [&["check", "job.toml"][..], &["which", "job.toml", "a"], &["completions", "bash"], &["--help"]];
    for args in others.into_iter().chain([&run[..]]) {
        let (_, pipe) = std::io::pipe().unwrap();
        let status = sandbox.command(args).stdout(pipe.try_clone().unwrap()).stderr(pipe).status().unwrap();
        assert!(status.success(), "{args:?}: {status}");
    }
    assert_eq!(sandbox.parts("out"), NEW_RESULT);
}

#[test]
fn a_parent_that_ignores_sigchld_hides_no_crash() {
    let sandbox = sandbox();
    let mut command = sandbox.program("bash");
    command.args(["-c", "trap '' CHLD; exec \"$@\"", "bash", PARTITA]);
    command.args(run_with(&["--set", &fault("mapper", "abort", "map")]));
    sandbox.unchanged_by(|| Run::of(&mut command)).exits(1).says("aborted");
}
