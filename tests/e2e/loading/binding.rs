//! What passes between a job and the components that it names.

use super::{specimen, write_job};
use crate::support::{Run, Sandbox, library_name};

#[track_caller]
fn refused(components: &str) -> Run {
    let sandbox = Sandbox::new();
    write_job(&sandbox, components);
    sandbox.fails_cleanly(&["run", "job.toml"], 2)
}

#[test]
fn an_unknown_plugin_lists_the_folders() {
    let run = refused("mapper = 'wrods.split'").says("no plugin `wrods`").says(&library_name("wrods"));
    run.says("/plugins (no such folder)").says("job.toml:4:").says("did you mean `words`?");
    refused("mapper = 'zzz.split'").says("build it");
}

#[test]
fn an_unknown_component_gets_the_nearest_or_all() {
    refused("mapper = 'phone.trafic'")
        .says("no mapper `trafic`")
        .says("job.toml:4:")
        .says("did you mean `traffic`?");
    refused("mapper = 'phone.zzz'").says("its mappers are `by-number`, `traffic`");
}

#[test]
fn a_component_in_the_wrong_role() {
    let run =
        refused("mapper = 'phone.prefix'").says("`phone.prefix` is a partitioner, but a mapper is needed");
    run.says("job.toml:4:").says("belongs under [partitioner]");
}

#[test]
fn wrong_options_are_pointed_at() {
    for (option, message, help) in [
        ("wholle = 1", "has no option `wholle`", "did you mean `whole`?"),
        ("whole = 1.5", "must be a whole number, not 1.5", "whole = 3"),
        ("flag = 'yes'", "must be true or false", "flag = true"),
        ("word = 136", "must be text, not 136", "word = \"136\""),
        ("numbers = 7", "must be a list", "numbers = [7]"),
        ("file = 'gone.txt'", "gone.txt", "a relative path starts from"),
        ("file = '.'", "not a regular file", "a relative path starts from"),
        ("numbers = [300]", "refuses the option `numbers`", "300"),
    ] {
        let job = format!("[mapper]\nuse = 'wrong.echo'\n[mapper.with]\nreal = 1\n{option}");
        refused(&job).says(message).says(help).says("job.toml:8:");
    }
}

#[test]
fn a_required_option_is_asked_for() {
    let run = refused("mapper = 'phone.by-number'\npartitioner = 'phone.prefix'");
    run.says("needs the option `prefixes`").says("job.toml:5:").says("with = { prefixes = [...] }");
}

const OPTIONS: &str = "flag = true\nwhole = -9007199254740993\nreal = 2\nword = 1979-05-27\n\
                       numbers = [1, 2]\nnames = { '北' = false }\nfile = 'table.txt'";

#[test]
fn typed_options_reach_a_rust_plugin() {
    let sandbox = Sandbox::new();
    let job = "input.paths = ['in.txt']\noutput.path = '../out'\nmapper.use = 'wrong.echo'\n[mapper.with]";
    sandbox.write("jobs/job.toml", format!("{job}\n{OPTIONS}")).write("jobs/in.txt", "a\n");
    sandbox.write("jobs/table.txt", "beside the job").write("table.txt", "in the working folder");
    sandbox.partita(&["run", "jobs/job.toml"]).succeeds();
    let expected = "a\ttrue -9007199254740993 2.0 1979-05-27 [1, 2] {\"北\": false} beside the job\n";
    assert_eq!(sandbox.parts("out"), [expected]);
    sandbox
        .partita(&["run", "jobs/job.toml", "--overwrite", "--set", "mapper.with.file=table.txt"])
        .succeeds();
    assert!(sandbox.parts("out")[0].ends_with("in the working folder\n"));
}

#[test]
fn typed_options_reach_a_c_plugin() {
    let sandbox = Sandbox::new();
    specimen(&sandbox, "mine", &[]);
    let any = "any = [true, -3, 0.5, '', { inner = [[]] }]";
    write_job(
        &sandbox,
        &format!("mapper.use = 'mine.options'\n[mapper.with]\n{any}\nfile = 'in.txt'\nreal = 2"),
    );
    sandbox.partita(&["run", "job.toml"]).succeeds();
    let file = sandbox.path("in.txt");
    let expected =
        format!("a\t{{any=[yes -3 0.50 '' {{inner=[[] ] }} ] file=<{}> real=2.00 }}\n", file.display());
    assert_eq!(sandbox.parts("out"), [expected]);
}

#[test]
fn a_log_line_is_shown_once_under_the_plugins_name() {
    let sandbox = Sandbox::new();
    write_job(&sandbox, "mapper = 'wrong.echo'");
    sandbox.write("in.txt", "a\n").write("more.txt", "b\x1b[2J\n");
    let args = ["run", "job.toml", "--overwrite", "--input", "in.txt", "--input", "more.txt"];
    let run = sandbox.partita(&args).succeeds();
    let mut lines: Vec<_> = run.stderr.lines().filter(|line| line.contains("[wrong]")).collect();
    lines.sort_unstable();
    assert_eq!(lines, ["[wrong] saw a", "[wrong] saw b\\u{1b}[2J", "[wrong] setting up"]);
    assert_eq!(run.stderr.matches("saw a").count(), 1);
    sandbox.partita(&[&args[..], &["-v"]].concat()).says("[wrong] debug: in detail");
    sandbox.partita(&[&args[..], &["-q"]].concat()).succeeds().never_says("wrong");
}

#[test]
fn an_instance_that_lacks_a_call_it_needs_is_refused() {
    let sandbox = Sandbox::new();
    specimen(&sandbox, "mine", &[]);
    write_job(&sandbox, "mapper = 'mine.tag'\nreducer = 'mine.half-fold'");
    sandbox
        .fails_cleanly(&["run", "job.toml"], 1)
        .says("reducer mine.half-fold is a fold, but its `merge` is null");
}
