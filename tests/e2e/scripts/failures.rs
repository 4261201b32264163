//! Scripts that fail, or that misuse their pipes.

use std::fs;

use rustix::process::Signal;

use super::{many_lines, shell};
use crate::support::{RUN, Running, Sandbox, Trial, using, wait_until};

#[test]
fn a_failure_shows_the_command_the_status_and_the_last_lines() {
    for role in ["mapper", "reducer"] {
        let job = |script| {
            if role == "mapper" { "" } else { "mapper = 'std.words'\n" }.to_owned() + &shell(role, script, "")
        };
        let run = Trial::new(&job("seq 100 >&2; printf why >&2; exit 3"), many_lines()).fails();
        run.says(&format!("{role} std.exec")).says("exit 3` exited with status 3").says("99 | 100 | why");
        Trial::new(&job("cat; kill -s SEGV $$"), "a\n").fails().says("was killed by signal 11 (SIGSEGV)");
    }
}

#[test]
fn a_script_that_cannot_start_is_named() {
    let trial = |command| Trial::new(&using("mapper", "exec", &format!("command = {command}")), "a\n");
    trial("['no-such-program', 'x']")
        .fails()
        .says("cannot start `no-such-program x`: there is no no-such-program");
    trial("[]").is_refused().says("it needs a program");
    let interpreted = trial("['map.py']");
    interpreted.sandbox.write("map.py", "#!/no/python\n");
    interpreted.fails().says("there is no /no/python");
    interpreted.sandbox.write("map.py", "#!/bin/sh\r\ncat\r\n");
    interpreted.fails().says("as on Windows");
}

#[test]
fn a_status_can_be_ignored_but_a_signal_cannot() {
    let trial = |script| Trial::new(&shell("mapper", script, "ignore_status = true"), "a\n");
    assert_eq!(trial("grep b").output(), "");
    trial("kill -s KILL $$").fails().says("SIGKILL");
}

#[test]
fn a_job_that_is_refused_starts_no_script() {
    let job = shell("mapper", "touch started", "") + &using("reducer", "first", "n = 'x'");
    Trial::new(&job, "a\n").is_refused().says("must be a whole number");
}

#[test]
fn no_use_of_the_pipes_deadlocks() {
    let lines = |script| {
        Trial::new(&(shell("mapper", script, "") + "reducers = 0"), many_lines()).output().lines().count()
    };
    assert_eq!(lines("head -n 2"), 2);
    assert_eq!(lines("seq 300000"), 300_000);
    assert_eq!(lines("seq 300000; cat"), 340_000);
    assert_eq!(lines("exec >&- 2>&-; cat > /dev/null"), 0);
    assert_eq!(lines("head -c 3000000 /dev/zero >&2; seq 200000 >&2; cat"), 40_000);
}

fn wait_for_end(sandbox: &Sandbox, id_file: &str) {
    let stat = format!("/proc/{}/stat", sandbox.read(id_file).trim());
    wait_until("the process ends", || fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z ")));
}

#[test]
fn what_a_script_leaves_running_is_ended() {
    for redirection in [">&-", ">&- 2>&-"] {
        let trial = Trial::new(
            &shell("mapper", &format!("sleep 1000 {redirection} & echo $! > id; cat"), ""),
            "a\t1\n",
        );
        assert_eq!(trial.output(), "a\t1\n");
        wait_for_end(&trial.sandbox, "id");
    }
}

#[test]
fn the_output_of_a_scripts_child_is_never_lost_in_silence() {
    let trial = |script| Trial::new(&shell("mapper", script, ""), "a\n");
    assert_eq!(trial("(sleep 3; echo late) &").output(), "late\t\n");
    trial("(sleep 0.2; echo reporter:counter:g,n,1 >&2) >&- &").run(&[]).says("std.g.n = 1");
    trial("sleep 1000 & cat").fails().says("has held its standard output in silence");
}

#[test]
fn no_process_outlives_a_job_that_is_stopped() {
    let script = "trap '' INT TERM HUP; sleep 1000 & echo $! > child; echo $$ > script; echo ready >&2; wait";
    // `timeout` makes a process group of its own.
    for (signal, wrapper) in [(Signal::INT, ""), (Signal::KILL, ""), (Signal::KILL, "'timeout', '1000',")] {
        let trial = Trial::new(
            &using("mapper", "exec", &format!("command = [{wrapper} 'sh', '-c', {script:?}]")),
            "a\n",
        );
        let mut running = Running::start(&mut trial.sandbox.command(RUN));
        running.wait_for("ready");
        running.signal(signal);
        running.wait().exits(128 + signal.as_raw());
        ["child", "script"].iter().for_each(|id_file| wait_for_end(&trial.sandbox, id_file));
    }
}
