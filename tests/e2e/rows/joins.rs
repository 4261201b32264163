//! Joins of rows.

use crate::support::Sandbox;

/// Joins two files with headers by `k`. Each side is its mapper, that mapper's further options and its text.
fn join(sides: [(&str, &str, &str); 2], keys: &str) -> String {
    let (sandbox, mut job) =
        (Sandbox::new(), format!("output.path = '-'\nreducer.use = 'std.join'\n{keys}\n"));
    for (name, (mapper, options, text)) in ["left", "right"].into_iter().zip(sides) {
        sandbox.write(name, text);
        let mapper = format!("{{ use = 'std.{mapper}', with = {{ key = ['k'], {options} }} }}");
        job += &format!("[[input]]\npaths = '{name}'\nheader = true\nmapper = {mapper}\n");
    }
    sandbox.write("job.toml", job).partita(&["run", "job.toml"]).succeeds().stdout
}

const LEFT_JOIN: &str = "reducer.with.kind = 'left'";

#[test]
fn a_key_meets_itself_however_each_mapper_spells_it() {
    let sides = [("csv", "value = ['a']", "k,a\nx\\y,1\n"), ("fields", "value = ['b']", "k b\nx\\y 2\n")];
    assert_eq!(join(sides, "output.format = 'csv'"), "k,a,b\nx\\y,1,2\n");
}

#[test]
fn a_null_key_joins_nothing() {
    let sides = [("csv", "value = ['a']", "k,a\n,1\n,2\n"), ("csv", "value = ['b']", "k,b\n,3\n,4\n")];
    assert_eq!(join(sides, ""), "");
    assert_eq!(join(sides, LEFT_JOIN), "\t1\t\n\t2\t\n");
    assert_eq!(join(sides, "reducer.with.kind = 'full'"), "\t1\t\n\t2\t\n\t\t3\n\t\t4\n");
}

#[test]
fn a_missing_side_has_a_null_or_the_fill_in_each_column() {
    let sides =
        [("csv", "value = ['a']", "k,a\nx,1\ny,2\n"), ("csv", "value = ['b', 'c']", "k,b,c\nx,3,4\n")];
    assert_eq!(join(sides, LEFT_JOIN), "x\t1\t3\t4\ny\t2\t\t\n");
    assert_eq!(
        join(sides, &format!("{LEFT_JOIN}\nreducer.with.fill_right = '?'")),
        "x\t1\t3\t4\ny\t2\t?\t?\n"
    );
}

#[test]
fn whole_records_give_the_key_once_and_a_name_that_is_taken_gets_a_suffix() {
    let sides = [("csv", "", "a,k\n1,x\n2,y\n"), ("csv", "", "k;a;b\nx;3;4,5\n")];
    let expected = "k,a,a_right,b\nx,1,3,\"4,5\"\ny,2,,\n";
    assert_eq!(join(sides, &format!("{LEFT_JOIN}\noutput.format = 'csv'")), expected);
}
