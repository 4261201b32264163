//! `partita new`.

use std::fs;

use crate::support::{Run, Sandbox, repository};

const VISITS: [&str; 3] = [
    "example.com\t3\nshop.example.com\t1\n",
    "docs.example.org\t1\nexample.org\t2\n",
    "example.net\t1\nmail.example.net\t1\n",
];

#[test]
fn a_c_project_runs_in_three_commands() {
    let sandbox = Sandbox::new();
    sandbox.partita(&["new", "my work/my-own", "--lang", "c"]).succeeds().says("    make\n");
    sandbox.shell("cd 'my work/my-own' && make && partita run job.toml").succeeds().never_says("warning");
    assert_eq!(sandbox.parts("my work/my-own/out"), VISITS);
    sandbox.shell("cd 'my work/my-own' && make test").succeeds().prints("ok: example.org goes to 1");
    sandbox.partita(&["verify", "my work/my-own/build/libmy-own.so", "--strict", "--seed", "1"]).succeeds();
}

#[test]
fn a_c_project_reads_a_column_in_a_job_and_under_split() {
    let sandbox = Sandbox::new();
    sandbox.partita(&["new", "mine", "--lang", "c"]).succeeds();
    let readme = sandbox.read("mine/README.md");
    let split = readme.split('`').find(|code| code.starts_with("partita split")).unwrap();
    sandbox.shell(&format!("cd mine && make && partita run rows.toml && {split}")).succeeds();
    let rows = ["1,\"Berg, Kari\",NO\n3,\"Lund, Ola\",NO\n", "2,\"Quispe, Ana\",PE\n4,Unknown,\n"];
    for folder in ["mine/out-rows", "mine/out-split"] {
        assert_eq!(sandbox.parts(folder), rows.map(|rows| format!("id,customer,country\n{rows}")));
    }
}

#[test]
fn an_upgrade_replaces_the_interface_and_keeps_the_old_copy() {
    for (language, edited) in [("rust", "sdk/src/lib.rs"), ("c", "partita.h")] {
        let sandbox = Sandbox::new();
        sandbox.partita(&["new", "mine", "--lang", language]).succeeds();
        sandbox.unchanged_by(|| sandbox.partita(&["upgrade", "mine"])).succeeds().says("is up to date");
        let current = sandbox.files("mine/partita");
        sandbox.write(format!("mine/partita/{edited}"), "older").write("mine/partita/gone.rs", "");
        sandbox.shell("cd mine && partita upgrade").succeeds().says("partita.old1");
        assert_eq!(sandbox.files("mine/partita"), current);
        assert_eq!(sandbox.read(format!("mine/partita.old1/{edited}")), "older");
        sandbox.fails_cleanly(&["upgrade"], 2).says("is no copy of the SDK");
    }
}

#[test]
fn a_rust_project_carries_the_whole_sdk() {
    let sandbox = Sandbox::new();
    sandbox.partita(&["new", "mine"]).succeeds().says("cargo build --release");
    for package in ["abi", "sdk"] {
        let ours = sandbox.files(repository(&format!("plugin-api/{package}/src")));
        assert_eq!(sandbox.files(format!("mine/partita/{package}/src")), ours);
    }
    // The repository's lock file names versions that are on this machine already.
    sandbox.write("mine/Cargo.lock", fs::read(repository("Cargo.lock")).unwrap());
    sandbox.write("Cargo.toml", "[workspace]\n");
    let tree = ["tree", "--offline", "--manifest-path", "mine/Cargo.toml"];
    Run::of(sandbox.program(env!("CARGO")).args(tree)).succeeds().prints("mine/partita/abi");
}

#[test]
fn the_rust_partitioner_is_short_and_safe() {
    let source = fs::read_to_string(repository("host/templates/rust/lib.rs")).unwrap();
    let (plugin, _tests) = source.split_once("#[cfg(test)]").unwrap();
    assert!(plugin.trim_end().lines().count() < 20);
    assert!(!source.contains("unsafe"));
}

#[test]
fn the_job_looks_where_cargo_will_build() {
    let sandbox = Sandbox::new();
    Run::of(sandbox.command(&["new", "plain"]).env_remove("CARGO_TARGET_DIR")).succeeds();
    Run::of(sandbox.command(&["new", "shared"]).env("CARGO_TARGET_DIR", "/a \"b\" @NAME@")).succeeds();
    let folders = |project: &str| {
        let job: toml::Table = sandbox.read(format!("{project}/job.toml")).parse().unwrap();
        job["plugins"].clone().try_into::<Vec<String>>().unwrap()
    };
    assert_eq!(folders("plain"), ["target/release"]);
    assert_eq!(folders("shared"), ["/a \"b\" @NAME@/release", "target/release"]);
}

#[test]
fn a_name_that_could_not_work_is_refused() {
    let sandbox = Sandbox::new();
    for name in ["my.plugin", "9lives", "a b", "$(x)", "é", ".", "..", "deep/er/a\x1b"] {
        sandbox.fails_cleanly(&["new", name], 2).says("cannot be a plugin's name").never_says("\x1b");
    }
    for name in ["std", "partita_sdk"] {
        sandbox.fails_cleanly(&["new", name], 2).says("Partita's own");
    }
}

#[test]
fn nothing_is_overwritten_or_left_half_made() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/job.toml", "precious");
    sandbox.fails_cleanly(&["new", "mine"], 2).says("mine exists already");
    sandbox
        .unchanged_by(|| sandbox.shell("ulimit -f 4; partita new other"))
        .exits(1)
        .says("cannot write other/");
}
