//! Which library a run has used, and how a job insists on one.

use std::fs;

use super::{json, write_job};
use crate::support::{Sandbox, repository};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    write_job(&sandbox, "mapper = 'mine.shared'");
    sandbox.compile_plugin("mine", repository("tests/plugins/c/extended.c"), &[]);
    sandbox
}

fn run<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&["run", "job.toml", "--overwrite"], flags].concat()
}

#[test]
fn the_summary_and_the_report_name_each_library_and_a_job_can_pin_it() {
    let sandbox = sandbox();
    let (path, hash) = (
        sandbox.path("plugins/libmine.so"),
        sandbox.shell("sha256sum plugins/libmine.so").stdout[..64].to_owned(),
    );
    let first = sandbox.partita(&run(&["--report", "-"])).succeeds().never_says("shadows");
    let expected = serde_json::json!([{ "name": "mine", "path": path, "version": "1.2.3", "sha256": hash }]);
    assert_eq!(json(&first)["plugins"], expected);
    first.says(&format!("plugin    mine 1.2.3, {}", path.display())).says(&format!("SHA-256 {hash}"));

    let pin = format!("mapper.sha256='{}'", hash.to_uppercase());
    sandbox.partita(&run(&["--set", &pin, "--set", "mapper.version=1.2.3"])).succeeds();
    sandbox.partita(&run(&["--set", "mapper.version='1.2'"])).succeeds();
    sandbox
        .fails_cleanly(&run(&["--set", "mapper.version=1.2.30"]), 1)
        .says("pins version `1.2.30`")
        .says("has `1.2.3`");
    sandbox.fails_cleanly(&run(&["--set", "mapper.sha256=abc"]), 2).says("64 hexadecimal digits");
    sandbox.write("early.c", "#include <stdio.h>\n__attribute__((constructor)) static void early(void) { fputs(\"it ran\", stderr); }");
    sandbox.compile_plugin("mine", repository("tests/plugins/c/extended.c"), &["early.c"]);
    sandbox
        .fails_cleanly(&run(&["--set", &pin]), 1)
        .says(&format!("but the job pins {hash}"))
        .never_says("it ran");
    sandbox.partita(&run(&[])).succeeds().says("it ran");
}

#[test]
fn a_shadowed_library_gets_a_note() {
    let sandbox = sandbox();
    sandbox.write("old/libmine.so", sandbox.bytes("plugins/libmine.so"));
    sandbox.shell("touch -d 2020-01-01 old/libmine.so").succeeds();
    let note = format!(
        "old/libmine.so; it shadows {}, which is newer",
        sandbox.path("plugins/libmine.so").display()
    );
    sandbox.partita(&run(&["--plugins", "old"])).succeeds().says(&note);
    sandbox.partita(&["check", "job.toml", "--plugins", "old"]).succeeds().says(&note);
}

#[test]
fn a_version_in_a_files_name_is_no_part_of_the_plugins() {
    let sandbox = sandbox();
    for name in ["libmine.so.1", "libmine-1.2.3-rc-1.so", "libmine-1.2.3.so"] {
        let old = sandbox.path("plugins").join(&sandbox.names("plugins")[0]);
        fs::rename(old, sandbox.path("plugins").join(name)).unwrap();
        sandbox.partita(&run(&[])).succeeds().says(name);
        sandbox.partita(&["plugins", "mine", "--plugins", "plugins"]).succeeds().prints("mine.shared");
    }
    sandbox.write("plugins/libmine-1.10.0.so", "not even a library");
    sandbox.fails_cleanly(&run(&[]), 2).says("libmine-1.10.0.so or ").says("choose one with `version`");
    sandbox.partita(&run(&["--set", "mapper.version=1.2.3"])).succeeds();
}
