//! Files that are compressed as they are written.

use std::io::Read;

use super::{JOB, Job, run_with};

const MEMBER_BYTES: usize = 1 << 20;

fn unpacked(ending: &str, packed: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    match ending {
        "gz" => flate2::read::MultiGzDecoder::new(packed).read_to_end(&mut text),
        _ => zstd::Decoder::new(packed).unwrap().read_to_end(&mut text),
    }
    .unwrap();
    text
}

/// Compresses the job's result on one, two and three threads. Each must give the same bytes, and those the
/// plain result. Gives the plain files' lengths.
#[track_caller]
fn check(job: Job, text: &str) -> Vec<usize> {
    let sandbox = job.over(text);
    let run = |flags: &[&str]| {
        sandbox
            .partita(&run_with(&[&["--overwrite", "--set", "output.sync=false"], flags].concat()))
            .succeeds();
        let mut files = sandbox.files("out");
        files.remove("_SUCCESS");
        files
    };
    let plain = run(&[]);
    for (compress, ending) in [("output.compress=gzip", "gz"), ("output.compress=zstd", "zst")] {
        let packed = run(&["--set", compress, "--threads", "1", "--memory", "16MiB"]);
        for (threads, memory) in [("2", "1GiB"), ("3", "1GiB"), ("3", "16MiB")] {
            let files = run(&["--set", compress, "--threads", threads, "--memory", memory]);
            assert!(files == packed, "{compress}, {threads} threads, {memory}");
        }
        assert_eq!(packed.len(), plain.len());
        for (name, text) in &plain {
            assert!(unpacked(ending, &packed[&format!("{name}.{ending}")]) == *text, "{name}.{ending}");
        }
    }
    plain.values().map(Vec::len).collect()
}

/// Records of 1 KiB each.
fn records(count: usize) -> String {
    (0..count).map(|n| format!("{n:05},{n:01017}\n")).collect()
}

#[test]
fn a_file_may_end_with_a_member_or_just_after_it() {
    // One and two threads have nothing waiting at the end of two members, and three have.
    let text = records(2048);
    assert_eq!(check(JOB, &text), [2 * MEMBER_BYTES]);
    assert_eq!(check(Job { output: "header = 'h'", ..JOB }, &text), [2 * MEMBER_BYTES + 2]);
}

#[test]
fn a_record_may_span_more_members_than_there_are_threads() {
    let text = format!("a,1\nb,{}\nc,3\n", "x".repeat(4 * MEMBER_BYTES));
    assert_eq!(check(JOB, &text), [text.len()]);
}

#[test]
fn a_map_only_job_compresses_its_renumbered_parts_and_named_outputs() {
    // The long record leaves splits with no records, whose numbers the later files take.
    let text = format!("{}long,{}\nk,v,side\n{}", records(3), "x".repeat(20_000), records(3));
    let job = Job { reducers: 0, input: "split_size = 4096", output: "format = 'csv'", ..JOB };
    assert!(check(job, &text).len() >= 3);
    assert_eq!(check(Job { output: "", ..job }, ""), [0]);
}
