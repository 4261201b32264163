//! Decides whether a result may go at the output path. Only an empty folder or an earlier result is ever
//! replaced, and never one that holds an input of the job.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Existing;
use crate::disk::{self, Entry};
use crate::error::{IoContext, Result};
use crate::output::hive;
use crate::output::names::{self, FileName, MANIFEST, PART, SUCCESS};
use crate::text;

/// What is already at the output path.
pub(super) enum Occupant {
    Nothing,
    /// An empty folder or an earlier result, which the user asked to replace.
    Replaceable,
    /// Something that must not be replaced.
    Obstacle {
        problem: String,
        help: &'static str,
    },
}

/// Classifies what is at `path`. A link is not followed.
pub(super) fn inspect(path: &Path, existing: Existing, inputs: &[PathBuf]) -> Result<Occupant> {
    let Some(found) = disk::look_at(path)? else { return Ok(Occupant::Nothing) };
    let shown = text::path(path);
    let elsewhere = "choose another output folder, or remove this one yourself";
    let (flag, verb) =
        if let Existing::AddTo(flag) = existing { (flag, "add to") } else { ("--overwrite", "replace") };
    let (problem, help) = if !found.is_dir() {
        (format!("the output {shown} already exists, and is not a folder"), "choose another output folder")
    } else if existing == Existing::Refuse {
        let help = "pass --overwrite to replace an earlier result or --append to add to it, or choose another output folder";
        (format!("the output folder {shown} already exists"), help)
    } else if is_mount_point(path, &found)? {
        (format!("{flag} cannot {verb} {shown}: it is a mount point"), "write to a new folder inside it")
    } else if let Some(input) = input_inside(&found, inputs)? {
        let input = text::path(input);
        let problem = format!("{flag} will not {verb} {shown}: it holds {input}, an input of this job");
        (problem, "choose another output folder")
    } else if let Some(reason) = why_not_a_result(path)? {
        (format!("{flag} will not {verb} {shown}: it is not an earlier result, since {reason}"), elsewhere)
    } else {
        return Ok(Occupant::Replaceable);
    };
    Ok(Occupant::Obstacle { problem, help })
}

fn is_mount_point(path: &Path, found: &Metadata) -> Result<bool> {
    let parent = path.parent().unwrap_or(path);
    Ok(fs::metadata(parent).cannot("look at", parent)?.dev() != found.dev())
}

/// Finds an input that lies inside `folder`. Folders are compared by inode, since links, mounts and
/// case-insensitive file systems give one folder many names.
fn input_inside<'a>(folder: &Metadata, inputs: &'a [PathBuf]) -> Result<Option<&'a PathBuf>> {
    for input in inputs {
        let named = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
        // A pipe has no real path, and so is in no folder.
        let Some(real) = disk::if_found(named.canonicalize()).cannot("look at", input)? else { continue };
        for ancestor in real.ancestors() {
            if disk::look_at(ancestor)?.is_some_and(|ancestor| disk::is_same_file(&ancestor, folder)) {
                return Ok(Some(input));
            }
        }
    }
    Ok(None)
}

/// Says why `folder` is not an earlier result. Gives `None` if it is empty, or holds `_SUCCESS` and nothing
/// that a run would not write.
fn why_not_a_result(folder: &Path) -> Result<Option<String>> {
    let (mut is_empty, mut has_success) = (true, false);
    for entry in disk::list(folder)? {
        let entry = entry?;
        let foreign = if entry.kind.is_dir() {
            foreign_entry_in_folder(folder, &entry.name)?
        } else {
            let is_ours = |name: &str| {
                [SUCCESS, MANIFEST].contains(&name)
                    || names::batch_of_rejects(name).is_some()
                    || FileName::parse(name).is_some()
            };
            (!is_file_of_result(&entry, is_ours)).then(|| entry.name.clone())
        };
        if let Some(foreign) = foreign {
            return Ok(Some(format!("it holds `{}`", text::printable(foreign))));
        }
        is_empty = false;
        has_success |= entry.name == SUCCESS;
    }
    Ok((!is_empty && !has_success).then(|| format!("it has no `{SUCCESS}`")))
}

/// Names an entry of a key's or a value's folder that a run would not write, or the folder itself if it is empty.
fn foreign_entry_in_folder(parent: &Path, name: &str) -> Result<Option<String>> {
    let (folder, mut is_empty) = (parent.join(name), true);
    for entry in disk::list(&folder)? {
        let entry = entry?;
        let foreign = if entry.kind.is_dir()
            && [name, &entry.name].iter().all(|name| hive::parse(name.as_bytes()).is_some())
        {
            foreign_entry_in_folder(&folder, &entry.name)?
        } else {
            let is_ours =
                is_file_of_result(&entry, |name| FileName::parse(name).is_some_and(|file| file.stem == PART));
            (!is_ours).then_some(entry.name)
        };
        if let Some(foreign) = foreign {
            return Ok(Some(format!("{name}/{foreign}")));
        }
        is_empty = false;
    }
    Ok(is_empty.then(|| name.to_owned()))
}

/// Hadoop's `.NAME.crc` beside a result's file also counts, as does the Finder's `.DS_Store`.
fn is_file_of_result(entry: &Entry, is_ours: impl Fn(&str) -> bool) -> bool {
    let checksummed = entry.name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc"));
    entry.kind.is_file() && (is_ours(checksummed.unwrap_or(&entry.name)) || entry.name == ".DS_Store")
}
