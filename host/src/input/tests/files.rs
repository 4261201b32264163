//! Which files a job names, and what happens when they change under it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use partita_job::{Format, Input};
use partita_runtime::error::Result;
use tempfile::TempDir;

use super::{drain, gzip, table};
use crate::input::{Plan, Reader, SplitQueue};

fn folder_of(names: &[&str]) -> TempDir {
    let folder = TempDir::with_prefix("[a*]").unwrap();
    for name in names {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "one\ntwo\nthree\n").unwrap();
    }
    folder
}

fn listed(folder: &Path, paths: &[&str]) -> Result<String> {
    let plan = Plan::of_inputs(&[table(folder, paths)])?;
    Ok(plan.files().iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(" "))
}

#[test]
fn folders_and_globs_list_visible_files_by_name() {
    let names = ["d/b.txt", "d/a/z.txt", "d/a.log", "d/_x.txt", "d/.y.txt", "d/_logs/1.txt", "e[1]", "e1"];
    let folder = folder_of(&names);
    for (paths, expected) in [
        (&["d"][..], "d/a/z.txt d/a.log d/b.txt"),
        (&["d/**"], "d/a/z.txt d/a.log d/b.txt"),
        (&["d/*"], "d/a/z.txt d/a.log d/b.txt"),
        (&["d/*.txt"], "d/b.txt"),
        (&["**/*.txt"], "d/a/z.txt d/b.txt"),
        (&["*/?/z.txt"], "d/a/z.txt"),
        (&["d/_*.txt", "d/_logs/*", "d/.y.txt"], "d/_x.txt d/_logs/1.txt d/.y.txt"),
        (&["e[1]"], "e[1]"),
        (&["e[12]"], "e1"),
        (&["e1", "d/b.txt", "e1"], "e1 d/b.txt"),
    ] {
        assert_eq!(listed(folder.path(), paths).unwrap(), expected, "{paths:?}");
    }
    let absolute = folder_of(&["f"]);
    let path = absolute.path().join("f").display().to_string();
    assert_eq!(listed(folder.path(), &[&path]).unwrap(), path);
}

#[test]
fn links_are_followed_unless_they_are_broken_or_go_round() {
    let folder = folder_of(&["real/a", "round/a", "broken/a"]);
    symlink("real", folder.path().join("link")).unwrap();
    symlink(".", folder.path().join("round/again")).unwrap();
    symlink("gone", folder.path().join("broken/b")).unwrap();
    assert_eq!(listed(folder.path(), &["l*"]).unwrap(), "link/a");
    let message = |path| listed(folder.path(), &[path]).unwrap_err().to_string();
    assert_eq!(message("round"), "cannot list round/again: it links to a folder that holds it");
    assert!(message("broken").starts_with("cannot follow the link broken/b"));
}

#[test]
fn a_file_that_changes_after_planning_is_read_as_planned_or_fails_by_name() {
    let folder = folder_of(&["a"]);
    let path = folder.path().join("a");
    let plan = Plan::of_inputs(&[Input { split_size: 5, ..table(folder.path(), &["a"]) }]).unwrap();
    let read = || drain(&SplitQueue::all(&plan), 4, 0).map_err(|error| error.to_string());
    fs::write(&path, "one\ntwo\nthree\nfour\n").unwrap();
    assert_eq!(read().unwrap().len(), 3);
    fs::write(&path, "ONE\nTWO\nTHREE\nFOUR\n").unwrap();
    assert_eq!(read().unwrap_err(), "cannot read a: it was replaced while the job ran");
    fs::write(folder.path().join("new"), "one\ntwo\nthree\nfour\n").unwrap();
    fs::rename(folder.path().join("new"), &path).unwrap();
    assert_eq!(read().unwrap_err(), "cannot read a: it was replaced while the job ran");
    fs::write(&path, "one\ntwo\n").unwrap();
    assert_eq!(read().unwrap_err(), "cannot read a: it shrank from 14 bytes while the job ran");
    fs::remove_file(&path).unwrap();
    assert!(read().unwrap_err().starts_with("cannot read a: No such file"));
}

#[test]
fn a_file_that_grows_from_the_middle_of_a_record_fails_by_name() {
    let folder = folder_of(&[]);
    for (name, format, planned, more) in [
        ("a", Format::Lines, &b"one\ntwo\nthree 1"[..], &b"00\n"[..]),
        ("a.csv", Format::Csv, b"one\ntwo\nthree,1", b"00\n"),
        ("a.gz", Format::Lines, &gzip(b"one\ntwo\nthree 1"), &gzip(b"00\n")),
    ] {
        fs::write(folder.path().join(name), planned).unwrap();
        let plan = Plan::of_inputs(&[Input {
            format: Some(format),
            split_size: 5,
            ..table(folder.path(), &[name])
        }])
        .unwrap();
        assert_eq!(drain(&SplitQueue::all(&plan), 4, 0).unwrap().len(), 3);
        fs::write(folder.path().join(name), [planned, more].concat()).unwrap();
        let message = drain(&SplitQueue::all(&plan), 4, 0).unwrap_err().to_string();
        assert!(
            message.contains(name) && message.contains(&format!("grew from {} bytes", planned.len())),
            "{message}"
        );
    }
}

#[test]
fn a_compressed_file_cut_anywhere_fails_by_name() {
    let folder = folder_of(&[]);
    let text = b"one\ntwo\nthree\n";
    for (name, whole) in [("a.gz", gzip(text)), ("a.zst", zstd::encode_all(&text[..], 1).unwrap())] {
        for len in 0..whole.len() {
            fs::write(folder.path().join(name), &whole[..len]).unwrap();
            let plan = Plan::of_inputs(&[table(folder.path(), &[name])]).unwrap();
            let message = drain(&SplitQueue::all(&plan), 64, 0).unwrap_err().to_string();
            assert!(message.contains(name) && message.contains("cut short"), "{len} bytes: {message}");
        }
    }
}

#[test]
fn a_plan_survives_json_and_finds_each_splits_file_and_input() {
    let folder = folder_of(&["a", "c"]);
    fs::write(folder.path().join("empty"), "").unwrap();
    fs::write(folder.path().join(OsStr::from_bytes(b"b\xff.gz")), gzip(b"four\n")).unwrap();
    let inputs = [&["a"][..], &["empty"], &["b*", "c"]];
    let plan = Plan::of_inputs(&inputs.map(|paths| Input { split_size: 5, ..table(folder.path(), paths) }));
    let plan: Plan = serde_json::from_str(&serde_json::to_string(&plan.unwrap()).unwrap()).unwrap();
    assert_eq!(plan.input_starts(), [0, 3, 3]);
    let seen = drain(&SplitQueue::all(&plan), 64, 0).unwrap();
    let file_of = |split| plan.files().iter().find(|file| file.splits.contains(&split));
    let names: Vec<_> = seen.iter().map(|seen| file_of(seen.split).unwrap().name.as_str()).collect();
    assert_eq!(names, ["a", "a", "a", r"b\xff.gz", "c", "c", "c"]);
}

#[test]
fn tasks_are_about_the_size_asked_for_and_keep_streams_whole() {
    let folder = folder_of(&["a", "c"]);
    fs::write(folder.path().join("b.gz"), gzip(b"four\nfive\nsix\n")).unwrap();
    let plan = Plan::of_inputs(&[Input { split_size: 2, ..table(folder.path(), &["*"]) }]).unwrap();
    let c = plan.files()[2].splits.start;
    assert_eq!(plan.tasks(6), [0..3, 3..6, 6..c, c..c + 3, c + 3..c + 6, c + 6..c + 7]);
}

#[test]
fn a_second_reader_takes_the_next_stream_while_the_first_is_locked() {
    let folder = folder_of(&[]);
    for name in ["a.gz", "b.gz"] {
        fs::write(folder.path().join(name), gzip(&b"record\n".repeat(100))).unwrap();
    }
    let plan = Plan::of_inputs(&[table(folder.path(), &["*"])]).unwrap();
    let queue = SplitQueue::all(&plan);
    let (mut first, mut second) = (Reader::new(&queue, 64, 0), Reader::new(&queue, 64, 0));
    let splits = [first.next_split(), second.next_split()].map(|split| split.unwrap().unwrap());
    assert_eq!(splits.each_ref().map(|split| split.file().index), [0, 1]);
}

#[test]
fn another_input_may_have_another_header_than_the_repeated_one() {
    let folder = folder_of(&["a"]);
    fs::write(folder.path().join("b"), "other\nfour\n").unwrap();
    let inputs = ["a", "b"].map(|name| Input { header: true, ..table(folder.path(), &[name]) });
    let plan = Plan::of_inputs(&inputs).unwrap();
    assert_eq!(plan.header().unwrap().unwrap(), b"one");
    assert_eq!(drain(&SplitQueue::all(&plan), 64, 0).unwrap().len(), 3);
}
