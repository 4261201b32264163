//! Files, folders and globs.

use super::{COUNT, ECHO, RUN, job, output};

#[test]
fn files_are_read_in_the_order_of_paths_and_then_by_name() {
    let sandbox = job("paths = ['z.txt', 'folder', 'logs/*.log']", ECHO);
    for name in [
        "z.txt",
        "folder/b",
        "folder/a/deep",
        "folder/_SUCCESS",
        "folder/.b.swp",
        "logs/2.log",
        "logs/1.log",
        "logs/1.txt",
    ] {
        sandbox.write(name, name);
    }
    assert_eq!(output(&sandbox, &[]), "z.txt$\nfolder/a/deep$\nfolder/b$\nlogs/1.log$\nlogs/2.log$\n");
}

#[test]
fn one_jobs_output_is_the_next_ones_input() {
    let sandbox = job("paths = ['in.txt']", &format!("{COUNT}compress = 'gzip'\nskip_empty = true"));
    for (text, expected) in [("a\nb\na\n", "a\t1\nb\t1\n"), ("", "")] {
        sandbox.write("in.txt", text);
        sandbox
            .partita(&["run", "job.toml", "--reducers", "3", "--output", "first", "--overwrite"])
            .succeeds();
        assert_eq!(output(&sandbox, &["--input", "first", "--set", "output.compress=none"]), expected);
    }
}

#[test]
fn a_path_that_matches_nothing_is_refused_where_it_stands() {
    for (path, words) in [
        ("data/cals.txt", "did you mean data/calls.txt?"),
        ("data/*.csv", "data/*.csv matches no file"),
        ("hidden", "hidden matches no file"),
        ("data/[", "neither a file nor a valid glob"),
    ] {
        let sandbox = job(&format!("paths = ['data/calls.txt', '{path}']"), COUNT);
        sandbox.write("data/calls.txt", "a\n").write("hidden/.a", "a\n");
        sandbox.fails_cleanly(&RUN, 2).says(words).says("job.toml:3");
    }
}

#[test]
fn a_pipe_in_a_folder_is_refused_instead_of_waited_for() {
    let sandbox = job("paths = ['in']", COUNT);
    sandbox.write("in/a", "a\n").shell("mkfifo in/pipe").succeeds();
    sandbox.fails_cleanly(&RUN, 1).says("in/pipe is not a regular file");
}

#[test]
fn thousands_of_files_are_read_with_few_open() {
    let sandbox = job("paths = ['in']", COUNT);
    for file in 0..2000 {
        sandbox.write(format!("in/{file}"), format!("{}\n", file % 2));
    }
    sandbox.shell("ulimit -n 64; partita run job.toml --threads 4").succeeds();
    assert_eq!(sandbox.parts("out"), ["0\t1000\n1\t1000\n"]);
}

#[test]
fn a_file_name_cannot_steer_the_terminal() {
    let sandbox = job("paths = ['in']", COUNT);
    sandbox.write("in/a\x1b[2J.gz", "this is not gzip\n");
    sandbox.fails_cleanly(&RUN, 1).says(r"in/a\u{1b}[2J.gz").never_says("\x1b");
}
