//! The properties that `-D` sets. Each either shapes the job, only tunes Hadoop, is the user's own, or is refused.

use std::collections::{BTreeMap, BTreeSet};

use partita_job::FlagJob;
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use toml::Table;

use super::{hadoop_class, variables};

/// Hadoop's older names, each with today's.
const RENAMED: &[(&str, &str)] = &[
    ("map.output.key.field.separator", KEY_FIELD_SEPARATOR),
    ("mapred.job.name", "mapreduce.job.name"),
    ("mapred.map.child.env", "mapreduce.map.env"),
    ("mapred.map.tasks", "mapreduce.job.maps"),
    ("mapred.max.split.size", "mapreduce.input.fileinputformat.split.maxsize"),
    ("mapred.min.split.size", "mapreduce.input.fileinputformat.split.minsize"),
    ("mapred.output.compress", "mapreduce.output.fileoutputformat.compress"),
    ("mapred.output.compression.codec", "mapreduce.output.fileoutputformat.compress.codec"),
    ("mapred.output.compression.type", "mapreduce.output.fileoutputformat.compress.type"),
    ("mapred.output.key.comparator.class", "mapreduce.job.output.key.comparator.class"),
    ("mapred.reduce.child.env", "mapreduce.reduce.env"),
    ("mapred.reduce.tasks", "mapreduce.job.reduces"),
    ("mapred.text.key.comparator.options", "mapreduce.partition.keycomparator.options"),
    ("mapred.text.key.partitioner.options", "mapreduce.partition.keypartitioner.options"),
    ("mapred.textoutputformat.separator", "mapreduce.output.textoutputformat.separator"),
];
/// The variables of both sides, unless a side has its own.
const CHILD_ENVIRONMENT: &str = "mapred.child.env";
const KEY_FIELD_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";

/// How the names of Hadoop's own properties start. Any other is for the user's scripts.
const HADOOP: &[&str] =
    &["mapreduce.", "mapred.", "stream.", "fs.", "io.", "hadoop.", "textinputformat.", "key.value."];
/// How the names of Java's and YARN's properties start. A value may refer to these.
const JAVA: &[&str] =
    &["user.", "java.", "os.", "yarn.", "dfs.", "file.separator", "line.separator", "path.separator"];
/// How the names start that change where and how fast Hadoop works, but not what it writes.
const TUNING_STARTS: &[&str] = &[
    "dfs.",
    "ipc.",
    "yarn.",
    "io.sort.",
    "io.file.",
    "hadoop.tmp.",
    "fs.permissions.",
    "mapred.child.",
    "mapred.create.symlink",
    "mapred.fairscheduler.",
    "mapred.input.dir.recursive",
    "mapred.job.map.",
    "mapred.job.reduce.",
    "mapred.job.reuse.",
    "mapred.job.shuffle.",
    "mapred.job.tracker",
    "mapred.queue.",
    "mapreduce.job.queue.",
    "mapreduce.job.split.metainfo.",
    "mapreduce.job.user.classpath.",
    "mapreduce.jobtracker.",
    "stream.memory.limit",
    // Only Hadoop's newer input formats obey this one, and Streaming uses the older.
    "mapreduce.input.fileinputformat.split.maxsize",
    "mapred.compress.map.",
    "mapred.job.priority",
    "mapred.job.queue.",
    "mapred.map.output.compress",
    "mapred.map.tasks.",
    "mapred.reduce.slowstart.",
    "mapred.reduce.parallel.",
    "mapreduce.am.",
    "mapreduce.client.",
    "mapreduce.cluster.",
    "mapreduce.fileoutputcommitter.algorithm.",
    "mapreduce.framework.name",
    "mapreduce.input.fileinputformat.input.dir.recursive",
    "mapreduce.job.acl-",
    "mapreduce.job.counters.",
    "mapreduce.job.jvm.",
    "mapreduce.job.maps",
    "mapreduce.job.name",
    "mapreduce.job.priority",
    "mapreduce.job.queuename",
    "mapreduce.job.reduce.slowstart.",
    "mapreduce.job.running.",
    "mapreduce.job.tags",
    "mapreduce.job.ubertask.",
    "mapreduce.map.output.compress",
    "mapreduce.map.sort.",
    "mapreduce.output.fileoutputformat.compress.type",
    "mapreduce.reduce.input.buffer.",
    "mapreduce.reduce.merge.",
    "mapreduce.reduce.shuffle.",
    "mapreduce.task.io.",
    "mapreduce.task.profile",
    "stream.jobconf.truncate.",
];
const TUNING_ENDS: &[&str] = &[
    ".memory.mb",
    ".java.opts",
    ".cpu.vcores",
    ".speculative",
    ".speculative.execution",
    ".maxattempts",
    ".max.attempts",
    ".timeout",
    ".log.level",
    ".tasks.maximum",
];

/// Properties that may be set to what Partita does anyway.
const DEFAULTS: &[(&str, &str)] = &[
    ("fs.default.name", "file:///"),
    ("fs.defaultFS", "file:///"),
    ("stream.map.input", "text"),
    ("stream.map.input.ignoreKey", "true"),
    ("stream.map.output", "text"),
    ("stream.reduce.input", "text"),
    ("stream.reduce.output", "text"),
];

pub struct Properties {
    /// Each value under today's name.
    values: BTreeMap<String, String>,
    /// The names that have shaped the job.
    taken: BTreeSet<String>,
}

fn refused(name: &str, why: &str) -> Error {
    Error::usage(format!("-D {}: {why}", text::printable(name)))
}

fn is_tuning(name: &str) -> bool {
    TUNING_STARTS.iter().any(|start| name.starts_with(start))
        || is_hadoops(name) && TUNING_ENDS.iter().any(|end| name.ends_with(end))
}

/// Today's name of a property.
fn renamed(name: &str) -> &str {
    RENAMED.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new)
}

fn is_hadoops(name: &str) -> bool {
    HADOOP.iter().any(|start| name.starts_with(start))
}

impl Properties {
    pub fn parse(properties: &[String]) -> Result<Self> {
        let mut values = BTreeMap::new();
        for property in properties {
            let (name, value) =
                property.split_once('=').ok_or_else(|| refused(property, "it needs `=` and a value"))?;
            values.insert(renamed(name.trim()).into(), value.into());
        }
        let written = Self { values, taken: BTreeSet::new() };
        let expanded = written.values.iter().map(|(name, value)| {
            let matters = !is_tuning(name) || name.starts_with(CHILD_ENVIRONMENT);
            Ok((name.clone(), written.expand(value, matters).map_err(|why| refused(name, &why))?))
        });
        Ok(Self { values: expanded.collect::<Result<_>>()?, taken: BTreeSet::new() })
    }

    /// Expands `${name}` in a value. As in Hadoop, a name that nothing has set stays as it is written. If the value `matters`,
    /// a name that Hadoop itself would have set is an error.
    pub fn expand(&self, value: &str, matters: bool) -> Result<String, String> {
        match variables::expand_properties(value, |name| self.values.get(renamed(name)).cloned())? {
            (_, Some(name))
                if matters && (is_hadoops(&name) || JAVA.iter().any(|start| name.starts_with(start))) =>
            {
                let name = text::printable(name);
                Err(format!(
                    "only Hadoop knows `${{{name}}}`: write its value, or a variable, as in `${{env.USER}}`"
                ))
            }
            (value, _) => Ok(value),
        }
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.taken.insert(name.into());
        self.values.get(name).cloned()
    }

    pub fn number(&mut self, name: &str) -> Result<Option<i64>> {
        self.take(name)
            .map(|value| value.trim().parse().map_err(|_| refused(name, "it must be a whole number")))
            .transpose()
    }

    pub fn switch(&mut self, name: &str) -> Result<Option<bool>> {
        let parse = |value: String| {
            value.trim().to_ascii_lowercase().parse().map_err(|_| refused(name, "it must be true or false"))
        };
        self.take(name).map(parse).transpose()
    }

    /// Sets the keys of `[input]` and `[output]`.
    pub fn apply_to_files(&mut self, job: &mut FlagJob) -> Result<()> {
        if let Some(least) = self.number("mapreduce.input.fileinputformat.split.minsize")? {
            job.set("input.split_size", least.max(super::SPLIT_SIZE), "-D", &least.to_string())?;
        }
        if let Some(separator) = self.take("mapreduce.output.textoutputformat.separator") {
            job.set_text("output.separator", "-D", &separator)?;
        }
        let name = "mapreduce.output.fileoutputformat.compress.codec";
        let class = self.take(name).unwrap_or_default();
        if self.switch("mapreduce.output.fileoutputformat.compress")? == Some(true) {
            let codec = match hadoop_class(class.trim()) {
                Some("GzipCodec") => "gzip",
                Some("ZStandardCodec") => "zstd",
                _ => {
                    return Err(refused(
                        name,
                        "it must be org.apache.hadoop.io.compress.GzipCodec or ZStandardCodec",
                    ));
                }
            };
            job.set("output.compress", codec, "-D", &class)?;
        }
        Ok(())
    }

    /// The `[comparator]` table, if keys are not sorted by their bytes.
    pub fn comparator(&mut self) -> Result<Option<Table>> {
        let name = "mapreduce.job.output.key.comparator.class";
        let keys = self.take("mapreduce.partition.keycomparator.options");
        match self.take(name) {
            Some(class) if hadoop_class(class.trim()) == Some("KeyFieldBasedComparator") => {
                Ok(keys.map(|keys| self.fields(Some(keys))))
            }
            Some(_) => Err(refused(name, "only KeyFieldBasedComparator is supported")),
            None => {
                keys.inspect(|_| {
                    log::warn!("as in Hadoop, the comparator's options do nothing without -D {name}")
                });
                Ok(None)
            }
        }
    }

    /// The options of `std.key-fields`.
    pub fn key_fields(&mut self) -> Result<Table> {
        let keys = self.take("mapreduce.partition.keypartitioner.options");
        let first_fields = self.number("num.key.fields.for.partition")?;
        Ok(self.fields(
            first_fields.map(|count| if count > 0 { format!("-k1,{count}") } else { String::new() }).or(keys),
        ))
    }

    fn fields(&mut self, keys: Option<String>) -> Table {
        let entries = [("keys", keys), ("separator", self.take(KEY_FIELD_SEPARATOR))];
        entries.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
    }

    /// The options of `std.exec` that say how the lines of the `map` or the `reduce` side are divided.
    pub fn line_format(&mut self, side: &str) -> Result<Table> {
        let mut options = Table::new();
        options.extend(
            self.take(&format!("stream.{side}.output.field.separator"))
                .map(|text| ("separator".into(), text.into())),
        );
        options.extend(
            self.number(&format!("stream.num.{side}.output.key.fields"))?
                .map(|count| ("key_fields".into(), count.into())),
        );
        // A mapper of text gets no key, so its input has no separator.
        let input_separator =
            self.take(&format!("stream.{side}.input.field.separator")).filter(|_| side == "reduce");
        options.extend(input_separator.map(|text| ("input_separator".into(), text.into())));
        Ok(options)
    }

    /// The variables that properties give the scripts of the `map` or the `reduce` side: those that they set, and then each
    /// property itself under both of its names. `std.exec` knows the true numbers of mappers and reducers.
    pub fn environment(&mut self, side: &str) -> Result<Table> {
        let own = format!("mapreduce.{side}.env");
        let lists = [&*own, CHILD_ENVIRONMENT].map(|name| Some((name, self.take(name)?)));
        let (name, list) = lists.into_iter().flatten().next().unwrap_or_default();
        let mut set = variables::assignments(&list).map_err(|entry| {
            refused(name, &format!("`{}` is not NAME=VALUE", text::excerpt(entry.as_bytes())))
                .help(format!("for a value with a comma, write -D {own}.NAME=VALUE"))
        })?;
        for (name, value) in &self.values {
            if let Some(variable) = name.strip_prefix(&own).and_then(|rest| rest.strip_prefix('.')) {
                set.insert(variable.into(), value.clone());
                self.taken.insert(name.clone());
            }
        }
        let expanded = |(name, value): (&String, &String)| {
            let another = |other: &str| {
                Some(variables::expand_variables(set.get(other).filter(|_| other != name)?, |_| None))
            };
            (name.clone(), variables::expand_variables(value, another).into())
        };
        let set = set.iter().map(expanded);
        let given = self
            .values
            .iter()
            .filter(|(name, _)| !["mapreduce.job.maps", "mapreduce.job.reduces"].contains(&name.as_str()));
        let properties = given.flat_map(|(name, value)| {
            let names =
                RENAMED.iter().filter(move |(_, new)| new == name).map(|(old, _)| *old).chain([&**name]);
            names.map(|name| (name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), value.as_str().into()))
        });
        Ok(set.chain(properties).collect())
    }

    /// Refuses any of Hadoop's properties that has not been taken and might change the result.
    pub fn judge_the_rest(&self) -> Result<()> {
        let rest = self
            .values
            .iter()
            .filter(|(name, value)| !self.taken.contains(*name) && !DEFAULTS.contains(&(name, value)));
        let rest = rest.map(|(name, _)| name.as_str());
        let (tuning, others): (Vec<_>, Vec<_>) = rest.partition(|name| is_tuning(name));
        if let Some(name) = others.into_iter().find(|name| is_hadoops(name)) {
            let help = match self.taken.iter().find(|known| strsim::levenshtein(known, name) <= 2) {
                Some(nearest) => format!("did you mean {nearest}?"),
                None => "leave it out; if only your scripts read it, pass it with -cmdenv".into(),
            };
            return Err(refused(name, "it is not supported, and might change the result").help(help));
        } else if !tuning.is_empty() {
            log::info!("passed over, since they only tune Hadoop: {}", text::printable(tuning.join(", ")));
        }
        Ok(())
    }
}
