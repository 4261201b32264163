//! `std.exec` runs a script as the mapper or the reducer, by the protocol of Hadoop Streaming.
//!
//! Each instance has one process, which starts with its first record. Records go to its standard input as lines, and the
//! lines of its standard output are the keys and values that the instance emits.

mod combiner;
mod environment;
mod guard;
mod launch;
mod lines;
mod script;
mod standard_error;

use combiner::Combiner;
use environment::Task;
pub use guard::Guard;
use launch::Launcher;
pub use lines::LineEnds;
use lines::Splitter;
use partita_sdk::prelude::*;
use script::Script;

const COMMAND: Opt = Opt::list("command", "the program and its arguments; no shell reads them").required();
const FILES: Opt =
    Opt::files("files", "files for a folder that each script then has to itself, on any machine");
const ENV: Opt = Opt::table("env", "variables for the script's environment");
const SEPARATOR: Opt =
    Opt::text("separator", "what stands between the fields that the script writes; default a tab");
const KEY_FIELDS: Opt = Opt::integer("key_fields", "how many of those fields are the key; default 1");
const IGNORE_STATUS: Opt =
    Opt::boolean("ignore_status", "whether any exit status is a success; default false");

fn tab() -> String {
    "\t".into()
}

/// A script that has yet to start, or is running.
struct Stage {
    launcher: Launcher,
    command: Vec<String>,
    splitter: Splitter,
    script: Option<Script>,
}

impl Stage {
    fn new(setup: &Setup, task: Task) -> Result<Self> {
        let command: Vec<String> = setup.option("command")?;
        launch::check_command(&command).map_err(|why| Error::option("command", why))?;
        let splitter = Splitter::new(setup.option_or("separator", tab())?, setup.option_or("key_fields", 1)?);
        Ok(Self { launcher: Launcher::new(setup, task)?, command, splitter, script: None })
    }

    /// The running script, and how its lines are divided.
    #[inline]
    fn started(&mut self) -> Result<(&mut Script, &Splitter, &Launcher)> {
        let script = match &mut self.script {
            Some(script) => script,
            none => none.insert(self.launcher.start(&self.command)?),
        };
        Ok((script, &self.splitter, &self.launcher))
    }
}

pub struct MapScript {
    stage: Stage,
    combiner: Option<Combiner>,
}

impl Component for MapScript {
    const ABOUT: &str =
        "A script that reads records as lines, and writes keys and values, as in Hadoop Streaming";
    const OPTIONS: &[Opt] = &[
        COMMAND,
        FILES,
        ENV,
        SEPARATOR,
        KEY_FIELDS,
        IGNORE_STATUS,
        Opt::table("combiner", "a script that reduces the sorted output of this one early"),
    ];
    const DEFERS_OUTPUT: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let combiner = Combiner::new(setup)?.filter(|_| setup.reducers() > 0);
        Ok(Self { stage: Stage::new(setup, Task::Map)?, combiner })
    }
}

/// Emits a line of a mapper's script, or keeps it for the combiner.
#[inline]
fn pass_on(
    (key, value): (&[u8], &[u8]),
    combiner: &mut Option<Combiner>,
    launcher: &Launcher,
    out: &mut Output,
) -> Result {
    match combiner {
        Some(combiner) => combiner.add(key, value, launcher, out),
        None => out.emit(key, value),
    }
}

impl Mapper for MapScript {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        if self.stage.script.is_none() {
            self.stage.launcher.environment.set_input_start(record.offset());
        }
        let (script, splitter, launcher) = self.stage.started()?;
        script.send(&[&record], out, |line, out| {
            pass_on(splitter.split(line), &mut self.combiner, launcher, out)
        })
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        let (script, splitter, launcher) = self.stage.started()?;
        script.finish(out, |line, out| pass_on(splitter.split(line), &mut self.combiner, launcher, out))?;
        self.combiner.as_mut().map_or(Ok(()), |combiner| combiner.flush(launcher, out))
    }
}

pub struct ReduceScript {
    stage: Stage,
    input_separator: String,
}

impl Component for ReduceScript {
    const ABOUT: &str =
        "A script that reads keys and values as sorted lines, and writes lines, as in Hadoop Streaming";
    const OPTIONS: &[Opt] = &[
        COMMAND,
        FILES,
        ENV,
        SEPARATOR,
        KEY_FIELDS,
        IGNORE_STATUS,
        Opt::text(
            "input_separator",
            "what stands between each key and value that the script reads; default a tab",
        ),
    ];
    const DEFERS_OUTPUT: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let input_separator = setup.option_or("input_separator", tab())?;
        Ok(Self { stage: Stage::new(setup, Task::Reduce)?, input_separator })
    }
}

impl Reducer for ReduceScript {
    #[inline]
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        let (script, splitter, _) = self.stage.started()?;
        while let Some(value) = values.next()? {
            let has_both = !key.is_absent() && !value.data.is_absent();
            let separator = if has_both { self.input_separator.as_bytes() } else { &[] };
            script.send(&[&key, separator, &value.data], out, |line, out| splitter.emit(line, out))?;
        }
        Ok(())
    }

    /// Hadoop throws away what a script writes for an empty partition, so none is started for one.
    fn finish(&mut self, out: &mut Output) -> Result {
        let Stage { script: Some(script), splitter, .. } = &mut self.stage else { return Ok(()) };
        script.finish(out, |line, out| splitter.emit(line, out))
    }
}
