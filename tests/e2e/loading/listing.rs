//! `partita plugins`.

use std::fs;

use serde_json::{Value, json};

use super::{alone, built, json, specimen};
use crate::support::{Sandbox, library_name};

/// The name and status of each listed plugin that is in the sandbox.
fn statuses(sandbox: &Sandbox, listing: &Value) -> Vec<String> {
    let root = sandbox.path("");
    let here = |plugin: &&Value| {
        plugin["path"].as_str().is_some_and(|path| path.starts_with(root.to_str().unwrap()))
    };
    let status = |plugin: &Value| format!("{} {}", plugin["name"], plugin["status"]).replace('"', "");
    listing["plugins"].as_array().unwrap().iter().filter(here).map(status).collect()
}

#[test]
fn it_lists_what_is_found_and_where() {
    let sandbox = Sandbox::new();
    let file = format!("plugins/{}", library_name("phone"));
    sandbox.write(&file, built("phone"));
    let run = sandbox.unchanged_by(|| alone(&sandbox, &["plugins", "--plugins", "plugins"])).succeeds();
    let run = run.prints("(built in)").prints("partitioner  std.hash").prints(&file);
    run.prints("partitioner  phone.prefix").prints("with: prefixes").prints(".data/partita/plugins");
}

#[test]
fn a_name_explains_the_options() {
    let sandbox = Sandbox::new();
    let run = sandbox.partita(&["plugins", "phone"]).succeeds().prints("prefixes (list, required)  ");
    assert!(run.stdout.contains("phone.totals") && !run.stdout.contains("std.hash"));
    let listing = json(&sandbox.partita(&["plugins", "wrong.echo", "--json"]).succeeds());
    let [component] = &listing["plugins"][0]["components"].as_array().unwrap()[..] else {
        panic!("{listing}")
    };
    assert_eq!((&component["name"], &component["role"]), (&json!("echo"), &json!("mapper")));
    let file = json!({ "name": "file", "kind": "file", "required": false, "about": "a file to read" });
    assert_eq!(component["options"][6], file);
}

#[test]
fn an_unknown_name_is_the_command_lines_fault() {
    let sandbox = Sandbox::new();
    sandbox.partita(&["plugins", "phoen"]).exits(2).says("did you mean `phone`?");
    sandbox.partita(&["plugins", "phone.prefx"]).exits(2).says("did you mean `prefix`?");
}

#[test]
fn broken_and_noisy_libraries_harm_no_other() {
    let sandbox = Sandbox::new();
    specimen(&sandbox, "a_crashes", &["-DON_LOAD=raise(SIGSEGV)"]);
    specimen(&sandbox, "b_exits", &["-DON_LOAD=exit(0)"]);
    specimen(&sandbox, "c_prints", &["-DON_LOAD=puts(\"hello\")"]);
    sandbox.write(format!("plugins/{}", library_name("d_\x1b[2J")), "text");
    specimen(&sandbox, "e_sound", &[]);
    let listing = json(&alone(&sandbox, &["plugins", "--plugins", "plugins", "--json"]).succeeds());
    let expected =
        ["a_crashes broken", "b_exits broken", "c_prints ok", r"d_\\u{1b}[2J broken", "e_sound ok"];
    assert_eq!(statuses(&sandbox, &listing), expected);
    alone(&sandbox, &["plugins", "a_crashes", "--plugins", "plugins"]).exits(1).prints("SIGSEGV");
}

#[test]
fn unrelated_libraries_are_neither_listed_nor_run() {
    let sandbox = Sandbox::new();
    specimen(&sandbox, "unrelated", &["-Dpartita_plugin_v1=other", "-DON_LOAD=fopen(\"ran\", \"w\")"]);
    sandbox.write(format!("plugins/{}", library_name("script")), "/* GNU ld script */\nGROUP ( libc.so.6 )");
    sandbox.write("plugins/notes.txt", "").write(format!("plugins/{}/inside", library_name("folder")), "");
    let run = sandbox.unchanged_by(|| alone(&sandbox, &["plugins", "--plugins", "plugins", "--json"]));
    assert_eq!(statuses(&sandbox, &json(&run.succeeds())), [""; 0]);
}

#[test]
fn shadowed_plugins_are_shown_as_such() {
    let sandbox = Sandbox::new();
    let used = specimen(&sandbox, "mine", &[]);
    let crashing = fs::read(specimen(&sandbox, "std", &["-DON_LOAD=abort()"])).unwrap();
    sandbox.write(format!("later/{}", library_name("mine")), crashing);
    std::os::unix::fs::symlink("plugins", sandbox.path("alias")).unwrap();
    let args = ["plugins", "--plugins", "plugins", "--plugins", "alias", "--plugins", "later"];
    let listing = json(&alone(&sandbox, &[&args[..], &["--json"]].concat()).succeeds());
    assert_eq!(statuses(&sandbox, &listing), ["mine ok", "std shadowed", "mine shadowed"]);
    alone(&sandbox, &args).succeeds().prints("shadowed by the built-in plugin");
    alone(&sandbox, &[&args[..], &["mine"]].concat())
        .succeeds()
        .prints(&format!("shadowed by {}", used.display()));
}
