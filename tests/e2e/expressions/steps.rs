//! `[[step]]`.

use rustix::process::Signal;

use super::ORDERS;
use crate::support::{RUN, Running, Sandbox, Trial, wait_until};

const COUNT: &str =
    "[[step]]\nname = 'counts'\nmapper.with.key = ['city', 'item']\nreducer = 'std.count'\nreducers = 3\n";
const TOP: &str =
    "[[step]]\nmapper.with = { key = ['city'], order = ['count:desc'] }\nreducer = 'std.first'\n";

#[test]
fn each_step_reads_the_one_before_and_the_summary_and_the_report_show_each() {
    let trial = Trial::new(&[COUNT, TOP].concat(), ORDERS);
    let run = trial
        .run(&["--report", "-"])
        .says("in        4 records")
        .says("step 1    counts: 4 in, 3 out")
        .says("step 2    3 in, 2 out");
    assert_eq!(trial.sandbox.parts("out"), ["city,item,count\nLima,pot,1\nOslo,tea,2\n"]);
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((&report["steps"][0]["records_out"], &report["records_out"]), (&3.into(), &2.into()));
    assert_eq!(trial.sandbox.names(""), ["in", "job.toml", "out"]);
    assert_eq!(trial.parts(&["--reducers", "2", "--set", "step.1.reducers=1"]).len(), 2);
    trial.sandbox.write("temp/step-1/mine", "keep");
    let script = "cat in | partita run job.toml --input - -o - --temp temp";
    let piped = trial.sandbox.unchanged_by(|| trial.sandbox.shell(script)).succeeds();
    assert_eq!(piped.stdout, "city,item,count\nLima,pot,1\nOslo,tea,2\n");
}

#[test]
fn rows_keep_their_names_types_and_nulls() {
    let input = "{\"a\":\"007\",\"b\":7,\"c\":\"\",\"d\":{\"e\":[1]}}\n{\"a\":\"x\\ny\",\"b\":null,\"c\":null,\"d\":\"1\"}\n";
    assert_eq!(Trial::new("[[step]]\nreducers = 0\n[[step]]\n[[step]]\n", input).output(), input);
    let keys = "[[step]]\nmapper.with.columns = ['n + 0 AS n']\n[[step]]\nmapper.with.key = ['n']";
    assert_eq!(Trial::new(keys, "n,m\n10,a\n,b\n9,c\n").output(), "n,m\n9,c\n10,a\n,b\n");
    assert_eq!(Trial::new(&format!("output.header = false\n[[step]]\n{COUNT}{TOP}"), "").output(), "");
}

#[test]
fn an_empty_file_of_json_lines_passes_through_steps() {
    assert_eq!(Trial::new("input.format = 'jsonl'\nstep = [{}, {}]", "").output(), "");
}

#[test]
fn a_step_can_join_an_earlier_one_with_a_file_and_write_a_dataset() {
    let join = "[[step]]\nreducer = 'std.join'\nmapper.with.key = ['item']\ninput = [{ step = 'counts' }, { paths = 'items.csv' }]";
    let trial = Trial::new(&format!("output.partition_by = ['city']\n{COUNT}{join}"), ORDERS);
    trial.sandbox.write("items.csv", "item,kind\ntea,food\n");
    trial.run(&[]).says("5 records").says("from 2 files");
    assert_eq!(trial.sandbox.parts("out/city=Oslo"), ["item,count,kind\ntea,2,food\n"]);
}

#[test]
fn a_mapper_of_text_gets_the_lines_under_a_header() {
    let sum = "[[step]]\nmapper = { use = 'std.fields', with = { key = ['item'], value = ['count'] } }\nreducer = 'std.sum'\n";
    let words = "[[step]]\nmapper = 'words.split'\nreducer = 'words.count'";
    let trial = Trial::new(&format!("output.format = 'text'\n{COUNT}{sum}{words}"), ORDERS);
    assert_eq!(trial.output(), "2\t2\npot\t1\ntea\t1\n");
}

#[test]
fn the_rejects_of_every_step_are_listed_in_order() {
    let keys = "input.max_bad_records = 1\n[[step]]\nmapper.with.where = 'n > 0'\n[[step]]\nmapper.with.where = 'm > 0'";
    let trial = Trial::new(keys, "n,m\n1,x\ny,1\n1,1\n");
    trial.run(&[]).says("rejected  2 records");
    let rejected = trial.sandbox.read("out/_rejected");
    assert_eq!(
        Vec::from_iter(rejected.lines().map(|line| line.split('\t').next().unwrap())),
        ["in", "step-1/part-r-00000.rows"]
    );
}

#[test]
fn a_later_steps_columns_are_checked_before_any_record_is_mapped() {
    // The first step would fail on its first record.
    let keys = format!("{COUNT}mapper.with.where = 'item > 0'\n{}", TOP.replace("count:", "cuont:"));
    let trial = Trial::new(&keys, ORDERS);
    trial.is_refused().says("in step 2, ").says("cuont");
    trial.sandbox.fails_cleanly(&["check", "job.toml", "-o", "out"], 2).says("in step 2, ").says("cuont");
}

#[test]
fn check_tries_every_step_and_which_asks_the_last() {
    let trial = Trial::new(&[COUNT, TOP, "reducers = 2"].concat(), ORDERS);
    let partita = |args: &[&str]| trial.sandbox.unchanged_by(|| trial.sandbox.partita(args));
    partita(&["check", "job.toml", "-o", "out"])
        .succeeds()
        .prints("In step 1 (counts):\nRead the whole input, 4 records")
        .prints("3 records");
    partita(&["check", "job.toml", "-o", "out", "--set", "step.2.mapper.with.where=item > 0"])
        .exits(1)
        .says("in step 2, ");
    let part = trial.parts(&[]).iter().position(|part| part.contains("Oslo")).unwrap();
    partita(&["which", "job.toml", "-o", "out", "Oslo"]).succeeds().prints(&format!("Oslo\t{part}\n"));
}

#[test]
fn a_failure_in_a_later_step_leaves_the_old_result_and_nothing_else() {
    let trial = Trial::new(&[COUNT, TOP].concat(), ORDERS);
    trial.run(&[]);
    let flags = ["--overwrite", "--set", "step.2.mapper.with.where=item > 0"];
    trial.sandbox.fails_cleanly(&[RUN, &flags].concat(), 1).says("in step 2, ").says("is not a number");
}

#[test]
fn so_does_an_interruption() {
    let sandbox = Sandbox::new();
    // The second step would make 400 million rows.
    let keys = "input.paths = 'in'\n[[step]]\nname = 'a'\n[[step]]\nreducer = 'std.join'\nmapper.with.key = ['k']\n\
                input = [{ step = 'a' }, { step = 'a' }]";
    sandbox
        .write("job.toml", keys)
        .write("in", format!("k,v\n{}", "a,1\n".repeat(20_000)))
        .write("out/_SUCCESS", "");
    sandbox.unchanged_by(|| {
        let running = Running::start(&mut sandbox.command(&[RUN, &["--overwrite"]].concat()));
        let has_begun =
            || sandbox.path(".out.partita/result").read_dir().is_ok_and(|mut files| files.next().is_some());
        wait_until("the second step writes", has_begun);
        running.signal(Signal::INT);
        running.wait().exits(130);
    });
}

#[test]
fn steps_that_do_not_fit_together_are_refused() {
    let cases = [
        ("reducers = 2\n[[step]]", "has no `reducers` of its own"),
        ("[[step]]\nname = 'a'\n[[step]]\nname = 'a'", "an earlier step has this name"),
        ("[[step]]\nname = 'counts'\n[[step]]\ninput.step = 'count'", "did you mean `counts`?"),
        ("[[step]]\n[[step]]\ninput.paths = 'in'", "no later step reads the rows of step 1"),
        ("[[step]]\nname = 'a'\n[[step]]\ninput = { step = 'a', header = true }", "`header` is for files"),
        ("[[step]]\ninput.paths = 'in'", "no step would read [input]"),
        ("[[step]]\noutput.path = 'x'", "unknown key `output`"),
        (&"[[step]]\n".repeat(101), "from 1 to 100 tables"),
    ];
    for (keys, words) in cases {
        Trial::new(keys, ORDERS).is_refused().says(words);
    }
}
