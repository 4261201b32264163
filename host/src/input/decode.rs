//! From stored bytes to text: decompressing and decoding.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::stored;
use crate::job::Compression;

/// Any source of bytes.
pub type Source = Box<dyn Read + Send>;

/// The length of the longest byte-order mark or signature.
pub const MARK_BYTES: usize = 10;

const PIECE_BYTES: usize = 32 << 10;

/// The compression that a file's name declares.
pub fn compression_of(path: &Path) -> Option<Compression> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "gz" => Some(Compression::Gzip),
        "zst" => Some(Compression::Zstd),
        _ => None,
    }
}

/// The format of bytes that begin with `head` and are still compressed, and how to have them read.
pub fn still_compressed(head: &[u8]) -> Option<(&'static str, &'static str)> {
    match head {
        [0x1f, 0x8b, 8, ..] => Some(("gzip", "pipe it through `zcat`, or name the file *.gz")),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Some(("zstd", "pipe it through `zstdcat`, or name the file *.zst"))
        }
        [b'B', b'Z', b'h', b'1'..=b'9', block @ ..] if block == b"1AY&SY" || block == b"\x17rE8P\x90" => {
            Some(("bzip2", "pipe it through `bzcat`"))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(("xz", "pipe it through `xzcat`")),
        [b'P', b'K', 3, 4, ..] => Some(("zip", "unpack it, or if it is a spreadsheet, save it as CSV")),
        _ => None,
    }
}

/// For bytes that begin with `head`: what to decode them from, if anything, and the length of
/// their byte-order mark.
pub fn encoding_of(head: &[u8], label: Option<&str>) -> (Option<&'static Encoding>, usize) {
    match Encoding::for_bom(head) {
        Some((marked, len)) if marked == UTF_8 && label.is_none() => (None, len),
        Some((marked, len)) => (Some(marked), len),
        None => (label.and_then(|label| Encoding::for_label(label.as_bytes())), 0),
    }
}

/// The text that `stored` holds.
pub fn text_of(stored: Source, compression: Option<Compression>, label: Option<&str>) -> io::Result<Source> {
    let mut bytes: Source = match compression {
        None => stored,
        Some(Compression::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(stored)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::new(stored)?),
    };
    let (mut head, mut len) = ([0; MARK_BYTES], 0);
    stored::fill(&mut bytes, &mut head, &mut len)?;
    if let Some((format, cure)) = still_compressed(&head[..len]) {
        return Err(io::Error::other(format!("it holds {format} data, not text: {cure}")));
    }
    let (encoding, mark) = encoding_of(&head[..len], label);
    // A terminal that has reported its end would wait for more if it were asked again.
    let rest = bytes.take(if len < MARK_BYTES { 0 } else { u64::MAX });
    let bytes = io::Cursor::new(head[mark..len].to_vec()).chain(rest);
    let Some(encoding) = encoding else { return Ok(Box::new(bytes)) };
    let decoder = encoding.new_decoder_without_bom_handling();
    let bytes = BufReader::with_capacity(PIECE_BYTES, bytes);
    let strict = Strict { bytes, decoder, state: Decoding::More };
    // The decoder needs room for a whole character, which a caller's buffer may lack.
    Ok(Box::new(BufReader::with_capacity(16, strict)))
}

/// Decodes to UTF-8, and fails at bytes that are not valid instead of replacing them.
struct Strict<R> {
    bytes: R,
    decoder: Decoder,
    state: Decoding,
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
            let (result, read, written) = self.decoder.decode_to_utf8_without_replacement(bytes, into, last);
            self.bytes.consume(read);
            match result {
                DecoderResult::Malformed(..) => self.state = Decoding::Invalid,
                DecoderResult::InputEmpty if last => self.state = Decoding::Ended,
                _ => {}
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
