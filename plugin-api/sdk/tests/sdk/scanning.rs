//! Each scanner against the standard library's slow way.

use fastrand::Rng;
use partita_sdk::scan;

fn text(rng: &mut Rng, len: usize, alphabet: &[u8]) -> Vec<u8> {
    std::iter::repeat_with(|| alphabet[rng.usize(..alphabet.len())]).take(len).collect()
}

/// Texts of every length across several 64-byte windows, from all separators to none.
fn texts() -> impl Iterator<Item = Vec<u8>> {
    let mut rng = Rng::with_seed(1);
    let sparse = [&[b'x'; 90][..], b" "].concat();
    let alphabets = [b"ab \t\n\r\x0b\x0c\0\xa0\x89".to_vec(), b"a ".to_vec(), vec![b' '], vec![b'a'], sparse];
    (0..200).flat_map(move |len| {
        alphabets.iter().cycle().take(20).map(|alphabet| text(&mut rng, len, alphabet)).collect::<Vec<_>>()
    })
}

#[test]
fn pieces_are_those_of_split() {
    for text in texts() {
        let runs = |is_gap: fn(&u8) -> bool| text.split(is_gap).filter(|run| !run.is_empty());
        assert!(scan::words(&text).eq(runs(u8::is_ascii_whitespace)), "{text:?}");
        assert!(scan::fields(&text).eq(runs(|byte| b" \t".contains(byte))), "{text:?}");
        for delimiter in [b' ', 0] {
            assert!(scan::delimited(&text, delimiter).eq(text.split(|&byte| byte == delimiter)), "{text:?}");
        }
    }
}

#[test]
fn positions_are_right_from_any_start() {
    for text in texts().step_by(20) {
        for start in 0..text.len() + 2 {
            let window = text.iter().skip(start).take(64).enumerate();
            let expected = window.map(|(bit, byte)| u64::from(b"a\0".contains(byte)) << bit).sum::<u64>();
            assert_eq!(scan::positions(&text, start, *b"a\0"), expected, "{start} in {text:?}");
        }
    }
}

#[test]
fn integers_are_those_of_parse() {
    let mut rng = Rng::with_seed(2);
    let limits = [u64::MAX.into(), i64::MAX.into(), i64::MIN.into(), 0_i128];
    let mut cases: Vec<_> = limits
        .iter()
        .flat_map(|limit| (-1..=1).map(move |step| (limit + step).to_string().into_bytes()))
        .collect();
    cases.extend(["-0", "-+1", "+-1", "++1", "--1"].map(Vec::from));
    for len in (0..26).cycle().take(20_000) {
        let mut digits = text(&mut rng, len, b"00123456789");
        if len > 0 && rng.bool() {
            digits[if rng.bool() { 0 } else { rng.usize(..len) }] = text(&mut rng, 1, b"+-/: \0\xb0\xff")[0];
        }
        cases.push(digits);
    }
    for case in cases {
        let shown = String::from_utf8_lossy(&case);
        assert_eq!(scan::parse_u64(&case), shown.parse().ok(), "{shown}");
        assert_eq!(scan::parse_i64(&case), shown.parse().ok(), "{shown}");
    }
}

#[test]
fn the_first_matching_prefix_wins() {
    let mut rng = Rng::with_seed(3);
    for count in (0..20).chain([64, 65, 101, 207]).cycle().take(5000) {
        let mut random = |least: usize| {
            let len = rng.usize(least..12);
            text(&mut rng, len, b"\0\0\0a")
        };
        let (key, list) = (random(0), (0..count).map(|_| random(count % 10)).collect::<Vec<_>>());
        let expected = list.iter().position(|prefix| key.starts_with(prefix)).unwrap_or(count);
        assert_eq!(scan::Prefixes::new(list.clone()).position(&key), expected, "{key:?} in {list:?}");
    }
}
