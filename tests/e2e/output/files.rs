//! The keys of `[output]`, and the names of part files.

use std::io::Read;

use super::{JOB, Job, RUN, read_back, result, run_with};

#[test]
fn write_and_separator_shape_each_line() {
    let lines = [
        ("", "\t3\na\t1\nb\nc\t\n"),
        ("separator = ' → '", " → 3\na → 1\nb\nc → \n"),
        ("separator = ''", "3\na1\nb\nc\n"),
        ("write = 'key'", "\na\nb\nc\n"),
        ("write = 'value'", "3\n1\n\n"),
    ];
    for (output, text) in lines {
        assert_eq!(Job { output, ..JOB }.writes("c,\nb\na,1\n,3\n"), [format!("part-r-00000: {text}")]);
    }
}

#[test]
fn empty_partitions_get_files_unless_skip_empty() {
    let job = Job { reducers: 3, ..JOB };
    assert_eq!(job.writes("a,1\n"), ["part-r-00000: ", "part-r-00001: ", "part-r-00002: a\t1\n"]);
    let job = Job { output: "skip_empty = true\nheader = 'h'", ..job };
    assert_eq!(job.writes("a,1\n"), ["part-r-00002: h\na\t1\n"]);
    assert_eq!(job.writes(""), [""; 0]);
}

#[test]
fn every_file_starts_with_the_header() {
    let job = Job { reducers: 2, input: "header = true", output: "header = true\nseparator = ','", ..JOB };
    assert_eq!(
        job.writes("\u{feff}k,v\r\na,1\r\n"),
        ["part-r-00000: key,value\na,1\n", "part-r-00001: key,value\n"]
    );
    let job = Job { reducers: 0, input: "split_size = 4", output: "header = 'mine'", ..JOB };
    assert_eq!(job.writes("a,1\nb,2\n"), ["part-m-00000: mine\na\t1\n", "part-m-00001: mine\nb\t2\n"]);
}

#[test]
fn the_header_of_standard_input_is_repeated_too() {
    let sandbox =
        Job { input: "header = true", output: "header = true\nwrite = 'value'", ..JOB }.over("k,v\na,1\n");
    sandbox.shell("cat in.txt | partita run job.toml --input -").succeeds();
    assert_eq!(result(&sandbox), ["part-r-00000: k,v\n1\n"]);
}

#[test]
fn map_only_files_are_numbered_in_input_order_without_gaps() {
    let sandbox = Job { reducers: 0, input: "split_size = 4", ..JOB }.over("c,3\n");
    // A pipe's length is unknown, so many split numbers are set aside for it.
    sandbox.shell("printf 'z,1\\nb,2\\n' | partita run job.toml --input - --input in.txt").succeeds();
    assert_eq!(result(&sandbox), ["part-m-00000: z\t1\n", "part-m-00001: b\t2\n", "part-m-00002: c\t3\n"]);
}

#[test]
fn an_empty_input_still_gives_a_result_that_can_be_read() {
    for (reducers, output, files) in
        [(0, "", &["part-m-00000: "][..]), (0, "skip_empty = true", &[]), (2, "by_key = true", &[])]
    {
        let sandbox = Job { reducers, output, ..JOB }.over("");
        sandbox.partita(RUN).succeeds();
        assert_eq!(result(&sandbox), files);
        assert_eq!(read_back(&sandbox), "");
    }
}

#[test]
fn compressed_files_are_the_same_at_any_setting_and_can_be_read_back() {
    // Over two members, in the partition of `a`; the other is empty.
    let text: String = (0..2500).map(|n| format!("a,{n:01000}\n")).collect();
    let expected = text.replace(',', "\t");
    for (output, ending) in [("compress = 'gzip'", "gz"), ("compress = 'zstd'", "zst")] {
        let sandbox = Job { reducers: 2, output, ..JOB }.over(&text);
        sandbox.partita(&run_with(&["--threads", "4"])).succeeds();
        sandbox.partita(&run_with(&["--threads", "1", "--memory", "16MiB", "--output", "alone"])).succeeds();
        assert!(sandbox.files("out") == sandbox.files("alone"));

        let names = [0, 1].map(|n| format!("part-r-0000{n}.{ending}"));
        assert_eq!(sandbox.names("out"), ["_SUCCESS", &names[0], &names[1]]);
        let unpacked = names.map(|name| {
            let (packed, mut text) = (sandbox.bytes(format!("out/{name}")), String::new());
            assert!((1..expected.len() / 10).contains(&packed.len()));
            let mut reader: Box<dyn Read> = match ending {
                "gz" => Box::new(flate2::read::MultiGzDecoder::new(&*packed)),
                _ => Box::new(zstd::Decoder::new(&*packed).unwrap()),
            };
            reader.read_to_string(&mut text).unwrap();
            text
        });
        assert!(unpacked == [&*expected, ""]);
        assert!(read_back(&sandbox) == expected);
    }
}

#[test]
fn open_files_do_not_grow_with_the_reducers() {
    let text: String = (0..1000).map(|n| format!("{n},x\n")).collect();
    let sandbox = Job { reducers: 300, output: "compress = 'gzip'\nsync = false", ..JOB }.over(text);
    sandbox.shell("ulimit -n 64; partita run job.toml --threads 4").succeeds();
    assert_eq!(sandbox.names("out").len(), 301);
    assert_eq!(read_back(&sandbox).lines().count(), 1000);
}
