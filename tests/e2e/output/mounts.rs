//! File systems that lack something: NFS, FUSE, overlays and bound folders.

use super::shim::Shim;
use crate::support::{RUN, Running, Sandbox, Trial};

fn trial() -> Trial {
    Trial::new("mapper = 'std.words'", (0..20_000).map(|n| format!("{n}\n")).collect::<String>())
}

#[test]
fn nothing_is_left_where_open_files_cannot_be_removed() {
    let Trial { sandbox } = trial();
    let trace = Shim::new().run(&sandbox, RUN, &[("DISK", "nfs")]);
    trace.run.succeeds().never_says("warning").never_says("spills    none");
    assert_eq!(sandbox.names(""), ["in", "job.toml", "out"]);
}

#[test]
fn without_flock_a_killed_run_is_cleared_away() {
    let (Trial { sandbox }, shim) = (trial(), Shim::new());
    let killed =
        [("DISK", "no-flock"), ("CALLS", "write"), ("PATH", "part-r-00000"), ("AT", "1"), ("DO", "kill")];
    for _ in 0..2 {
        shim.run(&sandbox, RUN, &killed).run.exits(137);
    }
    shim.run(&sandbox, RUN, &killed[..1]).run.succeeds().never_says("warning");
    assert_eq!(sandbox.names(""), ["in", "job.toml", "out"]);
}

#[test]
fn without_flock_two_runs_are_kept_apart() {
    let (Trial { sandbox }, shim) = (Trial::new("mapper = 'faulty.mapper'", "hang\n"), Shim::new());
    let mut first = Running::start(&mut shim.command(&sandbox, RUN, &[("DISK", "no-flock")]));
    first.wait_for("in process");
    let second = shim.run(&sandbox, RUN, &[("DISK", "no-flock")]).run.exits(1);
    second.says(&format!("another run (process {} on ", first.child.id())).says("holder*");
}

#[test]
#[ignore = "it mounts in a user namespace, which not every system allows; .ci/run runs it"]
fn a_folder_that_cannot_be_moved_is_refused_before_the_job_runs() {
    for (mount, words) in [
        ("-t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work top", "lower layer"),
        ("--bind lower/out top/out", "mount point"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("job.toml", "input.paths = 'in'\nmapper = 'faulty.mapper'").write("in", "hang\n");
        sandbox.write("lower/out/_SUCCESS", "").write("lower/out/part-r-00000", "old");
        let inner = format!(
            "mount {mount} && \"$PARTITA\" run job.toml -o top/out --overwrite; echo $?; cat top/out/part-*"
        );
        let run = sandbox.shell(&format!("mkdir -p upper work top/out && unshare -rm sh -c '{inner}'"));
        assert_eq!(run.says(words).stdout, "2\nold");
    }
}
