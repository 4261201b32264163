//! What a glob matches, and files that are reached more than once.

use super::{ECHO, RUN, job, output};
use crate::support::Sandbox;

/// A sandbox with these files, each of which holds its own name with `!` for a backslash.
fn with_files(paths: &str, names: &[&str]) -> Sandbox {
    let sandbox = job(&format!("paths = {paths}"), ECHO);
    for name in names {
        sandbox.write(name, name.replace('\\', "!"));
    }
    sandbox
}

#[track_caller]
fn assert_matches(names: &[&str], cases: &[(&str, &str)]) {
    let sandbox = with_files("[]", names);
    for (glob, expected) in cases {
        assert_eq!(output(&sandbox, &["--input", glob]).replace("$\n", " ").trim_end(), *expected, "{glob}");
    }
}

#[test]
fn a_class_may_be_negated_and_braces_give_a_choice() {
    let long = format!("{{a,{}c}}.txt", "absent,".repeat(50));
    assert_matches(
        &["a.txt", "b.txt", "c.txt", "d/e/f.txt", "d/_g.txt"],
        &[
            ("[^a].txt", "b.txt c.txt"),
            ("[!a].txt", "b.txt c.txt"),
            ("{a,b}.txt", "a.txt b.txt"),
            ("{b,a,absent,[ab]}.txt", "a.txt b.txt"),
            ("{a,{c,d/*/f}}.txt", "a.txt c.txt d/e/f.txt"),
            ("d/{_g.txt,e}", "d/_g.txt d/e/f.txt"),
            ("{a.txt,}", "a.txt"),
            (&long, "a.txt c.txt"),
        ],
    );
}

#[test]
fn a_wildcard_stands_for_a_character_of_any_script() {
    assert_matches(
        &["北京.txt", "南京.txt", "é.txt"],
        &[("?.txt", "é.txt"), ("[北东]?.*", "北京.txt"), ("[^北]京*", "南京.txt"), ("[à-ü]*", "é.txt")],
    );
}

#[test]
fn backslashes_and_braces_that_are_in_a_name_stand_for_themselves() {
    assert_matches(
        &[r"a\xe9", "b{1", "c}1", "{d}1", "{e,f}", "{e,f}1", "e", "e1", "{g,h}/1", "g/1"],
        &[
            (r"a\xe?", "a!xe9"),
            ("b{*", "b{1"),
            ("b[{,]*", "b{1"),
            ("c}?", "c}1"),
            ("{d}*", "{d}1"),
            ("{e,f}", "{e,f}"),
            ("{e,f}?", "{e,f}1"),
            ("{g,h}/*", "{g,h}/1"),
        ],
    );
}

#[test]
fn braces_that_match_nothing_or_multiply_without_end_are_refused() {
    with_files("['{x,y}.txt']", &["a.txt"]).fails_cleanly(&RUN, 2).says("{x,y}.txt matches no file");
    let endless = format!("['{}']", "{a,b}".repeat(40));
    with_files(&endless, &["a.txt"]).fails_cleanly(&RUN, 2).says("more than 10000 alternatives");
}

#[test]
fn a_file_counts_once_at_its_first_place() {
    let paths = "['m/b.csv', 'm', 'm/a.csv', './m/*.csv', 'm/../m/a.csv', 'folder-link', 'file-link']";
    let sandbox = with_files(paths, &["m/a.csv", "m/b.csv"]);
    sandbox.shell("ln -s m folder-link && ln -s m/a.csv file-link").succeeds();
    sandbox.partita(&RUN).succeeds().says("skipped 8 repeats, starting with m/b.csv");
    assert_eq!(sandbox.parts("out").concat(), "m/b.csv$\nm/a.csv$\n");
}

#[test]
fn two_input_tables_may_read_the_same_file() {
    let sandbox = Sandbox::new();
    let table = "[[input]]\npaths = ['a']\n";
    sandbox.write("a", "x\n").write("job.toml", format!("reducers = 0\n{table}{table}{ECHO}"));
    sandbox.partita(&RUN).succeeds().never_says("repeat");
    assert_eq!(sandbox.parts("out").concat(), "x$\nx$\n");
}
