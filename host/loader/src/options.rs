//! Checks a job's `with` table against the options that a component describes.

use std::fs;
use std::io;
use std::path::PathBuf;

use partita_job::{ComponentUse, JobOption};
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use toml::Value;

use super::{OptionInfo, OptionKind, offer, placed};

/// An option that names a file.
#[derive(Debug, Clone)]
pub struct FileOption {
    /// The option's key.
    pub name: String,
    /// The file's name in an option of several files.
    pub entry: Option<String>,
    /// The file, absolute.
    pub path: PathBuf,
}

/// An option's value, as the component will get it.
#[derive(Debug)]
pub(super) enum Checked<'a> {
    AsWritten(&'a Value),
    Float(f64),
    File(PathBuf),
    Files(Vec<(String, PathBuf)>),
}

/// Checks the options of `used`, and returns them in the job's order. `component` is the name for messages.
pub(super) fn check<'a>(
    component: &str,
    described: &[OptionInfo],
    used: &'a ComponentUse,
) -> Result<Vec<(&'a str, Checked<'a>)>> {
    let mut checked = Vec::new();
    for given in &used.options {
        let value = match described.iter().find(|info| info.name == given.name) {
            Some(info) => check_value(component, info, given),
            None => {
                let names: Vec<_> = described.iter().map(|info| info.name.as_str()).collect();
                let message = format!("`{component}` has no option `{}`", text::printable(&given.name));
                Err(Error::usage(message).help(offer(&given.name, "options", &names)))
            }
        };
        checked.push((given.name.as_str(), value.map_err(|error| error.at(&given.place))?));
    }
    let is_given = |info: &OptionInfo| used.options.iter().any(|given| given.name == info.name);
    if let Some(info) = described.iter().find(|info| info.required && !is_given(info)) {
        let OptionInfo { name, kind, about, .. } = info;
        let meaning = if about.is_empty() { String::new() } else { format!("\n`{name}`: {about}") };
        let error = Error::usage(format!("`{component}` needs the option `{name}`"))
            .help(format!("add `with = {{ {name} = {} }}`{meaning}", example(*kind)));
        return Err(placed(error, used.place.as_ref()));
    }
    Ok(checked)
}

fn check_value<'a>(component: &str, info: &OptionInfo, given: &'a JobOption) -> Result<Checked<'a>> {
    let name = &info.name;
    let file = |written: &str| {
        let path = given.folder.join(written);
        readable_file(&path).map_err(|cause| {
            let path = text::path(&path);
            Error::usage(format!("cannot read {path}, the `{name}` of `{component}`: {cause}"))
                .help(format!("a relative path starts from {}", text::path(&given.folder)))
        })
    };
    match (info.kind, &given.value) {
        (OptionKind::Any, _)
        | (OptionKind::Boolean, Value::Boolean(_))
        | (OptionKind::Integer, Value::Integer(_))
        | (OptionKind::Float, Value::Float(_))
        | (OptionKind::Text, Value::String(_) | Value::Datetime(_))
        | (OptionKind::List, Value::Array(_))
        | (OptionKind::Table, Value::Table(_)) => Ok(Checked::AsWritten(&given.value)),
        (OptionKind::Float, Value::Integer(whole)) => Ok(Checked::Float(*whole as f64)),
        (OptionKind::File, Value::String(written)) => file(written).map(Checked::File),
        (OptionKind::Files, value) if let Some(entries) = named_files(value) => {
            let mut files = Vec::new();
            for (entry, written) in entries {
                let path = file(written)?;
                if entry.split('/').any(|part| ["", ".", ".."].contains(&part))
                    || entry.contains('\0')
                    || files.iter().any(|(taken, _)| taken == entry)
                {
                    let entry = text::printable(entry);
                    return Err(Error::usage(format!(
                        "in the `{name}` of `{component}`, `{entry}` is taken or is no name for a file"
                    )));
                }
                files.push((entry.to_owned(), path));
            }
            Ok(Checked::Files(files))
        }
        (wanted, value) => {
            let written = text::excerpt(value.to_string().as_bytes());
            let mended = match (wanted, value) {
                (OptionKind::List, _) => format!("[{written}]"),
                (OptionKind::Text, Value::Integer(_) | Value::Float(_) | Value::Boolean(_)) => {
                    format!("\"{written}\"")
                }
                _ => example(wanted).to_owned(),
            };
            let message = format!("`{name}` of `{component}` must be {}, not {written}", phrase(wanted));
            Err(Error::usage(message).help(format!("write it as in `{name} = {mended}`")))
        }
    }
}

/// The name and the path of each file in a list or a table, if it holds nothing but paths.
fn named_files(value: &Value) -> Option<Vec<(&str, &str)>> {
    match value {
        Value::Array(paths) => {
            paths.iter().map(|path| Some((path.as_str()?.rsplit('/').next()?, path.as_str()?))).collect()
        }
        Value::Table(table) => table.iter().map(|(name, path)| Some((&**name, path.as_str()?))).collect(),
        _ => None,
    }
}

/// Checks that `path` is a regular file that can be read. Every instance opens it anew, so a pipe will not
/// do.
fn readable_file(path: &std::path::Path) -> io::Result<PathBuf> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    fs::File::open(path)?;
    std::path::absolute(path)
}

fn phrase(kind: OptionKind) -> &'static str {
    match kind {
        OptionKind::Any => "a value",
        OptionKind::Boolean => "true or false",
        OptionKind::Integer => "a whole number",
        OptionKind::Float => "a number",
        OptionKind::Text => "text",
        OptionKind::List => "a list",
        OptionKind::Table => "a table",
        OptionKind::File => "a file's path",
        OptionKind::Files => "a list of files, or a table of names and files",
    }
}

fn example(kind: OptionKind) -> &'static str {
    match kind {
        OptionKind::Any => "...",
        OptionKind::Boolean => "true",
        OptionKind::Integer => "3",
        OptionKind::Float => "0.5",
        OptionKind::Text => "\"...\"",
        OptionKind::List => "[...]",
        OptionKind::Table => "{ ... }",
        OptionKind::File => "\"FILE\"",
        OptionKind::Files => "[\"FILE\"]",
    }
}
