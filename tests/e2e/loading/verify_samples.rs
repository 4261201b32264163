//! `partita verify`: the options and samples that a user gives it.

use super::verify::outcomes;
use crate::support::Sandbox;

#[test]
fn a_component_without_its_options_is_skipped() {
    let sandbox = Sandbox::new();
    let args = ["verify", "phone", "--component", "phone.prefix"];
    let run = sandbox.partita(&args).exits(1).prints("skipped   setup").prints("--with prefix.OPTION=VALUE");
    assert!(!run.stdout.contains("range"), "{run:?}");
    sandbox.partita(&[&args[..], &["--strict"]].concat()).exits(1).says("`setup` (prefix)");
}

#[test]
fn a_check_that_exercises_nothing_is_skipped() {
    let sandbox = Sandbox::new();
    let args = ["verify", "wrong", "--component", "least-ticket", "--json", "--seed", "1"];
    let run = sandbox.partita(&args).exits(1).prints("not a ticket").prints("--values");
    let mut passed = outcomes(&run, false);
    passed.retain(|line| !line.ends_with("skipped"));
    assert_eq!(passed, ["abi passed", "layout passed", "setup passed"]);
    // As a spreadsheet saves it.
    sandbox.write("tickets.txt", "\u{feff}ticket#7\r\nticket#3\r\nticket#12\r\n");
    let run = sandbox.partita(&[&args[..], &["--values", "tickets.txt", "--strict"]].concat()).succeeds();
    assert!(outcomes(&run, false).contains(&"fold passed".to_owned()), "{run:?}");
}

#[test]
fn balance_is_that_of_the_users_keys_or_records() {
    let sandbox = Sandbox::new();
    sandbox.write("keys.txt", "1361\n1362\n1363\n150\n");
    sandbox.write("calls.txt", "number a up down\n1361 a 1 2\n150 b 3 4\n");
    let args = ["verify", "phone", "--with", "prefix.prefixes=['136', '137']", "--check", "balance"];
    let run = sandbox.partita(&[&args[..], &["--keys", "keys.txt"]].concat()).succeeds();
    run.prints("4 keys in 3 partitions: 75% 0% 25%; the largest is 2.25 times the mean");
    let run = sandbox.partita(&[&args[..], &["--records", "calls.txt", "--header"]].concat()).succeeds();
    run.prints("3 partitions: 50% 0% 50%");
}

#[test]
fn a_wrong_command_line_is_no_failure_of_the_plugin() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.txt", "");
    for (args, message) in [
        (&["phoen"][..], "did you mean `phone`?"),
        (&["target/libmine.so"], "cannot find target/libmine.so"),
        (&["phone", "--component", "prefx"], "did you mean `prefix`?"),
        (&["phone", "--with", "prefixes=[]"], "--with needs a component"),
        (&["phone", "--with", "prefx.prefixes=[]"], "did you mean `prefix`?"),
        (&["phone", "--component", "prefix", "--with", "prefix.prefixs=[]"], "did you mean `prefixes`?"),
        (&["phone", "--component", "prefix", "--with", "prefix.prefixes=136"], "must be a list"),
        (&["phone", "--component", "totals", "--check", "range"], "none of the chosen checks applies"),
        (&["phone", "--keys", "empty.txt"], "empty.txt has no lines"),
        (&["phone", "--keys", "gone.txt"], "gone.txt"),
    ] {
        sandbox.partita(&[&["verify"], args].concat()).exits(2).says(message);
    }
}
