//! What a script reads, and what becomes of what it writes.

use super::{many_lines, shell};
use crate::support::{Trial, using};

#[test]
fn a_line_is_divided_after_its_key_fields() {
    let keys = |options: &str| {
        let job = shell("mapper", r"printf 'a.b.c\td\r\nnone\n\nx..y\rlast.'", options)
            + "reducers = 0\noutput.separator = '|'";
        Trial::new(&job, "ignored\n").output()
    };
    assert_eq!(keys(""), "a.b.c|d\nnone|\n|\nx..y|\nlast.|\n");
    assert_eq!(keys("separator = '.'"), "a|b.c\td\nnone|\n|\nx|.y\nlast|\n");
    assert_eq!(keys("separator = '.', key_fields = 2"), "a.b|c\td\nnone|\n|\nx.|y\nlast.|\n");
    assert_eq!(keys("separator = '..'"), "a.b.c\td|\nnone|\n|\nx|y\nlast.|\n");
}

#[test]
fn a_reducer_reads_sorted_lines_and_an_empty_partition_starts_none() {
    let reducer = shell(
        "reducer",
        r#"cat; echo "end;$mapreduce_task_partition""#,
        "input_separator = ';', separator = ';'",
    );
    let trial =
        Trial::new(&format!("reducers = 3\n{}{reducer}", shell("mapper", "cat", "")), "d\t2\na\nd\t1\n");
    assert_eq!(trial.parts(&[]), ["", "", "a\t\nd\t2\nd\t1\nend\t2\n"]);
}

#[test]
fn scripts_mix_with_other_components() {
    let mapper = shell("mapper", r"tr ' ' '\n' | sed 's/$/\t2/'", "");
    let job = mapper + "reducers = 2\npartitioner = 'words.parity'\nreducer = 'std.sum'";
    assert_eq!(Trial::new(&job, "a b a\nc\n").parts(&[]), ["b\t2\n", "a\t4\nc\t2\n"]);
    let job = using("mapper", "fields", "key = [2], value = []")
        + &shell("reducer", "uniq", "")
        + "output.write = 'key'";
    assert_eq!(Trial::new(&job, "1 y\n2 x\n3 y\n").output(), "x\ny\n");
}

#[test]
fn the_environment_tells_the_task() {
    let script =
        "echo $mapreduce_map_input_file $map_input_start $mapreduce_task_partition $mapreduce_task_ismap $N";
    let trial = Trial::new(
        &(shell("mapper", script, "env.N = 7") + "reducers = 0\ninput.split_size = 4"),
        "abc\ndef\n",
    );
    let file = trial.sandbox.path("in").display().to_string();
    assert_eq!(
        trial.parts(&[]),
        [format!("file:{file} 0 0 true 7\t\n"), format!("file:{file} 4 1 true 7\t\n")]
    );
}

#[test]
fn standard_error_has_counters_and_a_status() {
    let script = r"printf 'reporter:counter:g,n,2\nreporter:status:busy\nreporter:counter:g,n\nhello\033\nreporter:counter:g,n,3' >&2";
    let trial = Trial::new(&shell("mapper", script, ""), "a\n");
    let run = trial.run(&[]).says("std.g.n = 5").says("nor a status: reporter:counter:g,n").says("hello");
    run.never_says("busy").never_says("\x1b");
    trial.run(&["-v"]).says("status: busy");
}

#[test]
fn a_record_never_reaches_a_shell() {
    let text = "$(touch x); `touch x` | touch x\t'\"\n";
    let job = using("mapper", "exec", "command = ['cat']")
        + &using("reducer", "exec", "command = ['sed', 's/$HOME;*//']");
    let trial = Trial::new(&job, text);
    assert_eq!((trial.output(), trial.sandbox.path("x").exists()), (text.into(), false));
}

#[test]
fn a_script_runs_however_it_was_saved() {
    for script in [
        "#!/bin/sh\ncat",
        "cat\n",
        "\u{feff}#! /usr/bin/env sh\ncat",
        "#!/bin/sed -f\r\n",
        "#!/bin/sed -f\ns/x/y/",
    ] {
        let trial = Trial::new(&using("mapper", "exec", "command = ['my map.sh']"), "a\t1\n");
        trial.sandbox.write("my map.sh", script);
        assert_eq!(trial.output(), "a\t1\n", "{script:?}");
    }
}

#[test]
fn with_files_a_script_has_a_folder_of_copies() {
    let options = "command = ['sh', 'bin/map', 'near'], files = { 'in/list' = 'far/away' }";
    let trial = Trial::new(&using("mapper", "exec", options), "a\n");
    trial.sandbox.write("bin/map", "cat $1 in/list; echo more >> in/list; test ! -e job.toml");
    trial.sandbox.write("near", "n\t1\n").write("far/away", "f\t2\n").write("temp/kept", "");
    assert_eq!(trial.parts(&["--temp", "temp"]), ["f\t2\nn\t1\n"]);
    assert_eq!(
        (trial.sandbox.names("temp"), trial.sandbox.read("far/away")),
        (vec!["kept".into()], "f\t2\n".into())
    );
}

#[test]
fn a_combiner_gets_sorted_lines_unless_there_is_no_reducer() {
    let combiner = "combiner = { command = ['head', '-n', '2'], comparator.keys = '-nr' }";
    let trial = Trial::new(&shell("mapper", "cat", combiner), "9\n10\n1\n");
    assert_eq!(trial.output(), "10\t\n9\t\n");
    assert_eq!(trial.parts(&["--reducers", "0"]), ["9\t\n10\t\n1\t\n"]);
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_memory() {
    let job = shell("mapper", "cat", "")
        + &shell("reducer", "cat", "")
        + "reducers = 3\npartitioner = 'std.range'\n";
    let trial = Trial::new(&(job + "input.split_size = '500kB'\ncomparator.keys = '-nr'"), many_lines());
    let parts = trial.parts(&["--threads", "1"]);
    assert!(
        parts.concat().lines().rev().eq(many_lines().lines())
            && parts.iter().all(|part| part.len() > 500_000)
    );
    assert_eq!(trial.parts(&["--threads", "4", "--memory", "16MiB"]), parts);
}

#[test]
fn a_comparator_keeps_different_keys_apart_and_refuses_typed_ones() {
    let fields = |key: &str| {
        using("mapper", "fields", &format!("key = {key}, value = [3]")) + "comparator.keys = '-k2,2nr'"
    };
    assert_eq!(
        Trial::new(&fields("[1, 2]"), "b 9 x\na 9 y\nc 10 z\n").output(),
        "c\t10\tz\na\t9\ty\nb\t9\tx\n"
    );
    Trial::new(&fields("['2:number']"), "a 1 x\n").is_refused().says("takes no comparator");
}
