//! Sends files up in parts, within a budget of memory and S3's limits.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::text;
use partita_s3::{LARGEST_PART, MOST_PARTS, Upload};
use walkdir::WalkDir;

use super::Workspace;
use crate::objects::{self, Location, Object, REQUESTS_AT_ONCE};

/// The size of a part, unless a file would then have too many. S3 takes none under 5 MiB, except the last.
const PART_SIZE: u64 = 8 << 20;
/// The size of a part that the server copies. It is larger, since such a part takes no memory here.
const COPIED_PART_SIZE: u64 = 128 << 20;

/// Where the bytes of an upload are.
pub(in crate::commit) enum Source {
    File(PathBuf),
    /// An object in the same bucket.
    Object(Object),
}

impl Source {
    pub fn size(&self) -> Result<u64> {
        match self {
            Self::File(path) => Ok(path.metadata().cannot("look at", path)?.len()),
            Self::Object(object) => Ok(object.size),
        }
    }
}

/// Every file and placeholder below `root`, with its name from there on.
pub(in crate::commit) fn files_below(root: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry.cannot("list", root)?;
        if !entry.file_type().is_dir() {
            files.push((
                entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().into(),
                entry.into_path(),
            ));
        }
    }
    Ok(files)
}

/// The ranges of the parts of `size` bytes, or `None` if S3 takes nothing so large. Even no bytes need a part.
fn parts(size: u64, least: u64) -> Option<impl Iterator<Item = std::ops::Range<u64>>> {
    let part = least.max(size.div_ceil(MOST_PARTS));
    (part <= LARGEST_PART)
        .then(|| (0..size.div_ceil(part).max(1)).map(move |index| index * part..size.min((index + 1) * part)))
}

/// Makes an upload of each source to its place, with all its parts. Half of `memory` holds those that are on their way.
pub(in crate::commit) fn upload(
    workspace: &Workspace,
    sources: &[(Location, Source)],
    memory: u64,
) -> Result<Vec<Upload>> {
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let (mut tasks, mut largest, mut total) = (Vec::new(), 1, 0);
    for (file, (target, source)) in sources.iter().enumerate() {
        let (size, is_local) = (source.size()?, matches!(source, Source::File(_)));
        let too_large = || {
            Error::failed(format!("{} is too large for S3", text::path(&target.path())))
                .help("set `max_size` in [output]")
        };
        for (index, bytes) in parts(size, if is_local { PART_SIZE } else { COPIED_PART_SIZE })
            .ok_or_else(too_large)?
            .enumerate()
        {
            largest = largest.max(if is_local { bytes.end - bytes.start } else { 0 });
            tasks.push((file, index, bytes));
        }
        total += size;
    }
    monitor().begin(Stage::Uploading, total);
    let mark = workspace.announce(&Vec::from_iter(sources.iter().map(|(target, _)| &*target.key)))?;
    let mut uploads = objects::each(sources, |(target, _)| {
        let (upload, may_have_twins) =
            Upload::start(target.clone(), &mark).cannot("write", &target.path())?;
        if may_have_twins {
            // No completed upload has this second mark, so the key is searched for unfinished ones.
            workspace.announce(&[&target.key])?;
        }
        Ok(upload)
    })?;
    let threads = (memory / 2 / largest).clamp(1, REQUESTS_AT_ONCE as u64) as usize;
    let answers = objects::each_on(threads, &tasks, |(file, index, bytes)| {
        let (upload, len) = (&uploads[*file], bytes.end - bytes.start);
        let answer = match &sources[*file].1 {
            _ if len == 0 => upload.send_part(*index, Vec::new()),
            Source::Object(object) => upload.copy_part(*index, object, bytes.clone()),
            Source::File(path) => {
                let mut part = vec![0; len as usize];
                File::open(path)
                    .and_then(|file| file.read_exact_at(&mut part, bytes.start))
                    .cannot("read", path)?;
                upload.send_part(*index, part)
            }
        };
        answer.cannot("write", &upload.location.path()).inspect(|_| monitor().advance(len))
    })?;
    tasks.iter().zip(answers).for_each(|((file, ..), answer)| uploads[*file].parts.push(answer));
    Ok(uploads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_a_file_within_the_limits_of_s3() {
        for size in [0, 1, PART_SIZE, PART_SIZE + 1, MOST_PARTS * PART_SIZE + 1, 5 << 40] {
            let parts: Vec<_> = parts(size, PART_SIZE).unwrap().collect();
            assert!(
                parts.len() as u64 <= MOST_PARTS && parts[0].start == 0 && parts[parts.len() - 1].end == size
            );
            assert!(
                parts
                    .array_windows()
                    .all(|[one, next]| one.end == next.start && one.end - one.start >= 5 << 20)
            );
        }
        assert!(parts(MOST_PARTS * LARGEST_PART + 1, PART_SIZE).is_none());
    }
}
