//! What is wrong with a job, where, and what to do about it.

use super::{JOB, RUN, run_with, sandbox};
use crate::support::{Run, Sandbox};

/// The refusal of the job with one change, which `check` must give in the same words.
#[track_caller]
fn refusal(from: &str, to: &str) -> Run {
    let sandbox = sandbox();
    sandbox.write("job.toml", JOB.replace(from, to));
    let run = sandbox.fails_cleanly(&RUN, 2);
    assert_eq!(sandbox.fails_cleanly(&["check", "job.toml", "--overwrite"], 2).stderr, run.stderr);
    run
}

#[test]
fn an_unknown_key_gets_file_line_caret_and_nearest_name() {
    let expected = "\
error: unknown key `pahts` in [input]
 --> job.toml:4:1
  |
4 | pahts = [\"in.txt\"]
  | ^^^^^
  |
  = help: did you mean `paths`?
";
    assert_eq!(refusal("paths", "pahts").stderr, expected);
}

#[test]
fn a_mistake_in_a_flag_is_pointed_at_in_the_flag() {
    let run = sandbox().fails_cleanly(&run_with(&["--set", "output.synk=false"]), 2);
    run.says("| --set output.synk=false\n").says("|              ^^^^\n").says("did you mean `sync`?");
}

#[test]
fn broken_toml_is_pointed_at() {
    refusal("\"out\"", "\"out").says("not valid TOML").says("job.toml:16:");
    refusal("reducers = 2", "reducers = 2\nreducers = 3").says("duplicate key").says("job.toml:2:1");
    refusal("in.txt", "C:\\data\\in.txt").says("job.toml:4:").says("single quotes");
}

#[test]
fn a_missing_part_is_asked_for() {
    refusal("[output]\npath = \"out\"", "").says("names no output").says("job.toml").says("--output");
    refusal(JOB, "").says("names no input").says("job.toml").says("--input");
}

#[test]
fn a_missing_input_is_pointed_at() {
    refusal("in.txt", "absent.txt").says("absent.txt").says("job.toml:4:10").says("help:");
    refusal("in.txt", "*.csv").says("*.csv").says("job.toml:4:10").says("help:");
}

#[test]
fn a_missing_plugin_is_pointed_at() {
    refusal("faulty.mapper", "absent.mapper").says("`absent`").says("job.toml:7:7").says("--plugins");
}

#[test]
fn an_unknown_component_or_option_gets_the_nearest_name() {
    refusal("faulty.mapper", "faulty.maper").says("job.toml:7:7").says("did you mean `mapper`?");
    refusal("[partitioner]", "with = { falt = 'x' }\n[partitioner]")
        .says("job.toml:9:10")
        .says("did you mean `fault`?");
    refusal("[partitioner]", "with = { fault = 'x' }\n[partitioner]")
        .says("job.toml:9:10")
        .says("no such fault");
}

#[test]
fn a_component_in_the_wrong_role_is_pointed_at() {
    refusal("faulty.mapper", "faulty.reducer").says("job.toml:7:7").says("a reducer");
}

#[test]
fn a_file_that_is_no_plugin_is_named() {
    let sandbox = sandbox();
    sandbox.write("build/faulty.so", "not a library");
    let run = sandbox.unchanged_by(|| sandbox.partita(&run_with(&["--plugins", "build"])));
    assert_ne!(run.says("build/faulty.so").says("job.toml:7:7").status, 0);
}

#[test]
fn a_refused_job_leaves_no_folders_on_the_way_to_its_output() {
    sandbox().fails_cleanly(&run_with(&["--output", "new/deep/out", "--set", "mapper=absent.x"]), 2);
}

#[test]
fn a_job_file_that_cannot_be_read_is_named() {
    sandbox().fails_cleanly(&["run", "absent.toml"], 2).says("cannot read the job file absent.toml");
    sandbox().fails_cleanly(&["run", "out"], 2).says("cannot read the job file out: Is a directory");
}

#[test]
fn a_job_file_runs_however_it_was_saved() {
    let job = format!("# Zürich\n{JOB}header = '''\n北京\nhead'''\n");
    let windows = format!("\u{feff}{}", job.replace('\n', "\r\n"));
    let little: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let old_mac = job.replace('\n', "\r");
    for saved in
        [job.as_bytes(), old_mac.as_bytes(), job.trim_end().as_bytes(), windows.as_bytes(), &little, &big]
    {
        let sandbox = sandbox();
        sandbox.write("job.toml", saved).partita(&RUN).succeeds();
        assert_eq!(sandbox.read("out/part-r-00001"), "北京\nhead\nbad\tbad\n");
    }
}

#[test]
fn a_job_file_in_an_unmarked_encoding_is_refused_at_the_first_bad_byte() {
    let sandbox = sandbox();
    sandbox.write("job.toml", [JOB.as_bytes(), b"header = 'Z\xfcrich'"].concat());
    sandbox.fails_cleanly(&RUN, 2).says("not UTF-8").says("job.toml:17:12").says("save it as UTF-8");
    sandbox.write("job.toml", JOB.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.fails_cleanly(&RUN, 2).says("save it as UTF-8");
}

#[test]
fn a_jobs_paths_start_at_the_job_and_a_flags_at_the_working_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs/job.toml", JOB).write("jobs/in.txt", "job 1\n").write("in.txt", "top 2\n");
    sandbox.partita(&["run", "jobs/job.toml"]).succeeds();
    sandbox.partita(&["run", "jobs/job.toml", "--input", "in.txt", "--output", "flags"]).succeeds();
    sandbox
        .partita(&["run", "jobs/job.toml", "--set", "input.paths=in.txt", "--set", "output.path=set"])
        .succeeds();
    let results = ["jobs/out", "flags", "set"].map(|folder| sandbox.parts(folder).concat());
    assert_eq!(results, ["job\t1\n", "top\t2\n", "top\t2\n"]);
}

#[test]
fn input_cannot_choose_between_several_tables() {
    let sandbox = sandbox();
    sandbox.write("job.toml", JOB.replace("[input]", "[[input]]\npaths = 'in.txt'\n[[input]]"));
    sandbox.fails_cleanly(&run_with(&["--input", "in.txt"]), 2).says("ambiguous").says("--set input.1.paths");
}
