//! Compressed files of many members, which several threads decompress at once.

use std::io::Read;

use super::{RUN, gzip, job, output, zstd};
use crate::support::Sandbox;

/// Enough memory for two threads to share a file.
const TOGETHER: [&str; 4] = ["--threads", "2", "--memory", "1GiB"];
/// Two threads share only a file of over 6 MiB.
const STORED_BYTES: usize = 7 << 20;

const COPY: &str =
    "[mapper]\nuse = 'std.fields'\nwith = { key = [] }\n[output]\npath = 'out'\nwrite = 'value'";

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut stored = Vec::new();
    bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast()).read_to_end(&mut stored).unwrap();
    stored
}

/// A job over the file `name`, that file's bytes, and its text. Its members end in mid-line.
fn many_members(name: &str, pack: fn(&[u8]) -> Vec<u8>) -> (Sandbox, Vec<u8>, String) {
    let mut rng = fastrand::Rng::with_seed(1);
    let members = [0, 10, 3000, 40_000, 90_000].map(|len| {
        let text: String =
            (1..=len).map(|at| if at % 999 == 5 { '\n' } else { rng.alphanumeric() }).collect();
        (pack(text.as_bytes()), text)
    });
    let (mut stored, mut text) = (Vec::new(), String::new());
    while stored.len() < STORED_BYTES {
        let member = rng.choice(&members).unwrap();
        stored.extend(&member.0);
        text += &member.1;
    }
    (job(&format!("paths = ['{name}']"), COPY), stored, text + "\n")
}

fn is_read_whole_or_fails(name: &str, pack: fn(&[u8]) -> Vec<u8>) {
    let (sandbox, stored, text) = many_members(name, pack);
    let damaged = |at: usize| {
        let mut stored = stored.clone();
        stored[at] ^= 0x55;
        stored
    };
    // The damage is in the first thread's share and then in the second's.
    for bytes in [damaged(1 << 20), damaged(3 << 20), stored[..stored.len() - 1].into()] {
        let run = sandbox.write(name, bytes).fails_cleanly(&[&RUN[..], &TOGETHER].concat(), 1);
        run.says(&format!("cannot read {name}"));
    }
    assert!(output(sandbox.write(name, &stored), &TOGETHER) == text);
}

#[test]
fn gzip_members_are_read_whole_or_fail() {
    is_read_whole_or_fails("in.gz", |text| gzip(text));
}

#[test]
fn bzip2_members_are_read_whole_or_fail() {
    is_read_whole_or_fails("in.bz2", bzip2);
}

#[test]
fn zstd_frames_are_read_whole_or_fail() {
    is_read_whole_or_fails("in.zst", |text| {
        let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
        compressor.include_checksum(true).and_then(|()| compressor.compress(text)).unwrap()
    });
}

#[test]
fn a_member_too_large_for_a_thread_is_read_in_its_place() {
    let (sandbox, stored, text) = many_members("in.zst", |text| zstd(text));
    let large = format!("{}\n", "x".repeat(999)).repeat(13_000);
    sandbox.write("in.zst", [zstd("first\n"), zstd(&large), stored].concat());
    assert!(output(&sandbox, &TOGETHER) == format!("first\n{large}{text}"));
}
