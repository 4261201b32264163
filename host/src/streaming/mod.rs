//! Builds a job from the command line of Hadoop Streaming.

mod settings;
pub mod variables;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use settings::Properties;
use toml::{Table, Value};
use walkdir::WalkDir;
pub use words::command_words;

use partita_job::{FlagJob, Input, Overrides};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;

/// A block of HDFS, which is what one mapper gets there. Scripts that drop their first line rely on that.
const SPLIT_SIZE: i64 = 128 << 20;

/// The name of the one reducer that is built into Hadoop Streaming.
const AGGREGATE: &str = "aggregate";

/// Hadoop Streaming's flags.
#[derive(clap::Args)]
#[command(next_help_heading = "Hadoop Streaming's flags, which take one dash or two")]
pub struct HadoopFlags {
    /// The mapper's command
    #[arg(long, value_name = "COMMAND")]
    mapper: String,
    /// The reducer's command, or `aggregate`; NONE makes a map-only job [default: records are only sorted]
    #[arg(long, value_name = "COMMAND")]
    reducer: Option<String>,
    /// A command that reduces each mapper's output early
    #[arg(long, value_name = "COMMAND")]
    combiner: Option<String>,
    /// Hadoop's KeyFieldBasedPartitioner or HashPartitioner, or a PLUGIN.COMPONENT
    #[arg(long, value_name = "CLASS")]
    partitioner: Option<String>,
    /// How many reducers there are [default: 1]
    #[arg(long = "numReduceTasks", value_name = "N")]
    reduce_tasks: Option<u32>,
    /// Put these files in the scripts' folder, with commas between them; FILE#NAME renames one
    #[arg(long, value_name = "FILES", visible_alias = "file", alias = "cacheFile", num_args = 1..)]
    files: Vec<String>,
    /// Give the scripts an environment variable. Repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    cmdenv: Vec<String>,
    /// Set a property of the job. Repeatable
    #[arg(short = 'D', long = "jobconf", value_name = "NAME=VALUE")]
    properties: Vec<String>,
    /// Leave out part files with no records
    #[arg(long = "lazyOutput")]
    lazy_output: bool,
    #[arg(long, hide = true)]
    inputformat: Option<String>,
    #[arg(long, hide = true)]
    outputformat: Option<String>,
    #[arg(long, hide = true, value_parser = ["local", "file:///"])]
    fs: Option<String>,
    #[arg(long, hide = true)]
    io: Option<String>,
    #[arg(long, hide = true, aliases = ["jt", "mapdebug", "reducedebug"], num_args = 1)]
    libjars: Vec<String>,
}

/// Doubles the dash of Hadoop's flags, if these are the arguments of `partita streaming`.
pub fn with_long_flags(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    let command = arguments.iter().skip(1).find(|word| !word.as_encoded_bytes().starts_with(b"-"));
    if command.is_some_and(|command| command == "streaming") {
        for argument in &mut arguments {
            let name = argument.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
            if name.len() > 1 && name.bytes().all(|byte| byte.is_ascii_alphabetic()) && name != "vv" {
                *argument = format!("--{name}").into();
            }
        }
    }
    arguments
}

/// The last part of a class's name, if it is one of Hadoop's own.
fn hadoop_class(name: &str) -> Option<&str> {
    let is_short = ["IdentityMapper", "IdentityReducer", "KeyFieldBasedComparator"].contains(&name);
    if is_short { Some(name) } else { name.strip_prefix("org.apache.hadoop.")?.rsplit('.').next() }
}

fn unsupported(flag: &str, value: &str, help: &str) -> Error {
    Error::usage(format!("{flag} {} is not supported", text::excerpt(value.as_bytes()))).help(help)
}

/// The words of a script's command.
fn command(flag: &str, written: &str) -> Result<Vec<String>> {
    if hadoop_class(written).is_some() || written == AGGREGATE {
        let help = "Partita runs no Java: give a script, such as `cat`, or write a job with a component such as std.sum";
        return Err(unsupported(flag, written, help));
    }
    Ok(command_words(written))
}

/// A path that may be written as a `file:` URL.
fn local_path(written: &str) -> &str {
    let path = written.strip_prefix("file://").or_else(|| written.strip_prefix("file:"));
    path.filter(|path| path.starts_with('/')).unwrap_or(written)
}

/// The name and the path of a file, or of each file in a folder.
fn files_below(name: &str, path: &str) -> Result<Vec<(String, String)>> {
    if !Path::new(path).is_dir() {
        return Ok(vec![(name.into(), path.into())]);
    }
    let entries = WalkDir::new(path)
        .follow_links(true)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()
        .cannot("list", path.as_ref())?;
    let paths = entries
        .iter()
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.path().to_string_lossy());
    Ok(paths.map(|file| (format!("{name}{}", &file[path.len()..]), file.into())).collect())
}

impl HadoopFlags {
    /// The job that the flags describe. The paths of `overrides` are read as Hadoop reads them.
    pub fn job(&self, overrides: &mut Overrides) -> Result<FlagJob> {
        let entries = |path: PathBuf| match path.to_str().filter(|_| !path.exists()) {
            Some(list) => {
                text::list_entries(list, ['{', '}']).map(|entry| local_path(entry).into()).collect()
            }
            None => vec![path],
        };
        overrides.input = std::mem::take(&mut overrides.input).into_iter().flat_map(entries).collect();
        overrides.output = overrides
            .output
            .take()
            .map(|path| path.to_str().map_or(path.clone(), |path| local_path(path).into()));
        self.check_formats()?;
        let (mut job, mut settings) = (FlagJob::new()?, Properties::parse(&self.properties)?);
        job.set("input.format", "lines", "streaming", "")?;
        job.set("input.encoding", Input::NO_ENCODING, "streaming", "")?;
        job.set("input.split_size", SPLIT_SIZE, "streaming", "")?;
        job.set("input.split_compressed", false, "streaming", "")?;
        job.set("output.short_names", true, "streaming", "")?;
        if self.lazy_output {
            job.set("output.skip_empty", true, "-lazyOutput", "")?;
        }
        settings.apply_to_files(&mut job)?;
        let reducers = settings.number("mapreduce.job.reduces")?;
        let is_map_only = self.reducer.as_deref() == Some("NONE");
        let (flag, count) = match self.reduce_tasks {
            _ if is_map_only => ("-reducer", Some(0)),
            Some(count) => ("-numReduceTasks", Some(count.into())),
            None => ("-D", reducers),
        };
        count.iter().try_for_each(|count| job.set("reducers", *count, flag, &count.to_string()))?;
        let comparator = settings.comparator()?;
        if let Some(comparator) = &comparator {
            job.set("comparator", comparator.clone(), "-D", comparator["keys"].as_str().unwrap_or_default())?;
        }
        self.add_partitioner(&mut job, &mut settings)?;
        self.add_scripts(&mut job, &mut settings, comparator)?;
        settings.judge_the_rest()?;
        Ok(job)
    }

    fn check_formats(&self) -> Result<()> {
        let help = "scripts read and write lines of text";
        for (flag, given, class) in [
            ("-inputformat", &self.inputformat, "TextInputFormat"),
            ("-outputformat", &self.outputformat, "TextOutputFormat"),
        ] {
            if let Some(other) = given.as_deref().filter(|name| hadoop_class(name).unwrap_or(name) != class) {
                return Err(unsupported(flag, other, help));
            }
        }
        if !self.libjars.is_empty() {
            log::info!(
                "passed over, since they only serve Hadoop: -libjars, -jt, -mapdebug and -reducedebug"
            );
        }
        self.io.iter().find(|io| *io != "text").map_or(Ok(()), |io| Err(unsupported("-io", io, help)))
    }

    fn add_partitioner(&self, job: &mut FlagJob, settings: &mut Properties) -> Result<()> {
        let (class, options) = (settings.take("mapred.partitioner.class"), settings.key_fields()?);
        let Some(written) = self.partitioner.clone().or(class) else { return Ok(()) };
        match hadoop_class(&written).unwrap_or(&written) {
            "HashPartitioner" => Ok(()),
            "KeyFieldBasedPartitioner" => {
                job.set("partitioner.use", "std.key-fields", "-partitioner", &written)?;
                let keys = options.get("keys").and_then(Value::as_str).unwrap_or_default().to_owned();
                job.set("partitioner.with", options, "-D", &keys)
            }
            _ if written.matches('.').count() == 1 => {
                job.set_text("partitioner.use", "-partitioner", &written)
            }
            _ => Err(unsupported(
                "-partitioner",
                &written,
                "give KeyFieldBasedPartitioner, or a PLUGIN.COMPONENT that `partita plugins` lists",
            )),
        }
    }

    fn add_scripts(
        &self,
        job: &mut FlagJob,
        settings: &mut Properties,
        comparator: Option<Table>,
    ) -> Result<()> {
        let (mut mapper, reducer) = (settings.line_format("map")?, settings.line_format("reduce")?);
        if let Some(written) = &self.combiner {
            // Hadoop runs a combiner as it runs a reducer.
            let mut combiner = reducer.clone();
            combiner.insert("command".into(), command("-combiner", written)?.into());
            combiner.extend(comparator.map(|comparator| ("comparator".into(), comparator.into())));
            mapper.insert("combiner".into(), combiner.into());
        }
        let ignores_status = settings.switch("stream.non.zero.exit.is.failure")? == Some(false);
        let (files, is_aggregate) = (self.files()?, self.reducer.as_deref() == Some(AGGREGATE));
        if is_aggregate {
            job.set_text("reducer.use", "-reducer", "std.value-aggregator")?;
        }
        let is_script = |written: &&String| {
            !is_aggregate && *written != "NONE" && hadoop_class(written) != Some("IdentityReducer")
        };
        for (role, side, written, mut options) in [
            ("mapper", "map", Some(&self.mapper), mapper),
            ("reducer", "reduce", self.reducer.as_ref().filter(is_script), reducer),
        ] {
            let environment = self.environment(settings, side)?;
            let Some(written) = written else { continue };
            let flag = format!("-{role}");
            options.insert("command".into(), command(&flag, written)?.into());
            options.extend(ignores_status.then(|| ("ignore_status".into(), true.into())));
            options.extend((!environment.is_empty()).then(|| ("env".into(), environment.into())));
            job.set(&format!("{role}.use"), "std.exec", &flag, written)?;
            job.set(&format!("{role}.with"), options, &flag, written)?;
            // Even with no files, that gives each script a folder of its own, as Hadoop does.
            job.set(&format!("{role}.with.files"), files.clone(), "-files", &self.files.join(","))?;
        }
        Ok(())
    }

    /// Each file under the name that the scripts know it by.
    fn files(&self) -> Result<Table> {
        let mut files = Table::new();
        for entry in self.files.iter().flat_map(|list| list.split(',')).map(local_path) {
            let entry = entry.trim_end_matches('/');
            let (path, name) =
                entry.rsplit_once('#').unwrap_or((entry, entry.rsplit('/').next().unwrap_or(entry)));
            for (name, path) in files_below(name, path)? {
                if files.insert(name.clone(), path.clone().into()).is_some_and(|other| other != path.into()) {
                    return Err(Error::usage(format!("two files are named `{}`", text::printable(name)))
                        .help("rename one with FILE#NAME"));
                }
            }
        }
        Ok(files)
    }

    /// The variables of the scripts on the `map` or the `reduce` side.
    fn environment(&self, settings: &mut Properties, side: &str) -> Result<Table> {
        let mut environment = settings.environment(side)?;
        for variable in &self.cmdenv {
            let (name, value) = variable
                .split_once('=')
                .ok_or_else(|| Error::usage("-cmdenv needs a name, `=` and a value"))?;
            let refused = |why| Error::usage(format!("-cmdenv {}: {why}", text::printable(name)));
            environment.insert(name.into(), settings.expand(value, true).map_err(refused)?.into());
        }
        Ok(environment)
    }
}
