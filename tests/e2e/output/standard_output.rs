//! `--output -`.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{JOB, Job, run_with};
use crate::support::{Run, Sandbox, repository, wait_until};

const PRINT: [&str; 4] = ["--output", "-", "--temp", "."];
const TEXT: &str = "c,3\nb,2\na,1\n";

/// Runs the job to standard output, and asserts that it leaves nothing behind.
#[track_caller]
fn print(sandbox: &Sandbox, more: &[&str]) -> Run {
    sandbox.unchanged_by(|| sandbox.partita(&run_with(&[&PRINT, more].concat())))
}

/// A job with more output than a pipe holds.
fn large() -> Sandbox {
    Job { reducers: 0, ..JOB }.over(format!("a,{}\n", "x".repeat(999)).repeat(2000))
}

#[test]
fn the_parts_come_in_order_under_one_header() {
    for (job, expected) in [
        (JOB, "a\t1\nb\t2\nc\t3\n"),
        (Job { reducers: 2, output: "header = \"two\\nlines\"", ..JOB }, "two\nlines\na\t1\nc\t3\nb\t2\n"),
        (
            Job { reducers: 0, input: "split_size = 2\nheader = true", output: "header = true", ..JOB },
            "key\tvalue\nb\t2\na\t1\n",
        ),
    ] {
        assert_eq!(print(&job.over(TEXT), &[]).succeeds().says("Wrote to standard output").stdout, expected);
    }
}

#[test]
fn the_job_file_may_ask_for_it_and_a_folder_may_still_have_that_name() {
    let sandbox = JOB.over("a,1\n");
    sandbox.write("job.toml", sandbox.read("job.toml").replace("'out'", "'-'"));
    let run = sandbox.unchanged_by(|| sandbox.shell("TMPDIR=. partita run job.toml"));
    assert_eq!(run.succeeds().stdout, "a\t1\n");
    assert_eq!(sandbox.partita(&run_with(&["--output", "./-"])).succeeds().stdout, "");
    assert_eq!(sandbox.parts("-"), ["a\t1\n"]);
    sandbox.partita(&["check", "job.toml"]).succeeds().prints("Read the whole input").never_says("warning");
    sandbox.shell("export TMPDIR=absent; partita run job.toml").exits(1).says("a folder in absent");
}

#[test]
fn compressed_records_are_one_valid_stream() {
    let sandbox = Job { reducers: 2, output: "header = 'h'", ..JOB }.over(TEXT);
    for format in ["gzip", "zstd"] {
        sandbox
            .shell(&format!("partita run job.toml --output - --set output.compress={format} > {format}"))
            .succeeds();
    }
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(&*sandbox.bytes("gzip")).read_to_end(&mut text).unwrap();
    assert_eq!(text, b"h\na\t1\nc\t3\nb\t2\n");
    assert_eq!(zstd::decode_all(&*sandbox.bytes("zstd")).unwrap(), text);
}

#[test]
fn a_job_that_fails_or_writes_a_named_output_prints_nothing() {
    let job = Job { reducers: 0, input: "split_size = 4", ..JOB };
    assert_eq!(print(&job.over("a,1\nb,2\nc,bad\n"), &[]).exits(1).stdout, "");
    assert_eq!(print(&job.over("a,1\nb,2,x\n"), &[]).exits(1).says("the named output `x`").stdout, "");
}

#[test]
fn rejected_records_are_listed_on_standard_error() {
    let sandbox = Job { input: "max_bad_records = 1", ..JOB }.over("a,1\nb,bad\n");
    let run = print(&sandbox, &["-q"]).succeeds();
    assert_eq!((&*run.stdout, &*run.stderr), ("a\t1\n", "rejected: in.txt\t2\tit is\\tbad\tb,bad\n"));
    print(&sandbox, &[]).says("1 record, listed above");
}

#[test]
fn what_cannot_go_with_it_is_refused() {
    let sandbox = JOB.over(TEXT);
    for (flags, words) in [
        (["--set", "output.by_key=true"], "`by_key` makes a folder"),
        (["--report", "-"], "cannot both go to standard output"),
        (["--report", "/dev/stdout"], "cannot both go to standard output"),
        (["--spark", "local"], "Spark's tasks cannot write to standard output"),
    ] {
        assert_eq!(print(&sandbox, &flags).exits(2).says(words).stdout, "");
    }
    sandbox.partita(&run_with(&["--output", "-", "--report", "report.json"])).succeeds();
    assert!(sandbox.read("report.json").contains(r#""output": "-""#));
}

#[test]
fn what_a_plugin_prints_goes_to_standard_error() {
    let sandbox = JOB.over("a,1\n");
    let noise =
        "#include <stdio.h>\n__attribute__((constructor)) static void greet(void) { puts(\"noise\"); }\n";
    let source = repository("plugins/weather/weather.c");
    sandbox.write("noise.c", noise).compile_plugin("weather", source, &["noise.c"]);
    let job = repository("plugins/weather/job.toml");
    let run = sandbox.partita(&["run", job.to_str().unwrap(), "--plugins", "plugins", "--output", "-"]);
    sandbox.partita(&["run", job.to_str().unwrap(), "--plugins", "plugins", "--output", "out"]).succeeds();
    assert_eq!(run.succeeds().says("noise").stdout, sandbox.parts("out").concat());
}

#[test]
fn a_reader_that_leaves_ends_the_run_quietly_and_a_full_disk_does_not() {
    let sandbox = large();
    let run = "partita run job.toml --output - --temp .";
    for compress in ["none", "gzip"] {
        let script = format!("{{ {run} --set output.compress={compress}; echo $? >&2; }} | true");
        assert_eq!(sandbox.unchanged_by(|| sandbox.shell(&script)).stderr.lines().last(), Some("0"));
    }
    let head = sandbox.unchanged_by(|| sandbox.shell(&format!("{run} | head -c 3")));
    assert_eq!((&*head.stdout, &*head.stderr), ("a\tx", ""));
    let full = sandbox.unchanged_by(|| sandbox.shell(&format!("{run} > /dev/full")));
    full.exits(1).says("standard output: No space left");
}

#[test]
fn a_signal_is_heeded_while_nobody_reads() {
    let sandbox = large();
    sandbox.unchanged_by(|| {
        let mut command = sandbox.command(&run_with(&PRINT));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert!(sandbox.names("").iter().any(|name| name.starts_with("partita-")));
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        wait_until("the run ends", || child.try_wait().unwrap().is_some());
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    });
}
