//! Finds a record's start in the middle of a CSV file, without reading all that comes before.
//!
//! A line starts either outside quotes or inside them, so the text is read both ways from a line before the place. The two
//! readings soon agree, since a quote opens a field only at its start. In text with no quotes, the reading from inside finds a
//! record that never ends, which no file that a job can read has. Failing both, it starts from further back.

use std::io::Read;

use partita_runtime::error::Result;

use super::buffer::Buffer;
use super::cursor::TextCursor;
use super::file::InputFile;
use super::stored::Handle;

/// How far back the first try starts, and by what factor each later one goes further.
const FIRST_DISTANCE: u64 = 16 << 10;
const GROWTH: u64 = 8;

/// Takes `cursor`, which is at a record of a file that is stored as it is, to the first that starts from `offset` on.
pub fn advance(cursor: &mut TextCursor, file: &InputFile, offset: u64, buffer: &mut Buffer) -> Result<()> {
    let (handle, mut distance) = (file.open()?, FIRST_DISTANCE.min(file.rules.split_size));
    while offset > cursor.offset + distance {
        if let Some(start) = deduce(cursor, file, &handle, offset - distance, offset, buffer)? {
            let quotes = cursor.quotes;
            *cursor = TextCursor::at(file.text_from(&handle, start..start), start);
            cursor.quotes = quotes;
            return Ok(());
        }
        distance *= GROWTH;
    }
    cursor.skip_to(file, offset, buffer)
}

/// The first record's start from `offset` on, if the text after `from` settles it.
fn deduce(
    cursor: &TextCursor,
    file: &InputFile,
    handle: &Handle,
    from: u64,
    offset: u64,
    buffer: &mut Buffer,
) -> Result<Option<u64>> {
    let mut line = TextCursor::at(Box::new(std::io::empty()), 0);
    line.jump(file, handle, from..from, offset)?;
    if line.offset >= offset {
        return Ok(None);
    }
    let mut read_after = |opening: Vec<u8>| {
        let start = line.offset - opening.len() as u64;
        let text = std::io::Cursor::new(opening).chain(file.text_from(handle, line.offset..offset));
        let mut guess = TextCursor::guessing(Box::new(text), start, cursor.quotes);
        match guess.skip_to(file, offset, buffer) {
            Err(_) if guess.met_endless_record => Ok(None),
            skipped => skipped.map(|()| Some(guess.offset)),
        }
    };
    let outside = read_after(Vec::new())?;
    let inside = read_after(cursor.quotes.iter().map(|quotes| quotes.quote).collect())?;
    Ok(if outside == inside { outside } else { outside.xor(inside) })
}
