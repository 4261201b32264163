//! Other systems' hash functions, on unsigned words: Java's signed arithmetic wraps the same way.

/// The polynomial that both of Java's text hashes are made of.
#[inline(always)]
fn times_31(start: u32, units: impl Iterator<Item = u32>) -> u32 {
    units.fold(start, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit))
}

#[inline(always)]
fn sign_extended(byte: u8) -> u32 {
    i32::from(byte.cast_signed()).cast_unsigned()
}

/// Hadoop's `Text.hashCode`.
#[inline]
pub fn hadoop_text(key: &[u8]) -> u32 {
    times_31(1, key.iter().copied().map(sign_extended))
}

/// Java's `String.hashCode` of the key read as UTF-8.
pub fn java_string(key: &[u8]) -> u32 {
    times_31(0, String::from_utf8_lossy(key).encode_utf16().map(u32::from))
}

fn little_endian(tail: &[u8]) -> u32 {
    tail.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
}

/// MurmurHash2 with Kafka's seed.
pub fn kafka(key: &[u8]) -> u32 {
    const SEED: u32 = 0x9747_b28c;
    const MIX: u32 = 0x5bd1_e995;
    let (blocks, tail) = key.as_chunks();
    let mut hash = SEED ^ key.len() as u32;
    for &block in blocks {
        let word = u32::from_le_bytes(block).wrapping_mul(MIX);
        hash = hash.wrapping_mul(MIX) ^ (word ^ word >> 24).wrapping_mul(MIX);
    }
    if !tail.is_empty() {
        hash = (hash ^ little_endian(tail)).wrapping_mul(MIX);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(MIX);
    hash ^ hash >> 15
}

fn murmur3_scramble(word: u32) -> u32 {
    word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
}

fn murmur3_round(hash: u32, word: u32) -> u32 {
    (hash ^ murmur3_scramble(word)).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

/// The 32-bit MurmurHash3, with the caller's way to mix in the last bytes.
#[inline(always)]
fn murmur3(key: &[u8], seed: u32, mix_tail: impl FnOnce(u32, &[u8]) -> u32) -> u32 {
    let (blocks, tail) = key.as_chunks();
    let hash = blocks.iter().copied().map(u32::from_le_bytes).fold(seed, murmur3_round);
    let hash = mix_tail(hash, tail) ^ key.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

/// The standard MurmurHash3 with seed 0.
pub fn iceberg(key: &[u8]) -> u32 {
    murmur3(key, 0, |hash, tail| hash ^ murmur3_scramble(little_endian(tail)))
}

/// The seed of Spark SQL's hash, which a null leaves as it is.
pub const SPARK_SEED: u32 = 42;

/// Spark SQL's MurmurHash3, which gives each trailing byte a round of its own.
#[inline]
pub fn spark(key: &[u8], seed: u32) -> u32 {
    murmur3(key, seed, |hash, tail| tail.iter().copied().map(sign_extended).fold(hash, murmur3_round))
}

/// How many slots a Redis cluster has.
pub const REDIS_SLOTS: u16 = 16384;

/// The key's slot in a Redis cluster.
pub fn redis_slot(key: &[u8]) -> u16 {
    let tag = memchr::memchr(b'{', key).and_then(|open| {
        let after = &key[open + 1..];
        Some(&after[..memchr::memchr(b'}', after)?]).filter(|tag| !tag.is_empty())
    });
    crc16_xmodem(tag.unwrap_or(key)) % REDIS_SLOTS
}

fn crc16_xmodem(bytes: &[u8]) -> u16 {
    // The polynomial 0x1021 has so few terms that three shifts replace a lookup table.
    bytes.iter().fold(0, |crc: u16, &byte| {
        let top = crc >> 8 ^ u16::from(byte);
        let top = top ^ top >> 4;
        crc << 8 ^ top << 12 ^ top << 5 ^ top
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_values() {
        assert_eq!(kafka(b"21").cast_signed(), -973_932_308);
        assert_eq!(kafka(b"abc"), 479_470_107);
        assert_eq!(spark(b"hello", SPARK_SEED), 3_286_402_344);
        assert_eq!(spark(&1_i64.to_le_bytes(), SPARK_SEED).cast_signed().rem_euclid(200), 69);
        assert_eq!(iceberg(&34_i64.to_le_bytes()), 2_017_239_379);
        assert_eq!(iceberg(b"iceberg"), 1_210_000_089);
        assert_eq!(redis_slot(b"somekey"), 11058);
        assert_eq!(redis_slot(b"foo{hash_tag}"), 2515);
    }

    #[test]
    fn only_the_first_brace_can_open_a_redis_tag() {
        assert_eq!(redis_slot(b"a{b}{c}"), redis_slot(b"b"));
        assert_eq!(redis_slot(b"a{{b}}"), redis_slot(b"{b"));
        assert_eq!(redis_slot(b"a{}{b}"), crc16_xmodem(b"a{}{b}") % REDIS_SLOTS);
    }
}
