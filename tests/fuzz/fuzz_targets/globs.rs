//! Any glob lists files or gives an error, and never a panic.
#![no_main]

use partita::fuzzing::Plan;
use partita::fuzzing::{Job, Overrides};
use tempfile::TempDir;

libfuzzer_sys::fuzz_target!(|glob: &str| {
    let folder = TempDir::new().unwrap();
    for name in ["a", "b.txt", "北"] {
        std::fs::write(folder.path().join(name), "x").unwrap();
    }
    let job = "mapper = 'std.words'\ninput.paths = ['a']\noutput.path = 'out'";
    let mut job = Job::parse(job, folder.path(), &Overrides::default()).unwrap();
    // The leading folder and the lack of dots keep every alternative inside the test's own folder.
    job.inputs[0].paths[0].written = format!("./{}", glob.replace('.', "")).into();
    if let Ok(plan) = Plan::new(&job) {
        assert!((1..=3).contains(&plan.files().len()));
    }
});
