//! Any bytes offered as pieces of a run are refused, or come back whole through spills and merges.
//! Pieces that are in order come back in order.
#![no_main]

use arbitrary::Arbitrary;
use partita::fuzzing::ThreadGroup;
use partita::fuzzing::{Budget, Importer, SortedRuns};

const FRAME: usize = 8;
const HEADER: usize = 24;
const PARTITIONS: u32 = 4;
const NO_KEY: u32 = 1 << 20;

#[derive(Debug, Arbitrary)]
enum Piece<'a> {
    /// Bytes as they are, which the checksum nearly always stops.
    Raw(&'a [u8]),
    /// Any bytes under a right length and checksum.
    Sealed(&'a [u8]),
    Sorted(Vec<Record<'a>>),
}

/// Its fields are in the order in which they sort.
#[derive(Debug, Arbitrary, PartialEq, Eq, PartialOrd, Ord)]
struct Record<'a> {
    #[arbitrary(with = |bytes: &mut arbitrary::Unstructured| bytes.int_in_range(0..=PARTITIONS - 1))]
    partition: u32,
    key: Option<&'a [u8]>,
    order: &'a [u8],
    value: &'a [u8],
}

impl Record<'_> {
    fn bytes(&self, position: u64) -> Vec<u8> {
        let key = self.key.unwrap_or_default();
        let tag = self.partition | if self.key.is_none() { NO_KEY } else { 0 };
        let words = [key.len() as u32, tag, self.value.len() as u32, self.order.len() as u32];
        let words = words.map(u32::to_le_bytes);
        let mut bytes = [words.as_flattened(), &position.to_le_bytes(), key, self.order, self.value].concat();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes
    }
}

fn sealed(records: &[u8]) -> Vec<u8> {
    let frame = [records.len() as u32, crc32fast::hash(records)].map(u32::to_le_bytes);
    [frame.as_flattened(), records].concat()
}

fn split_records(mut bytes: &[u8]) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    while !bytes.is_empty() {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]) as usize;
        let size = (HEADER + word(0) + word(2) + word(3)).next_multiple_of(4);
        records.push(bytes.split_off(..size).expect("only whole records are accepted").to_vec());
    }
    records
}

libfuzzer_sys::fuzz_target!(|pieces: Vec<Piece>| {
    let budget = Budget::exactly(4096, 1);
    let mut importer = Importer::new(0..PARTITIONS, &budget, &std::env::temp_dir());
    let (mut accepted, mut well_formed) = (Vec::new(), Vec::new());
    for piece in pieces {
        let (bytes, is_well_formed) = match piece {
            Piece::Raw(bytes) => (bytes.to_vec(), false),
            Piece::Sealed(records) => (sealed(records), false),
            Piece::Sorted(records) if records.is_empty() => continue,
            Piece::Sorted(mut records) => {
                records.sort();
                let mut bytes = Vec::new();
                for record in records {
                    let position = well_formed.len() as u64;
                    bytes.extend(record.bytes(position));
                    well_formed.push(((record.partition, record.key, record.order, position), record));
                }
                (sealed(&bytes), true)
            }
        };
        if let Err(error) = importer.import(&mut bytes.clone()) {
            return assert!(!is_well_formed, "{error}");
        }
        accepted.extend(split_records(&bytes[FRAME..]));
    }

    let collected = vec![importer.finish().unwrap()];
    let runs = SortedRuns::gather(collected, &budget, &ThreadGroup::new(&|_| ())).unwrap();
    let mut merged = Vec::new();
    let mut collect = |_, piece: &[u8]| {
        assert_eq!(piece, sealed(&piece[FRAME..]));
        merged.extend(split_records(&piece[FRAME..]));
        Ok(())
    };
    runs.export(100, &mut collect).unwrap();

    if well_formed.len() == accepted.len() {
        well_formed.sort();
        let in_order = well_formed.iter().map(|((.., position), record)| record.bytes(*position));
        assert_eq!(merged, in_order.collect::<Vec<_>>());
    }
    merged.sort();
    accepted.sort();
    assert_eq!(merged, accepted);
});
