//! Tests what is hard to reach through the binary. `tests/e2e/output` has the rest.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use partita_job as job;
use partita_job::{Compression, Header, Write};
use partita_sdk::Schema;

use partita_store::Side;

use super::*;

fn plain(path: &Path) -> job::Output {
    job::Output { path: path.to_owned(), separator: "\t".into(), ..job::Output::default() }
}

/// The folder and a chunk of a job whose components declare no columns.
fn start(output: &job::Output) -> (Folder, Chunk) {
    let encoders =
        Encoders::new(output, ["key", "value"].map(Schema::undeclared), false, PartForm::Final).unwrap();
    (
        Folder::new(&output.path, output, encoders.headers(output, None).unwrap(), PartForm::Final),
        Chunk::new(Arc::new(encoders)),
    )
}

/// Every file under `folder`, as `PATH: TEXT`, in order.
fn contents(folder: &Path) -> Vec<String> {
    let mut files = BTreeMap::new();
    for path in glob::glob(&format!("{}/**/*", folder.display())).unwrap().map(Result::unwrap) {
        if path.is_file() {
            files.insert(path.strip_prefix(folder).unwrap().to_owned(), fs::read_to_string(&path).unwrap());
        }
    }
    files.iter().map(|(path, text)| format!("{}: {text}", path.display())).collect()
}

#[test]
fn an_absent_field_is_left_out_with_its_separator_and_an_empty_one_is_not() {
    let expected = [(Write::Both, "k::v\nk\nv\n::\n"), (Write::Key, "k\nk\n\n"), (Write::Value, "v\nv\n\n")];
    for (write, text) in expected {
        let (_, mut chunk) = start(&job::Output { write, separator: "::".into(), ..plain(Path::new("")) });
        chunk.push(Some(b"k"), Some(b"v")).unwrap();
        chunk.push(Some(b"k"), None).unwrap();
        chunk.push(None, Some(b"v")).unwrap();
        chunk.push(None, None).unwrap();
        chunk.push(Some(b""), Some(b"")).unwrap();
        assert_eq!(chunk.text, text.as_bytes());
        assert_eq!((chunk.size.records, chunk.size.bytes), (text.lines().count() as u64, text.len() as u64));
    }
}

#[test]
fn a_key_that_comes_back_is_appended_to_under_one_header() {
    let temp = tempfile::tempdir().unwrap();
    let output = job::Output { by_key: true, header: Header::Text("h".into()), ..plain(temp.path()) };
    let (folder, mut chunk) = start(&output);
    let mut part = Part::new(&folder, Side::Reduce, 2);
    chunk.push(None, Some(b"0")).unwrap();
    chunk.set_group(Some(b"a"), b"a");
    for value in [b"1", b"2"] {
        chunk.push(None, Some(value)).unwrap();
        chunk.push(Some(b"b"), Some(value)).unwrap();
        chunk.push(Some(b"a"), None).unwrap();
        part.append(&mut chunk).unwrap();
        assert_eq!(chunk.len(), 0);
    }
    assert_eq!(part.finish().unwrap().records, 7);
    folder.seal_records(2).unwrap();
    let expected =
        ["%none/part-r-00002: h\n0\n", "a/part-r-00002: h\n1\na\n2\na\n", "b/part-r-00002: h\nb\t1\nb\t2\n"];
    assert_eq!(contents(temp.path()), expected);
}

#[test]
fn sparse_split_numbers_become_dense_and_named_outputs_follow() {
    let temp = tempfile::tempdir().unwrap();
    let (folder, mut chunk) = start(&plain(temp.path()));
    for split in [4_000_000_000_u32, 1, 2, 100_000] {
        let mut part = Part::new(&folder, Side::Map, split);
        chunk.push(Some(split.to_string().as_bytes()), None).unwrap();
        if split == 100_000 {
            chunk.push_named(b"odd-m", Some(b"x"), None).unwrap();
        }
        part.append(&mut chunk).unwrap();
        part.finish().unwrap();
    }
    folder.seal_records(2).unwrap();
    let parts =
        ["00000: 1", "00001: 2", "00002: 100000", "00003: 4000000000"].map(|p| format!("part-m-{p}\n"));
    assert_eq!(contents(temp.path()), [&["odd-m-m-00002: x\n".to_owned()], &parts[..]].concat());
}

#[test]
fn names_sort_in_input_order_past_five_digits() {
    let sparse: Vec<_> = (0..=100_000).map(|split| format!("part-m-{:05}", 3 * split)).collect();
    let dense: Vec<_> = seal::dense_names(&sparse).map(|(_, new)| new).collect();
    assert_eq!([&dense[0], &dense[100_000]], ["part-m-000000", "part-m-100000"]);
    assert!(dense.is_sorted());
}

#[test]
fn compressed_bytes_do_not_depend_on_the_threads() {
    let text: Vec<u8> = (0..700_000).flat_map(|n: u32| [n as u8, (n >> 12) as u8, b'\n']).collect();
    for (format, text) in [Compression::Gzip, Compression::Zstd].map(|f| [(f, &text[..]), (f, b"")]).concat()
    {
        let [alone, shared] = [1, 3].map(|threads| {
            let temp = tempfile::tempdir().unwrap();
            let plain = temp.path().join("a.b-r-00000");
            fs::write(&plain, text).unwrap();
            let packed = compress::replace_all(std::slice::from_ref(&plain), format, threads).unwrap();
            assert!(!plain.exists());
            fs::read(&packed[0]).unwrap()
        });
        assert!(alone == shared && !alone.is_empty());
        let mut unpacked = Vec::new();
        match format {
            Compression::Gzip => {
                _ = flate2::read::MultiGzDecoder::new(&*alone).read_to_end(&mut unpacked).unwrap()
            }
            Compression::Zstd => unpacked = zstd::decode_all(&*alone).unwrap(),
        }
        assert!(unpacked == text);
    }
}
