//! A folder for each key.

use super::{JOB, Job, RUN, read_back, result, run_with};

const BY_KEY: Job = Job { output: "by_key = true", ..JOB };

#[test]
fn keys_that_look_like_paths_get_distinct_folders_inside_the_output() {
    let text = b"../x,1\na/b,2\n.,3\n_SUCCESS,4\n,5\n..,6\n/tmp,7\n\0\x1b\xff,8\n_rejected,9\n%2E,10\n";
    let expected = [
        "%00%1B%FF/part-r-00000: 8\n",
        "%252E/part-r-00000: 10\n",
        "%2E%2E/part-r-00000: 6\n",
        "%2E.%2Fx/part-r-00000: 1\n",
        "%2E/part-r-00000: 3\n",
        "%2Ftmp/part-r-00000: 7\n",
        "%5FSUCCESS/part-r-00000: 4\n",
        "%5Frejected/part-r-00000: 9\n",
        "%empty/part-r-00000: 5\n",
        "a%2Fb/part-r-00000: 2\n",
    ];
    let sandbox = Job { output: "by_key = true\nwrite = 'value'", ..JOB }.over(text);
    sandbox.partita(RUN).succeeds();
    assert_eq!(result(&sandbox), expected);
    assert_eq!(sandbox.names(""), ["in.txt", "job.toml", "out"]);
    assert_eq!(read_back(&sandbox).lines().count(), expected.len(), "no folder is passed over as hidden");
}

#[test]
fn long_keys_that_differ_only_at_the_end_get_a_folder_each() {
    let start = "北".repeat(2000);
    let files = BY_KEY.writes(format!("{start}a,1\n{start}b,2\n"));
    assert_eq!(files.len(), 2);
    assert!(files.iter().all(|file| file.starts_with(&format!("{}~", "北".repeat(55)))), "{files:?}");
}

#[test]
fn three_hundred_keys_fit_in_sixty_four_open_files() {
    let text: String = (0..900).map(|n| format!("k{:03},{}\n", n % 300, n / 300)).collect();
    for (reducers, part) in [(0, "part-m-00000"), (1, "part-r-00000")] {
        let sandbox = Job { reducers, output: "by_key = true\nwrite = 'value'", ..JOB }.over(&text);
        sandbox.shell("ulimit -n 64; partita run job.toml --threads 4").succeeds();
        let expected: Vec<_> = (0..300).map(|key| format!("k{key:03}/{part}: 0\n1\n2\n")).collect();
        assert_eq!(result(&sandbox), expected);
    }
}

#[test]
fn a_map_only_job_keeps_input_order_across_splits() {
    let job = Job { reducers: 0, input: "split_size = 4", output: "by_key = true\nheader = 'h'", ..JOB };
    let expected =
        ["a/part-m-00000: h\na\t9\na\t1\n", "b/part-m-00000: h\nb\t5\nb\t7\n", "x-m-00000: h\na\t1\n"];
    assert_eq!(job.writes("b,5\na,9\nb,7\na,1,x\n"), expected);
}

#[test]
fn the_folder_is_that_of_the_emitted_key_and_it_may_come_back() {
    let job = Job { reducers: 2, reducer: "routes.swap", output: "by_key = true\nheader = 'h'", ..JOB };
    let expected =
        ["x/part-r-00000: h\nx\ta\nx\te\n", "x/part-r-00001: h\nx\tb\n", "y/part-r-00000: h\ny\tc\n"];
    assert_eq!(job.writes("a,x\nb,x\nc,y\ne,x\n"), expected);
}

#[test]
fn a_record_with_no_key_goes_to_the_folder_of_its_group() {
    let job = Job { reducer: "routes.keyless", ..BY_KEY };
    assert_eq!(job.writes("a,1\nb,2\na,3\n"), ["a/part-r-00000: 1\n3\n", "b/part-r-00000: 2\n"]);
}

#[test]
fn a_key_cannot_take_the_name_of_a_named_output() {
    let expected = ["x-m%2D00000/part-r-00000: x-m-00000\t1\n", "x-m-00000: x-m-00000\t1\n"];
    assert_eq!(BY_KEY.writes("x-m-00000,1,x\n"), expected);
}

#[test]
fn files_in_folders_are_compressed_read_back_and_overwritten() {
    let sandbox = Job { output: "by_key = true\ncompress = 'zstd'", ..JOB }.over("b,2\na,1\n");
    sandbox.partita(RUN).succeeds();
    sandbox.partita(&run_with(&["--overwrite"])).succeeds();
    let names: Vec<_> = sandbox.files("out").into_keys().collect();
    assert_eq!(names, ["_SUCCESS", "a/part-r-00000.zst", "b/part-r-00000.zst"]);
    assert_eq!(read_back(&sandbox), "a\t1\nb\t2\n");
}
