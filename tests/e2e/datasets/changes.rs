//! `--upsert`, `partita delete` and `partita compact`. `change_model.rs` tries them at random.

use std::os::unix::fs::MetadataExt;

use super::{assert_files, compact, data_files, delete, rows, send, split, split_fails};
use crate::support::{Running, Sandbox};

fn with_table(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    send(&sandbox, "id,k,v\n1,a,10\n2,a,20\n3,b,30\n4,c,40\n", &format!("--by k {flags}")).succeeds();
    sandbox
}

#[test]
fn an_upsert_moves_a_row_and_leaves_other_files_untouched() {
    let sandbox = with_table("--format csv");
    let inode = || sandbox.path("out/k=c/part-r-00000.csv").metadata().unwrap().ino();
    let before = inode();
    send(&sandbox, "id,k,v\n2,b,21\n3,d,31\n5,a,50\n", "--upsert id")
        .succeeds()
        .says("1 row inserted, 2 updated, 0 deleted")
        .says("rewrote   2 earlier files");
    let expected = [
        ("k=a/part-r-00000.00002.csv", "id,v\n1,10\n"),
        ("k=a/part-r-00000_00001.csv", "id,v\n5,50\n"),
        ("k=b/part-r-00000_00001.csv", "id,v\n2,21\n"),
        ("k=c/part-r-00000.csv", "id,v\n4,40\n"),
        ("k=d/part-r-00000_00001.csv", "id,v\n3,31\n"),
    ];
    assert_files(&sandbox, "out", &expected);
    assert_eq!(inode(), before);
}

#[test]
fn the_last_row_of_a_key_wins_whatever_its_folder_or_order() {
    let sandbox = with_table("--format parquet --order-by v");
    sandbox
        .shell("printf 'id,k,v\\n1,z,9\\n1,c,8\\n1,b,7\\n' | partita split - --upsert ID -o out")
        .succeeds()
        .says("0 rows inserted, 1 updated");
    assert_eq!(rows(&sandbox, "out --order-by id"), "id,v,k\n1,7,b\n2,20,a\n3,30,b\n4,40,c\n");
}

#[test]
fn a_key_may_have_several_columns_and_those_of_folders() {
    for format in ["parquet", "csv", "delta"] {
        let sandbox = with_table(&format!("--format {format}"));
        send(&sandbox, "id,k,v\n1,a,11\n2,b,22\n", "--upsert k,id")
            .succeeds()
            .says("1 row inserted, 1 updated");
        assert_eq!(rows(&sandbox, "out --select v --order-by v"), "v\n11\n20\n22\n30\n40\n");
    }
}

#[test]
fn a_null_in_a_key_is_a_bad_record() {
    for (format, null) in [("parquet", ""), ("parquet", "NA"), ("csv", "")] {
        let sandbox = with_table(&format!("--format {format}"));
        sandbox.write("in.csv", format!("id,k,v\n1,a,11\n{null},a,12\n"));
        split_fails(&sandbox, "in.csv --upsert id -o out", 1)
            .says("line 3 of in.csv: the key column `id` is null");
        split(&sandbox, "in.csv --upsert id -o out --set input.max_bad_records=1")
            .says("1 updated")
            .says("rejected  1 record");
    }
}

#[test]
fn a_rejected_row_does_not_supersede_an_earlier_one() {
    let sandbox = with_table("--format parquet --type v=int64");
    send(&sandbox, "id,k,v\n1,z,5\n1,a,6\n1,a,oops\n", "--upsert id --set input.max_bad_records=1")
        .succeeds();
    assert_eq!(rows(&sandbox, "out --where id=1"), "id,v,k\n1,6,a\n");
}

#[test]
fn an_upsert_of_more_keys_than_fit_in_memory_finds_them_all() {
    let sandbox = Sandbox::new();
    let table = |ids: std::ops::Range<u32>, mark: u8| {
        format!("id,v\n{}", String::from_iter(ids.map(|id| format!("{id},{mark}\n"))))
    };
    send(&sandbox, &table(0..300_000, 0), "--format parquet").succeeds();
    send(&sandbox, &table(100_000..500_000, 1), "--upsert id --memory 64MiB")
        .succeeds()
        .says("200,000 rows inserted, 200,000 updated, 0 deleted");
    assert_eq!(rows(&sandbox, "out --where v=0").lines().count(), 100_001);
}

#[test]
fn the_rows_of_a_reducer_are_upserted_too() {
    let sandbox = Sandbox::new();
    let job = "mapper.with = { key = ['k'], value = ['v'] }\nreducer = 'std.sum'\ninput.paths = 'in.csv'\noutput = { path = 'out', format = 'parquet' }";
    for table in ["k,v\na,1\nb,2\n", "k,v\nb,3\nb,4\n"] {
        sandbox
            .write("job.toml", job)
            .write("in.csv", table)
            .partita(&["run", "job.toml", "--upsert", "k"])
            .succeeds();
    }
    assert_eq!(rows(&sandbox, "out"), "k,v\na,1\nb,7\n");
}

#[test]
fn a_deletion_keeps_the_order_of_files_and_takes_an_emptied_folder() {
    let sandbox = with_table("--max-rows 1 --format parquet");
    delete(&sandbox, "k = 'c' OR v = 15").succeeds().says("1 deleted");
    assert!(!sandbox.path("out/k=c").exists());

    let sandbox = Sandbox::new();
    send(&sandbox, "id,v\n1,a\n2,\n3,c\n4,d\n", "--max-rows 2 --format parquet").succeeds();
    delete(&sandbox, "v <> 'c' AND id < 4").succeeds().says("1 deleted").says("1 earlier file");
    assert_eq!(rows(&sandbox, "out"), "id,v\n2,\n3,c\n4,d\n");
    sandbox.unchanged_by(|| delete(&sandbox, "id = 9").succeeds().says("Left out as it was"));
    delete(&sandbox, "id > 0").succeeds();
    assert_eq!(rows(&sandbox, "out"), "id,v\n");
}

#[test]
fn text_keeps_its_spelling_and_is_compared_by_value() {
    let sandbox = Sandbox::new();
    send(
        &sandbox,
        "id;day;price;note\n007;13/02/2024;1.234,50;\"\"\n8;01/03/2024;7,5;NA\n9;02/01/2024;10,0;\"a;b\"\n",
        "--append",
    )
    .succeeds();
    delete(&sandbox, "price < 9").succeeds().says("1 deleted");
    assert_files(
        &sandbox,
        "out",
        &[(
            "part-r-00000.00001.csv",
            "id;day;price;note\n007;13/02/2024;1.234,50;\"\"\n9;02/01/2024;10,0;\"a;b\"\n",
        )],
    );
}

#[test]
fn a_check_counts_and_changes_nothing() {
    for format in ["parquet", "delta"] {
        let sandbox = with_table(&format!("--format {format}"));
        send(&sandbox, "id,k,v\n1,a,11\n9,a,90\n", "--append").succeeds();
        sandbox.unchanged_by(|| {
            split(&sandbox, "in.csv --upsert id -o out --check")
                .prints("0 rows inserted, 2 updated, 1 deleted");
            sandbox
                .partita(&["delete", "out", "--where", "v > 20", "--check"])
                .succeeds()
                .prints("3 deleted")
                .prints("3 earlier files");
            compact(&sandbox, "--check").succeeds().prints("2 earlier files");
        });
    }
}

#[test]
fn bad_requests_change_nothing() {
    let sandbox = with_table("--format parquet");
    sandbox.write("in.csv", "id,k,code\n1,a,2\n");
    split_fails(&sandbox, "in.csv --upsert idd -o out", 2).says("no column `idd`").says("did you mean `id`");
    split_fails(&sandbox, "in.csv --upsert code -o out", 2).says("out has no column `code`");
    sandbox.unchanged_by(|| {
        delete(&sandbox, "'id' = 'id'").exits(2).says("names no column");
        delete(&sandbox, "idd = 1").exits(2).says("idd");
        delete(&sandbox, "CAST(k AS INTEGER) = 1").exits(1);
        compact(&sandbox, "--where v=1").exits(2).says("takes whole folders");
        sandbox.partita(&["compact", "nowhere/out"]).exits(2).says("there is no table");
        sandbox.partita(&["vacuum", "out"]).exits(2).says("is no Delta table");
    });
}

#[test]
fn a_compaction_merges_each_bucket_in_the_tables_order() {
    let sandbox = Sandbox::new();
    send(&sandbox, "id,v\n1,9\n2,8\n3,7\n", "--bucket-by id --buckets 2 --order-by v --format csv")
        .succeeds();
    send(&sandbox, "id,v\n1,1\n2,20\n3,3\n", "--append").succeeds();
    sandbox.write("all.csv", "id,v\n1,9\n2,8\n3,7\n1,1\n2,20\n3,3\n");
    split(&sandbox, "all.csv --bucket-by id --buckets 2 --order-by v -o whole");
    compact(&sandbox, "").succeeds();
    let renamed = data_files(&sandbox, "out")
        .into_iter()
        .map(|(name, bytes)| (name.replacen("_00002", "_00000", 1), bytes));
    assert_eq!(Vec::from_iter(renamed), Vec::from_iter(data_files(&sandbox, "whole")));
    sandbox.unchanged_by(|| compact(&sandbox, "").succeeds().says("Left out as it was"));
}

#[test]
fn a_batch_that_comes_again_after_a_compaction_is_not_doubled() {
    for format in ["parquet", "csv", "delta"] {
        let (sandbox, batch) = (with_table(&format!("--format {format}")), "id,k,v\n7,a,70\n");
        send(&sandbox, batch, "--append --batch monday").succeeds();
        compact(&sandbox, "").succeeds();
        sandbox.unchanged_by(|| {
            send(&sandbox, batch, "--append --batch monday").succeeds().says("Left out as it was")
        });
        send(&sandbox, batch, "--append").exits(1).says("these same rows");
        send(&sandbox, "id,k,v\n7,a,71\n", "--append --batch monday").exits(1).says("--upsert");
        assert_eq!(rows(&sandbox, "out --where id=7 --select v"), "v\n70\n");
    }
}

#[test]
fn changes_at_once_act_as_one_after_the_other() {
    for format in ["parquet", "delta"] {
        let sandbox = with_table(&format!("--format {format}"));
        let upsert = |id: u8| {
            let name = format!("{id}.csv");
            sandbox
                .write(&name, format!("id,k,v\n9,k{id},0\n{id},a,0\n"))
                .command(&["split", &name, "--upsert", "id", "-o", "out"])
        };
        let others = [&["compact", "out"][..], &["delete", "out", "--where", "id = 4"]]
            .map(|args| sandbox.command(args));
        let runs =
            Vec::from_iter((1..4).map(upsert).chain(others).map(|mut command| Running::start(&mut command)));
        runs.into_iter().for_each(|run| drop(run.wait().succeeds()));
        assert_eq!(rows(&sandbox, "out --select id,v --order-by id"), "id,v\n1,0\n2,0\n3,0\n9,0\n");
    }
}

#[test]
fn the_first_change_adopts_another_programs_table_with_all_its_files() {
    let sandbox = with_table("--format parquet");
    sandbox.shell("cd out && rm _* && for k in k=*; do mv $k/part* $k/data_0.parquet && echo sum > $k/.data_0.parquet.crc; done && echo schema > _common_metadata").succeeds();
    let theirs = sandbox.files("out");
    split_fails(&sandbox, "in.csv -o out --overwrite", 2).says("not an earlier result");
    send(&sandbox, "id,k,v\n5,a,50\n", "--append").succeeds();
    assert!(theirs.iter().all(|(name, bytes)| sandbox.bytes(format!("out/{name}")) == *bytes));
    delete(&sandbox, "id = 1").succeeds();
    assert_eq!(sandbox.names("out/k=a").len(), 2, "the checksum goes with its file");
    send(&sandbox, "id,k,v\n3,b,0.5\n", "--upsert id").succeeds().says("widened   the column `v`");
    assert_eq!(rows(&sandbox, "out --select id,k --order-by v"), "id,k\n3,b\n2,a\n4,c\n5,a\n");
    assert_eq!(sandbox.read("out/_common_metadata"), "schema\n");
}

#[test]
fn text_means_the_same_whatever_folders_a_condition_names() {
    let sandbox = Sandbox::new();
    send(&sandbox, "id,p,c,g\n1,\"2,5\",US,a\n2,\"1,200\",NA,b\n3,950,5,b\n", "--by g").succeeds();
    delete(&sandbox, "g = 'b' AND (p > 1000 OR c IS NULL)").succeeds().says("0 deleted");
    delete(&sandbox, "g = 'a'").succeeds().says("1 deleted");
    delete(&sandbox, "p > 1000").succeeds().says("0 deleted");
}

#[test]
fn a_plain_result_of_csv_keeps_what_its_files_do_not_show() {
    let sandbox = Sandbox::new();
    send(&sandbox, "id,d\n1,13/02/2024\n2,01/03/2024\n", "--overwrite").succeeds();
    delete(&sandbox, "id = 1").succeeds();
    delete(&sandbox, "month(d) = 3").succeeds().says("1 deleted");
    send(&sandbox, "x,a\ny,b\nz,c\n", "--no-header --set output.header=false --overwrite").succeeds();
    compact(&sandbox, "--max-rows 2").succeeds();
    assert_eq!(sandbox.parts("out"), ["x,a\ny,b\n", "z,c\n"]);
}

#[test]
fn a_job_may_read_only_the_folders_of_json_lines() {
    let sandbox = with_table("--format jsonl");
    split(&sandbox, "out --select k --format parquet -o folders");
    assert_eq!(rows(&sandbox, "folders"), "k\na\na\nb\nc\n");
    send(&sandbox, "id,k,v\n9,a,0\n", "--upsert k").succeeds().says("0 rows inserted, 1 updated, 1 deleted");
}
