//! Lists the objects that an `s3://` entry of `paths` names, by the rules for files.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use partita_job::InputPath;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_store::foreign_table::{ForeignTable, PlainFolders};
use partita_store::names::SUCCESS;
use partita_store::objects::{self, JOURNAL, Location, Object, Stored, WORKSPACE};

use super::glob::{self, Glob};
use super::listed::{self, ListedFile};
use super::overlap;

/// The objects of `entry`, which names `location`. `output` is the folder that the job writes.
pub fn list(
    entry: &InputPath,
    location: &Location,
    output: Option<&Path>,
    plain_folders: &mut PlainFolders,
) -> Result<Vec<ListedFile>> {
    let mut search = Search {
        entry,
        bucket: location,
        output,
        plain_folders,
        objects: BTreeMap::new(),
        saw_result: false,
        refusal: None,
    };
    let key = Path::new(&location.key);
    // A name that exists is never a glob, and braces give a choice only if nothing has them in its name.
    search.add(Glob::literal(key))?;
    let invalid = |fault| listed::invalid_glob(entry, fault);
    if search.is_fruitless() && glob::has_wildcards(key.as_os_str()) {
        search.add(Glob::parse(key).map_err(invalid)?)?;
    }
    if search.is_fruitless() {
        for alternative in glob::alternatives(key).map_err(invalid)? {
            search.add(Glob::parse(&alternative).map_err(invalid)?)?;
        }
    }
    if search.is_fruitless() {
        return Err(search.refusal.unwrap_or_else(|| listed::no_match(entry)));
    }
    let listed =
        |(path, object): (PathBuf, _)| ListedFile::stored(path.clone(), path, Stored::Object(object));
    Ok(search.objects.into_iter().map(listed).collect())
}

struct Search<'a> {
    entry: &'a InputPath,
    bucket: &'a Location,
    output: Option<&'a Path>,
    plain_folders: &'a mut PlainFolders,
    /// By their URLs, which sort folder by folder as paths do.
    objects: BTreeMap<PathBuf, Object>,
    /// Whether some folder held `_SUCCESS`, and so is an earlier job's result.
    saw_result: bool,
    /// Why an object of the entry's very name could not be looked at.
    refusal: Option<Error>,
}

impl Search<'_> {
    fn is_fruitless(&self) -> bool {
        self.objects.is_empty() && !self.saw_result
    }

    fn add(&mut self, mut glob: Glob) -> Result<()> {
        let root = self.bucket.with_key(glob.root.to_string_lossy());
        glob.root = root.path();
        let may_be_object = glob.parts.is_empty()
            && !root.key.is_empty()
            && !self.entry.written.as_os_str().as_encoded_bytes().ends_with(b"/");
        let exact = match if may_be_object { root.find() } else { Ok(None) } {
            // A listing tells a missing bucket from denied access, so it has the first word on a failure.
            Err(cause) if cause.kind() != ErrorKind::TimedOut => {
                self.refusal = Err::<(), _>(cause).cannot("read", &glob.root).err();
                None
            }
            found => found.cannot("read", &glob.root)?,
        };
        let known = self.objects.len();
        // Some programs mark a folder with an empty object of its name.
        if exact.as_ref().is_none_or(|object| object.size == 0) {
            self.add_below(&root, &glob)?;
        }
        if let Some(object) = exact.filter(|_| self.objects.len() == known) {
            self.objects.insert(glob.root.clone(), object);
        }
        if self.objects.len() == known {
            return Ok(());
        }
        // The listing has shown the logs below the root, but none above it.
        if self.objects.keys().any(|path| ForeignTable::may_own(path)) {
            let folders = Path::new(&root.key).ancestors().skip(self.objects.contains_key(&glob.root).into());
            let folders = folders.map(|folder| root.with_key(folder.to_string_lossy()).path());
            self.plain_folders.require(folders, self.entry)?;
        }
        refuse_part_of_unfinished(&root)
    }

    fn add_below(&mut self, root: &Location, glob: &Glob) -> Result<()> {
        let (mut names, mut tables) = (Vec::new(), BTreeMap::new());
        for object in root.list(glob.start()).cannot("list", &glob.root)? {
            let name = Path::new(object.location.name_in(root).unwrap_or_default());
            let enters =
                |levels_up| name.ancestors().nth(levels_up).is_some_and(|folder| glob.enters(folder));
            if name.ends_with(Path::new(WORKSPACE).join(JOURNAL)) && enters(2) {
                return Err(unfinished(&object.location.path()));
            } else if name.ends_with(SUCCESS) && name.parent().is_some_and(|folder| glob.matches(folder)) {
                self.saw_result = true;
            }
            let table = ForeignTable::of_key(root, &object.location.key);
            tables.extend(table.map(|table| (table.root.clone(), table)));
            // Hadoop on EMR marks a folder with an empty object of this ending.
            if glob.matches(name) && !object.location.key.ends_with("_$folder$") {
                names.push(object.location.path());
                self.objects.insert(object.location.path(), object);
            }
        }
        let is_listed =
            |folder: &&PathBuf| folder.strip_prefix(&glob.root).is_ok_and(|name| glob.matches(name));
        let data = names.iter().filter(|name| ForeignTable::may_own(name));
        let mut reached = tables
            .keys()
            .filter(is_listed)
            .map(PathBuf::as_path)
            .chain(data.flat_map(|name| name.ancestors()));
        if let Some(table) = reached.find_map(|folder| tables.get(folder)) {
            return Err(table.refusal(self.entry));
        }
        self.output.map_or(Ok(()), |output| overlap::refuse(self.entry, glob, &names, output))
    }
}

/// A listing of part of a result, such as `out/day=1` or `out/part-*`, does not show its journal.
fn refuse_part_of_unfinished(root: &Location) -> Result<()> {
    let folders = Path::new(&root.key).ancestors().filter(|folder| !folder.as_os_str().is_empty());
    let journals = folders.map(|folder| objects::journal_in(&root.with_key(folder.to_string_lossy())));
    let refuse = |journal: &Location| match objects::seems_to_exist(journal)? {
        true => Err(unfinished(&journal.path())),
        false => Ok(()),
    };
    objects::each(&Vec::from_iter(journals), refuse).map(drop)
}

fn unfinished(journal: &Path) -> Error {
    let result = text::path(journal.ancestors().nth(2).unwrap_or(journal));
    Error::failed(format!(
        "the input {result} is not whole: a run is replacing it, or was killed while it did"
    ))
    .help("wait for that run, or start it again, which finishes the commit")
}
