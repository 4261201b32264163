//! The text of a job file or a flag. It turns byte spans into places for errors, and resolves relative
//! paths.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use partita_runtime::error::{Error, IoContext, Place, Result};
use partita_runtime::limits::MAX_JOB_FILE_SIZE;
use partita_runtime::text;

/// How many bytes of a long line a place keeps before and after the start of its span.
const CONTEXT_BYTES: usize = 200;

/// A job file, or the argument of one flag.
#[derive(Debug)]
pub(super) struct Source {
    origin: String,
    pub text: String,
    /// The folder that its paths are relative to. It is absolute, and free of links.
    pub folder: PathBuf,
    /// The offset of each line's start. It is empty for a flag.
    line_starts: Vec<usize>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let parent = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let folder = File::open(path)
            .and_then(|file| file.take(MAX_JOB_FILE_SIZE + 1).read_to_end(&mut bytes))
            .and_then(|_| parent.canonicalize())
            .cannot("read the job file", path)
            .map_err(|error| Error::usage(&error.message).help("give the path of a job's TOML file"))?;
        if bytes.len() as u64 > MAX_JOB_FILE_SIZE {
            let (name, limit) = (text::path(path), ByteSize(MAX_JOB_FILE_SIZE));
            return Err(Error::usage(format!("the job file {name} is larger than the limit of {limit}"))
                .help("if this is data, name it in a job's `paths` or with --input"));
        }
        let (decoded, encoding, damaged) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self::file(text::path(path), &decoded, folder);
        let bad = source.text.char_indices().find(|(_, c)| *c == '\0' || (damaged && *c == '\u{fffd}'));
        match bad {
            None => Ok(source),
            Some((at, c)) => Err(Error::usage(format!("the job file is not {} text", encoding.name()))
                .at(&source.place(at..at + c.len_utf8()))
                .help("save it as UTF-8")),
        }
    }

    pub fn file(origin: String, text: &str, folder: PathBuf) -> Self {
        // Line ends become LF, so that a multi-line string means the same however the file was saved.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { origin, text, folder, line_starts }
    }

    pub fn flag(name: &str, argument: &str) -> Result<Self> {
        let folder = std::env::current_dir().cannot("find the working folder", Path::new("."))?;
        Ok(Self { origin: name.into(), text: argument.into(), folder, line_starts: Vec::new() })
    }

    pub fn is_flag(&self) -> bool {
        self.line_starts.is_empty()
    }

    /// The flag, if the user has typed this. A command's own defaults have none.
    pub fn flag_name(&self) -> Option<&str> {
        Some(&*self.origin).filter(|origin| self.is_flag() && origin.starts_with('-'))
    }

    /// A flag with its argument, for a message.
    pub fn as_typed(&self) -> String {
        format!("`{}`", format!("{} {}", self.origin, text::excerpt(self.text.as_bytes())).trim_end())
    }

    /// The source as a whole, for an error about something that is missing from it.
    pub fn place_without_line(&self) -> Place {
        Place { origin: self.origin.clone(), ..Place::default() }
    }

    /// The place of `span`, limited to its first line and escaped for a terminal.
    pub fn place(&self, span: Range<usize>) -> Place {
        let start = self.text.floor_char_boundary(span.start);
        let line = self.line_starts.partition_point(|line_start| *line_start <= start);
        let line_start = line.checked_sub(1).map_or(0, |index| self.line_starts[index]);
        let line_end = self.line_starts.get(line).map_or(self.text.len(), |next| next - 1);
        let from = self.text.ceil_char_boundary(line_start.max(start.saturating_sub(CONTEXT_BYTES)));
        let to = self.text.floor_char_boundary(line_end.min(start + CONTEXT_BYTES));
        let end = self.text.floor_char_boundary(span.end.clamp(start, to));
        let shown = |range: Range<usize>| text::printable(self.text[range].replace('\t', " "));
        let (before, marked) = (shown(from..start), shown(start..end));
        Place {
            origin: self.origin.clone(),
            line,
            span: before.len()..before.len() + marked.len(),
            text: before + &marked + &shown(end..to),
        }
    }

    /// Makes `path` absolute. A leading `..` is resolved as text, which is safe in a folder free of links.
    pub fn resolve(&self, mut path: &Path) -> PathBuf {
        let mut folder = self.folder.clone();
        while let Ok(rest) = path.strip_prefix("..") {
            folder.pop();
            path = rest;
        }
        folder.join(path).components().collect()
    }

    /// As [`resolve`](Self::resolve), except that `-` and a URL stay as they are.
    pub fn resolve_output(&self, path: &Path) -> PathBuf {
        let is_url = path.iter().next().is_some_and(|scheme| scheme.as_encoded_bytes().ends_with(b":"))
            && path.to_string_lossy().contains("://");
        if is_url || path.as_os_str() == super::Output::STANDARD { path.into() } else { self.resolve(path) }
    }
}
