//! Input that cannot be read. Each run has an earlier result to leave alone.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use super::{COUNT, gzip, job, output, zstd};
use crate::support::{Run, Sandbox};

const OVERWRITE: [&str; 3] = ["run", "job.toml", "--overwrite"];

fn with_old_result(input: &str) -> Sandbox {
    let sandbox = job(input, COUNT);
    sandbox.write("old.txt", "old\n");
    assert_eq!(output(&sandbox, &["--input", "old.txt"]), "old\t1\n");
    sandbox
}

/// As `fails_cleanly`, where the input changes or is too large to compare.
#[track_caller]
fn fails_and_keeps_the_old_result(sandbox: &Sandbox, action: impl FnOnce() -> Run) -> Run {
    let before = sandbox.names("");
    let run = action().exits(1);
    assert_eq!(sandbox.names(""), before);
    assert_eq!(sandbox.parts("out"), ["old\t1\n"]);
    run
}

#[test]
fn a_compressed_file_that_is_cut_short_or_damaged_fails_by_name() {
    let text: String = (0..50_000).map(|n| format!("{n}\n")).collect();
    let (gz, zst) = (gzip(&text), zstd(&text));
    let mut wrong_checksum = gz.clone();
    wrong_checksum[gz.len() - 6] ^= 1;
    for (name, bytes, words) in [
        ("in.gz", &gz[..gz.len() / 2], "cut short"),
        ("in.gz", &gz[..gz.len() - 1], "cut short"),
        ("in.zst", &zst[..zst.len() / 2], "cut short"),
        ("in.gz", &wrong_checksum, "checksum"),
        ("in.gz", text.as_bytes(), "gzip header"),
        ("in.zst", text.as_bytes(), "frame"),
    ] {
        let sandbox = with_old_result(&format!("paths = ['{name}']\nsplit_size = '16KiB'"));
        sandbox.write(name, bytes);
        sandbox.fails_cleanly(&OVERWRITE, 1).says(&format!("cannot read {name}")).says(words);
    }
}

#[test]
fn compressed_bytes_are_never_mapped_as_text() {
    let sandbox = with_old_result("paths = ['in']");
    for (bytes, format, cure) in [
        (&gzip("a\n")[..], "gzip", "`zcat`"),
        (&zstd("a\n"), "zstd", "*.zst"),
        (b"BZh91AY&SY\x63\x3e\xd6\xe2", "bzip2", "`bzcat`"),
        (b"\xfd7zXZ\0\0\x04", "xz", "`xzcat`"),
        (b"PK\x03\x04\x14\0", "zip", "unpack it"),
    ] {
        sandbox.write("in", bytes);
        sandbox
            .fails_cleanly(&OVERWRITE, 1)
            .says(&format!("cannot read in: it holds {format} data"))
            .says(cure);
        let piped = || sandbox.shell("cat in | partita run job.toml --overwrite --input -");
        fails_and_keeps_the_old_result(&sandbox, piped).says(&format!("standard input: it holds {format}"));
    }
    for word in ["BZh91AY", "PK"] {
        sandbox.write("in", word);
        assert_eq!(output(&sandbox, &[]), format!("{word}\t1\n"));
    }
}

#[test]
fn an_unreadable_file_fails_by_name() {
    let sandbox = with_old_result("paths = ['in']");
    sandbox.write("in/a", "a\n").write("in/b", "b\n");
    fs::set_permissions(sandbox.path("in/b"), fs::Permissions::from_mode(0o000)).unwrap();
    if File::open(sandbox.path("in/b")).is_ok() {
        // Root may read any file, but not through a link to itself.
        sandbox.shell("rm in/b && ln -s b in/b").succeeds();
    }
    sandbox.fails_cleanly(&OVERWRITE, 1).says("cannot").says("in/b");
}

#[test]
fn a_file_that_vanishes_or_shrinks_during_the_run_fails_by_name() {
    for (change, words) in [("rm in/b", "No such file"), ("echo a > in/b", "shrank from 6 bytes")] {
        let sandbox = with_old_result("paths = ['in/pipe', 'in/b']");
        sandbox.write("in/b", "a\nb\nc\n").shell("mkfifo in/pipe").succeeds();
        // Opening the pipe waits for the run to open it, which is after planning and before `b`.
        let script =
            format!("{{ {change}; echo a; }} > in/pipe & partita run job.toml --overwrite --threads 1");
        fails_and_keeps_the_old_result(&sandbox, || sandbox.shell(&script))
            .says("cannot read in/b")
            .says(words);
    }
}

#[test]
fn an_unclosed_quote_fails_at_the_line_where_its_record_starts() {
    let sandbox = with_old_result("paths = ['in.csv']\nformat = 'csv'");
    let text = format!("a,\"one\ntwo\"\nb,\"open\n{}", "c,3\n".repeat(100));
    sandbox.write("in.csv", text);
    sandbox.fails_cleanly(&OVERWRITE, 1).says("in.csv, line 3").says("never closed");
    let limited = [&OVERWRITE[..], &["--set", "input.max_record_size=50"]].concat();
    sandbox.fails_cleanly(&limited, 1).says("in.csv, line 3").says("a quote in it is still open");
}

#[test]
fn a_record_may_be_as_long_as_the_limit_and_no_longer() {
    let sandbox = with_old_result("paths = ['in.txt']\nmax_record_size = 5");
    sandbox.write("in.txt", "12345\r\n123456\r\n");
    sandbox.fails_cleanly(&OVERWRITE, 1).says("in.txt, line 2").says("max_record_size");
    sandbox.write("in.txt", "12345\r\n12345");
    assert_eq!(output(&sandbox, &[]), "12345\t2\n");
}

#[test]
fn a_line_of_two_gigabytes_is_refused_by_file_and_line() {
    // A debug build would take long to inflate the default's 64 MiB.
    let sandbox = with_old_result("paths = ['in.txt']\nmax_record_size = '2MiB'");
    let mut sparse = File::create(sandbox.path("in.txt")).unwrap();
    sparse.write_all(b"a\nb\n").unwrap();
    sparse.set_len(2 << 30).unwrap();
    sandbox.write("in.gz", [gzip("a\nb\n"), gzip(vec![b'x'; 1 << 20]).repeat(2 << 10)].concat());
    for name in ["in.txt", "in.gz"] {
        let flags = [&OVERWRITE[..], &["--input", name, "--memory", "16MiB", "--threads", "4"]].concat();
        fails_and_keeps_the_old_result(&sandbox, || sandbox.partita(&flags))
            .says(&format!("{name}, line 3: the record is longer than max_record_size (2.0 MiB)"));
    }
}
