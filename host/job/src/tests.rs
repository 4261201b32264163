use std::path::{Path, PathBuf};

use partita_runtime::error::{Error, Kind};

use super::*;

const SMALL: &str = "[input]\npaths = ['in.txt']\n[mapper]\nuse = 'std.words'\n[output]\npath = '../out'\n";

fn parse(text: &str, set: &[&str]) -> Result<Job> {
    let overrides =
        Overrides { set: set.iter().map(|set| set.to_string()).collect(), ..Overrides::default() };
    Job::parse(text, Path::new("/home/jobs"), &overrides)
}

fn marked(error: &Error) -> (usize, &str) {
    assert_eq!(error.kind, Kind::Usage);
    let place = error.place.as_ref().unwrap();
    (place.line, &place.text[place.span.clone()])
}

#[test]
fn defaults_are_filled_in_and_paths_resolved() {
    let job = parse(SMALL, &[]).unwrap();
    assert_eq!(job.reducers, Reducers::Count(1));
    assert_eq!((&*job.partitioner.component, &*job.reducer.component), ("hash", "identity"));
    assert_eq!(job.output.path, Path::new("/home/out"));
    assert_eq!((&*job.output.separator, job.output.sync), ("\t", true));
    assert_eq!(job.inputs[0].paths[0].folder, Path::new("/home/jobs"));
    assert_eq!(job.inputs[0].max_record_size, 64 << 20);
}

#[test]
fn each_input_may_have_its_own_mapper() {
    let text = "mapper = 'a.b'\noutput.path = 'o'\n[[input]]\npaths = 'x'\n[[input]]\npaths = ['y']\n\
                split_size = '1.5 KiB'\nmapper = { use = 'c.d', with = { n = 2 } }";
    let job = parse(text, &["input.header=true", "input.2.skip_lines=3", "mapper.with.m=1"]).unwrap();
    let seen: Vec<_> = job.inputs.iter().map(|i| (&*i.mapper.plugin, i.header, i.skip_lines)).collect();
    assert_eq!(seen, [("a", true, 0), ("c", true, 3)]);
    assert_eq!(job.inputs[0].mapper.options[0].name, "m");
    assert_eq!(job.inputs[1].split_size, 1536);
    assert_eq!(job.inputs[1].mapper.options[0].value, toml::Value::Integer(2));
}

#[test]
fn set_takes_toml_or_bare_text_relative_to_the_working_folder() {
    let set = ["output.path=2024-01-02", "output.separator=,", "mapper.with.key=[1, 'a']", "reducers=auto"];
    let job = parse(SMALL, &set).unwrap();
    let here = std::env::current_dir().unwrap();
    assert_eq!(job.output.path, here.join("2024-01-02"));
    assert_eq!((&*job.output.separator, job.reducers), (",", Reducers::Auto));
    let option = &job.inputs[0].mapper.options[0];
    assert_eq!((option.value.to_string(), &option.folder), (r#"[1, "a"]"#.into(), &here));
}

#[test]
fn text_that_only_starts_like_toml_stays_whole() {
    for text in ["1 2", "true # no", "[a-z]+", "5,", "", " ", "\t", " | ", "'a' 'b'", "a=b"] {
        let job = parse(SMALL, &[&format!("mapper.with.x={text}")]).unwrap();
        assert_eq!(job.inputs[0].mapper.options[0].value, toml::Value::from(text));
    }
}

#[test]
fn flags_make_input_and_output_tables_needless() {
    let overrides = Overrides { input: vec!["-".into()], output: Some("/o/".into()), ..Overrides::default() };
    let job = Job::parse("mapper = 'a.b'", Path::new("/"), &overrides).unwrap();
    assert_eq!((&job.inputs[0].paths[0].written, &job.output.path), (&"-".into(), &PathBuf::from("/o")));
}

#[test]
fn a_mistake_is_pointed_at_and_explained() {
    for (from, to, line, mark, says) in [
        ("paths", "path", 2, "path", "did you mean `paths`?"),
        ("[mapper]", "[maper]", 3, "maper", "did you mean `mapper`?"),
        ("'../out'", "'o'\nreducers = 2", 7, "reducers", "belongs at the top"),
        ("'std.words'", "'a.b'\nkey = [1]", 5, "key", "with = { key = ... }"),
        ("'std.words'", "'../libx.so'", 4, "'../libx.so'", "PLUGIN.COMPONENT"),
        ("'std.words'", "“a.b”", 4, "“a.b”", "curly quotes"),
        ("['in.txt']", "['-', '-']", 2, "'-'", "only once"),
        ("['in.txt']", "[]", 2, "[]", "names no input"),
        ("['in.txt']", "'a'\nformat = 'CSV'", 3, "'CSV'", "did you mean \"csv\"?"),
        ("['in.txt']", "'a'\nencoding = 'klingon'", 3, "'klingon'", "WHATWG"),
        ("['in.txt']", "'a'\nsplit_size = 0", 3, "0", "from 1 B to 1.0 GiB"),
        ("['in.txt']", "'a'\n\tsplit_size = 'big'", 3, "'big'", "such as \"64MiB\""),
        ("['in.txt']", "'a'\nskip_lines = -1", 3, "-1", "whole number"),
        ("['in.txt']", "'a'\nquote = '<>'", 3, "'<>'", "must be one mark"),
        ("'../out'", "''", 6, "''", "empty"),
        ("[input]", "```toml\n[input]", 1, "", "Markdown fence"),
        ("[input]", "reducers = 100001\n[input]", 1, "100001", "from 0 to 100000"),
    ] {
        let error = parse(&SMALL.replace(from, to), &[]).unwrap_err();
        let said = format!("{error} {}", error.help.as_deref().unwrap_or_default());
        assert!(said.contains(says), "{to}: {said}");
        assert_eq!(marked(&error), (line, mark), "{said}");
    }
}

#[test]
fn a_mistake_in_a_flag_is_pointed_at_in_the_flag() {
    for (set, mark) in [
        ("output.synk=false", "synk"),
        ("output.sync=no", "no"),
        ("output.path.x=1", "x"),
        ("input.paths.2=a", "2"),
        ("input.paths=['a', '']", "''"),
        ("sync", "sync"),
    ] {
        assert_eq!(marked(&parse(SMALL, &[set]).unwrap_err()), (0, mark));
    }
}

#[test]
fn no_damage_to_a_job_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..3000 {
        let mut text: Vec<char> = SMALL.chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            text[at] = random.choice("[]{}'\"=.,\n\r\t\\é北\u{1b}0#".chars().collect::<Vec<_>>()).unwrap();
        }
        if let Err(error) = parse(&String::from_iter(text), &[]) {
            assert!(!format!("{error}{}", marked(&error).1).contains(char::is_control));
            refused += 1;
        }
    }
    assert!(refused > 2000);
}
