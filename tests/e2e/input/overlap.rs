//! Results that lie among the input.

use super::{COUNT, job};
use crate::support::Sandbox;

const MIXES: &str = "mixes data with a result, and the output goes there too";

/// A folder `s` with data, and the result of a first run in `s/day1`.
fn after_day_one() -> Sandbox {
    let sandbox = job("paths = ['s']", COUNT);
    sandbox.write("s/data.txt", "a\n").partita(&["run", "job.toml", "--output", "s/day1"]).succeeds();
    assert_eq!(sandbox.parts("s/day1"), ["a\t1\n"]);
    sandbox
}

#[test]
fn a_second_run_into_the_input_is_refused() {
    let sandbox = after_day_one();
    sandbox.shell("ln -s s link").succeeds();
    for flags in [
        "run job.toml --output s/day2",
        "check job.toml --output s/day2",
        "run job.toml --output s/day2 --spark local",
        "run job.toml --output s/day1 --overwrite",
        "run job.toml --output s/new/day2",
        "run job.toml --output link/day2",
        "run job.toml --output s/day2 --input link",
        "run job.toml --output s/day2 --input s/*",
        "run job.toml --output s/day2 --input ./s/**",
        "run job.toml --output s/day2 --input {s,t}/**/*a*",
    ] {
        let args: Vec<_> = flags.split(' ').collect();
        sandbox.fails_cleanly(&args, 2).says(MIXES).says("day1 would be read along with");
    }
}

#[test]
fn data_that_another_job_wrote_is_still_data() {
    let sandbox = after_day_one();
    sandbox.write("s/_SUCCESS", "").fails_cleanly(&["run", "job.toml", "--output", "s/day2"], 2).says(MIXES);
}

#[test]
fn a_result_is_read_where_that_cannot_be_by_accident() {
    for (flags, output, expected) in [
        ("", "elsewhere", "a\t2\n"),
        ("", "s/_hidden", "a\t2\n"),
        ("--input s/d*", "s/total", "a\t2\n"),
        ("--input s/data.txt --input s/day1", "s/day2", "a\t2\n"),
        ("--input s/*.txt", "s/day2", "a\t1\n"),
        ("--input s/*.txt --overwrite", "s/day1", "a\t1\n"),
    ] {
        let sandbox = after_day_one();
        sandbox.shell(&format!("set -f; partita run job.toml {flags} --output {output}")).succeeds();
        assert_eq!(sandbox.parts(output), [expected], "{flags}");
    }
}

#[test]
fn a_folder_of_results_alone_is_read_whole() {
    let sandbox = after_day_one();
    sandbox.shell("rm s/data.txt && cp -r s/day1 s/day2").succeeds();
    for output in ["elsewhere", "s/total"] {
        sandbox.partita(&["run", "job.toml", "--output", output]).succeeds();
        assert_eq!(sandbox.parts(output), ["a\t2\n"]);
    }
}
