//! Decides whether a result may go at the output path. Only an empty folder or an earlier result is ever
//! replaced, and never one that holds an input of the job.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use partita_job::{Output, OutputFormat};
use partita_runtime::disk;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};

use super::Existing;
use crate::foreign_table::ForeignTable;
use crate::hive;
use crate::names::{self, FileName, MANIFEST, PART, SUCCESS};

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

/// What is at an output path, as far as its replacement depends on it.
pub(super) trait Found {
    fn is_folder(&self) -> bool;
    fn is_mount_point(&self) -> Result<bool>;
    /// One of the job's `inputs` that lies in it.
    fn input_inside<'a>(&self, inputs: &'a [PathBuf]) -> Result<Option<&'a PathBuf>>;
    /// Says why it is not an earlier result. Gives `None` if it is empty, or holds `_SUCCESS` and nothing that a run would not
    /// write.
    fn why_not_a_result(&self) -> Result<Option<String>>;
}

/// Classifies what is at `path` on a disk. A link is not followed.
pub(super) fn inspect(path: &Path, existing: Existing, inputs: &[PathBuf]) -> Result<Occupant> {
    let Some(found) = disk::look_at(path)? else { return Ok(Occupant::Nothing) };
    classify(&OnDisk(path, found), path, existing, inputs)
}

/// Classifies what has been `found` at `path`.
pub(super) fn classify(
    found: &dyn Found,
    path: &Path,
    existing: Existing,
    inputs: &[PathBuf],
) -> Result<Occupant> {
    let shown = text::path(path);
    // What is there may be another program's table, so no advice is to remove it.
    let elsewhere = "choose another output folder";
    let (flag, verb) =
        if let Existing::AddTo(flag) = existing { (flag, "add to") } else { ("--overwrite", "replace") };
    let (problem, help) = if !found.is_folder() {
        (format!("the output {shown} already exists, and is not a folder"), elsewhere)
    } else if existing == Existing::Refuse {
        let help = "pass --overwrite to replace an earlier result or --append to add to it, or choose another output folder";
        (format!("the output folder {shown} already exists"), help)
    } else if found.is_mount_point()? {
        (format!("{flag} cannot {verb} {shown}: it is a mount point"), "write to a new folder inside it")
    } else if let Some(input) = found.input_inside(inputs)? {
        let input = text::path(input);
        let problem = format!("{flag} will not {verb} {shown}: it holds {input}, an input of this job");
        (problem, elsewhere)
    } else if let Some(reason) = found.why_not_a_result()? {
        (format!("{flag} will not {verb} {shown}: it is not an earlier result, since {reason}"), elsewhere)
    } else {
        return Ok(Occupant::Replaceable);
    };
    Ok(match ForeignTable::at(path)? {
        Some(table) => {
            let problem = format!("the output {shown} is {}, which Partita does not change", table.kind);
            Occupant::Obstacle { problem, help: elsewhere }
        }
        None => Occupant::Obstacle { problem, help },
    })
}

impl Occupant {
    /// Fails if it is an obstacle to a run that has yet to start.
    pub fn check(self, output: &Output) -> Result<()> {
        match self {
            Self::Obstacle { problem, help } => Err(Error::usage(problem).at(&output.place).help(help)),
            Self::Nothing | Self::Replaceable => Ok(()),
        }
    }
}

struct OnDisk<'a>(&'a Path, Metadata);

impl Found for OnDisk<'_> {
    fn is_folder(&self) -> bool {
        self.1.is_dir()
    }

    fn is_mount_point(&self) -> Result<bool> {
        // A folder that is bound from the same disk has the device of its parent.
        let attributes = statx(CWD, self.0, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty())
            .map(|found| found.stx_attributes);
        let parent = self.0.parent().unwrap_or(self.0);
        Ok(attributes.is_ok_and(|attributes| attributes.contains(StatxAttributes::MOUNT_ROOT))
            || fs::metadata(parent).cannot("look at", parent)?.dev() != self.1.dev())
    }

    fn input_inside<'a>(&self, inputs: &'a [PathBuf]) -> Result<Option<&'a PathBuf>> {
        input_inside(&self.1, inputs)
    }

    fn why_not_a_result(&self) -> Result<Option<String>> {
        why_not_a_result(self.0)
    }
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

fn why_not_a_result(folder: &Path) -> Result<Option<String>> {
    let (mut is_empty, mut has_success) = (true, false);
    for entry in disk::list(folder)? {
        let entry = entry?;
        let foreign = if entry.kind.is_dir() {
            foreign_entry_in_folder(folder, &entry.name)?
        } else {
            (!(entry.kind.is_file() && is_name_in_result(&entry.name, true))).then(|| entry.name.clone())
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
            let is_ours = entry.kind.is_file() && is_name_in_result(&entry.name, false);
            (!is_ours).then_some(entry.name)
        };
        if let Some(foreign) = foreign {
            return Ok(Some(format!("{name}/{foreign}")));
        }
        is_empty = false;
    }
    Ok(is_empty.then(|| name.to_owned()))
}

/// Whether a file of this name and size is a part of a table, and is not empty.
pub(super) fn is_table_part(name: &str, size: u64) -> bool {
    let name = name.rsplit('/').next().and_then(FileName::parse);
    size > 0 && name.is_some_and(|name| names::format_of(name).0 != OutputFormat::Text)
}

/// Whether a result may have a file of this name at its top, or else in one of its folders. Hadoop's `.NAME.crc` beside such a
/// file also counts, as does the Finder's `.DS_Store`.
pub(super) fn is_name_in_result(name: &str, is_at_top: bool) -> bool {
    let own = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name);
    name == ".DS_Store"
        || FileName::parse(own).is_some_and(|file| is_at_top || file.stem == PART)
        || is_at_top && ([SUCCESS, MANIFEST].contains(&own) || names::batch_of_rejects(own).is_some())
}
