//! Makes the zstd frame of a page of 64-bit values that differ only in their low bytes, as ids and amounts do.
//!
//! The library would search for each value's high bytes, and find them in the value before. That takes it 18 ns a value, for
//! about the size that this makes in 1 ns. Each value is one *sequence* of RFC 8878: its low bytes as literals, and a match of the rest at
//! the distance 8. All sequences are alike, so they take no bits.

const WORD: usize = 8;
/// A match has at least three bytes.
const SHORTEST_MATCH: usize = 3;
/// A block holds at most this many bytes of the page.
const BLOCK_BYTES: usize = 128 << 10;
/// The magic number, and a descriptor which says that the size follows in four bytes.
const FRAME_START: [u8; 5] = [0x28, 0xb5, 0x2f, 0xfd, 0xa0];
const RAW_BLOCK: usize = 0;
const COMPRESSED_BLOCK: usize = 2;
/// The header of literals that are stored as they are, without their size of 20 bits.
const RAW_LITERALS: usize = 0b1100;
/// It says that all sequences of a block share one code for their literals, one for their offset, and one for their match.
const SHARED_CODES: u8 = 0b0101_0100;
/// The first block of sequences has so many, and spells out their offset: its code, three more bits for each, and an end mark.
const FIRST_VALUES: usize = 8;
const STATED_OFFSET: (u8, &[u8]) = (3, &[0xdb, 0xb6, 0x6d, 1]);
/// Later ones repeat it.
const REPEATED_OFFSET: (u8, &[u8]) = (0, &[1]);

/// How many low bytes of these values vary, unless that leaves too few for a match.
pub fn varying_bytes(values: &[u8]) -> Option<usize> {
    let first = u64::from_le_bytes(*values.first_chunk()?);
    let varying = values.as_chunks().0.iter().fold(0, |bits, word| bits | u64::from_le_bytes(*word) ^ first);
    Some(WORD - varying.leading_zeros() as usize / 8)
        .filter(|bytes| (1..=WORD - SHORTEST_MATCH).contains(bytes))
}

fn push_three_bytes(number: usize, frame: &mut Vec<u8>) {
    frame.extend_from_slice(&number.to_le_bytes()[..3]);
}

fn push_block_header(kind: usize, len: usize, is_last: bool, frame: &mut Vec<u8>) {
    push_three_bytes(len << 3 | kind << 1 | usize::from(is_last), frame);
}

fn push_sequences(
    values: &[[u8; WORD]],
    varying: usize,
    (offset_code, bits): (u8, &[u8]),
    is_last: bool,
    frame: &mut Vec<u8>,
) {
    let (literals, [low, high, ..]) = (values.len() * varying, values.len().to_le_bytes());
    let count: &[u8] = if values.len() < 0x80 { &[low] } else { &[high | 0x80, low] };
    let codes = [SHARED_CODES, varying as u8, offset_code, (WORD - varying - SHORTEST_MATCH) as u8];
    let sequences = [count, &codes, bits].concat();
    push_block_header(COMPRESSED_BLOCK, 3 + literals + sequences.len(), is_last, frame);
    push_three_bytes(literals << 4 | RAW_LITERALS, frame);
    // Each value is written whole, and the next one covers its high bytes.
    let start = frame.len();
    frame.resize(start + literals + WORD, 0);
    let room = &mut frame[start..];
    for (index, value) in values.iter().enumerate() {
        room[index * varying..][..WORD].copy_from_slice(value);
    }
    frame.truncate(start + literals);
    frame.extend_from_slice(&sequences);
}

/// The frame of a page that has some `levels`, and then at least ten `values` with so many [`varying_bytes`].
pub fn frame(levels: &[u8], values: &[u8], varying: usize) -> Vec<u8> {
    let mut frame = Vec::with_capacity(levels.len() + values.len() / WORD * varying + 256);
    frame.extend_from_slice(&FRAME_START);
    frame.extend_from_slice(&((levels.len() + values.len()) as u32).to_le_bytes());
    let (first, values) = values.split_at(WORD);
    for raw in [levels, first].concat().chunks(BLOCK_BYTES) {
        push_block_header(RAW_BLOCK, raw.len(), false, &mut frame);
        frame.extend_from_slice(raw);
    }
    let (first, later) = values.as_chunks().0.split_at(FIRST_VALUES);
    push_sequences(first, varying, STATED_OFFSET, false, &mut frame);
    // Blocks of one size leave no last one so short that it would grow, which some decoders refuse.
    let count = later.len().div_ceil(BLOCK_BYTES / WORD);
    for index in 0..count {
        let own = &later[index * later.len() / count..(index + 1) * later.len() / count];
        push_sequences(own, varying, REPEATED_OFFSET, index + 1 == count, &mut frame);
    }
    frame
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_reads_each_frame_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [10, 136, 137, 16_393, 16_394, 140_000] {
            for bytes in 1..=5 {
                let (levels, base) =
                    (vec![7; random.choice([0, 9, 200_000]).unwrap()], random.u64(..) << (8 * bytes));
                let values = Vec::from_iter(
                    (0..count).flat_map(|_| (base | random.u64(..1 << (8 * bytes))).to_le_bytes()),
                );
                assert_eq!(varying_bytes(&values), Some(bytes));
                let frame = frame(&levels, &values, bytes);
                assert!(frame.len() < levels.len() + count * bytes + 200);
                assert!(
                    zstd::decode_all(&frame[..]).unwrap() == [levels, values].concat(),
                    "{count} of {bytes}"
                );
            }
        }
        assert_eq!(varying_bytes([1_i64, -1].map(i64::to_le_bytes).as_flattened()), None);
    }
}
