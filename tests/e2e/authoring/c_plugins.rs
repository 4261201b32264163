//! The C example, and the C in the guide.

use std::fs;

use super::STRICT;
use crate::support::{Run, Sandbox, repository};

/// A copy of the example's folder and of the header, built by its own Makefile.
fn built_weather() -> Sandbox {
    let sandbox = Sandbox::new();
    let example =
        ["Makefile", "job.toml", "readings.txt", "weather.c"].map(|file| format!("plugins/weather/{file}"));
    for path in example.iter().map(String::as_str).chain(["plugin-api/abi/include/partita.h"]) {
        sandbox.write(path, fs::read(repository(path)).unwrap());
    }
    Run::of(sandbox.program("make").args(["-C", "plugins/weather"])).succeeds().never_says("warning");
    sandbox
}

const RUN: [&str; 3] = ["run", "plugins/weather/job.toml", "--overwrite"];

#[test]
fn the_example_folds_and_reduces() {
    let sandbox = built_weather();
    sandbox.partita(&RUN).succeeds().says("blank_records");
    assert_eq!(sandbox.parts("out/weather"), ["Cairo\t11\t21\nLima\t22\t22\n", "Oslo\t-12\t-3\n"]);
    sandbox.partita(&[&RUN[..], &["--set", "reducer.use=weather.changes"]].concat()).succeeds();
    let changes = ["Cairo\t11\nCairo\t21\nLima\t22\n", "Oslo\t-12\nOslo\t-3\nOslo\t-7\n"];
    assert_eq!(sandbox.parts("out/weather"), changes);
}

#[test]
fn the_example_refuses_a_bad_option_and_a_bad_record() {
    let sandbox = built_weather();
    let empty_bound = [&RUN[..], &["--set", "partitioner.with.second_from=\"\""]].concat();
    sandbox.fails_cleanly(&empty_bound, 2).says("no key sorts before");
    sandbox.write("plugins/weather/readings.txt", "Oslo 2024-01-09 1\nOslo 2024-01-10 warm\n");
    sandbox.partita(&RUN).exits(1).says("\"warm\" is not a temperature").says("line 2");
}

#[test]
fn the_example_passes_every_check() {
    let arguments = ["verify", "plugins/weather/libweather.so", "--strict", "--seed", "1"];
    built_weather()
        .partita(&[&arguments[..], &["--records", "plugins/weather/readings.txt"]].concat())
        .succeeds();
}

#[test]
fn the_smallest_plugin_in_c_works() {
    let source = include_str!("smallest.c");
    let sandbox = Sandbox::new();
    let library = sandbox.write("guide.c", source).compile_plugin("guide", "guide.c", &STRICT);
    sandbox
        .partita(&["verify", library.to_str().unwrap(), "--strict", "--seed", "1"])
        .succeeds()
        .prints("by-length");
}
