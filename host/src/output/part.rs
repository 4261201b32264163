//! Writes the files of one partition or split.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::mem;
use std::path::{Path, PathBuf};

use partita_job::OutputFormat;
use partita_runtime::disk;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::limits::MAX_NAMED_OUTPUTS;
use partita_runtime::text;
use partita_store::Side;
use partita_store::names::{self, FileName};

use super::compress::CompressedFile;
use super::{Chunk, Folder, PartForm};
use crate::report::PartitionSize;

/// The part file, the files in keys' folders and the named outputs of one partition or split. It
/// holds at most one of them open.
pub struct Part<'f> {
    folder: &'f Folder,
    name: FileName<'static>,
    open: Option<(PathBuf, File)>,
    /// The part file, once it has text, if the job compresses. The other files may be reopened, and so are
    /// compressed when the folder is sealed.
    compressed: Option<CompressedFile>,
    /// How many threads may compress the part file.
    threads: usize,
    named: BTreeSet<String>,
    size: PartitionSize,
}

impl<'f> Part<'f> {
    /// The files of the partition or split with this number. Split numbers may have gaps.
    pub fn new(folder: &'f Folder, side: Side, number: u32) -> Self {
        let format = if folder.form == PartForm::Final { folder.output.format } else { OutputFormat::Rows };
        let name = FileName {
            extension: names::extension(format, folder.output.is_tsv),
            ..FileName::part(side, number)
        };
        Self {
            folder,
            name,
            open: None,
            compressed: None,
            threads: 1,
            named: BTreeSet::new(),
            size: PartitionSize::default(),
        }
    }

    /// Lets this many threads compress the part file. Each takes a mebibyte of text at a time.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Writes the chunk and empties it, keeping its capacity.
    pub fn append(&mut self, chunk: &mut Chunk) -> Result<()> {
        self.size.add(mem::take(&mut chunk.size));
        if !chunk.text.is_empty() {
            self.write_main(&chunk.text)?;
            chunk.text.clear();
        }
        chunk.keyed.drain(|key, text| self.write_keyed(key, text))?;
        chunk.named.drain(|name, text| self.write_named(name.unwrap_or_default(), text))
    }

    /// Closes the files. The part file is made even if it has no records, unless the job has
    /// `skip_empty` or `by_key`.
    pub fn finish(mut self) -> Result<PartitionSize> {
        let output = &self.folder.output;
        // An empty row file still tells the next step its columns.
        if self.size.records == 0
            && (self.folder.form == PartForm::Rows || !output.skip_empty && !output.by_key)
        {
            self.write_main(b"")?;
        }
        self.compressed.take().map_or(Ok(()), CompressedFile::finish)?;
        self.close()?;
        Ok(self.size)
    }

    /// Closes the files of a split or a partition whose main output went elsewhere, and so has no part file.
    pub fn finish_named(mut self) -> Result<()> {
        self.close()
    }

    fn write_main(&mut self, text: &[u8]) -> Result<()> {
        let (path, header) = (self.folder.path.join(self.name.to_string()), &self.folder.headers.main);
        let compression = self.folder.output.compression().filter(|_| self.folder.form == PartForm::Final);
        let Some(format) = compression else { return self.write(path, header, text) };
        if let Some(file) = &mut self.compressed {
            return file.write(text);
        }
        let file = self.compressed.insert(CompressedFile::new(&path, format, self.threads));
        file.write(header).and_then(|()| file.write(text))
    }

    fn write_keyed(&mut self, key: Option<&[u8]>, text: &[u8]) -> Result<()> {
        let name = names::key_folder(key);
        let path = self.folder.path.join(&name).join(self.name.to_string());
        if !self.is_open(&path) {
            self.close()?;
            self.folder.make(name.as_ref())?;
        }
        self.write(path, &self.folder.headers.main, text)
    }

    fn write_named(&mut self, name: &[u8], text: &[u8]) -> Result<()> {
        let stem = names::output_name(name)?;
        let extension = names::extension(self.folder.output.named_format(), self.folder.output.is_tsv);
        let file_name = FileName { stem, extension, ..self.name }.to_string();
        let path = self.folder.path.join(&file_name);
        if !self.named.contains(stem) {
            if self.named.len() == MAX_NAMED_OUTPUTS {
                let name = text::printable(name);
                let message = format!(
                    "one split or partition writes more than {MAX_NAMED_OUTPUTS} named outputs, `{name}` among them"
                );
                return Err(Error::failed(message).help("for a folder for each key, set `output.by_key`"));
            }
            if disk::look_at(&path)?.is_some() {
                self.folder.check_spelling(&path)?;
            }
            self.named.insert(stem.to_owned());
        }
        self.write(path, &self.folder.headers.named, text)
    }

    fn write(&mut self, path: PathBuf, header: &[u8], text: &[u8]) -> Result<()> {
        let (path, file) = match &mut self.open {
            Some(open) if open.0 == path => open,
            _ => {
                self.close()?;
                let file = Self::open_with_header(&path, header)?;
                self.open.insert((path, file))
            }
        };
        file.write_all(text).cannot("write", path)
    }

    fn open_with_header(path: &Path, header: &[u8]) -> Result<File> {
        let mut file = disk::append_to(path)?;
        if !header.is_empty() && file.metadata().cannot("look at", path)?.len() == 0 {
            file.write_all(header).cannot("write", path)?;
        }
        Ok(file)
    }

    fn is_open(&self, path: &Path) -> bool {
        self.open.as_ref().is_some_and(|(open, _)| open == path)
    }

    fn close(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |(path, file)| disk::close(file, &path))
    }
}
