//! Where records and splits end.

use super::{COUNT, ECHO, RUN, gzip, job, output};
use crate::support::Sandbox;

const BY_NAME: &str = r#"
[mapper]
use = "std.csv"
with = { key = ["name"], value = ["note"] }
[output]
path = "out"
"#;

#[test]
fn each_record_is_read_once_at_every_split_size() {
    let sandbox = job("paths = ['in.txt']", ECHO);
    for text in ["é\r\nb\r\nc", "é\nb\nc\n", "é\rb\rc\r", "\u{feff}é\rb\nc\r\n"] {
        sandbox.write("in.txt", text);
        for size in 1..=8 {
            let split_size = format!("input.split_size={size}");
            assert_eq!(output(&sandbox, &["--set", &split_size]), "é$\nb$\nc$\n", "{text:?} at {size}");
        }
    }
}

#[test]
fn a_quoted_line_break_across_a_split_stays_in_its_record() {
    let sandbox = job("paths = ['in.csv']\nformat = 'csv'\nheader = true", BY_NAME);
    sandbox.write("in.csv", "name,note\r\na,\"one\r\nb,\"\"two\"\"\"\r\nc,5\" nail\r\nd,\"\n\"");
    for size in [1, 2, 3, 5, 16, 17, 18, 19, 1000] {
        let found = output(&sandbox, &["--set", &format!("input.split_size={size}")]);
        assert_eq!(found, "a\tone\\r\\nb,\"two\"\nc\t5\" nail\nd\t\\n\n", "at {size}");
    }
}

#[test]
fn each_file_has_its_own_title_and_header() {
    let sandbox =
        job("paths = ['in']\nformat = 'csv'\nskip_lines = 2\nheader = true\nsplit_size = 4", BY_NAME);
    sandbox.write("in/1.csv", "\"Report, with one quote\n\nname,note\na,1\nb,2\n");
    sandbox.write("in/2.csv.gz", gzip("Report\r\n\r\nnote,name\r\n3,c\r\n"));
    sandbox.write("in/3.csv", "Report\n\nname,note\n").write("in/4.csv", "");
    assert_eq!(output(&sandbox, &[]), "a\t1\nb\t2\nc\t3\n");
}

#[test]
fn an_empty_file_gives_an_empty_result() {
    let sandbox = job("paths = ['in.txt']", COUNT);
    sandbox.write("in.txt", "");
    assert_eq!(output(&sandbox, &[]), "");
    assert_eq!(sandbox.names("out"), ["_SUCCESS", "part-r-00000"]);
}

#[test]
fn records_longer_than_every_buffer_are_read_whole() {
    let long = |letter: &str| letter.repeat(1 << 20);
    let text = format!("a 1\nb {}\nc 1\nb {}\na {}", long("x"), long("y"), long("z"));
    let sandbox = job(
        "paths = ['in']\nsplit_size = '256KiB'",
        "[mapper]\nuse = 'std.words'\n[reducer]\nuse = 'std.count'\n[output]\npath = 'out'",
    );
    sandbox.write("in/1.txt", &text).write("in/2.zst", super::zstd(&text));
    let expected = format!("1\t4\na\t4\nb\t4\nc\t2\n{}\t2\n{}\t2\n{}\t2\n", long("x"), long("y"), long("z"));
    assert!(output(&sandbox, &["--memory", "16MiB", "--threads", "4"]) == expected);
}

const SUM: &str = r#"
[mapper]
use = "std.fields"
with = { key = [1], value = [2] }
[reducer]
use = "std.sum"
[output]
path = "out"
"#;

#[test]
fn a_bad_record_is_placed_by_its_physical_line_in_any_kind_of_file() {
    let text = "title\r\na 1\r\n\r\na\r\na 2\r\n";
    for (name, bytes) in [("in.txt", text.as_bytes().to_vec()), ("in.gz", gzip(text))] {
        let sandbox = job(&format!("paths = ['{name}']\nskip_lines = 1\nsplit_size = 3"), SUM);
        sandbox.write(name, bytes);
        sandbox.fails_cleanly(&RUN, 1).says(name).says("line 4");
        assert_eq!(output(&sandbox, &["--set", "input.max_bad_records=1"]), "a\t3\n");
        assert!(sandbox.read("out/_rejected").starts_with(&format!("{name}\t4\t")));
    }
    let sandbox = job("paths = ['-']\nskip_lines = 1\nsplit_size = 3", SUM);
    sandbox.write("in.txt", text);
    sandbox.shell("cat in.txt | partita run job.toml").exits(1).says("standard input").says("line 4");
}

#[test]
fn a_header_is_repeated_over_a_plugins_values_only_from_files_that_share_it() {
    let rest = "mapper = 'phone.by-number'\noutput = { path = 'out', write = 'value', header = true }";
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", format!("input = {{ paths = ['in'], header = true }}\n{rest}"));
    sandbox.write("in/1", "city n\nOslo 1\n").write("in/2", "\u{feff}city n\r\nOslo 2\r\n").write("in/3", "");
    assert_eq!(output(&sandbox, &[]), "city n\nOslo 1\nOslo 2\n");
    let other = "n city\n3 Lima\n";
    for (name, bytes) in [("other", other.as_bytes().to_vec()), ("other.gz", gzip(other))] {
        sandbox.write(name, bytes);
        let inputs = ["--input", "in", "--input", name];
        sandbox
            .fails_cleanly(&[&RUN[..], &["--overwrite"], &inputs].concat(), 1)
            .says(&format!("{name} has the header `n city`, but the output repeats that of in/1, `city n`"))
            .says("set `header` in [output]");
        let own_line = [&inputs[..], &["--set", "output.header='h'"]].concat();
        assert_eq!(output(&sandbox, &own_line), "h\n3 Lima\nOslo 1\nOslo 2\n");
    }
}
