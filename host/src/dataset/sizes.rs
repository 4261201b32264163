//! Measures the folders and files of a finished dataset, for the summary.

use std::cmp::Reverse;

use partita_runtime::error::Result;
use partita_runtime::text;
use partita_store::objects::Placeholder;
use partita_store::{Contents, FinishedFiles};

use crate::report::{DatasetSizes, FolderSize, Spread};

/// How many of the largest folders are named.
const NAMED_FOLDERS: usize = 8;

pub fn measure(files: &FinishedFiles) -> Result<DatasetSizes> {
    let (mut file_sizes, mut folder_sizes, mut largest) = (Vec::new(), Vec::new(), Vec::new());
    files.for_each_folder(&mut |folder, files| {
        let before = file_sizes.len();
        for file in files.iter().filter(|file| matches!(file.contents, Contents::Part(_))) {
            file_sizes.push(Placeholder::size_of(&file.path)?);
        }
        let own = &file_sizes[before..];
        if !own.is_empty() && !folder.as_os_str().is_empty() {
            let size =
                FolderSize { name: text::path(folder), files: own.len() as u64, bytes: own.iter().sum() };
            folder_sizes.push(size.bytes);
            largest.push(size);
            largest
                .sort_by(|a: &FolderSize, b| (Reverse(a.bytes), &a.name).cmp(&(Reverse(b.bytes), &b.name)));
            largest.truncate(NAMED_FOLDERS);
        }
        Ok(())
    })?;
    Ok(DatasetSizes {
        files: Spread::of(file_sizes),
        folders: Spread::of(folder_sizes),
        largest_folders: largest,
    })
}
