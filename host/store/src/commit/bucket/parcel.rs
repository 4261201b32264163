//! Carries the files of a task on another machine into the result, without their bytes passing through the submitter.
//!
//! A file that already has its last name goes up as an upload to that place, which only the commit completes. Any other
//! becomes an object in the workspace, which later steps can read and the server can copy. The task's *receipt* lists both kinds,
//! and the submitter makes a placeholder for each.

use std::path::{Path, PathBuf};

use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_s3::{Condition, Upload};
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::transfer::{self, Source};
use crate::objects::{self, Location, Object, Placeholder};

const RECEIPT: &str = "receipt";

/// The files of one task, in its folder of the workspace.
pub struct Parcel(pub Workspace);

#[derive(Serialize, Deserialize)]
struct Receipt {
    files: Vec<(String, Placeholder)>,
    uploads: Vec<Upload>,
}

fn read_receipt(location: &Location) -> Result<Receipt> {
    let text = objects::read(&location.path())?
        .ok_or(std::io::ErrorKind::NotFound)
        .cannot("read", &location.path())?;
    serde_json::from_slice(&text).cannot("read", &location.path())
}

impl Parcel {
    /// Sends all that is in `folder`. `is_final` tells whether a file keeps its name from there on in the result.
    pub fn send(&self, folder: &Path, is_final: impl Fn(&str) -> bool, memory: u64) -> Result<()> {
        let (direct, staged): (Vec<_>, Vec<_>) =
            transfer::files_below(folder)?.into_iter().partition(|(name, _)| is_final(name));
        let (names, paths): (Vec<_>, Vec<_>) = staged.into_iter().unzip();
        let mut files: Vec<_> =
            names.into_iter().zip(self.stage(paths, memory)?.into_iter().map(Placeholder::Object)).collect();
        let (receipt, mut sources) = (self.0.folder.join(RECEIPT), Vec::new());
        for (index, (name, path)) in direct.into_iter().enumerate() {
            let (_, source) = sources.push_mut((self.0.output.join(&name), Source::File(path)));
            files.push((name, Placeholder::Upload { receipt: receipt.clone(), index, size: source.size()? }));
        }
        let uploads = transfer::upload(&self.0, &sources, memory)?;
        receipt
            .write(text::json(&Receipt { files, uploads }), Condition::Always)
            .cannot("write", &receipt.path())
            .map(drop)
    }

    /// Copies files to objects in the workspace. Their names are only numbers, so that no reader's glob takes them for data.
    pub fn stage(&self, files: Vec<PathBuf>, memory: u64) -> Result<Vec<Object>> {
        let sources = (0..)
            .zip(files)
            .map(|(number, path): (u64, _)| (self.0.folder.join(&number.to_string()), Source::File(path)));
        let uploads = transfer::upload(&self.0, &Vec::from_iter(sources), memory)?;
        let objects = objects::each(&uploads, |upload| {
            let found = upload
                .complete()
                .and_then(|()| upload.location.find()?.ok_or(std::io::ErrorKind::NotFound.into()));
            found.cannot("write", &upload.location.path())
        })?;
        uploads.first().map_or(Ok(()), |upload| self.0.withdraw(&upload.mark))?;
        Ok(objects)
    }

    /// Fills `folder` with placeholders for what was sent, and with the hidden files themselves, which sealing reads.
    pub fn receive(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).cannot("create", folder)?;
        for (name, placeholder) in read_receipt(&self.0.folder.join(RECEIPT))?.files {
            match placeholder {
                _ if name.split('/').any(|part| ["", ".."].contains(&part)) => {
                    return Err(Error::failed(format!(
                        "a task's receipt names `{}`, outside the result",
                        text::printable(name)
                    )));
                }
                Placeholder::Object(object) if name.starts_with('.') => {
                    objects::download(&object, &folder.join(name))?
                }
                _ => placeholder.place(&folder.join(name))?,
            }
        }
        Ok(())
    }
}

/// The uploads with these indexes in a task's `receipt`, each of which must go to the place beside its index.
pub(super) fn uploads_in(receipt: &Location, wanted: &[(usize, Location)]) -> Result<Vec<Upload>> {
    let uploads = read_receipt(receipt)?.uploads;
    let upload = |(index, target): &(usize, Location)| {
        let found = uploads.get(*index).filter(|upload| upload.location == *target).cloned();
        found.ok_or_else(|| {
            Error::failed(format!("a task has uploaded {} under another name", text::path(&target.path())))
        })
    };
    wanted.iter().map(upload).collect()
}
