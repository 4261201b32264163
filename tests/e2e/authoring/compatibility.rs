//! Plugins and hosts of different ages.

use std::path::{Path, PathBuf};

use super::{STRICT, here};
use crate::support::{Run, Sandbox, library_name, plugin_folder, repository};

const OLD_JOB: &str = r#"
reducers = "auto"
plugins = ["plugins"]
input = { paths = ["in.txt"], header = true, max_bad_records = 1 }
mapper = { use = "old.initial", with = { show = { a = [true, -2], b = 0.5, c = "x" } } }
partitioner = { use = "old.top" }
reducer = { use = "old.list" }
output = { path = "out" }
"#;

/// Its own folder comes first among the includes, so it gets the frozen header.
fn old_plugin(sandbox: &Sandbox) -> PathBuf {
    sandbox.compile_plugin("old", here("v1/plugin.c"), &STRICT)
}

fn old_job() -> Sandbox {
    let sandbox = Sandbox::new();
    old_plugin(&sandbox);
    sandbox.write("job.toml", OLD_JOB).write("in.txt", "names\naz\nb\n\nay\n");
    sandbox
}

#[test]
fn a_plugin_built_for_version_1_gets_all_that_it_was_promised() {
    let sandbox = old_job();
    let run = sandbox.partita(&["run", "job.toml", "--report", "-"]).succeeds().says("[old] loaded");
    assert_eq!(sandbox.parts("out"), ["a\t12: 12/y/0 6/z/0.\n", "b\t9: 9//0.\n"]);
    assert_eq!(
        sandbox.read("out/setup-m-00000"),
        "in.txt [names] flags 2, input 0 of 1, folder / \
         (show 6 0 0 (a 5 0 0 ( 1 1 0 )( 2 -2 0 ))(b 3 0 0.5 )(c 4 0 0 x)).\n"
    );
    assert_eq!(sandbox.read("out/setup-r-00001"), "partition 1 of 2.\n");
    assert!(sandbox.read("out/_rejected").contains("it is empty"));
    run.prints("mapped\": 3");
}

#[test]
fn its_fold_and_its_refusal_work_too() {
    let sandbox = old_job();
    sandbox.partita(&["run", "job.toml", "--set", "reducer.use=old.size"]).succeeds();
    assert_eq!(sandbox.parts("out"), ["a\t2000\n", "b\t1000\n"]);
    let without_options = ["run", "job.toml", "--overwrite", "--set", "mapper.with={}"];
    sandbox.fails_cleanly(&without_options, 2).says("give it something to show");
}

fn newer_plugin(sandbox: &Sandbox, flags: &[&str]) -> PathBuf {
    sandbox.compile_plugin("newer", here("future/plugin.c"), &[&STRICT[..], flags].concat())
}

const NEWER_JOB: [&str; 6] = ["run", "job.toml", "--set", "partitioner.use=newer.timed", "--reducers", "2"];

#[test]
fn a_newer_plugin_does_without_an_extension_that_this_host_lacks() {
    let sandbox = old_job();
    newer_plugin(&sandbox, &[]);
    sandbox.partita(&NEWER_JOB).succeeds();
    assert_eq!(sandbox.parts("out").iter().map(|part| part.lines().count()).collect::<Vec<_>>(), [0, 2]);
}

#[test]
fn a_newer_plugin_that_needs_the_extension_is_refused() {
    let sandbox = old_job();
    newer_plugin(&sandbox, &["-DNEEDS_CLOCK"]);
    sandbox.fails_cleanly(&NEWER_JOB, 1).says("libnewer.so").says("needs the extension `test.clock/1`");
}

#[test]
fn a_newer_host_runs_old_plugins_and_shares_extensions_with_new_ones() {
    let sandbox = Sandbox::new();
    let mut cc = sandbox.program("cc");
    cc.arg(here("future/host.c")).arg("-I").arg(repository("plugin-api/abi/include"));
    Run::of(cc.args(["-o", "host", "-ldl"])).succeeds();
    let answers =
        |library: &Path| Run::of(sandbox.program(sandbox.path("host")).arg(library)).succeeds().stdout;

    assert_eq!(answers(&old_plugin(&sandbox)), "top answers 8\n");
    assert_eq!(answers(&plugin_folder().join(library_name("words"))), "parity answers 1\n");
    assert_eq!(answers(&newer_plugin(&sandbox, &["-DNEEDS_CLOCK"])), "timed answers 7 in 42 ns\n");
}
