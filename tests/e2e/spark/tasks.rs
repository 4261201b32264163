//! The native tasks, and what becomes of their attempts.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::mock::{Spark, job};
use crate::support::{Run, Sandbox, library_name, plugin_folder, wait_until};

const SMALL_TASKS: [&str; 2] = ["--spark-task-size", "3000"];

/// Words for `probe.script`, with a reject and a named output in each 50 lines.
fn script() -> String {
    let extra = |line: usize| [" !", " @"].get(line % 50).copied().unwrap_or_default();
    (0..1000).map(|line| format!("k{},{line},{}{}\n", line * 7 % 31, line % 3, extra(line))).collect()
}

fn figures(run: Run) -> Value {
    let mut report: Value = serde_json::from_str(&run.succeeds().stdout).unwrap();
    for incidental in ["seconds", "output", "spills", "spilled_bytes", "merge_passes"] {
        report[incidental].take();
    }
    report
}

#[track_caller]
fn same_as_locally(sandbox: &Sandbox, before_tasks: impl FnOnce(&Spark)) {
    let local = sandbox.partita(&["run", "job.toml", "--output", "local", "--report", "-"]);
    let spark = Spark::submit(sandbox, &[&SMALL_TASKS[..], &["--report", "-"]].concat());
    before_tasks(&spark);
    assert_eq!(figures(spark.run_everything()), figures(local));
    assert_eq!(sandbox.entries("out"), sandbox.entries("local"));
    assert!(!sandbox.names("").iter().any(|name| name.starts_with('.')));
}

#[test]
fn tasks_that_run_twice_count_once_in_every_shape_of_job() {
    for shape in [
        "reducers = 1\nreducer = 'probe.numbered'",
        "reducers = 9\nreducer = 'probe.gather'\noutput.compress = 'gzip'",
        "reducers = 3\nreducer = 'probe.list'\npartitioner = 'std.range'",
        "reducers = 7\npartitioner = 'probe.by-value'\noutput.by_key = true",
        "reducers = 90\noutput.skip_empty = true",
        "reducers = 0",
        "reducers = 0\noutput.by_key = true",
    ] {
        let settings = format!("mapper = 'probe.script'\ninput.max_bad_records = 20\n{shape}");
        same_as_locally(&job(&settings, script()), |spark| assert!(spark.maps > 2));
    }
}

#[test]
fn one_csv_file_is_divided_among_tasks() {
    for field in ["plain", "\"two\n1,lines\"", "\",\n\"\"\n\""] {
        let rows: String = (0..1500).map(|n| format!("{},{field}\n", n % 7)).collect();
        let sandbox =
            job("reducers = 2\nmapper.with.key = ['k']\ninput.quote = '\"'", format!("k,text\n{rows}"));
        same_as_locally(&sandbox, |spark| assert!(spark.maps > 3));
    }
}

#[test]
fn tasks_compress_every_file_themselves() {
    let settings =
        "mapper = 'probe.script'\ninput.max_bad_records = 20\noutput.by_key = true\noutput.compress = 'gzip'";
    let sandbox = job(settings, script());
    let mut spark = Spark::submit(&sandbox, &[]);
    let frames = spark.map(0).frames;
    spark.reduce(0, &frames);
    let mut names = Vec::from_iter(sandbox.files(".out.partita").into_keys());
    names.retain(|name| name.contains("-m-0") || name.contains("-r-0"));
    assert!(names.len() > 31 && names.iter().all(|name| name.ends_with(".gz")), "{names:?}");
}

#[test]
fn an_empty_input_and_a_header_alone_give_what_they_do_locally() {
    for reducers in [0, 2] {
        let settings = format!("mapper = 'std.words'\nreducers = {reducers}");
        same_as_locally(&job(&settings, ""), |_| ());
        same_as_locally(
            &job(&format!("{settings}\ninput.header = true\noutput.header = true"), "name\n"),
            |_| (),
        );
    }
}

#[test]
fn tasks_use_the_shipped_plugins_and_files() {
    let table = "a b, #1%/table.tsv";
    let partitioner =
        format!("partitioner = {{ use = 'std.lookup', with = {{ file = '{table}', default = 0 }} }}");
    let sandbox =
        job(&format!("mapper = 'mine.split'\nplugins = 'a b, #1%'\nreducers = 3\n{partitioner}"), "a b c\n");
    sandbox.write(table, "b\t1\nc\t2\n");
    fs::copy(
        plugin_folder().join(library_name("words")),
        sandbox.path(table).with_file_name(library_name("mine")),
    )
    .unwrap();
    same_as_locally(&sandbox, |_| fs::remove_dir_all(sandbox.path("a b, #1%")).unwrap());
    assert!(sandbox.parts("out")[2].starts_with('c'));
}

#[test]
fn max_bad_records_holds_over_the_whole_job() {
    let sandbox = job("mapper = 'probe.script'\ninput.max_bad_records = 19", script());
    let run = sandbox.unchanged_by(|| {
        let mut spark = Spark::submit(&sandbox, &SMALL_TASKS);
        for task in (0..spark.maps).rev() {
            let ended = spark.map(task);
            assert!(ended.report["outcome"]["Ok"].is_object(), "{}", ended.report);
            spark.tell("Ended", &ended.report);
        }
        spark.cancelled()
    });
    run.exits(1)
        .says("rejected 20 records so far, such as line 1 of input: told to")
        .says("`max_bad_records = 19`");
}

#[test]
fn a_plugins_fault_is_final_and_reads_as_it_does_locally() {
    for fault in ["error", "segfault", "exit"] {
        let mapper =
            format!("mapper = {{ use = 'faulty.mapper', with = {{ fault = '{fault}', call = 'map' }} }}");
        let sandbox = job(&mapper, "good\nbad\n");
        let local = sandbox.fails_cleanly(&["run", "job.toml"], 1).says("line 2");
        let run = sandbox.unchanged_by(|| {
            let mut spark = Spark::submit(&sandbox, &[]);
            let ended = spark.map(0);
            assert!(ended.is_final);
            spark.tell("Ended", &ended.report);
            spark.cancelled()
        });
        assert_eq!(run.exits(1).stderr, local.stderr);
    }
}

#[test]
fn a_nodes_fault_is_left_to_be_retried_and_explained_if_it_lasts() {
    let sandbox = job("mapper = 'std.words'", "a b\n");
    let mut spark = Spark::submit(&sandbox, &[]);
    let mut frames = spark.map(0).frames;
    frames[0].1[20] ^= 1;
    let damaged = spark.reduce(0, &frames);
    assert!(!damaged.is_final && damaged.report.to_string().contains("damaged"), "{}", damaged.report);
    fs::remove_file(sandbox.path("input")).unwrap();
    let unmounted = spark.map(0);
    assert!(!unmounted.is_final);
    spark.tell("GaveUp", &unmounted.report);
    spark
        .cancelled()
        .exits(1)
        .says("error: cannot read /")
        .says("the input's file system")
        .never_says("Spark's log");
    assert_eq!(sandbox.names(""), ["job.toml"]);
}

#[test]
fn a_plugins_log_reaches_the_user_once() {
    let sandbox = job("mapper = { use = 'faulty.mapper', with = { fault = 'log', call = 'map' } }", "bad\n");
    let run = Spark::submit(&sandbox, &[]).run_everything().succeeds().never_says("at DEBUG");
    assert_eq!(run.stderr.matches("[faulty] warning: a line at WARN").count(), 1, "{run:?}");
    let quiet = Spark::submit(&sandbox, &["-q", "--overwrite"]).run_everything();
    quiet.succeeds().says("at ERROR").never_says("at WARN");
}

#[test]
fn a_stuck_task_ends_with_its_python_worker_and_a_killed_one_is_retried() {
    for is_killed in [false, true] {
        let sandbox = job("mapper = 'faulty.mapper'", "hang\n");
        let mut spark = Spark::submit(&sandbox, &[]);
        let mut task = spark.start("map", 0);
        let (stdin, mut worker) = (task.stdin.take(), None);
        wait_until("the mapper hangs", || {
            let logs = sandbox.files("").into_values().filter_map(|bytes| String::from_utf8(bytes).ok());
            worker =
                logs.filter_map(|log| log.split_once("in process ")?.1.lines().next()?.parse().ok()).next();
            worker.is_some()
        });
        if is_killed {
            kill_process(Pid::from_raw(worker.unwrap()).unwrap(), Signal::KILL).unwrap();
        } else {
            drop(stdin);
        }
        let ended = task.wait_with_output().unwrap();
        let expected = if is_killed { "killed by SIGKILL" } else { "Python worker has left" };
        assert!(
            !ended.status.success() && String::from_utf8_lossy(&ended.stderr).contains(expected),
            "{ended:?}"
        );
    }
}
