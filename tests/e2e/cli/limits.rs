//! A value at a limit works, and one beyond it is refused with the limit's figure.

use partita::limits::{
    MAX_COLUMNS, MAX_COUNTERS, MAX_HEADER_SIZE, MAX_JOB_FILE_SIZE, MAX_JSON_DEPTH, MAX_NAME_LEN,
    MAX_REDUCERS, MAX_REGEX_GROUPS,
};

use super::{JOB, RUN, run_with, sandbox};
use crate::support::{Trial, using};

#[test]
fn flags_and_keys_have_limits() {
    for (flag, most, beyond, says) in [
        ("--memory", "16MiB", "16777215", "the least budget is 16.0 MiB"),
        ("--threads", "256", "257", "1..=256"),
        ("--threads", "1", "0", "1..=256"),
        ("--reducers", "0", "-1", "from 0 to 100000"),
        ("--set", "input.split_size=1GiB", "input.split_size=1025MiB", "to 1.0 GiB"),
        ("--set", "input.max_record_size=1GiB", "input.max_record_size=2GiB", "to 1.0 GiB"),
    ] {
        let sandbox = sandbox();
        sandbox.fails_cleanly(&run_with(&[flag, beyond]), 2).says(says);
        sandbox.partita(&run_with(&[flag, most])).succeeds();
    }
}

#[test]
fn the_most_reducers_run_and_one_more_is_refused() {
    let sandbox = sandbox();
    let (most, beyond) = (MAX_REDUCERS.to_string(), (MAX_REDUCERS + 1).to_string());
    sandbox.fails_cleanly(&run_with(&["--reducers", &beyond]), 2).says("from 0 to 100000");
    sandbox.partita(&run_with(&["--reducers", &most, "--set", "output.skip_empty=true"])).succeeds();
    assert_eq!(sandbox.parts("out"), ["ok\t4\n", "bad\tbad\n", "fine\t1\n"]);
}

#[test]
fn a_job_file_has_a_size_limit_even_if_it_is_endless() {
    let sandbox = sandbox();
    let padded = |size: u64| format!("{JOB}{}", "#".repeat(size as usize - JOB.len()));
    sandbox.write("job.toml", padded(MAX_JOB_FILE_SIZE + 1)).fails_cleanly(&RUN, 2).says("limit of 4.0 MiB");
    sandbox.fails_cleanly(&["run", "/dev/zero"], 2).says("limit of 4.0 MiB");
    sandbox.write("job.toml", padded(MAX_JOB_FILE_SIZE)).partita(&RUN).succeeds();
}

#[test]
fn deep_nesting_in_a_job_is_refused_briefly() {
    let sandbox = sandbox();
    let dotted = "a.".repeat(50_000);
    sandbox.fails_cleanly(&run_with(&["--set", &format!("mapper.with.{dotted}a=1")]), 2).says("at most 80");
    let tables = format!("{{ {} = ", &dotted[..139]).repeat(70) + "1" + &"}".repeat(70);
    for deep in [format!("x = {}", "[".repeat(100_000)), format!("{dotted}a = 1"), format!("x = {tables}")] {
        sandbox.write("job.toml", format!("{JOB}[mapper.with]\n{deep}"));
        let run = sandbox.fails_cleanly(&RUN, 2).says("job.toml");
        assert!(run.stderr.len() < 1000, "{run:?}");
    }
}

#[test]
fn a_record_over_the_limit_is_refused_with_its_place() {
    let sandbox = sandbox();
    sandbox.write("in.txt", format!("a 1\nb {}\n", "x".repeat(1022)));
    let run = sandbox.fails_cleanly(&run_with(&["--set", "input.max_record_size=1023"]), 1);
    run.says("in.txt").says("line 2").says("max_record_size");
    sandbox.partita(&run_with(&["--set", "input.max_record_size=1KiB"])).succeeds();
}

#[test]
fn a_folder_for_temporary_files_is_checked_before_the_run() {
    sandbox()
        .fails_cleanly(&run_with(&["--temp", "absent"]), 2)
        .says("cannot make temporary files in absent");
}

#[test]
fn counters_are_limited_in_number_and_in_name() {
    let numbered = |count| (0..count).map(|n| format!("count c{n}\n")).collect::<String>();
    let named = |len| format!("count {}\n", "n".repeat(len));
    for (most, beyond, says) in [
        (numbered(MAX_COUNTERS), numbered(MAX_COUNTERS + 1), "1000"),
        (named(MAX_NAME_LEN), named(MAX_NAME_LEN + 1), "128 bytes"),
    ] {
        let sandbox = sandbox();
        sandbox.write("in.txt", beyond).fails_cleanly(&RUN, 1).says("counter").says(says);
        sandbox.write("in.txt", most).partita(&RUN).succeeds();
    }
}

#[test]
fn json_that_nests_too_deep_is_a_rejected_record() {
    let sandbox = sandbox();
    let nested = |depth| format!("{{\"x\":{}{},\"k\":1}}\n", "[".repeat(depth - 1), "]".repeat(depth - 1));
    let run = run_with(&["--set", "mapper={ use = 'std.json', with = { key = ['/k'] } }"]);
    for depth in [MAX_JSON_DEPTH + 1, 1_000_000] {
        sandbox.write("in.txt", nested(depth)).fails_cleanly(&run, 1).says("line 1").says("1000");
    }
    sandbox.write("in.txt", nested(MAX_JSON_DEPTH)).partita(&run).succeeds();
}

#[test]
fn a_header_has_a_size_limit() {
    for mapper in ["fields", "csv"] {
        let job = format!("input.header = true\n{}", using("mapper", mapper, "key = [1], value = []"));
        let headed = |size: u64| Trial::new(&job, format!("{}\na\n", "h".repeat(size as usize)));
        headed(MAX_HEADER_SIZE + 1)
            .fails()
            .says("the header of in is longer than the limit of 4.0 MiB")
            .says("skip_lines");
        assert_eq!(headed(MAX_HEADER_SIZE).output(), "a\n");
    }
}

#[test]
fn a_header_has_a_limit_on_its_columns() {
    for (mapper, delimiter) in [("fields", " "), ("csv", ",")] {
        let options = format!("key = ['c{MAX_COLUMNS}'], value = []");
        let job = format!("input.header = true\n{}", using("mapper", mapper, &options));
        let table = |width: usize| {
            let line = |stem| (1..=width).map(|n| format!("{stem}{n}")).collect::<Vec<_>>().join(delimiter);
            Trial::new(&job, format!("{}\n{}\n", line("c"), line("v")))
        };
        table(MAX_COLUMNS + 1).fails().says("the header has 100001 columns, and the limit is 100000");
        assert_eq!(table(MAX_COLUMNS).output(), "v100000\n");
    }
}

#[test]
fn with_no_header_a_row_of_too_many_columns_is_rejected() {
    let job = using("mapper", "csv", "key = []") + "output.format = 'csv'\noutput.header = false";
    let record = |width: usize| vec!["v"; width].join(",") + "\n";
    Trial::new(&job, record(MAX_COLUMNS + 1))
        .fails()
        .says("line 1")
        .says("100001 fields and the input only 100000");
    assert!(Trial::new(&job, record(MAX_COLUMNS)).output() == record(MAX_COLUMNS));
}

#[test]
fn a_regex_has_a_limit_on_its_groups() {
    let grouped = |groups: usize| {
        let options = format!("pattern = '{}', key = [{groups}], value = []", "(.)".repeat(groups));
        Trial::new(&using("mapper", "regex", &options), "a".repeat(groups - 1) + "z\n")
    };
    grouped(MAX_REGEX_GROUPS + 1).is_refused().says("it has 251 groups, and the limit is 250").says("(?:");
    assert_eq!(grouped(MAX_REGEX_GROUPS).output(), "z\n");
}
