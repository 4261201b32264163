//! Any column specs, over any text, give records or a message that is safe to show: never a panic.
#![no_main]

use arbitrary::Arbitrary;
use partita::fuzzing::{map_sample, Program};
use partita::fuzzing::Result;
use partita::fuzzing::Plan;
use partita::fuzzing::{Job, Overrides};
use tempfile::TempDir;

#[derive(Debug, Arbitrary)]
enum Mapper {
    Fields,
    Csv,
    Json,
    Regex,
}

/// Most specs are built from the grammar's words, so that the fuzzer gets past the first check.
#[derive(Debug, Arbitrary)]
enum Word<'a> {
    Known(u8),
    Any(&'a str),
}

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "1", "2", "3", "0", "a", "b", "/a", "/b/0",
    ":number", ":desc", ":time(", ":day(", ")", ":",
    "%Y", "-%m", "-%d", " %H:%M:%S", "%z", "%s", "%b", "%.f", "%", "~1", ":number(1.234,5)", "millis",
];

#[derive(Debug, Arbitrary)]
struct Case<'a> {
    mapper: Mapper,
    has_header: bool,
    key: Vec<Word<'a>>,
    order: Vec<Word<'a>>,
    text: &'a [u8],
}

fn spec(words: &[Word]) -> String {
    let text = |word: &Word| match word {
        Word::Known(index) => WORDS[usize::from(*index) % WORDS.len()].to_owned(),
        Word::Any(text) => (*text).to_owned(),
    };
    words.iter().map(text).collect()
}

fn map(job: Job) -> Result<()> {
    let (mut plan, temp) = (Plan::new(&job)?, std::env::temp_dir());
    let program = Program::load(job, &mut plan, &temp)?;
    map_sample(&program, &plan, 1000, &temp, &mut |_, _| Ok(()))?.first_reject.map_or(Ok(()), Err)
}

// The SDK catches a component's panic, but libFuzzer's hook sees it first and stops.
libfuzzer_sys::fuzz_target!(|case: Case| {
    let (mapper, format, more, first_lines) = match case.mapper {
        Mapper::Fields => ("fields", "lines", "", "a b c\n2024-02-29 -1.50 x\n"),
        Mapper::Csv => ("csv", "csv", "", "a,b,c\n2024-02-29,-1.50,\"x\"\n"),
        Mapper::Json => ("json", "lines", "", "{\"a\": \"2024-02-29\", \"b\": [-1.50]}\n"),
        Mapper::Regex => ("regex", "lines", ", pattern = '(?<a>[^ ]*) (?<b>.+)?'", "2024-02-29 -1.50\n"),
    };
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("in"), [first_lines.as_bytes(), case.text].concat()).unwrap();
    let job = format!(
        "input = {{ paths = ['in'], format = '{format}', header = {}, max_bad_records = 1000 }}
        mapper = {{ use = 'std.{mapper}', with = {{ key = [], order = []{more} }} }}
        output.path = 'out'",
        case.has_header
    );
    let mut job = Job::parse(&job, folder.path(), &Overrides::default()).unwrap();
    for option in &mut job.inputs[0].mapper.options {
        let words = if option.name == "key" { &case.key } else { &case.order };
        if let Some(list) = option.value.as_array_mut().filter(|_| !words.is_empty()) {
            list.push(spec(words).into());
        }
    }
    if let Err(error) = map(job) {
        assert!(!error.message.contains(|c: char| c.is_control() && c != '\n'), "{:?}", error.message);
    }
});
