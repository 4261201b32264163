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
use crate::names::{self, FileName, MANIFEST, PART, SUCCESS};
use crate::{Manifest, hive};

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
    /// write. If it is `adoptable`, a table of Parquet that another program has written will do too.
    fn why_not_a_result(&self, adoptable: bool) -> Result<Option<String>>;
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
        if let Existing::AddTo(own) = existing { (own.flag, own.verb()) } else { ("--overwrite", "replace") };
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
    } else if let Some(reason) = why_not_writable(found, path, existing)? {
        (format!("{flag} will not {verb} {shown}: it is not an earlier result, since {reason}"), elsewhere)
    } else {
        return Ok(Occupant::Replaceable);
    };
    Ok(match ForeignTable::at(path)? {
        Some(table) => {
            let problem =
                format!("the output {shown} is {}, which Partita does not change in this way", table.kind);
            Occupant::Obstacle { problem, help: elsewhere }
        }
        None => Occupant::Obstacle { problem, help },
    })
}

/// Says why what has been `found` is neither an earlier result, nor a table that is or may be adopted.
fn why_not_writable(found: &dyn Found, path: &Path, existing: Existing) -> Result<Option<String>> {
    let Some(reason) = found.why_not_a_result(false)? else { return Ok(None) };
    let adoptable = match Manifest::read(path) {
        Ok(Some(manifest)) => manifest.is_adopted,
        Ok(None) => matches!(existing, Existing::AddTo(_)) && ForeignTable::around(path)?.is_none(),
        Err(_) => false,
    };
    if adoptable { found.why_not_a_result(true) } else { Ok(Some(reason)) }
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

    fn why_not_a_result(&self, adoptable: bool) -> Result<Option<String>> {
        why_not_a_result(self.0, adoptable)
    }
}

/// Finds an input that lies inside `folder`. Folders are compared by inode, since links, mounts and
/// case-insensitive file systems give one folder many names.
pub(super) fn input_inside<'a>(folder: &Metadata, inputs: &'a [PathBuf]) -> Result<Option<&'a PathBuf>> {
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

fn why_not_a_result(folder: &Path, adoptable: bool) -> Result<Option<String>> {
    let (mut is_empty, mut is_table, mut unlisted) = (true, false, vec![PathBuf::new()]);
    while let Some(inner) = unlisted.pop() {
        // No run leaves an empty folder.
        let mut foreign = Some(inner.clone()).filter(|own| !adoptable && *own != Path::new(""));
        for entry in disk::list(&folder.join(&inner))? {
            let entry = entry?;
            let path = inner.join(entry.name);
            let name = path.to_string_lossy();
            (is_empty, is_table) = (false, is_table || shows_table(&name, adoptable));
            foreign = (!(entry.kind.is_dir() || entry.kind.is_file() && is_of_result(&name, adoptable)))
                .then(|| path.clone());
            if foreign.is_some() {
                break;
            }
            unlisted.extend(entry.kind.is_dir().then_some(path));
        }
        if let Some(foreign) = foreign {
            return Ok(Some(format!("it holds `{}`", text::path(&foreign))));
        }
    }
    Ok((!is_empty && !is_table).then(|| format!("it has no `{SUCCESS}`")))
}

/// Whether a file with this name from the output on shows a whole result, or a table that is `adoptable`.
pub(super) fn shows_table(name: &str, adoptable: bool) -> bool {
    name == SUCCESS || adoptable && name.rsplit('/').next().is_some_and(names::is_foreign_part)
}

/// Whether a run may write a file of this name: at the top, in a key's folder, or in `name=value` folders. A table that is
/// `adoptable` may have other files of Parquet there, and hidden ones.
pub(super) fn is_of_result(name: &str, adoptable: bool) -> bool {
    let (folders, file) = name.rsplit_once('/').unwrap_or(("", name));
    let is_hive =
        folders.is_empty() || folders.split('/').all(|folder| hive::parse(folder.as_bytes()).is_some());
    is_name_in_result(file, folders.is_empty()) && (is_hive || !folders.contains('/'))
        || adoptable && is_hive && (names::is_foreign_part(file) || names::is_hidden(file))
}

/// Whether a file of this name and size is a part of a table, and is not empty.
pub(super) fn is_table_part(name: &str, size: u64) -> bool {
    let name = name.rsplit('/').next().unwrap_or_default();
    let is_table = |name| names::format_of(name).0 != OutputFormat::Text;
    size > 0 && FileName::parse(name).map_or(names::is_foreign_part(name), is_table)
}

/// Whether a result may have a file of this name at its top, or else in one of its folders. Hadoop's `.NAME.crc` beside such a
/// file also counts, as does the Finder's `.DS_Store`.
fn is_name_in_result(name: &str, is_at_top: bool) -> bool {
    let own = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name);
    name == ".DS_Store"
        || FileName::parse(own).is_some_and(|file| is_at_top || file.stem == PART)
        || is_at_top && ([SUCCESS, MANIFEST].contains(&own) || names::batch_of_rejects(own).is_some())
}
