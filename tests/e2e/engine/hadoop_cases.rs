//! The folders of `tests/cases`, which Hadoop 3.5.0 wrote.
//!
//! Hadoop leaves the order of a key's values open, so its phone-split input lacked the second line
//! for 1373157993055. Partita must write the same from the whole file.

use crate::support::{Sandbox, repository};

fn job(name: &str) -> String {
    repository(&format!("jobs/{name}.toml")).display().to_string()
}

#[test]
fn every_case_is_reproduced_byte_for_byte() {
    let sandbox = Sandbox::new();
    let cases = sandbox.names(repository("tests/cases"));
    assert_eq!(cases.len(), 6);
    for case in cases {
        let (name, reducers) = case.rsplit_once('-').unwrap();
        let mut expected = sandbox.files(repository(&format!("tests/cases/{case}")));
        expected.insert("_SUCCESS".to_owned(), Vec::new());
        for flags in [&[][..], &["--no-combine"], &["--threads", "5", "--set", "input.split_size=16"]] {
            let job = job(name);
            let run = ["run", &job, "--reducers", reducers, "--output", "out", "--overwrite"];
            sandbox.partita(&[&run, flags].concat()).succeeds();
            assert_eq!(sandbox.files("out"), expected, "{case} {flags:?}");
        }
    }
}

#[test]
fn too_few_reducers_fail_on_the_key_that_hadoop_names() {
    for reducers in ["2", "4"] {
        for combining in ["--quiet", "--no-combine"] {
            Sandbox::new()
                .fails_cleanly(
                    &["run", &job("phone-split"), "--reducers", reducers, "--output", "out", combining],
                    1,
                )
                .says("Illegal partition for 1863157985066 (4)")
                .says(&format!("the job has {reducers} reducers"))
                .says("phone.prefix fills 5 partitions: set `reducers = 5`");
        }
    }
}

#[test]
fn a_surprising_reducer_count_is_explained() {
    let run = |reducers| {
        Sandbox::new().partita(&["run", &job("phone-split"), "--reducers", reducers, "--output", "out"])
    };
    run("1").succeeds().says("with 1 reducer, partitioner phone.prefix is not called");
    run("6").succeeds().says("the last file will be empty");
    run("3").exits(1).says("phone.prefix fills 5 partitions, but the job has 3 reducers");
    run("5").succeeds().never_says("phone.prefix");
}
