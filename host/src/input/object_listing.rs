//! Lists the objects that an `s3://` entry of `paths` names, by the rules for files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::glob::{self, Glob};
use super::listing::{self, Listed};
use super::overlap;
use crate::error::{Error, IoContext, Result};
use crate::job::InputPath;
use crate::objects::{JOURNAL, Location, Object, WORKSPACE};
use crate::output::names::SUCCESS;
use crate::text;

/// The objects of `entry`, which names `location`. `output` is the folder that the job writes.
pub fn list(entry: &InputPath, location: &Location, output: Option<&Path>) -> Result<Vec<Listed>> {
    let mut search = Search { entry, bucket: location, output, objects: BTreeMap::new(), saw_result: false };
    let key = Path::new(&location.key);
    // A name that exists is never a glob, and braces give a choice only if nothing has them in its name.
    search.add(Glob::literal(key))?;
    let invalid = |fault| listing::invalid_glob(entry, fault);
    if search.is_fruitless() && glob::has_wildcards(key.as_os_str()) {
        search.add(Glob::parse(key).map_err(invalid)?)?;
    }
    if search.is_fruitless() {
        for alternative in glob::alternatives(key).map_err(invalid)? {
            search.add(Glob::parse(&alternative).map_err(invalid)?)?;
        }
    }
    if search.is_fruitless() {
        return Err(listing::no_match(entry));
    }
    let listed = |(path, object): (PathBuf, _)| Listed {
        name: path.clone(),
        path,
        is_regular: true,
        object: Some(object),
    };
    Ok(search.objects.into_iter().map(listed).collect())
}

struct Search<'a> {
    entry: &'a InputPath,
    bucket: &'a Location,
    output: Option<&'a Path>,
    /// By their URLs, which sort folder by folder as paths do.
    objects: BTreeMap<PathBuf, Object>,
    /// Whether some folder held `_SUCCESS`, and so is an earlier job's result.
    saw_result: bool,
}

impl Search<'_> {
    fn is_fruitless(&self) -> bool {
        self.objects.is_empty() && !self.saw_result
    }

    fn add(&mut self, mut glob: Glob) -> Result<()> {
        let root = self.bucket.with_key(glob.root.to_string_lossy());
        glob.root = root.path();
        // A listing tells a missing bucket from denied access, so it has the last word on a failure.
        let exact = (glob.parts.is_empty() && !root.key.is_empty()).then(|| root.find()).transpose();
        match exact {
            Ok(Some(Some(object))) => {
                self.objects.insert(glob.root, object);
                return Ok(());
            }
            Err(cause) if cause.kind() != std::io::ErrorKind::PermissionDenied => {
                return Err(cause).cannot("read", &glob.root);
            }
            _ => {}
        }
        let mut names = Vec::new();
        for object in root.list(glob.start()).cannot("list", &glob.root)? {
            let name = Path::new(object.location.name_in(&root).unwrap_or_default());
            let enters =
                |levels_up| name.ancestors().nth(levels_up).is_some_and(|folder| glob.enters(folder));
            if name.ends_with(Path::new(WORKSPACE).join(JOURNAL)) && enters(2) {
                return Err(unfinished(&object.location.path()));
            } else if name.ends_with(SUCCESS) && name.parent().is_some_and(|folder| glob.matches(folder)) {
                self.saw_result = true;
            }
            // Hadoop on EMR marks a folder with an empty object of this ending.
            if glob.matches(name) && !object.location.key.ends_with("_$folder$") {
                names.push(object.location.path());
                self.objects.insert(object.location.path(), object);
            }
        }
        self.output.map_or(Ok(()), |output| overlap::refuse(self.entry, &glob, &names, output))
    }
}

fn unfinished(journal: &Path) -> Error {
    let result = text::path(journal.ancestors().nth(2).unwrap_or(journal));
    Error::failed(format!(
        "the input {result} is not whole: a run is replacing it, or was killed while it did"
    ))
    .help("wait for that run, or start it again, which finishes the commit")
}
