//! Turns stored bytes into text by decompressing and decoding them. It refuses a file that is not text.

use std::io::{self, BufRead, BufReader, Read};
use std::mem;
use std::path::Path;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use partita_job::Input;

use super::compression::Compression;
use super::non_text;
use super::stored::{self, ByteSource};

/// The length of the longest byte-order mark, or magic number of a binary format.
pub const MARK_BYTES: usize = 10;

const PIECE_BYTES: usize = 32 << 10;
const DECODED_MARK: &[u8] = "\u{feff}".as_bytes();

/// For bytes that begin with `head`, returns the encoding to decode them from, if any, and the length of
/// their byte-order mark.
pub fn encoding_of(head: &[u8], label: Option<&str>) -> (Option<&'static Encoding>, usize) {
    match Encoding::for_bom(head) {
        Some((marked, len)) if marked == UTF_8 && label.is_none_or(|label| label == Input::NO_ENCODING) => {
            (None, len)
        }
        _ if label == Some(Input::NO_ENCODING) => (None, 0),
        Some((marked, len)) => (Some(marked), len),
        None => (label.and_then(|label| Encoding::for_label(label.as_bytes())), 0),
    }
}

/// Returns a reader of the text in `stored`, which is the file at `path`. `label` names its encoding.
pub fn text_of(
    stored: ByteSource,
    path: &Path,
    label: Option<&str>,
    threads: usize,
) -> io::Result<ByteSource> {
    let mut bytes = match Compression::of(path) {
        None => stored,
        Some(compression) => compression.unpack(stored, threads)?,
    };
    let (mut head, mut len) = ([0; MARK_BYTES], 0);
    stored::fill(&mut bytes, &mut head, &mut len)?;
    if let Some((format, advice)) = non_text::format_of(path, &head[..len]) {
        return Err(io::Error::other(format!("it holds {format} data, not text: {advice}")));
    }
    let (encoding, mark) = encoding_of(&head[..len], label);
    // A terminal that has reported its end would wait for more if it were asked again.
    let rest = bytes.take(if len < MARK_BYTES { 0 } else { u64::MAX });
    let bytes = io::Cursor::new(head[mark..len].to_vec()).chain(rest);
    let Some(encoding) = encoding else { return Ok(Box::new(bytes)) };
    let decoder = encoding.new_decoder_without_bom_handling();
    let bytes = BufReader::with_capacity(PIECE_BYTES, bytes);
    let strict = Strict { bytes, decoder, state: Decoding::More, at_start: true };
    // The decoder needs room for a whole character, which a caller's buffer may lack.
    Ok(Box::new(BufReader::with_capacity(16, strict)))
}

/// Decodes to UTF-8, and fails at bytes that are not valid instead of replacing them.
struct Strict<R> {
    bytes: R,
    decoder: Decoder,
    state: Decoding,
    at_start: bool,
}

#[derive(PartialEq)]
enum Decoding {
    More,
    Ended,
    Invalid,
}

impl<R: BufRead> Read for Strict<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.state == Decoding::More {
            let bytes = self.bytes.fill_buf()?;
            let last = bytes.is_empty();
            let (result, read, mut written) =
                self.decoder.decode_to_utf8_without_replacement(bytes, into, last);
            self.bytes.consume(read);
            match result {
                DecoderResult::Malformed(..) => self.state = Decoding::Invalid,
                DecoderResult::InputEmpty if last => self.state = Decoding::Ended,
                _ => {}
            }
            // Some marks, such as that of GB 18030, show only once they are decoded.
            if written > 0 && mem::take(&mut self.at_start) && into[..written].starts_with(DECODED_MARK) {
                into.copy_within(DECODED_MARK.len()..written, 0);
                written -= DECODED_MARK.len();
            }
            // The text before a fault goes out first, so that the error can name its line.
            if written > 0 {
                return Ok(written);
            }
        }
        if self.state == Decoding::Ended {
            return Ok(0);
        }
        let encoding = self.decoder.encoding().name();
        Err(io::Error::new(io::ErrorKind::InvalidData, format!("the bytes there are not valid {encoding}")))
    }
}
