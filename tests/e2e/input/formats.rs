//! The kinds of compression that are read, and the formats that are refused.

use std::io::{Read, Write};

use super::{COUNT, ECHO, RUN, gzip, job, output};

fn bytes_of(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

fn pack(name: &str, text: &str) -> Vec<u8> {
    let text = text.as_bytes();
    match name {
        "in.gz" => gzip(text),
        "in.deflate" => bytes_of(flate2::read::ZlibEncoder::new(text, Default::default())),
        "in.bz2" => bytes_of(bzip2::read::BzEncoder::new(text, Default::default())),
        _ => bytes_of(liblzma::read::XzEncoder::new(text, 1)),
    }
}

const NAMES: [&str; 4] = ["in.gz", "in.deflate", "in.bz2", "in.xz"];

#[test]
fn streams_in_a_row_are_read_and_zero_bytes_may_follow() {
    let long = "c".repeat(100_000);
    for name in NAMES {
        let sandbox = job(&format!("paths = ['{name}']"), ECHO);
        let joined = ["a\nb", "", &long].map(|text| pack(name, text)).concat();
        for zeros in [0, 4, 100_000] {
            sandbox.write(name, [joined.clone(), vec![0; zeros]].concat());
            assert!(output(&sandbox, &[]) == format!("a$\nb{long}$\n"), "{name}, {zeros} zeros");
        }
    }
}

#[test]
fn a_file_that_is_cut_damaged_or_followed_by_garbage_fails_by_name() {
    let text: String = (0..5000).map(|n| format!("{n}\n")).collect();
    for name in NAMES {
        let sandbox = job(&format!("paths = ['{name}']"), COUNT);
        let whole = pack(name, &text);
        let mut damaged = whole.clone();
        damaged[whole.len() - 3] ^= 0x10;
        let garbage = if name == "in.xz" { "damaged" } else { "other bytes follow" };
        for (bytes, words) in [
            (&[][..], "cut short"),
            (&whole[..whole.len() / 2], "cut short"),
            (&whole[..whole.len() - 1], "cut short"),
            (&damaged, "damaged"),
            (text.as_bytes(), "damaged, or is not"),
            (&[&whole[..], b"and a line of text\n"].concat(), garbage),
            (&[&whole[..], b"\0\0\0\0and a line of text\n"].concat(), garbage),
        ] {
            let run = sandbox.write(name, bytes).fails_cleanly(&RUN, 1);
            run.says(&format!("cannot read {name}")).says(words).never_says("`encoding`");
        }
    }
}

#[test]
fn zstd_is_read_with_the_longest_windows() {
    let sandbox = job("paths = ['in.zst']", COUNT);
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.write_all(b"a\na\n").and_then(|()| encoder.flush()).unwrap();
    let mut frame = encoder.finish().unwrap();
    for window_log in [28, 31] {
        // A frame of unknown length declares its window in its sixth byte.
        frame[5] = (window_log - 10) << 3;
        assert!(zstd::decode_all(&*frame).is_err());
        assert_eq!(output(sandbox.write("in.zst", &frame), &[]), "a\t2\n");
    }
}

#[test]
fn what_is_not_text_is_refused_by_name() {
    let sandbox = job("paths = []", COUNT);
    for (name, bytes, format) in [
        ("in", &b"\x04\x22\x4d\x18\x64\x40\xa7"[..], "LZ4"),
        ("in", b"\x02\x21\x4c\x18\x03\0\0\0", "LZ4"),
        ("in.lz4", b"\0\0\0\x02\0\0\0\x03\x20a\n", "LZ4"),
        ("in", b"\xff\x06\0\0sNaPpY\x01", "Snappy"),
        ("in.snappy", b"\0\0\0\x02\0\0\0\x04\x02\x04a\n", "Snappy"),
        ("in.gz", &gzip(b"PAR1\x15\0\x15\x10\x15"), "Parquet"),
        ("in", b"ORC\n\x06\x12\x04\x08\x03P\0", "ORC"),
        ("in", b"ORC\x11\0\0\n\x06\x12\x04", "ORC"),
        ("in", b"Obj\x01\x02\x16avro.schema", "Avro"),
        ("in", b"SEQ\x06\x19org.apache.hadoop.io.Text", "SequenceFile"),
        ("in", b"7z\xbc\xaf\x27\x1c\0\x04", "7z"),
        ("in.Z", b"\x1f\x9d\x90a\x14\0", "compress (.Z)"),
        ("in", b"\x89LZO\0\r\n\x1a\n", "LZO"),
        ("in.lzo", b"\0\0\0\x02", "LZO"),
        ("in.br", b"\x8f\0\x80a\n\x03", "Brotli"),
        ("in", &pack("in.deflate", "a\n"), "zlib"),
        ("in", b"\xff\xfe\0\0a\0\0\0\n\0\0\0", "UTF-32"),
        ("in", b"\0\0\xfe\xff\0\0\0a\0\0\0\n", "UTF-32"),
    ] {
        let run = sandbox.write(name, bytes).fails_cleanly(&["run", "job.toml", "--input", name], 1);
        run.says(&format!("cannot read {name}: it holds {format} data"));
    }
}

#[test]
fn text_that_starts_as_a_signature_does_is_read() {
    let sandbox = job("paths = ['in']", ECHO);
    for text in ["PAR1", "PAR1,PAR2\n1,2", "ORC\nELF", "ORCID;name", "SEQ\x01id", "SEQ 6", "Obj\x01id", "x^2"]
    {
        assert_eq!(output(sandbox.write("in", text), &[]), text.replace('\n', "$\n") + "$\n");
    }
}
