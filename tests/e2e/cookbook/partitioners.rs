//! The partitioners of `std`.

use super::{Trial, using};

fn partitioned(component: &str, options: &str, reducers: &str, input: &str) -> Trial {
    let mapper = using("mapper", "fields", "delimiter = '\t', key = ['1..'], value = []");
    Trial::new(&format!("reducers = {reducers}\n{mapper}{}", using("partitioner", component, options)), input)
}

/// The partitions that `partita which` gives to `keys`.
#[track_caller]
fn which(component: &str, options: &str, reducers: u32, keys: &[&str]) -> Vec<u32> {
    let trial = partitioned(component, options, &reducers.to_string(), "");
    let run =
        trial.sandbox.partita(&[&["which", "job.toml", "--set", "output.path=out", "--"], keys].concat());
    run.succeeds().stdout.lines().map(|line| line.rsplit('\t').next().unwrap().parse().unwrap()).collect()
}

const STRINGS: &[&str] = &["a", "hello", "Zürich", "北京", "😀!", "{é}.cart"];
const INTS: &[&str] = &["1", "-7", "2147483647", "-2147483648"];
const LONGS: &[&str] = &["1", "-7", "4294967301", "-9223372036854775808"];

/// Asserts the partitions, of 997, for each `type`.
#[track_caller]
fn assert_agrees(component: &str, [strings, ints, longs]: [&[u32]; 3]) {
    assert_eq!(which(component, "", 997, STRINGS), strings);
    assert_eq!(which(component, "type = 'int'", 997, INTS), ints);
    assert_eq!(which(component, "type = 'long'", 997, LONGS), longs);
}

#[test]
fn hash_agrees_with_hadoop_3_5() {
    assert_agrees("hash", [&[128, 1, 179, 680, 882, 863], &[1, 476, 482, 0], &[1, 476, 5, 0]]);
    assert_eq!(which("hash", "type = 'java-string'", 997, STRINGS), [97, 702, 593, 584, 277, 566]);
}

#[test]
fn spark_agrees_with_spark_4_3() {
    assert_agrees("spark", [&[396, 248, 777, 931, 471, 609], &[248, 168, 604, 838], &[253, 122, 202, 270]]);
    assert_eq!(which("spark", "type = 'long'", 200, &["1"]), [69]);
}

#[test]
fn kafka_agrees_with_kafka_python_3_0() {
    assert_agrees("kafka", [&[104, 469, 244, 576, 17, 216], &[770, 204, 773, 381], &[478, 536, 75, 403]]);
}

#[test]
fn iceberg_agrees_with_pyiceberg_0_12() {
    assert_agrees("iceberg", [&[213, 345, 581, 962, 676, 628], &[105, 921, 712, 872], &[105, 921, 6, 981]]);
}

#[test]
fn redis_agrees_with_redis_7() {
    assert_eq!(which("redis", "", 16384, STRINGS), [15495, 866, 5420, 3873, 4964, 10180]);
    assert_eq!(which("redis", "", 7, STRINGS), [6, 0, 2, 1, 2, 4]);
}

#[test]
fn chosen_fields_hash_as_a_key_of_their_own() {
    assert_eq!(which("hash", "fields = [3, 1]", 997, &["a\tb\tc"]), which("hash", "", 997, &["c\ta"]));
    assert_eq!(which("hash", "fields = [2], type = 'int'", 997, &["a\t12"]), [12]);
    partitioned("hash", "fields = [0]", "2", "").is_refused().says("from 1");
}

#[test]
fn a_key_that_is_not_of_its_type_is_shown() {
    for component in ["hash", "kafka", "spark", "iceberg"] {
        partitioned(component, "type = 'int'", "2", "2147483648\n").fails().says("\"2147483648\" is not");
        partitioned(component, "type = 'long'", "2", "1.5\n").fails().says("\"1.5\" is not");
    }
}

#[test]
fn the_first_prefix_wins() {
    let trial = partitioned("prefix", "prefixes = ['ab', 'a', 'ac']", "'auto'", "b\nac\nabc\na\n");
    assert_eq!(trial.parts(&[]), ["abc\n", "a\nac\n", "", "b\n"]);
}

#[test]
fn a_lookup_table_may_be_utf_16() {
    let trial = partitioned("lookup", "file = 'table'", "'auto'", "北京\n北海\n");
    let table = "\u{feff}prefix\tpartition\r\n北\t0\r\n北京\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    trial.sandbox.write("table", table.collect::<Vec<_>>());
    assert_eq!(trial.parts(&[]), ["北海\n", "", "北京\n"]);
}

#[test]
fn a_bad_lookup_table_or_an_unknown_key_is_explained() {
    let trial = partitioned("lookup", "file = 'table'", "2", "136\n150\n");
    trial.is_refused().says("table");
    for (table, words) in
        [(&b"13,0\n15,x"[..], "line 2"), (b"caf\xe9,0", "not UTF-8"), (b"\n", "no prefixes")]
    {
        trial.sandbox.write("table", table);
        trial.is_refused().says(words);
    }
    trial.sandbox.write("table", "13,0");
    trial.fails().says("\"150\"").says("`default`");
}

#[test]
fn a_bound_is_the_first_key_of_its_partition() {
    let trial = partitioned("range", "bounds = ['g', 'p']", "'auto'", "p\ng\nfz\nz\n");
    assert_eq!(trial.parts(&[]), ["fz\n", "g\n", "p\nz\n"]);
    partitioned("range", "bounds = ['9', '10']", "3", "").is_refused().says("byte order");
}

#[test]
fn sampled_ranges_cope_with_repeated_keys() {
    assert_eq!(partitioned("range", "", "4", "c\na\na\na\nb\n").parts(&[]), ["a\na\na\n", "b\n", "c\n", ""]);
}

#[test]
fn sampled_ranges_are_sorted_and_even() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut urls: Vec<_> = (0..40_000).map(|_| format!("https://example.org/{}\n", random.u32(..))).collect();
    let parts = partitioned("range", "", "4", &urls.concat()).parts(&[]);
    urls.sort();
    assert!(parts.concat() == urls.concat());
    let sizes: Vec<_> = parts.iter().map(|part| part.lines().count()).collect();
    assert!(sizes.iter().all(|size| (8500..11_500).contains(size)), "{sizes:?}");
}
