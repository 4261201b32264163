use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partita_sdk::prelude::*;

use crate::component;

#[derive(Debug, Default, serde::Deserialize)]
#[serde(default)]
struct Options {
    flag: bool,
    whole: i64,
    real: f64,
    word: String,
    numbers: Vec<u8>,
    names: BTreeMap<String, bool>,
    file: Option<PathBuf>,
}

pub(crate) struct Echo(String);

impl Component for Echo {
    const ABOUT: &str = "Honest: logs each record, and emits its own options";
    const OPTIONS: &[Opt] = &[
        Opt::boolean("flag", "a boolean"),
        Opt::integer("whole", "an integer"),
        Opt::float("real", "a float"),
        Opt::text("word", "a text"),
        Opt::list("numbers", "bytes"),
        Opt::table("names", "booleans"),
        Opt::file("file", "a file to read"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        log::info!("setting up");
        let Options { flag, whole, real, word, numbers, names, file } = setup.options()?;
        let file = file.map(std::fs::read_to_string).transpose()?.unwrap_or_default();
        Ok(Self(format!("{flag} {whole} {real:?} {word} {numbers:?} {names:?} {file}")))
    }
}

impl Mapper for Echo {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        log::info!("saw {}", String::from_utf8_lossy(&record));
        log::debug!("in detail");
        out.emit(record, self.0.as_str())
    }
}

component!(SharedCounter: "Numbers records with a counter that all instances share");

impl Mapper for SharedCounter {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        static ROW: AtomicU64 = AtomicU64::new(0);
        out.emit(ROW.fetch_add(1, Relaxed), record)
    }
}

component!(FirstField: "Panics on a blank record");

impl Mapper for FirstField {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        out.emit(scan::fields(&record).next().expect("a field"), record)
    }
}

component!(PanicsInDrop: "Panics as it is dropped");

impl Mapper for PanicsInDrop {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        out.emit(record, 1)
    }
}

impl Drop for PanicsInDrop {
    fn drop(&mut self) {
        panic!("nothing was flushed");
    }
}

component!(Prints: "Honest: prints each record");

impl Mapper for Prints {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        println!("mapping {}", record.text()?);
        out.emit(record, 1)
    }
}

pub(crate) struct Tagger(Arc<String>);

impl Component for Tagger {
    const ABOUT: &str = "Honest: gives each record a tag, which it prints as it loads it";
    const OPTIONS: &[Opt] = &[Opt::text("tag", "the tag")];

    fn new(setup: &Setup) -> Result<Self> {
        let load = || setup.option_or("tag", String::new()).inspect(|tag| eprintln!("loading {tag}"));
        setup.side_data("tag", load).map(Self)
    }
}

impl Mapper for Tagger {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        out.emit(record, self.0.as_str())
    }
}
