//! Recognises input that is not text, which would otherwise be mapped as garbage.

use std::path::Path;

use partita_job::Format;

/// A format's name, and advice on how to have it read.
pub type Foreign = (&'static str, &'static str);

const EXPORT: &str = "export it as CSV or JSON Lines";

/// The format of a file that is not text, from its first bytes once decompressed, or else its name.
pub fn format_of(path: &Path, head: &[u8]) -> Option<Foreign> {
    by_signature(head).or_else(|| by_extension(path))
}

/// The columnar format that a file starts as. Parquet has its magic bytes, and then a page or its footer.
pub fn columnar_format(head: &[u8]) -> Option<Format> {
    let is_parquet =
        head.strip_prefix(partita_parquet::MAGIC).is_some_and(|rest| rest.first() == Some(&0x15));
    is_parquet.then_some(Format::Parquet).or(partita_ipc::has_signature(head).then_some(Format::Arrow))
}

fn by_signature(head: &[u8]) -> Option<Foreign> {
    Some(match head {
        [0x1f, 0x8b, 8, ..] => ("gzip", "pipe it through `zcat`, or name the file *.gz"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            ("zstd", "pipe it through `zstdcat`, or name the file *.zst")
        }
        [b'B', b'Z', b'h', b'1'..=b'9', block @ ..] if block == b"1AY&SY" || block == b"\x17rE8P\x90" => {
            ("bzip2", "pipe it through `bzcat`, or name the file *.bz2")
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("xz", "pipe it through `xzcat`, or name the file *.xz"),
        // This is the header of the default level. Those of other levels, such as `x^`, can start a text.
        [0x78, 0x9c, ..] => ("zlib", "name the file *.deflate"),
        [b'P', b'K', 3, 4, ..] => ("zip", "unpack it, or if it is a spreadsheet, save it as CSV"),
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => ("7z", "unpack it"),
        [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => ("LZ4", "pipe it through `lz4cat`"),
        [0xff, 6, 0, 0, b's', b'N', b'a', b'P', b'p', b'Y', ..]
        | [0x82, b'S', b'N', b'A', b'P', b'P', b'Y', 0, ..] => ("Snappy", "unpack it"),
        [0x1f, 0x9d, ..] => ("compress (.Z)", "pipe it through `zcat`"),
        [0x89, b'L', b'Z', b'O', 0, ..] => ("LZO", "pipe it through `lzop -dc`"),
        _ if partita_ipc::has_signature(head) => {
            ("Arrow", r#"pass --input-format arrow, or set input.format = "arrow""#)
        }
        // A text may start with the same letters as these five, so the bytes after them decide.
        _ if columnar_format(head).is_some() => {
            ("Parquet", r#"pass --input-format parquet, or set input.format = "parquet""#)
        }
        [b'F', b'E', b'A', b'1', rest @ ..] if is_binary(rest) => {
            ("Feather 1", "save it again as Feather 2, which is Arrow IPC")
        }
        [b'O', b'R', b'C', rest @ ..] if is_binary(rest) => ("ORC", EXPORT),
        [b'O', b'b', b'j', 1, rest @ ..] if is_binary(rest) => ("Avro", EXPORT),
        [b'S', b'E', b'Q', 4..=6, ..] => ("SequenceFile", "pipe it in from `hadoop fs -text`"),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            ("UTF-32", "pipe it through `iconv -f UTF-32 -t UTF-8`")
        }
        _ => return None,
    })
}

/// These formats have no signature, at least as Hadoop writes them.
fn by_extension(path: &Path) -> Option<Foreign> {
    const HADOOP: &str = "pipe it in from `hadoop fs -text`, or if it is text, rename it";
    Some(match path.extension()?.to_ascii_lowercase().to_str()? {
        "lz4" => ("LZ4", HADOOP),
        "snappy" => ("Snappy", HADOOP),
        "lzo" | "lzo_deflate" => ("LZO", HADOOP),
        "br" => ("Brotli", "pipe it through `brotli -dc`, or if it is text, rename it"),
        _ => return None,
    })
}

/// Whether any byte is a control character, other than white space or a delimiter such as Hive's 1 to 3.
fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| matches!(byte, 0 | 4..=8 | 0x0e..=0x1a))
}
