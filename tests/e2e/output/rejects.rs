//! The file `_rejected`.

use std::io::Write;

use super::{JOB, Job, RUN, result, run_with};

#[test]
fn a_record_that_lacks_a_field_is_set_aside_or_fails_the_job() {
    let sandbox = JOB.over("a 1\na\na 2\n");
    let job = "[input]\npaths = ['in.txt']\n[mapper]\nuse = 'std.fields'\nwith = { key = [1], value = [2] }\n\
               [reducer]\nuse = 'std.sum'\n[output]\npath = 'out'\n";
    sandbox.write("job.toml", job).fails_cleanly(RUN, 1).says("in.txt").says("line 2");

    sandbox.partita(&run_with(&["--set", "input.max_bad_records=1"])).succeeds();
    assert_eq!(sandbox.parts("out"), ["a\t3\n"]);
    let rejected = sandbox.read("out/_rejected");
    let fields: Vec<_> = rejected.split('\t').collect();
    assert!(matches!(fields[..], ["in.txt", "2", reason, "a\n"] if !reason.is_empty()), "{rejected}");
}

#[test]
fn what_a_rejected_record_emitted_leaves_no_trace() {
    for (reducers, part) in [(0, "part-m-00000: a\t1\n"), (1, "part-r-00000: a\t1\n")] {
        let job = Job { reducers, input: "max_bad_records = 1", ..JOB };
        assert_eq!(job.writes("a,1\nb,bad,x\n"), ["_rejected: in.txt\t2\tit is\\tbad\tb,bad,x\n", part]);
    }
}

#[test]
fn there_is_no_file_when_nothing_was_rejected() {
    assert_eq!(Job { input: "max_bad_records = 9", ..JOB }.writes("a,1\n"), ["part-r-00000: a\t1\n"]);
}

#[test]
fn entries_are_in_input_order_with_true_lines_from_any_kind_of_file() {
    let is_bad = |line: &usize| line % 7 == 3;
    let record = |line| format!("k{line},{}", if is_bad(&line) { "bad" } else { "good" });
    let text: String = (1..=100).map(|line| record(line) + ["\n", "\r\n", "\r"][line % 3]).collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(text.as_bytes()).unwrap();

    let input = "max_bad_records = 99\nsplit_size = 64\nskip_lines = 1\nheader = true";
    let sandbox = Job { input, output: "compress = 'gzip'", ..JOB }.over(&text);
    sandbox.write("a\tb.gz", gzip.finish().unwrap());
    let inputs = "--input in.txt --input - --input 'a\tb.gz'";
    sandbox.shell(&format!("cat in.txt | partita run job.toml --threads 4 {inputs}")).succeeds();

    let entries =
        |file| (1..=100).filter(is_bad).map(move |n| format!("{file}\t{n}\tit is\\tbad\tk{n},bad\n"));
    let expected: String = ["in.txt", "standard input", "a\\tb.gz"].into_iter().flat_map(entries).collect();
    assert_eq!(sandbox.read("out/_rejected"), expected);
    assert_eq!(sandbox.names("out"), ["_SUCCESS", "_rejected", "part-r-00000.gz"]);
}

#[test]
fn a_record_is_escaped_so_that_its_bytes_can_be_had_back() {
    let job = Job { input: "max_bad_records = 1\nformat = 'csv'", ..JOB };
    let sandbox = job.over(b"\"two\nlines\",1\n\"a\r\n\t\\n\x1b\xff\xc3\xa9\",bad\n");
    sandbox.partita(RUN).succeeds();
    let entry = concat!("_rejected: in.txt\t3\tit is\\tbad\t", r#""a\r\n\t\\n\x1b\xffé",bad"#, "\n");
    assert_eq!(result(&sandbox)[0], entry);
}
