//! Parquet's hybrid of run lengths and bit packing, in which levels and dictionary indexes are stored.

/// Numbers are packed in groups of this many.
const GROUP: usize = 8;
/// A shorter run of equal numbers is packed with its neighbours, since a run has a header.
const SHORTEST_RUN: usize = 4 * GROUP;

/// How many bits the numbers up to `largest` need.
pub fn bit_width(largest: usize) -> u32 {
    usize::BITS - largest.leading_zeros()
}

fn write_varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Appends numbers of at most 16 bits, padded with zeros to whole groups.
pub fn pack<N: Copy + Into<u32>>(numbers: &[N], width: u32, out: &mut Vec<u8>) {
    let mut write = |group: &[N]| {
        let half = |numbers: &[N]| {
            numbers.iter().rev().fold(0, |bits, &number| bits << width | u64::from(number.into()))
        };
        let (low, high) = group.split_at(group.len().min(GROUP / 2));
        let len = out.len() + width as usize;
        out.extend_from_slice(&(u128::from(half(low)) | u128::from(half(high)) << (4 * width)).to_le_bytes());
        out.truncate(len);
    };
    let (groups, rest) = numbers.as_chunks::<GROUP>();
    groups.iter().for_each(|group| write(group));
    if !rest.is_empty() {
        write(rest);
    }
}

/// Appends numbers of at most 16 bits.
pub fn encode<N: Copy + Eq + Into<u32>>(numbers: &[N], width: u32, out: &mut Vec<u8>) {
    let write_packed = |numbers: &[N], out: &mut Vec<u8>| {
        if !numbers.is_empty() {
            write_varint(numbers.len().div_ceil(GROUP) << 1 | 1, out);
            pack(numbers, width, out);
        }
    };
    let are_all = |some: &[N; SHORTEST_RUN], first: N| {
        some.iter().fold(true, |are_equal, number| are_equal & (*number == first))
    };
    let (mut written, mut at) = (0, 0);
    while let Some(start) = numbers.get(at..).and_then(<[N]>::first_chunk::<SHORTEST_RUN>) {
        if !are_all(start, start[0]) {
            at += SHORTEST_RUN;
            continue;
        }
        let whole = SHORTEST_RUN
            * numbers[at..].as_chunks().0.iter().take_while(|some| are_all(some, start[0])).count();
        let len = whole + numbers[at + whole..].iter().take_while(|number| **number == start[0]).count();
        write_packed(&numbers[written..at], out);
        write_varint(len << 1, out);
        out.extend_from_slice(&start[0].into().to_le_bytes()[..width.div_ceil(8) as usize]);
        (written, at) = (at + len, at + len);
    }
    write_packed(&numbers[written..], out);
}
