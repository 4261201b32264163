//! Each job in `jobs` writes the right rows. Those that Hadoop ran are in `engine`.

use std::fs;

use crate::support::{Sandbox, repository};

/// Runs a job in a copy of its folder.
fn run(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, bytes) in sandbox.files(repository("jobs")) {
        sandbox.write(format!("jobs/{name}"), bytes);
    }
    sandbox.partita(&["run", &format!("jobs/{name}.toml")]).succeeds();
    sandbox
}

fn parts(name: &str) -> Vec<String> {
    run(name).parts(format!("out/{name}"))
}

/// Lines of an example's data, by number from 1.
fn lines(file: &str, numbers: &[usize]) -> String {
    let text = fs::read_to_string(repository("jobs/data").join(file)).unwrap();
    numbers.iter().map(|number| text.split_inclusive('\n').nth(number - 1).unwrap()).collect()
}

#[test]
fn the_cookbook_quotes_its_jobs_as_they_are() {
    let cookbook = fs::read_to_string(repository("docs/cookbook.md")).unwrap();
    let quotes: Vec<_> = cookbook.split("```toml\n# jobs/").skip(1).collect();
    assert!(!quotes.is_empty());
    for quote in quotes {
        let (name, text) = quote.split_once("```").unwrap().0.split_once('\n').unwrap();
        let job = fs::read_to_string(repository("jobs").join(name)).unwrap();
        assert_eq!(job.split_once('\n').unwrap().1, text, "{name}");
    }
}

#[test]
fn dataset() {
    let sandbox = run("dataset");
    assert_eq!(sandbox.names("out/dataset/city=Oslo"), ["part-r-00000-00000.parquet"]);
    let shown = sandbox.partita(&["head", "out/dataset", "-n", "2"]).succeeds().stdout;
    assert_eq!(
        shown,
        "order   date        product  quantity  total   note           city\n\
         string  string      string   int64     double  string         string\n\
         ------  ----------  -------  --------  ------  -------------  ------\n\
         1006    03/03/2024  P2       4         98.0    null           Oslo\n\
         1003    02/03/2024  P1       1         39.9    gift\\nwrap it  Oslo\n"
    );
}

#[test]
fn shards() {
    let pieces = [&[1, 2, 3][..], &[1, 4, 5, 6], &[1, 7, 8]];
    assert_eq!(parts("shards"), pieces.map(|numbers| lines("orders.csv", numbers)));
}

#[test]
fn split_csv() {
    let files = run("split-csv").files("out/split-csv");
    let piece = |city: &str, numbers| (format!("{city}/part-m-00000"), lines("orders.csv", numbers).into());
    let cities = [piece("Oslo", &[1, 2, 4, 5, 8]), piece("San%20José", &[1, 6]), piece("Zürich", &[1, 3, 7])];
    assert_eq!(files, cities.into_iter().chain([("_SUCCESS".into(), Vec::new())]).collect());
}

#[test]
fn sales() {
    assert_eq!(
        parts("sales"),
        [
            "city\ttotal_count\ttotal_sum\ttotal_mean\nOslo\t3\t162.40\t54.13333333\nSan José\t1\t12.75\t12.75\n\
         Zürich\t2\t228.80\t114.40\n"
        ],
    );
}

#[test]
fn route_phones() {
    let expected = [&[10, 8, 4, 14, 6][..], &[11, 9, 15, 5, 2, 3, 12], &[13], &[7, 1]];
    assert_eq!(parts("route-phones"), expected.map(|numbers| lines("calls.txt", numbers)));
}

#[test]
fn user_events() {
    assert_eq!(
        parts("user-events"),
        ["u02\t2024-02-29T18:20:00Z\tGET\t/teapots\n\
         u02\t2024-03-01T09:30:00Z\tGET\t/\n\
         u02\t2024-03-01T09:45:10Z\tGET\t/kettles\n\
         u17\t2024-03-01T09:14:05Z\tGET\t/\n\
         u17\t2024-03-01T09:14:40Z\tGET\t/kettles\n\
         u17\t2024-03-01T09:15:02Z\tGET\t/cart\n\
         u17\t2024-03-02T08:01:12Z\tGET\t/cart\n\
         u17\t2024-03-02T08:02:47Z\tPOST\t/checkout\n\
         u40\t2024-03-01T23:59:59Z\tGET\t/kettles?page=2\n\
         u40\t2024-03-02T00:00:31Z\tPOST\t/cart\n"],
    );
}

#[test]
fn sessions() {
    assert_eq!(
        parts("sessions").concat(),
        "user,time,url,pause,session\n\
         u02,2024-02-29T18:20:00Z,/teapots,,1\n\
         u02,2024-03-01T09:30:00Z,/,54600,2\n\
         u02,2024-03-01T09:45:10Z,/kettles,910,2\n\
         u17,2024-03-01T09:14:05Z,/,,1\n\
         u17,2024-03-01T09:14:40Z,/kettles,35,1\n\
         u17,2024-03-01T09:15:02Z,/cart,22,1\n\
         u17,2024-03-02T08:01:12Z,/cart,81970,2\n\
         u17,2024-03-02T08:02:47Z,/checkout,95,2\n\
         u40,2024-03-01T23:59:59Z,/kettles?page=2,,1\n\
         u40,2024-03-02T00:00:31Z,/cart,32,1\n"
    );
}

#[test]
fn inverted_index() {
    assert_eq!(
        parts("inverted-index").concat(),
        "word,times,files\n\
         boil,1,kettle.txt\n\
         fill,2,kettle.txt teapot.txt\n\
         it,1,teapot.txt\n\
         kettle,1,kettle.txt\n\
         teapot,1,teapot.txt\n\
         the,3,kettle.txt teapot.txt\n\
         then,1,teapot.txt\n\
         warm,1,teapot.txt\n\
         water,1,kettle.txt\n"
    );
}

#[test]
fn join() {
    assert_eq!(
        parts("join"),
        ["P1\t1002\t2024-03-01\tkettle\nP1\t1003\t2024-03-02\tkettle\nP2\t1001\t2024-03-01\tteapot\n\
         P2\t1006\t2024-03-03\tteapot\nP3\t1005\t2024-03-03\tmirror\nP7\t1004\t2024-03-02\tunknown\n"],
    );
}

#[test]
fn deduplicate() {
    assert_eq!(parts("deduplicate"), [lines("readings.jsonl", &[1, 5, 4, 6])]);
}

#[test]
fn kafka_topic() {
    let mut expected = vec![String::new(); 6];
    // The partitions are those of kafka-python's default partitioner.
    for (sensor, partition, numbers) in
        [("fan-1", 2, &[2, 5][..]), ("pump-3", 4, &[1, 3, 6]), ("valve-8", 1, &[4])]
    {
        for &number in numbers {
            expected[partition] += &format!("{sensor}\t{}", lines("readings.jsonl", &[number]));
        }
    }
    assert_eq!(parts("kafka-topic"), expected);
}

#[test]
fn sort() {
    let input = fs::read_to_string(repository("jobs/data/records.tsv")).unwrap();
    let mut sorted: Vec<_> = input.split_inclusive('\n').collect();
    sorted.sort_unstable();
    assert_eq!(parts("sort"), sorted.chunks(3).map(<[_]>::concat).collect::<Vec<_>>());
}
