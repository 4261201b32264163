//! What is refused before anything is submitted.

use super::mock::job;
use crate::support::Run;

const WORDS: &str = "mapper = 'std.words'";

fn refused(flags: &[&str]) -> Run {
    job(WORDS, "a\n").fails_cleanly(&[&["run", "job.toml", "--spark", "local"], flags].concat(), 2)
}

#[test]
fn without_spark_the_error_says_how_to_get_it() {
    let sandbox = job(WORDS, "a\n");
    let mut command = sandbox.command(&["run", "job.toml", "--spark", "local"]);
    command.env("PATH", sandbox.path("")).env_remove("SPARK_HOME");
    sandbox.unchanged_by(|| Run::of(&mut command)).exits(1).says("spark-submit").says("pip install pyspark");
}

#[test]
fn spark_is_found_under_spark_home_and_is_not_started_for_a_wrong_job() {
    let sandbox = job(WORDS, "a\n");
    sandbox
        .shell("mkdir bin; printf '#!/bin/sh\\necho from home\\n' > bin/spark-submit; chmod +x bin/*")
        .succeeds();
    let run = |flags: &[&str]| {
        let mut command = sandbox.command(&["run", "job.toml", "--spark", "local"]);
        command.args(flags).env("PATH", sandbox.path("")).env("SPARK_HOME", sandbox.path(""));
        sandbox.unchanged_by(|| Run::of(&mut command))
    };
    run(&[]).exits(1).says("[spark] from home").says("spark-submit ended before the job did");
    run(&["--set", "mapper=std.wrods"]).exits(2).says("did you mean `words`").never_says("from home");
}

#[test]
fn input_that_only_this_process_can_read_is_refused() {
    refused(&["--input", "-"]).says("Spark's tasks cannot read standard input").says("every node");
    let sandbox = job(WORDS, "a\n");
    let run = "partita run job.toml --spark local --input";
    sandbox.shell(&format!("{run} /dev/stdin < input")).exits(2).says("cannot read /dev/stdin");
    sandbox.shell(&format!("mkfifo pipe; {run} pipe")).exits(2).says("cannot read pipe");
}

#[test]
fn urls_of_other_stores_are_refused() {
    refused(&["--input", "hdfs://name.invalid/calls"]).says("the input is a URL").says("hdfs://name.invalid");
    refused(&["--output", "gs://bucket/out"]).says("the output is a URL");
    refused(&["--set", "output.path=file:///out"]).says("the output is a URL");
}

#[test]
fn wrong_spark_flags_are_refused() {
    refused(&["--spark-conf", "spark.cores.max"]).says("expected KEY=VALUE");
    refused(&["--spark-conf", "cores.max=2"]).says("start with `spark.`");
    refused(&["--spark-conf", "spark.master=yarn"]).says("with --spark");
    refused(&["--spark-conf", "spark.submit.deployMode=cluster"]).says("client mode");
    refused(&["--spark-task-size", "0"]).says("expected a size");
    job(WORDS, "a\n")
        .fails_cleanly(&["run", "job.toml", "--spark-conf", "spark.a=b"], 2)
        .says("--spark <MASTER>");
}
