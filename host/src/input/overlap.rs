//! Stops a job from taking its own earlier results for data.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use partita_job::InputPath;
use partita_runtime::disk::real_path;
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_store::names::SUCCESS;
use partita_store::objects;

use super::glob::Glob;

/// Refuses an entry if the `names` that its `glob` found hold both data and an earlier result, and the glob
/// would find `output` too.
pub fn refuse(entry: &InputPath, glob: &Glob, names: &[PathBuf], output: &Path) -> Result<()> {
    let root = entry.resolve(&glob.root);
    let enters = |root: &Path, output: &Path| output.strip_prefix(root).is_ok_and(|rest| glob.enters(rest));
    // A link may lead into the root, or out of it.
    if !enters(&root, output) && !enters(&real_path(&root), &real_path(output)) {
        return Ok(());
    }
    let mut marked = HashMap::new();
    let (mut results, mut data) = (Vec::new(), Vec::new());
    for name in names {
        // The root was asked for by name, so its own files are data even if a job wrote them.
        let mut result = None;
        for folder in name.ancestors().take_while(|folder| *folder != glob.root).skip(1) {
            if !marked.contains_key(folder) {
                marked.insert(folder, objects::exists(&entry.resolve(folder).join(SUCCESS))?);
            }
            result = result.or(marked[folder].then_some(folder));
        }
        match result {
            Some(result) => results.push(result),
            None => data.push(name),
        }
    }
    let (Some(result), Some(data)) = (results.iter().min(), data.iter().min()) else { return Ok(()) };
    let (written, data, result) = (text::path(&entry.written), text::path(data), text::path(result));
    Err(Error::usage(format!(
        "the input {written} mixes data with a result, and the output goes there too: \
         {result} would be read along with {data}"
    ))
    .at(&entry.place)
    .help("keep results outside the input, or under a name that starts with `_`; or name in `paths` just what to read"))
}
