//! Encodings and byte-order marks.

use super::{COUNT, RUN, gzip, job, output};

const GBK: &[u8] = b"\xb1\xb1\xbe\xa9 1\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn a_declared_encoding_is_decoded_and_a_byte_order_mark_wins() {
    let sandbox = job("paths = ['in']\nencoding = 'gbk'\nsplit_size = 2", COUNT);
    let marked = "\u{feff}北京 1\r\n";
    sandbox.write("in/1", GBK).write("in/2.gz", gzip(GBK)).write("in/3", marked);
    sandbox
        .write("in/4", utf16(marked, u16::to_le_bytes))
        .write("in/5.gz", gzip(utf16(marked, u16::to_be_bytes)));
    assert_eq!(output(&sandbox, &[]), "北京\t5\n");
}

#[test]
fn with_no_encoding_and_no_mark_bytes_pass_through() {
    let sandbox = job("paths = ['in']", COUNT);
    sandbox.write("in/1", GBK).write("in/2", [b"\xef\xbb\xbf", GBK].concat());
    sandbox.partita(&RUN).succeeds();
    assert_eq!(sandbox.bytes("out/part-r-00000"), b"\xb1\xb1\xbe\xa9\t2\n");
}

#[test]
fn bytes_that_are_invalid_in_the_encoding_are_refused_at_their_line() {
    let lone_surrogate = [utf16("\u{feff}a\nb\n", u16::to_le_bytes), b"\x00\xd8c\x00".to_vec()].concat();
    for (label, bytes, name) in [
        ("gbk", &b"a\nb\n\xff c\n"[..], "GBK"),
        ("gbk", b"a\nb\n\xb1", "GBK"),
        ("utf-8", b"a\r\nb\r\nc\xe9\r\n", "UTF-8"),
        ("gbk", &lone_surrogate, "UTF-16LE"),
    ] {
        let sandbox = job(&format!("paths = ['in.txt']\nencoding = '{label}'"), COUNT);
        sandbox.write("in.txt", bytes);
        sandbox
            .fails_cleanly(&RUN, 1)
            .says("in.txt, line 3")
            .says(&format!("not valid {name}"))
            .says("`encoding`");
    }
}

#[test]
fn a_mark_that_shows_only_once_decoded_is_dropped_at_the_start() {
    let sandbox = job("paths = ['in']\nencoding = 'gb18030'", COUNT);
    for (bytes, expected) in [
        (&b"\x84\x31\x95\x33k\nk\n"[..], "k\t2\n"),
        (b"\x84\x31\x95\x33", ""),
        (b"k\n\x84\x31\x95\x33k\n", "k\t1\n\u{feff}k\t1\n"),
    ] {
        assert_eq!(output(sandbox.write("in", bytes), &[]), expected);
    }
}
