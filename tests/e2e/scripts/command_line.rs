//! `partita streaming`.

use crate::support::{Run, Sandbox};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a", "11.12.1.2\n11.14.2.3\n11.11.4.1\n").write("b", "11.12.1.1\n11.14.2.10\n");
    sandbox
}

fn streaming(sandbox: &Sandbox, flags: &str) -> Run {
    sandbox.shell(&format!("partita streaming -input a,b -output out {flags}"))
}

const SECONDARY_SORT: &str = "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4 \
    -Dmap.output.key.field.separator=. -D mapreduce.partition.keypartitioner.options=-k1,2 -D mapred.reduce.tasks=3 \
    -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator \
    -jobconf 'mapreduce.partition.keycomparator.options=-k2,2 -k4,4nr' -mapper cat -reducer \"cut -f '1'\" \
    -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";

#[test]
fn the_printed_job_writes_the_same_files() {
    let sandbox = sandbox();
    streaming(&sandbox, SECONDARY_SORT).succeeds();
    assert_eq!(sandbox.names("out"), ["_SUCCESS", "part-00000", "part-00001", "part-00002"]);
    let files = sandbox.files("out");
    let parts = sandbox.parts("out");
    for pair in ["11.12.1.2\t\n11.12.1.1\t\n", "11.14.2.10\t\n11.14.2.3\t\n"] {
        assert!(parts.iter().any(|part| part.contains(pair)), "{parts:?}");
    }
    sandbox
        .write("job.toml", streaming(&sandbox, &format!("{SECONDARY_SORT} --print-job")).succeeds().stdout);
    sandbox.partita(&["run", "job.toml", "--overwrite"]).succeeds();
    assert_eq!(sandbox.files("out"), files);
}

#[test]
fn scripts_get_files_settings_and_variables() {
    let sandbox = sandbox();
    sandbox
        .write("bin/map.sh", "echo $(cat one two) $my_limit $V $mapred_job_name")
        .write("x/one", "1")
        .write("y", "2");
    let flags = "-file bin/map.sh -files x/one,y#two -mapper map.sh -reducer NONE -D my.limit=5 -cmdenv V=a=b \
        -D mapreduce.job.name=mine -D mapreduce.map.memory.mb=4096";
    streaming(&sandbox, flags)
        .succeeds()
        .says("only tune Hadoop: mapreduce.job.name, mapreduce.map.memory.mb");
    assert_eq!(sandbox.parts("out"), ["12 5 a=b mine\t\n"; 2]);
}

#[test]
fn scripts_do_not_share_scratch_files() {
    let sandbox = sandbox();
    sandbox.write("tmp", "mine").write("lib/deep/tool", "sort tmp");
    sandbox.write("map", "cat > tmp; sleep 0.2; sh lib/deep/tool");
    let flags = "-files map,lib -mapper map -combiner ./copy -file copy -reducer IdentityReducer --threads 2 -D stream.map.output=text";
    sandbox.shell("cat /bin/cat > copy").succeeds();
    streaming(&sandbox, flags).succeeds();
    assert_eq!(sandbox.parts("out"), ["11.11.4.1\t\n11.12.1.1\t\n11.12.1.2\t\n11.14.2.10\t\n11.14.2.3\t\n"]);
    assert_eq!(sandbox.read("tmp"), "mine");
}

#[test]
fn a_compressed_file_has_one_mapper() {
    let sandbox = sandbox();
    let flags = "-mapper 'wc -l' -numReduceTasks 0 -D mapred.max.split.size=1 --set input.split_size=20";
    sandbox.shell(&format!("gzip -k a && partita streaming -input a.gz a -output out {flags}")).succeeds();
    assert_eq!(sandbox.parts("out"), ["3\t\n", "2\t\n", "1\t\n"]);
}

#[test]
fn a_result_with_short_names_takes_an_append() {
    let sandbox = sandbox();
    streaming(&sandbox, "-mapper 'head -n 1'").succeeds();
    streaming(&sandbox, "-mapper 'tail -n 1' --append").succeeds();
    assert_eq!(sandbox.parts("out"), ["11.12.1.1\t\n11.12.1.2\t\n", "11.11.4.1\t\n11.14.2.10\t\n"]);
}

#[test]
fn what_would_change_the_result_is_refused() {
    let sandbox = sandbox();
    for (flags, words) in [
        ("-D textinputformat.record.delimiter=x", "textinputformat.record.delimiter: it is not supported"),
        ("-D stream.num.map.output.key.field=2", "did you mean stream.num.map.output.key.fields?"),
        ("-D mapred.output.compress=true", "GzipCodec or ZStandardCodec"),
        ("-D mapreduce.job.output.key.comparator.class=my.Order", "only KeyFieldBasedComparator"),
        ("-D fs.s3a.secret.key=hidden", "not supported"),
        ("-reducer aggregate", "runs no Java"),
        ("-partitioner com.example.Mine", "is not supported"),
        ("-inputformat org.apache.hadoop.mapred.lib.NLineInputFormat", "is not supported"),
        ("-io typedbytes", "is not supported"),
        ("-archives x.jar", "--archives"),
        ("-file missing.py", "missing.py"),
        ("-partitioner KeyFieldBasedPartitioner -D mapred.text.key.partitioner.options=k1", "is none of"),
    ] {
        sandbox
            .unchanged_by(|| streaming(&sandbox, &format!("-mapper cat {flags}")))
            .exits(2)
            .says(words)
            .never_says("hidden");
    }
}
