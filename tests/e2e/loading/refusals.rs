//! A library that cannot be used gets a few lines that name the file and the cause.

use std::fs;

use super::{alone, built, specimen, write_job};
use crate::support::{Sandbox, library_name};

/// Checks the refusal of the plugin `bad` by each command that loads it, and that `verify` blames `check`.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, check: &str, cause: &str) {
    let file = format!("plugins/{}", library_name("bad"));
    write_job(sandbox, "mapper = 'bad.options'");
    let run = sandbox.fails_cleanly(&["run", "job.toml"], 1).says(&file).says(cause).never_says("/proc/");
    assert!(run.stderr.lines().count() <= 8 && run.stderr.len() < 1000, "{run:?}");
    alone(sandbox, &["plugins", "--plugins", "plugins"])
        .succeeds()
        .prints(&file)
        .prints("broken: ")
        .prints(cause);
    alone(sandbox, &["verify", &file]).exits(1).prints(cause).says(&format!("failed `{check}`"));
}

#[track_caller]
fn assert_bytes_refused(bytes: &[u8], check: &str, cause: &str) {
    assert_refused(Sandbox::new().write(format!("plugins/{}", library_name("bad")), bytes), check, cause);
}

#[track_caller]
fn assert_specimen_refused(flag: &str, cause: &str) {
    let sandbox = Sandbox::new();
    specimen(&sandbox, "bad", &[flag]);
    assert_refused(&sandbox, "abi", cause);
}

fn specimen_bytes(flags: &[&str]) -> Vec<u8> {
    let sandbox = Sandbox::new();
    fs::read(specimen(&sandbox, "specimen", flags)).unwrap()
}

#[test]
fn a_file_that_is_not_a_library() {
    assert_bytes_refused(b"version https://git-lfs.github.com/spec/v1\n", "abi", "not a shared library");
    assert_bytes_refused(&specimen_bytes(&["-c"]), "abi", "not a shared library");
}

#[test]
fn a_truncated_library() {
    let whole = specimen_bytes(&[]);
    for len in [0, 4, 20, 64, 4096, whole.len() / 2, whole.len() - 1] {
        assert_bytes_refused(&whole[..len], "abi", "truncated");
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_truncated_library_whose_header_names_no_sections() {
    let mut bytes = specimen_bytes(&[]);
    // The ELF header's offset, count and name index of sections: only the segments are left to tell.
    bytes[40..48].fill(0);
    bytes[60..64].fill(0);
    assert_bytes_refused(&bytes[..5000], "abi", "truncated");
    let sandbox = Sandbox::new();
    write_job(sandbox.write(format!("plugins/{}", library_name("whole")), bytes), "mapper = 'whole.tag'");
    sandbox.partita(&["run", "job.toml"]).succeeds();
}

#[test]
fn a_library_for_another_processor() {
    const EM_S390: u16 = 22;
    let mut bytes = specimen_bytes(&[]);
    bytes[18..20].copy_from_slice(&EM_S390.to_ne_bytes());
    assert_bytes_refused(&bytes, "abi", "built for S390");
}

#[test]
fn a_library_without_the_entry_symbol() {
    let sandbox = Sandbox::new();
    let path = specimen(&sandbox, "bad", &["-Dpartita_plugin_v1=something_else"]);
    let cause = "does not export `partita_plugin_v1`";
    write_job(&sandbox, "mapper = 'bad.options'");
    sandbox.fails_cleanly(&["run", "job.toml"], 1).says(path.to_str().unwrap()).says(cause);
    alone(&sandbox, &["plugins", "bad", "--plugins", "plugins"]).exits(1).prints(cause);
    alone(&sandbox, &["verify", path.to_str().unwrap()]).exits(1).prints(cause).says("failed `abi`");
}

#[test]
fn an_undefined_symbol_is_found_before_its_first_call() {
    assert_specimen_refused("-DUNDEFINED", "undefined symbol: nowhere_defined");
}

#[test]
fn a_later_version_of_the_abi() {
    assert_specimen_refused("-DVERSION=2", "version 2 of the plugin ABI");
    assert_specimen_refused("-Dpartita_plugin_v1=partita_plugin_v2", "version 2 of the plugin ABI");
}

#[test]
fn a_changed_layout() {
    // A Rust plugin carries the names of its structs' fields, so this is one built with a field renamed.
    let mut bytes = built("words");
    let places: Vec<_> = memchr::memmem::find_iter(&bytes, "component_count").collect();
    assert!(!places.is_empty());
    for place in places {
        bytes[place..][..15].copy_from_slice(b"component_total");
    }
    assert_bytes_refused(&bytes, "layout", "component_total");
}

#[test]
fn a_missing_extension() {
    assert_specimen_refused("-DNEEDS", "needs the extension `example.teleport`");
}

#[test]
fn a_plugin_that_declines() {
    assert_specimen_refused("-DDECLINES", "refused to start: no licence for \\u{1b}[2J");
}

#[test]
fn malformed_tables() {
    for (flag, cause) in [
        ("-DVERSION=0", "`abi_version` is 0"),
        ("-DSPOIL=plugin.components = NULL", "`components` is null"),
        ("-DSPOIL=plugin.component_count = -1", "`components` has the impossible length"),
        ("-DSPOIL=components[0].name.len = 0", "the name of component 0 is empty"),
        ("-DSPOIL=components[0].name.len++", "is not printable"),
        ("-DSPOIL=components[1] = components[0]", "two components are named `options`"),
        ("-DSPOIL=components[0].create = NULL", "in `options`, `create` is null"),
        ("-DSPOIL=components[0].mapper = NULL", "exactly one of"),
        ("-DSPOIL=components[0].partitioner = components[1].partitioner", "exactly one of"),
        ("-DSPOIL=mapper.map = NULL", "`map` is null"),
        ("-DSPOIL=options[0].kind = 99", "unknown kind 99"),
    ] {
        assert_specimen_refused(flag, cause);
    }
}

#[test]
fn a_library_that_takes_its_process_down() {
    assert_specimen_refused("-DON_LOAD=raise(SIGSEGV)", "(SIGSEGV) while loading");
    assert_specimen_refused("-DON_LOAD=exit(0)", "while loading");
    assert_specimen_refused("-DSPOIL=plugin.components = (void *)64", "(SIGSEGV) while loading");
}

#[test]
fn a_dangling_link_does_not_uncover_an_older_copy() {
    let sandbox = Sandbox::new();
    sandbox.write(format!(".data/partita/plugins/{}", library_name("bad")), specimen_bytes(&[]));
    fs::create_dir(sandbox.path("plugins")).unwrap();
    std::os::unix::fs::symlink("gone", sandbox.path("plugins").join(library_name("bad"))).unwrap();
    assert_refused(&sandbox, "abi", "No such file");
}
