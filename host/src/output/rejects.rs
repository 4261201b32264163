//! Records the input that mappers rejected. Each split writes a hidden piece, and sealing joins the pieces
//! into one `_rejected`, in input order.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::slice;

use partita_runtime::disk;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_store::names;

use crate::input::Plan;

/// A piece's name is this, its split's number, a dash and its input file's index.
const PIECE_PREFIX: &str = ".rejected-";
/// How many offsets one pass over an input file turns into line numbers.
const OFFSETS_PER_PASS: usize = 1 << 19;

/// The rejected records of one split. It costs nothing until the first is pushed.
pub struct Rejects<'f> {
    folder: &'f Path,
    split: u32,
    file: usize,
    piece: Option<RejectsFile>,
}

impl<'f> Rejects<'f> {
    pub(super) fn new(folder: &'f Path, split: u32, file: usize) -> Self {
        Self { folder, split, file, piece: None }
    }

    /// Sets a record aside. Offsets must rise. Without a `line`, sealing finds it from the offset.
    pub fn push(&mut self, offset: u64, line: Option<u64>, reason: &str, record: &[u8]) -> Result<()> {
        let piece = match &mut self.piece {
            Some(piece) => piece,
            none => {
                let name = format!("{PIECE_PREFIX}{}-{}", self.split, self.file);
                none.insert(RejectsFile::create(self.folder.join(name))?)
            }
        };
        piece.write(|out| {
            out.write_all(&offset.to_le_bytes())?;
            out.write_all(&line.unwrap_or(0).to_le_bytes())?;
            write!(out, "{}\t", text::printable(reason))?;
            escape(record, out)?;
            out.write_all(b"\n")
        })
    }

    /// Writes out what is buffered.
    pub fn finish(self) -> Result<()> {
        self.piece.map_or(Ok(()), |piece| piece.finish().map(drop))
    }
}

/// Writes a record as one field that is safe to print, and from which its bytes can be had back.
fn escape(record: &[u8], out: &mut impl Write) -> io::Result<()> {
    for chunk in record.utf8_chunks() {
        let text = chunk.valid();
        let mut written = 0;
        for (at, special) in text.match_indices(needs_escape) {
            out.write_all(&text.as_bytes()[written..at])?;
            write!(out, "{}", special.as_bytes().escape_ascii())?;
            written = at + special.len();
        }
        out.write_all(&text.as_bytes()[written..])?;
        write!(out, "{}", chunk.invalid().escape_ascii())?;
    }
    Ok(())
}

fn needs_escape(c: char) -> bool {
    if c.is_ascii() { c == '\\' || c.is_control() } else { !text::printable(c.to_string()).starts_with(c) }
}

/// Joins the pieces in `folder` into `_rejected`, if there are any.
pub(super) fn assemble(folder: &Path, plan: &Plan) -> Result<()> {
    let mut pieces = Vec::new();
    for entry in disk::list(folder)? {
        let name = entry?.name;
        if let Some((split, file)) = parse_piece_name(&name) {
            pieces.push(Piece { split, file, path: folder.join(name) });
        }
    }
    if pieces.is_empty() {
        return Ok(());
    }
    pieces.sort_by_key(|piece| piece.split);
    let mut rejected = RejectsFile::create(folder.join(names::rejects(0)))?;
    for of_one_file in pieces.chunk_by(|a, b| a.file == b.file) {
        copy_entries(of_one_file, plan, &mut rejected)?;
    }
    for piece in &pieces {
        fs::remove_file(&piece.path).cannot("remove", &piece.path)?;
    }
    rejected.finish().map(drop)
}

fn parse_piece_name(name: &str) -> Option<(u32, usize)> {
    let (split, file) = name.strip_prefix(PIECE_PREFIX)?.split_once('-')?;
    Some((split.parse().ok()?, file.parse().ok()?))
}

/// Copies the entries of one input file. A second reader runs ahead to gather the offsets that need a line.
fn copy_entries(pieces: &[Piece], plan: &Plan, rejected: &mut RejectsFile) -> Result<()> {
    let file = &plan.files()[pieces[0].file];
    let (mut entries, mut look_ahead) = (Entries::new(pieces), Entries::new(pieces));
    let mut lines = Vec::new().into_iter();
    while let Some(entry) = entries.next()? {
        if entry.line.is_none() && lines.len() == 0 {
            lines = plan.lines_at(file.index, &look_ahead.offsets_without_lines()?)?.into_iter();
        }
        let line = entry.line.or_else(|| lines.next());
        let line = line.ok_or_else(|| Error::failed(format!("{} changed during the run", file.name)))?;
        rejected.write(|out| {
            write!(out, "{}\t{line}\t", file.name)?;
            out.write_all(entry.rest)
        })?;
    }
    Ok(())
}

struct Piece {
    split: u32,
    file: usize,
    path: PathBuf,
}

struct Entry<'a> {
    offset: u64,
    line: Option<u64>,
    /// The reason and the record, as they stand in `_rejected`.
    rest: &'a [u8],
}

/// Reads the entries of some pieces in turn.
struct Entries<'a> {
    pieces: slice::Iter<'a, Piece>,
    current: Option<(&'a Path, BufReader<File>)>,
    rest: Vec<u8>,
}

impl<'a> Entries<'a> {
    fn new(pieces: &'a [Piece]) -> Self {
        Self { pieces: pieces.iter(), current: None, rest: Vec::new() }
    }

    fn next(&mut self) -> Result<Option<Entry<'_>>> {
        loop {
            if let Some((path, reader)) = &mut self.current
                && !reader.fill_buf().cannot("read", path)?.is_empty()
            {
                let mut numbers = [[0; 8]; 2];
                reader.read_exact(numbers.as_flattened_mut()).cannot("read", path)?;
                self.rest.clear();
                reader.read_until(b'\n', &mut self.rest).cannot("read", path)?;
                let [offset, line] = numbers.map(u64::from_le_bytes);
                return Ok(Some(Entry { offset, line: (line != 0).then_some(line), rest: &self.rest }));
            }
            let Some(Piece { path, .. }) = self.pieces.next() else { return Ok(None) };
            self.current = Some((path, BufReader::new(File::open(path).cannot("read", path)?)));
        }
    }

    fn offsets_without_lines(&mut self) -> Result<Vec<u64>> {
        let mut offsets = Vec::new();
        while offsets.len() < OFFSETS_PER_PASS
            && let Some(entry) = self.next()?
        {
            offsets.extend(entry.line.is_none().then_some(entry.offset));
        }
        Ok(offsets)
    }
}

/// A buffered file that names itself in errors.
struct RejectsFile {
    path: PathBuf,
    out: BufWriter<File>,
}

impl RejectsFile {
    fn create(path: PathBuf) -> Result<Self> {
        Ok(Self { out: BufWriter::new(File::create(&path).cannot("create", &path)?), path })
    }

    fn write(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
        write(&mut self.out).cannot("write", &self.path)
    }

    fn finish(self) -> Result<PathBuf> {
        disk::close(self.out.into_inner().cannot("write", &self.path)?, &self.path)?;
        Ok(self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_becomes_one_printable_field_that_loses_nothing() {
        let mut field = Vec::new();
        escape(&["\"北\" \\t\t\r\n\x1b\u{202e}".as_bytes(), b"\xffz"].concat(), &mut field).unwrap();
        assert_eq!(String::from_utf8(field).unwrap(), r#""北" \\t\t\r\n\x1b\xe2\x80\xae\xffz"#);
    }
}
