//! Arrow IPC. `tests/readers` has other programs read and write it.

use super::*;

const TABLE: &str = "id,day,price,tags\n1,2024-03-01,2.50,\"[\"\"a\"\"]\"\n2,,,\n3,2024-03-02,0.25,[]\n";
const TYPES: &str = "--type 'price=decimal(6,2)' --type 'tags=list<string>'";

#[test]
fn a_table_passes_through_files_and_pipes_with_its_types() {
    let sandbox = with_file("in.csv", TABLE);
    let expected = stored(&sandbox, &format!("in.csv {TYPES}"));
    for flags in ["", "--compress zstd", "--max-rows 1", "--shards 4", "--max-size 1"] {
        split(&sandbox, &format!("stored --format arrow {flags} --overwrite -o out")).succeeds();
        assert_eq!(contents(&sandbox, "out"), expected, "{flags}");
    }
    let pipe = "partita split out --key id --reducers 3 -o - | partita split - --order-by id -o - | partita split - --format parquet -o again";
    sandbox.shell(pipe).succeeds();
    assert_eq!(contents(&sandbox, "again"), expected);
}

#[test]
fn an_append_widens_the_earlier_files() {
    let sandbox = with_file("a.csv", "k,n\nx,1\n");
    sandbox.write("b.csv", "k,n,s\ny,1.5,z\n");
    split(&sandbox, "a.csv --by k --format arrow -o out").succeeds();
    split(&sandbox, "b.csv --by k --append -o out").succeeds();
    assert_eq!(printed(&sandbox, "out --format csv"), "n,s,k\n1.0,,x\n1.5,z,y\n");
    split(&sandbox, "b.csv --by k --append -o out").exits(1).says("same rows");
}

#[test]
fn a_file_or_a_stream_that_is_cut_anywhere_is_refused() {
    let sandbox = with_file("in.csv", TABLE);
    sandbox
        .shell(
            "partita split in.csv --format arrow -o - > stream && partita split in.csv --format arrow -o out",
        )
        .succeeds();
    for whole in [sandbox.bytes("stream"), sandbox.bytes("out/part-r-00000.arrow")] {
        for len in [whole.len() / 3, whole.len() - 60, whole.len() - 8] {
            sandbox.write("cut.arrow", &whole[..len]);
            split(&sandbox, "cut.arrow --format csv -o -")
                .exits(1)
                .says("cannot read cut.arrow: it is cut short");
        }
    }
    sandbox
        .shell("cat stream stream | partita split - --format csv -o -")
        .exits(1)
        .says("other bytes follow");
    split(&sandbox, "in.csv --input-format arrow -o -").exits(1).says("it is not Arrow IPC");
    split(&sandbox, "in.csv --format arrow --compress gzip -o -").exits(2).says("only with zstd");
}
