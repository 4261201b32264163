//! Compressed files, standard input and pipes.

use super::{COUNT, ECHO, gzip, job, output, zstd};

fn numbers() -> String {
    (0..20_000).map(|n| format!("{} {n}\n", n * 7919 % 1000)).collect()
}

#[test]
fn compressed_files_joined_with_cat_give_the_records_of_each() {
    let sandbox = job("paths = ['in']", ECHO);
    sandbox.write("in/1.gz", [gzip("a\nb\n"), gzip(""), gzip("c\n")].concat());
    sandbox.write("in/2.txt.ZST", [zstd("d\ne"), zstd("f\n")].concat());
    assert_eq!(output(&sandbox, &[]), "a$\nb$\nc$\nd$\nef$\n");
}

#[test]
fn a_stream_gives_the_same_files_as_the_plain_text() {
    let sandbox = job("paths = ['in.txt']\nsplit_size = '16KiB'", ECHO);
    let text = numbers();
    sandbox.write("in.txt", &text).write("in.gz", gzip(&text)).write("in.zst", zstd(&text));
    assert_eq!(output(&sandbox, &[]), text.replace('\n', "$\n"));
    let expected = sandbox.files("out");
    assert!(expected.len() > 10);
    for (script, input) in [
        ("", "in.gz"),
        ("", "in.zst"),
        ("cat in.txt |", "-"),
        ("cat in.txt |", "/dev/stdin"),
        ("mkfifo pipe; cat in.txt > pipe &", "pipe"),
    ] {
        sandbox
            .shell(&format!("{script} partita run job.toml --overwrite --threads 3 --input {input}"))
            .succeeds();
        assert!(sandbox.files("out") == expected, "{input}");
    }
}

#[test]
fn many_streams_keep_input_order_on_any_number_of_threads() {
    let rest = "[mapper]\nuse = 'std.fields'\nwith = { key = [] }\n[output]\npath = 'out'\nwrite = 'value'";
    let sandbox = job("paths = ['in']\nsplit_size = '8KiB'", rest);
    let texts: Vec<_> = (0..6).map(|file| numbers().replace(' ', &format!(" {file} "))).collect();
    for (file, text) in texts.iter().enumerate() {
        sandbox.write(format!("in/{file}.gz"), gzip(text));
    }
    for threads in ["1", "2", "7"] {
        assert!(output(&sandbox, &["--threads", threads]) == texts.concat(), "{threads} threads");
    }
}

#[test]
fn standard_input_is_sampled_as_a_file_is() {
    let sandbox = job("paths = ['in.txt']", &format!("{COUNT}[partitioner]\nuse = 'std.range'"));
    sandbox.write("in.txt", numbers());
    output(&sandbox, &["--reducers", "4"]);
    sandbox.shell("cat in.txt | partita run job.toml --reducers 4 --input - --output piped").succeeds();
    assert_eq!(sandbox.parts("piped"), sandbox.parts("out"));
    assert!(sandbox.parts("piped").iter().all(|part| part.lines().count().abs_diff(250) < 50));
}

#[test]
fn reading_the_header_of_standard_input_loses_no_record() {
    let sandbox = job("paths = ['-']\nheader = true", &format!("{COUNT}header = true"));
    sandbox.write("in.txt", format!("word more\n{}", "a\n".repeat(100_000)));
    sandbox.shell("cat in.txt | partita run job.toml").succeeds();
    assert_eq!(sandbox.parts("out"), ["word\tcount\na\t100000\n"]);
}
