//! Named outputs.

use partita::limits::{MAX_NAME_LEN, MAX_NAMED_OUTPUTS};

use super::{JOB, Job, RUN};

const TO_NAMED: Job = Job { reducer: "routes.to-named", ..JOB };

#[test]
fn a_mappers_named_output_has_the_number_of_its_part_file() {
    let job = Job { reducers: 0, input: "split_size = 6", ..JOB };
    let expected = [
        "part-m-00000: a\t111\n",
        "part-m-00001: b\t2\n",
        "part-m-00002: c\t3\n",
        "x-m-00001: b\t2\n",
        "y-m-00002: c\t3\n",
    ];
    assert_eq!(job.writes("a,111\nb,2,x\nc,3,y\n"), expected);
}

#[test]
fn a_mappers_named_output_goes_past_the_reducers() {
    let job = Job { input: "split_size = 6", ..JOB };
    let expected = ["part-r-00000: a\t3\nb\t2\nc\t111\n", "x-m-00000: b\t2\n", "x-m-00001: a\t3\n"];
    assert_eq!(job.writes("c,111\nb,2,x\na,3,x\n"), expected);
}

#[test]
fn a_reducers_named_outputs_may_alternate_and_each_gets_the_header() {
    let job = Job { reducers: 2, output: "header = 'h'\nskip_empty = true", ..TO_NAMED };
    let expected = ["x-r-00000: h\na\ne\n", "x-r-00001: h\nb\n", "北-r-00000: h\nc\n"];
    assert_eq!(job.writes("a,x\nb,x\nc,北\ne,x\n"), expected);
}

#[test]
fn a_name_that_is_unsafe_hidden_or_taken_fails_the_job() {
    let long = "n".repeat(MAX_NAME_LEN + 1);
    for name in ["../escaped", "a/b", ".hidden", "_SUCCESS", "part", "", "a\x1b[2J", &long] {
        for sandbox in [JOB.over(format!("a,1,{name}\n")), TO_NAMED.over(format!("a,{name}\n"))] {
            sandbox.fails_cleanly(RUN, 1).says("cannot name an output").says("routes.").never_says("\x1b");
        }
    }
}

#[test]
fn the_most_named_outputs_fit_in_few_open_files_and_one_more_is_refused() {
    let text = |names: usize| (0..2 * names).map(|n| format!("{n:04},n{}\n", n % names)).collect::<String>();
    let job = Job { output: "sync = false", ..TO_NAMED };
    let sandbox = job.over(text(MAX_NAMED_OUTPUTS));
    sandbox.shell("ulimit -n 64; partita run job.toml --threads 4").succeeds();
    assert_eq!(sandbox.names("out").len(), MAX_NAMED_OUTPUTS + 2);
    assert_eq!(sandbox.read("out/n7-r-00000"), format!("0007\n{:04}\n", MAX_NAMED_OUTPUTS + 7));

    let too_many = format!("more than {MAX_NAMED_OUTPUTS} named outputs");
    job.over(text(MAX_NAMED_OUTPUTS + 1)).fails_cleanly(RUN, 1).says(&too_many).says("by_key");
}
