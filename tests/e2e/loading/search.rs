//! Which file a plugin's name leads to, and what becomes of it afterwards.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::{specimen, write_job};
use crate::support::{PARTITA, Run, Running, Sandbox, library_name};

/// Builds a plugin at `path` whose mapper `tag` emits this tag.
fn tagged(sandbox: &Sandbox, path: &str, tag: &str) {
    let built = specimen(sandbox, "unplaced", &[&format!("-DTAG=\"{tag}\"")]);
    sandbox.write(path, fs::read(&built).unwrap());
    fs::remove_file(built).unwrap();
}

#[test]
fn folders_are_searched_in_order() {
    let sandbox = Sandbox::new();
    let folders = ["flag", "plugins", "listed-1", "listed-2", "bin", ".data/partita/plugins"];
    let file = |folder| format!("{folder}/{}", library_name("mine"));
    folders.iter().for_each(|folder| tagged(&sandbox, &file(folder), folder));
    write_job(&sandbox, "mapper = 'mine.tag'");
    // Copied by another process: a file that this one has had open for writing may be too busy to run.
    Run::of(sandbox.program("cp").args([PARTITA, "bin/partita"])).succeeds();
    for folder in &folders {
        let mut command = sandbox.program(sandbox.path("bin/partita"));
        command.args(["run", "job.toml", "--overwrite", "--plugins", "flag"]);
        Run::of(command.env("PARTITA_PLUGIN_PATH", "listed-1::listed-2")).succeeds();
        assert_eq!(sandbox.parts("out"), [format!("a\t{folder}\n")]);
        fs::remove_file(sandbox.path(file(folder))).unwrap();
    }
}

#[test]
fn the_working_folder_is_not_searched() {
    let sandbox = Sandbox::new();
    tagged(&sandbox, &library_name("mine"), "here");
    write_job(&sandbox, "mapper = 'mine.tag'");
    Run::of(sandbox.command(&["run", "job.toml"]).env("PARTITA_PLUGIN_PATH", ":"))
        .exits(2)
        .says("no plugin `mine`");
}

#[test]
fn a_file_may_lack_the_prefix_or_have_cargos_underscores() {
    for file in [format!("my-own{}", std::env::consts::DLL_SUFFIX), library_name("my_own")] {
        let sandbox = Sandbox::new();
        tagged(&sandbox, &format!("plugins/{file}"), "found");
        write_job(&sandbox, "mapper = 'my-own.tag'");
        sandbox.partita(&["run", "job.toml"]).succeeds();
        assert_eq!(sandbox.parts("out"), ["a\tfound\n"]);
    }
}

#[test]
fn a_run_loads_only_what_its_job_names() {
    let sandbox = Sandbox::new();
    specimen(&sandbox, "other", &["-DON_LOAD=abort()"]);
    specimen(&sandbox, "std", &["-DON_LOAD=abort()"]);
    write_job(&sandbox, "mapper = 'words.split'\nreducer = 'std.count'");
    sandbox.partita(&["run", "job.toml"]).succeeds();
    assert_eq!(sandbox.parts("out"), ["a\t1\n"]);
}

#[test]
fn plugins_with_the_same_components_and_symbols_each_run_their_own_code() {
    let sandbox = Sandbox::new();
    for name in ["one", "two", "three"] {
        specimen(&sandbox, name, &[&format!("-DTAG=\"{name}\"")]);
    }
    let input = |name| format!("[[input]]\npaths = ['in.txt']\nmapper = '{name}.tag'\n");
    let inputs = ["one", "two", "three", "one"].map(input).concat();
    sandbox.write("in.txt", "a\n").write("job.toml", format!("output.path = 'out'\n{inputs}"));
    sandbox.partita(&["run", "job.toml", "--plugins", "plugins"]).succeeds();
    assert_eq!(sandbox.parts("out"), ["a\tone\na\ttwo\na\tthree\na\tone\n"]);
}

#[test]
fn replacing_a_library_does_not_disturb_a_run() {
    let sandbox = Sandbox::new();
    let newer = fs::read(specimen(&sandbox, "mine", &["-DTAG=\"newer\""])).unwrap();
    for replacement in [newer, Vec::new()] {
        let path = specimen(&sandbox, "mine", &["-DTAG=\"older\""]);
        write_job(&sandbox, "mapper = 'mine.tag'");
        let mut command = sandbox.command(&["run", "job.toml", "--input", "-", "--overwrite", "-v"]);
        let mut running = Running::start(command.stdin(Stdio::piped()));
        running.wait_for(&format!("loaded plugin {}", path.display()));
        // In place, as `cp` does it.
        fs::write(&path, replacement).unwrap();
        running.child.stdin.take().unwrap().write_all(b"a\n").unwrap();
        running.wait().succeeds();
        assert_eq!(sandbox.parts("out"), ["a\tolder\n"]);
    }
}

#[test]
fn a_library_that_needs_its_neighbour_can_be_loaded_in_place() {
    let sandbox = Sandbox::new();
    sandbox.write("helper.c", "int nowhere_defined(void) { return 0; }");
    sandbox.compile_plugin("helper", "helper.c", &[]);
    specimen(&sandbox, "mine", &["-DUNDEFINED", "-Lplugins", "-lhelper", "-Wl,-rpath,$ORIGIN"]);
    write_job(&sandbox, "mapper = 'mine.tag'");
    sandbox.fails_cleanly(&["run", "job.toml"], 1).says("libhelper.so").says("PARTITA_LOAD_IN_PLACE=1");
    Run::of(sandbox.command(&["run", "job.toml"]).env("PARTITA_LOAD_IN_PLACE", "1")).succeeds();
}
