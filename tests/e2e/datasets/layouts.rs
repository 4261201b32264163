//! Buckets and clustering, and the layout that a table remembers.

use super::{data_files, random_table, rows, split, split_fails};
use crate::support::Sandbox;

/// The partitions that hold rows.
fn filled(sandbox: &Sandbox, folder: &str) -> Vec<u32> {
    let names = data_files(sandbox, folder).into_keys();
    let filled = names.filter(|name| rows(sandbox, &format!("{folder}/{name}")).lines().count() > 1);
    filled.map(|name| name["part-r-".len()..][..5].parse().unwrap()).collect()
}

/// The hashes are those of appendix B of Iceberg's specification.
#[test]
fn iceberg_hashes_each_type_as_its_specification_does() {
    let sandbox = Sandbox::new();
    for (data_type, value, hash) in [
        ("int32", "34", 2_017_239_379_i32),
        ("int64", "34", 2_017_239_379),
        ("decimal(4,2)", "14.20", -500_754_589),
        ("date", "2017-11-16", -653_330_422),
        ("time", "22:31:08", -662_762_989),
        ("timestamp", "2017-11-16T22:31:08", -2_047_944_441),
        ("timestamptz", "2017-11-16T14:31:08-08:00", -2_047_944_441),
        ("string", "iceberg", 1_210_000_089),
        ("uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1_488_055_340),
    ] {
        sandbox.write("in.csv", format!("k\n{value}\n"));
        split(
            &sandbox,
            &format!(
                "in.csv --type k={data_type} --key k --partitioner std.iceberg --reducers 13 --format parquet --overwrite -o out"
            ),
        );
        assert_eq!(filled(&sandbox, "out"), [(hash & i32::MAX) as u32 % 13], "{data_type}");
    }
    sandbox.write("in.csv", "k\n1.5\n");
    split_fails(&sandbox, "in.csv --key k --partitioner std.iceberg --reducers 2 --format parquet -o no", 2)
        .says("cannot hash");
}

#[test]
fn every_file_of_a_bucket_ends_in_its_number() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(50));
    split(&sandbox, "in.csv --bucket-by id --buckets 2 --format parquet -o out")
        .says("CLUSTERED BY (`id`)")
        .says("INTO 2 BUCKETS");
    split(&sandbox, "in.csv --append --batch again -o out");
    let files = data_files(&sandbox, "out");
    assert_eq!(files.len(), 4);
    for name in files.keys() {
        assert!(name.ends_with(&format!("_{}.parquet", &name["part-r-".len()..][..5])), "{name}");
    }
    let contents = Vec::from_iter(files.values());
    assert!(contents[0] == contents[1] && contents[2] == contents[3], "the appended rows went elsewhere");
}

#[test]
fn an_append_keeps_keys_in_their_partitions_or_is_refused() {
    for format in ["parquet", "csv"] {
        let sandbox = Sandbox::new();
        sandbox.write("in.csv", random_table(50));
        split(
            &sandbox,
            &format!("in.csv --key id --partitioner std.spark --reducers 4 --format {format} -o out"),
        );
        for (flags, named) in
            [("--reducers 5", "4"), ("--partitioner std.iceberg", "std.spark"), ("--key day", "id")]
        {
            split_fails(&sandbox, &format!("in.csv {flags} --append -o out"), 2).says(named);
        }
        let before = Vec::from_iter(data_files(&sandbox, "out").into_values());
        split(&sandbox, "in.csv --append --batch again -o out");
        let after = Vec::from_iter(data_files(&sandbox, "out").into_values());
        assert_eq!(after, Vec::from_iter(before.iter().flat_map(|file| [file.clone(), file.clone()])));
    }
}

#[test]
fn clustering_keeps_the_rows_and_gives_the_same_bytes_in_any_budget() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(40_000));
    let job = "in.csv --by group --cluster-by amount,text --max-rows 1000 --format parquet";
    split(&sandbox, &format!("{job} --threads 1 -o one"));
    split(&sandbox, &format!("{job} --threads 3 --memory 16MiB -o other"));
    assert_eq!(sandbox.files("one"), sandbox.files("other"));
    split(&sandbox, "in.csv --by group --format parquet -o plain");
    assert_eq!(rows(&sandbox, "one --order-by id"), rows(&sandbox, "plain --order-by id"));
}

#[test]
fn a_layout_that_cannot_be_had_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(5));
    for (flags, why) in [
        ("--cluster-by id", "2 to 4"),
        ("--cluster-by id,dya", "no column `dya` to cluster by"),
        ("--cluster-by id,day --order-by text", "cluster_by"),
        ("--bucket-by id", "buckets"),
        ("--bloom txet", "no column `txet` for `bloom`"),
        ("--row-group-size 0", "row_group_size"),
    ] {
        split_fails(&sandbox, &format!("in.csv --format parquet {flags} -o out"), 2).says(why);
    }
}
