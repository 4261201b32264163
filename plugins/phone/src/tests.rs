use partita_sdk::testing::Harness;

use super::*;

#[test]
fn the_number_is_the_first_field_wherever_it_starts() -> Result {
    let results = Harness::new().map::<ByNumber>([" \t136 a", "", " \t ", "137"])?;
    assert_eq!(results.lines(), ["136\t \t136 a", "137\t137"]);
    assert_eq!(results.counters[BLANK_RECORDS], 2);
    Ok(())
}

#[test]
fn traffic_is_summed_and_bad_records_are_rejected() -> Result {
    let records = ["1 a 10 2 200", "1", "1 a 5", "1 a 5 x", "1 a -5 1", " ", "1\ta  1 +30"];
    let mapped = Harness::new().map::<Traffic>(records)?;
    let reasons: Vec<_> = mapped.rejected.iter().map(|(_, reason)| reason.as_str()).collect();
    assert_eq!(
        reasons,
        [
            "the record has no field 3",
            "the record has no field 4",
            r#"field 4 is "x", which is not a number of bytes"#,
            r#"field 3 is "-5", which is not a number of bytes"#,
        ]
    );
    assert_eq!(mapped.counters[BLANK_RECORDS], 1);
    assert_eq!(Harness::new().fold::<Totals>(mapped)?.lines(), ["1\t11\t32\t43"]);
    Ok(())
}

#[test]
fn totals_takes_two_numbers_and_nothing_else() -> Result {
    assert_eq!(Harness::new().fold::<Totals>([("k", "1\t2"), ("k", "3 4")])?.lines(), ["k\t4\t6\t10"]);
    for value in ["", "1", "1 2 3", "1363157995033 a 1 20"] {
        let error = Harness::new().fold::<Totals>([("k", value)]).unwrap_err();
        assert!(error.message().contains("is not bytes up and bytes down"), "{error}");
    }
    assert!(Harness::new().fold::<Totals>([("k", Packed((1.0, 2.0)))]).is_err());
    Ok(())
}

#[test]
fn no_sum_wraps_around() {
    for usages in [[(u64::MAX, 0), (1, 0)], [(0, u64::MAX), (0, 1)], [(u64::MAX, 0), (0, 1)]] {
        let error = Harness::new().fold::<Totals>(usages.map(|usage| ("k", Packed(usage)))).unwrap_err();
        assert!(error.message().contains("overflows"), "{error}");
    }
}

#[test]
fn the_first_prefix_wins_and_the_rest_share_a_partition() -> Result {
    let mut router = Harness::new().option("prefixes", ["136", "13"]).reducers(3).partitioner::<Prefix>()?;
    assert_eq!(["1360", "137", "1", ""].map(|key| router.partition(key)), [0, 1, 2, 2].map(Ok));
    assert_eq!(router.partitions(), Some(3));
    Ok(())
}

#[test]
fn rows_are_numbered_in_key_order() -> Result {
    let records = [("b", Some("first")), ("a", None), ("b", Some("second")), ("c", Some(""))];
    assert_eq!(Harness::new().fold::<NumberedFirst>(records)?.lines(), ["1", "2\tfirst", "3\t"]);
    Ok(())
}
