//! Turns a job's tree into a [`Job`]: checks every key, and fills in the defaults. An unknown key is an
//! error.

use partita_runtime::error::{Error, Place, Result};
use partita_runtime::limits::{MAX_RECORD_SIZE, MAX_REDUCERS, MAX_SPLIT_SIZE};
use partita_runtime::text;
use partita_std::KeyFields;
use partita_table::DataType;
use partita_table::notation::Notation;

use super::build_output::{output, place_rows};
use super::build_steps;
use super::keys::{COMPARATOR, COMPONENT, INPUT, Keys, OUTPUT, TOP};
use super::tree::{Content, Node};
use super::{ComponentUse, Format, Input, InputPath, Job, JobOption, Overrides, Reducers};

pub(super) fn job(root: &Node, overrides: &Overrides) -> Result<Job> {
    check_keys(root, &TOP)?;
    let mut plugin_folders = overrides.plugin_folders()?;
    for folder in root.get("plugins").map_or(&[][..], Node::items) {
        plugin_folders.push(folder.absolute_path()?);
    }
    // `[input]` and `[output]` may be missing if flags give their paths.
    let empty_table = Node { content: Content::Table(Vec::new()), ..root.clone() };
    let input = root.get("input").unwrap_or(&empty_table);
    let mut job = match root.get("step") {
        Some(tables) => build_steps::steps(root, tables, input, overrides)?,
        None => step(root, inputs(input, root, &[], overrides)?)?,
    };
    job.output = output(root.get("output").unwrap_or(&empty_table), overrides)?;
    place_rows(root.get("output").unwrap_or(&empty_table), &mut job)?;
    job.folder.clone_from(&root.source.folder);
    job.plugin_folders = plugin_folders;
    for earlier in &mut job.earlier_steps {
        (earlier.folder, earlier.plugin_folders) = (job.folder.clone(), job.plugin_folders.clone());
    }
    Ok(job)
}

/// Reads the keys of one step from `table`. What all steps share is left empty.
pub(super) fn step(table: &Node, inputs: Vec<Input>) -> Result<Job> {
    Ok(Job {
        folder: Default::default(),
        reducers: read(table, "reducers", reducers)?.unwrap_or(Reducers::Count(1)),
        reducers_place: table.get("reducers").unwrap_or(table).place(),
        states_reducers: table.get("reducers").is_some(),
        plugin_folders: Vec::new(),
        partitioner: read(table, "partitioner", component)?.unwrap_or_else(|| ComponentUse::built_in("hash")),
        reducer: read(table, "reducer", component)?.unwrap_or_else(|| ComponentUse::built_in("identity")),
        comparator: read(table, "comparator", comparator)?,
        output: Default::default(),
        inputs,
        name: read(table, "name", Node::text)?.map(String::from),
        earlier_steps: Vec::new(),
        later_uses: None,
        settled_types: Default::default(),
        function_pins: Default::default(),
    })
}

/// Parses the value of `key`, if the table has one.
pub(super) fn read<'a, T>(
    table: &'a Node,
    key: &str,
    parse: impl FnOnce(&'a Node) -> Result<T>,
) -> Result<Option<T>> {
    table.get(key).map(parse).transpose()
}

pub(super) fn check_keys(table: &Node, keys: &Keys) -> Result<()> {
    let Some(unknown) = table.entries()?.iter().find(|entry| !keys.has(&entry.key)) else {
        return Ok(());
    };
    let key = text::excerpt(unknown.key.as_bytes());
    let nearest = text::nearest(&key, keys.names());
    let elsewhere = [TOP, INPUT, OUTPUT, COMPONENT].into_iter().find(|other| other.has(&key));
    let help = match (nearest, elsewhere) {
        (Some(name), _) if is_one_letter_off(name, &key) => format!("did you mean `{name}`?"),
        (_, Some(other)) if *keys != COMPONENT || other == TOP => {
            format!("`{key}` belongs {}", other.location)
        }
        (Some(name), None) => format!("did you mean `{name}`?"),
        _ if *keys == COMPONENT => format!("options go in `with`: with = {{ {key} = ... }}"),
        _ => format!("the keys here are `{}`", Vec::from_iter(keys.names()).join("`, `")),
    };
    let within = if table.key.is_empty() { String::new() } else { format!(" in [{}]", table.key) };
    Err(Error::usage(format!("unknown key `{key}`{within}")).at(&unknown.key_place()).help(help))
}

/// A near miss beats an exact key of another table: `path` under `[input]` is a typo for `paths`, though it
/// is also a key of `[output]`.
fn is_one_letter_off(nearest: &str, key: &str) -> bool {
    strsim::levenshtein(nearest, key) <= 1
}

fn reducers(node: &Node) -> Result<Reducers> {
    match (node.count(), node.text()) {
        (Ok(count), _) if count <= MAX_REDUCERS.into() => Ok(Reducers::Count(count as u32)),
        (_, Ok("auto")) => Ok(Reducers::Auto),
        _ => {
            Err(node
                .expected(&format!("a whole number from 0 to {MAX_REDUCERS} without quotes, or \"auto\"")))
        }
    }
}

fn comparator(table: &Node) -> Result<(KeyFields, Place)> {
    check_keys(table, &COMPARATOR)?;
    let keys = table
        .get("keys")
        .ok_or_else(|| table.error("[comparator] has no `keys`").help("add keys = \"-k1,1 -k2,2nr\""))?;
    let fields = KeyFields::parse(keys.text()?, read(table, "separator", Node::text)?.unwrap_or("\t"));
    Ok((fields.map_err(|why| keys.error(text::printable(why)))?, keys.place()))
}

/// Reads a component, given as a table of `use` and `with`, or as just the text of `use`.
fn component(node: &Node) -> Result<ComponentUse> {
    let name = if node.text().is_ok() {
        node
    } else {
        check_keys(node, &COMPONENT)?;
        let missing =
            || node.error(format!("[{}] has no `use`", node.key)).help("add use = \"PLUGIN.COMPONENT\"");
        node.get("use").ok_or_else(missing)?
    };
    let is_name = |part: &str| !part.is_empty() && !part.contains(|c: char| c == '/' || c.is_whitespace());
    let written = name.text()?;
    let (plugin, component) = written
        .split_once('.')
        .filter(|(plugin, component)| {
            is_name(plugin) && is_name(component) && text::printable(written) == written
        })
        .ok_or_else(|| {
            name.expected("\"PLUGIN.COMPONENT\", such as \"std.fields\"")
                .help("`partita plugins` lists them; a plugin's folder goes in `plugins` or --plugins")
        })?;
    Ok(ComponentUse {
        plugin: plugin.into(),
        component: component.into(),
        options: options(node)?,
        version: read(node, "version", Node::text)?.map(String::from),
        sha256: read(node, "sha256", sha256)?,
        place: Some(name.place()),
    })
}

fn sha256(node: &Node) -> Result<String> {
    let hash =
        node.text().ok().filter(|hash| hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()));
    hash.map(str::to_ascii_lowercase)
        .ok_or_else(|| node.expected("64 hexadecimal digits in quotes, as a run's summary shows them"))
}

/// Reads a mapper, whose table may give the default one its options.
pub(super) fn mapper(node: &Node) -> Result<ComponentUse> {
    if node.text().is_ok() || ["use", "version", "sha256"].iter().any(|key| node.get(key).is_some()) {
        return component(node);
    }
    check_keys(node, &COMPONENT)?;
    Ok(ComponentUse { options: options(node)?, ..Input::new(Vec::new()).mapper })
}

fn options(component: &Node) -> Result<Vec<JobOption>> {
    let option = |option: &Node| JobOption {
        name: option.key.clone(),
        value: option.plain(),
        folder: option.source.folder.clone(),
        place: option.key_place(),
    };
    Ok(read(component, "with", Node::entries)?.unwrap_or_default().iter().map(option).collect())
}

/// Reads the inputs of the `step` that follows the `earlier` ones.
pub(super) fn inputs(node: &Node, step: &Node, earlier: &[Job], overrides: &Overrides) -> Result<Vec<Input>> {
    let (tables, mapper) = (node.items(), read(step, "mapper", mapper)?);
    let given = overrides.input_paths()?;
    if tables.is_empty() {
        return Err(node.expected("at least one table"));
    }
    if let (Some(path), 2..) = (given.first(), tables.len()) {
        return Err(Error::usage(format!(
            "--input is ambiguous: the job has {} [[input]] tables",
            tables.len()
        ))
        .at(&path.place)
        .help("say which, as in --set input.1.paths=PATH"));
    }
    let flags = step.get("mapper").map(Node::set_by_flags).unwrap_or_default();
    if let Some(flag) = flags.first().filter(|_| tables.iter().all(|table| table.get("mapper").is_some())) {
        return Err(flag
            .error(format!("{} would have no effect, since each input has a mapper of its own", flag.source.as_typed()))
            .help("set the input's own mapper, as in --set input.mapper.with.OPTION=VALUE, or give the input none"));
    }
    let inputs = tables
        .iter()
        .map(|table| input(table, mapper.as_ref(), earlier, &given))
        .collect::<Result<Vec<_>>>()?;
    let mut stdins =
        inputs.iter().flat_map(|input| &input.paths).filter(|path| path.written.as_os_str() == "-");
    match stdins.nth(1) {
        Some(again) => Err(Error::usage("standard input can be read only once").at(&again.place)),
        None => Ok(inputs),
    }
}

fn input(table: &Node, mapper: Option<&ComponentUse>, earlier: &[Job], given: &[InputPath]) -> Result<Input> {
    check_keys(table, &INPUT)?;
    let of_step = read(table, "step", |name| build_steps::named_input(name, table, earlier))?;
    let written = table.get("paths").map_or(&[][..], Node::items).iter().map(|path| {
        Ok(InputPath {
            written: path.path()?.into(),
            folder: path.source.folder.clone(),
            place: path.place(),
        })
    });
    let written = written.collect::<Result<Vec<_>>>()?;
    let paths = if given.is_empty() { written } else { given.to_vec() };
    if paths.is_empty() && of_step.is_none() {
        return Err(table
            .get("paths")
            .unwrap_or(table)
            .error("the job names no input")
            .help("add paths = [\"FILE\"] under [input], or pass --input FILE"));
    }
    let defaults = of_step.unwrap_or_else(|| Input::new(paths));
    let mapper = read(table, "mapper", self::mapper)?.or_else(|| mapper.cloned()).unwrap_or(defaults.mapper);
    let formats = [
        ("lines", Format::Lines),
        ("csv", Format::Csv),
        ("jsonl", Format::Jsonl),
        ("parquet", Format::Parquet),
        ("arrow", Format::Arrow),
    ];
    let stated_quote = read(table, "quote", csv_mark)?;
    let quote = stated_quote.unwrap_or(defaults.quote);
    let nulls =
        table.get("null").map_or(&[][..], Node::items).iter().map(|null| null.text().map(String::from));
    Ok(Input {
        paths: defaults.paths,
        step: defaults.step,
        is_own: defaults.is_own,
        format: read(table, "format", |node| node.choice(&formats))?,
        quote,
        quote_is_explicit: stated_quote.is_some(),
        // A quote written twice is always one quote, so naming it as the escape adds nothing.
        escape: read(table, "escape", csv_mark)?.flatten().filter(|escape| Some(*escape) != quote),
        nulls: nulls.collect::<Result<_>>()?,
        skip_lines: read(table, "skip_lines", Node::count)?.unwrap_or(0),
        header: read(table, "header", Node::boolean)?.unwrap_or(false),
        with_words: Vec::new(),
        remembered: defaults.remembered,
        kept_columns: Vec::new(),
        declared: Vec::new(),
        version: read(table, "version", Node::count)?,
        skips_folders: false,
        guesses_members: false,
        header_is_explicit: table.get("header").is_some(),
        types: read(table, "types", |types| stated::<DataType>(types, false))?.unwrap_or_default(),
        notations: read(table, "types", |types| stated::<Notation>(types, true))?.unwrap_or_default(),
        encoding: read(table, "encoding", encoding)?,
        max_bad_records: read(table, "max_bad_records", Node::count)?.unwrap_or(0),
        split_size: read(table, "split_size", |node| node.size(1..=MAX_SPLIT_SIZE))?
            .unwrap_or(defaults.split_size),
        split_compressed: read(table, "split_compressed", Node::boolean)?.unwrap_or(true),
        max_record_size: read(table, "max_record_size", |node| node.size(1..=MAX_RECORD_SIZE))?
            .unwrap_or(defaults.max_record_size),
        mapper,
        replaces: None,
    })
}

/// Reads a CSV quote or escape character. Empty text means that there is none.
fn csv_mark(node: &Node) -> Result<Option<u8>> {
    match node.text()?.as_bytes() {
        [] => Ok(None),
        &[mark] if mark.is_ascii_punctuation() && !partita_csv::sniff::USUAL_DELIMITERS.contains(&mark) => {
            Ok(Some(mark))
        }
        _ => Err(node.expected(r#"one mark that is no delimiter, such as '"' or '\', or "" for none"#)),
    }
}

fn encoding(node: &Node) -> Result<String> {
    let label = node.text()?;
    match encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()) {
        Some(_) => Ok(label.into()),
        None if label == Input::NO_ENCODING => Ok(label.into()),
        None => Err(node.error(format!("unknown encoding `{}`", text::excerpt(label.as_bytes()))).help(
            "use a WHATWG label, such as \"utf-8\", \"utf-16le\", \"windows-1252\", \"gbk\" or \"shift_jis\"",
        )),
    }
}

/// Reads those entries of `types` that are notations, or else the others.
fn stated<T: std::str::FromStr<Err = &'static str>>(
    table: &Node,
    are_notations: bool,
) -> Result<Vec<(String, T)>> {
    let column = |node: &Node| {
        Ok((node.key.clone(), node.text()?.parse().map_err(|expected| node.expected(expected))?))
    };
    let entries = table.entries()?.iter();
    entries.filter(|node| node.text().is_ok_and(Notation::is_named) == are_notations).map(column).collect()
}
