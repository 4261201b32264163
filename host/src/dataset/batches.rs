//! Keeps track of a table's batches, and tells whether new rows or files are those of an earlier one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use partita_runtime::error::{IoContext, Result};
use partita_store::objects::{self, Placeholder};
use partita_store::{Batch, FinishedFile, FinishedFiles, Manifest};

use super::rewrite::OldFile;

/// How many part files each batch has that has any files, by its number.
pub fn file_counts(files: &FinishedFiles) -> Result<BTreeMap<u32, u64>> {
    let mut counts = BTreeMap::new();
    files.for_each_folder(&mut |_, files| {
        for (number, file) in files.iter().filter_map(|file| Some((file.batch()?, file))) {
            *counts.entry(number).or_default() += u64::from(file.is_part());
        }
        Ok(())
    })?;
    Ok(counts)
}

/// Forgets the batches of which nothing is left in `files`, and notes how many the others have if the table `is_delta`.
pub fn recount(manifest: &mut Manifest, files: &FinishedFiles, is_delta: bool) -> Result<()> {
    let counts = file_counts(files)?;
    manifest.next_number = manifest.unused_number();
    manifest.batches.retain(|batch| batch.is_compacted || counts.contains_key(&batch.number));
    for batch in manifest.batches.iter_mut().filter(|_| is_delta) {
        batch.files = counts.get(&batch.number).copied();
    }
    Ok(())
}

/// Whether two batches have the same rows, if their digests tell.
pub(super) fn have_same_digest(one: &Batch, other: &Batch) -> Option<bool> {
    let [one, other] =
        [one, other].map(|batch| batch.digest.as_deref().map(|digest| Vec::from_iter(digest.split(':'))));
    let (one, other) = one.zip(other)?;
    (one[0] != other[0] || one.len() > 1 && other.len() > 1).then_some(one == other)
}

/// The sum of the hashes of the rows in one batch's files.
pub fn file_hash(files: &FinishedFiles, batch: u32, manifest: &Manifest) -> Result<String> {
    let mut sum = 0_u64;
    files.for_each_folder(&mut |folder, files| {
        for file in files.iter().filter(|file| file.is_part() && file.batch() == Some(batch)) {
            sum = sum.wrapping_add(OldFile::hash_sum(&file.path, folder, manifest)?);
        }
        Ok(())
    })?;
    Ok(format!("{sum:016x}"))
}

/// The batch of the `outgoing` files, if the `new` ones would have their very names and bytes in it. `renamed` gives the path of an
/// earlier file that a new one would have in a batch.
pub(super) fn repeated_number(
    new: &FinishedFiles,
    outgoing: &[FinishedFile],
    renamed: impl Fn(&Path, &FinishedFile, u32) -> PathBuf,
) -> Result<Option<u32>> {
    let Some(number) = outgoing.first().and_then(FinishedFile::batch) else { return Ok(None) };
    let mut pairs = BTreeMap::new();
    new.for_each_folder(&mut |folder, files| {
        pairs.extend(files.iter().map(|file| (renamed(folder, file, number), file.path.clone())));
        Ok(())
    })?;
    let mut are_same = pairs.len() == outgoing.len();
    for old in outgoing {
        are_same =
            are_same && pairs.get(&old.path).map_or(Ok(false), |new| have_same_bytes(new, &old.path))?;
    }
    Ok(are_same.then_some(number))
}

fn have_same_bytes(one: &Path, other: &Path) -> Result<bool> {
    const PIECE: u64 = 1 << 20;
    let size = Placeholder::size_of(one)?;
    if size != Placeholder::size_of(other)? {
        return Ok(false);
    }
    let files = [(objects::open_own(one)?.0, one), (objects::open_own(other)?.0, other)];
    for offset in (0..size).step_by(PIECE as usize) {
        let [one, other] = files.each_ref().map(|(file, path)| {
            let mut piece = vec![0; PIECE.min(size - offset) as usize];
            file.fill_from(&mut piece, offset).map(|()| piece).cannot("read", path)
        });
        if one? != other? {
            return Ok(false);
        }
    }
    Ok(true)
}
