use partita_sdk::testing::Harness;

use super::*;

#[test]
fn words_are_counted() -> Result {
    let mapped = Harness::new().map::<Split>(["to be\tor", "", " to\x0cbe\u{a0} to"])?;
    assert_eq!(Harness::new().fold::<Count>(mapped)?.lines(), ["be\t1", "be\u{a0}\t1", "or\t1", "to\t3"]);
    Ok(())
}

#[test]
fn counts_are_checked() -> Result {
    assert_eq!(Harness::new().fold::<Count>([("k", 40), ("k", 1), ("k", 1)])?.lines(), ["k\t42"]);
    let overflow = Harness::new().fold::<Count>([("k", u64::MAX), ("k", 1)]);
    assert_eq!(overflow, Err(Error::new("the count overflows 64 bits")));
    let not_a_count = Harness::new().fold::<Count>([("k", "one")]);
    assert_eq!(not_a_count, Err(Error::new(r#"the value "one" is not a count"#)));
    Ok(())
}

#[test]
fn the_first_code_unit_is_javas() {
    for (key, unit) in [("", 0), ("ab", 0x61), ("é", 0xe9), ("北京", 0x5317), ("😀", 0xd83d), ("𐀁", 0xd800)]
    {
        assert_eq!(first_code_unit(key.as_bytes()), unit, "{key}");
    }
    for invalid in [&b"\x80b"[..], b"\xe5\x8c", b"\xed\xa0\x80"] {
        assert_eq!(first_code_unit(invalid), 0xfffd);
    }
}
