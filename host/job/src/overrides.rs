//! Applies the flags that override a job file. An error in a flag's value points at the flag.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use partita_runtime::error::{Error, Place, Result};
use partita_runtime::limits::MAX_JOB_NESTING;
use partita_runtime::text;

use super::InputPath;
use super::source::Source;
use super::tree::{Content, Node};

/// The flags that change a job. Their paths are relative to the working folder.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct Overrides {
    /// Read this file, folder or glob instead of the job's `paths`; `-` is standard input. Repeatable
    #[arg(long, value_name = "PATH")]
    pub input: Vec<PathBuf>,
    /// Write the result to this folder; `-` is standard output
    #[arg(short, long, value_name = "DIR", long_help = include_str!("help/output.txt"))]
    pub output: Option<PathBuf>,
    /// Use this many reducers: a number, 0 for a map-only job, or `auto`
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub reducers: Option<String>,
    /// Look for plugins in this folder first. Repeatable
    #[arg(long, value_name = "DIR")]
    pub plugins: Vec<PathBuf>,
    /// Set any key of the job, as in `output.sync=false`. Repeatable
    #[arg(long, value_name = "KEY=VALUE", long_help = include_str!("help/set.txt"))]
    pub set: Vec<String>,
}

const SET: &str = "--set";

/// One part of a dotted key, and its span.
type KeyPart<'a> = (&'a str, Range<usize>);

impl Overrides {
    /// Applies `--set` and `--reducers` to the tree. The flags that take paths are read separately, since a
    /// path need not be UTF-8.
    pub(super) fn apply(&self, root: &mut Node) -> Result<()> {
        for assignment in &self.set {
            assign_written(root, "", SET, assignment)?;
        }
        let paths = [
            ("input", "paths", "--input", self.input.first()),
            ("output", "path", "--output", self.output.as_ref()),
        ];
        for (table, key, flag, path) in paths {
            let tables = root.get(table).map_or(&[][..], Node::items);
            let lost =
                Vec::from_iter(tables.iter().filter_map(|table| table.get(key)).flat_map(Node::set_by_flags));
            if let Some(path) = path {
                warn_of_lost(&lost, &path_flag(flag, path)?.0);
            }
        }
        if let Some(reducers) = &self.reducers {
            // Among steps, the last one's reducers make the result's files.
            let last = root.get("step").filter(|steps| matches!(steps.content, Content::List(_)));
            let last = last.map(|steps| steps.items().len().to_string());
            let parts =
                last.iter().flat_map(|number| ["step", number]).chain(["reducers"]).map(|part| (part, 0..0));
            assign_value(root, &Vec::from_iter(parts), &Rc::new(Source::flag("--reducers", reducers)?), 0)?;
        }
        Ok(())
    }

    /// Whether some flag gives the number of reducers.
    pub fn sets_reducers(&self) -> bool {
        self.reducers.is_some()
            || self.set.iter().any(|set| set.split_once('=').is_some_and(|(key, _)| key.trim() == "reducers"))
    }

    pub(super) fn input_paths(&self) -> Result<Vec<InputPath>> {
        let paths = self.input.iter().map(|path| {
            let (source, place) = path_flag("--input", path)?;
            Ok(InputPath { written: path.clone(), folder: source.folder, place })
        });
        paths.collect()
    }

    pub(super) fn output_path(&self) -> Result<Option<(PathBuf, Place)>> {
        let resolved =
            |path| path_flag("--output", path).map(|(source, place)| (source.resolve_output(path), place));
        self.output.as_deref().map(resolved).transpose()
    }

    pub(super) fn plugin_folders(&self) -> Result<Vec<PathBuf>> {
        self.plugins.iter().map(|path| Ok(path_flag("--plugins", path)?.0.resolve(path))).collect()
    }
}

fn path_flag(name: &str, path: &Path) -> Result<(Source, Place)> {
    let source = Source::flag(name, &text::path(path))?;
    let place = source.place(0..source.text.len());
    Ok((source, place))
}

/// Applies the `KEY=VALUE` of `flag` below the table with this dotted key, which is empty for the whole job.
pub(super) fn assign_written(root: &mut Node, table: &str, flag: &str, assignment: &str) -> Result<()> {
    let source = Rc::new(Source::flag(flag, assignment)?);
    let Some((key, _)) = assignment.split_once('=').filter(|(key, _)| !key.trim().is_empty()) else {
        let example = if table.is_empty() { "output.sync=false" } else { "NAME=VALUE" };
        return Err(Error::usage(format!("{flag} needs a key, `=` and a value"))
            .at(&source.place(0..assignment.len()))
            .help(format!("for example: {flag} {example}")));
    };
    if key.split('.').count() > MAX_JOB_NESTING {
        return Err(Error::usage(format!("a key may have at most {MAX_JOB_NESTING} parts"))
            .at(&source.place(0..key.len())));
    }
    let mut start = 0;
    let parts = key.split('.').map(|part| {
        let span = start..start + part.len();
        start = span.end + 1;
        (part.trim(), span)
    });
    let tables = table.split_terminator('.').map(|part| (part, 0..key.len()));
    assign_value(root, &tables.chain(parts).collect::<Vec<_>>(), &source, key.len() + 1)
}

/// Sets a key to a flag's argument from `start` on, which is TOML or else text.
fn assign_value(root: &mut Node, parts: &[KeyPart], source: &Rc<Source>, start: usize) -> Result<()> {
    let value = start..source.text.len();
    let content = |key: &str| {
        Node::flag_value(source, key, value.clone())
            .unwrap_or_else(|| Content::Scalar(source.text[start..].into()))
    };
    assign(root, parts, source, value.clone(), &content)
}

/// Sets the key that `parts` name below `node`, and makes any missing tables. In a list, a number from 1
/// picks an item, and a name applies to every item. `content` makes the value of a key.
pub(super) fn assign(
    node: &mut Node,
    parts: &[KeyPart],
    source: &Rc<Source>,
    value: Range<usize>,
    content: &dyn Fn(&str) -> Content,
) -> Result<()> {
    let Some(((name, span), rest)) = parts.split_first() else {
        let old = Node { content: std::mem::replace(&mut node.content, content(&node.key)), ..node.clone() };
        (node.source, node.span) = (source.clone(), value);
        keep_flags(&old, node);
        return Ok(());
    };
    make_room_for_options(node);
    let error = |message: String| Error::usage(message).at(&source.place(span.clone()));
    let key = text::printable(&node.key);
    match (&mut node.content, name.parse::<usize>()) {
        (Content::List(items), Ok(number)) => {
            let count = items.len();
            let item = items.get_mut(number.wrapping_sub(1));
            let item = item.ok_or_else(|| error(format!("`{key}` has {count} entries, numbered from 1")))?;
            assign(item, rest, source, value, content)
        }
        (Content::List(items), Err(_)) => {
            items.iter_mut().try_for_each(|item| assign(item, parts, source, value.clone(), content))
        }
        (Content::Table(entries), _) => {
            let known = entries.iter().position(|entry| entry.key == *name);
            if let Some(index) = known.filter(|_| rest.is_empty()) {
                entries[index].key_span = span.clone();
            }
            let index = known.unwrap_or_else(|| {
                entries.push(Node {
                    key: (*name).into(),
                    key_span: span.clone(),
                    span: span.clone(),
                    source: source.clone(),
                    content: Content::Table(Vec::new()),
                });
                entries.len() - 1
            });
            assign(&mut entries[index], rest, source, value, content)
        }
        (Content::Scalar(_), _) => Err(error(format!("`{key}` is not a table, so it has no keys to set"))),
    }
}

/// A component given as plain text has nowhere to put options, so it becomes a table.
fn make_room_for_options(node: &mut Node) {
    if matches!((&*node.key, &node.content), ("mapper" | "partitioner" | "reducer", Content::Scalar(_))) {
        node.content = Content::Table(vec![Node { key: "use".into(), ..node.clone() }]);
    }
}

/// Sees to it that no flag is silently lost where `new` replaces `old`. A key that a flag of its own has set, such as
/// `--where`, stays unless `new` has that very key. Any other flag that no longer counts gets a warning.
fn keep_flags(old: &Node, new: &mut Node) {
    let flags = old.set_by_flags();
    if flags.is_empty() || new.source.flag_name().is_none() {
        return;
    }
    if old.entries().is_ok() {
        make_room_for_options(new);
    }
    let winner = new.source.clone();
    // The options of a component that a flag has named are not for another.
    let named = old.get("use").filter(|name| name.source.flag_name().is_some_and(|flag| flag != SET));
    let is_another = named.zip(new.get("use")).is_some_and(|(old, new)| old.plain() != new.plain());
    let (Ok(entries), Content::Table(new_entries), false) = (old.entries(), &mut new.content, is_another)
    else {
        if old.plain() != new.plain() {
            warn_of_lost(&flags, &winner);
        }
        return;
    };
    for entry in entries {
        if let Some(new_entry) = new_entries.iter_mut().find(|new_entry| new_entry.key == entry.key) {
            keep_flags(entry, new_entry);
        } else if !entry.set_by_flags().iter().any(|flag| flag.source.flag_name() != Some(SET)) {
            warn_of_lost(&entry.set_by_flags(), &winner);
        } else {
            new_entries.push(entry.clone());
        }
    }
}

fn warn_of_lost(flags: &[&Node], winner: &Source) {
    let mut lost = Vec::from_iter(flags.iter().map(|flag| flag.source.as_typed()));
    lost.dedup();
    lost.iter().for_each(|lost| log::warn!("{lost} has no effect, since {} replaces it", winner.as_typed()));
}
