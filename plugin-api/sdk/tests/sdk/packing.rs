//! Packed values and order bytes.

use std::fmt::Debug;

use fastrand::Rng;
use partita_sdk::{Datum, Desc, Field, Pack, Packed, unpack};

fn order(value: impl Pack) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write_order(&mut bytes);
    bytes
}

fn packed(value: impl Pack) -> Vec<u8> {
    Packed(value).lend(&mut Vec::new(), |datum| datum.to_vec())
}

#[track_caller]
fn assert_rising<T: Pack + Debug>(values: &[T]) {
    for pair in values.windows(2) {
        assert!(order(&pair[0]) < order(&pair[1]), "{pair:?}");
        assert!(order(Desc(&pair[0])) > order(Desc(&pair[1])), "{pair:?}");
    }
}

#[test]
fn numbers_sort_by_value() {
    assert_rising(&[i64::MIN, -256, -1, 0, 1, 256, i64::MAX]);
    assert_rising(&[i8::MIN, -1, 0, i8::MAX]);
    assert_rising(&[0, 255, 256, u32::MAX]);
    assert_rising(&[f64::NEG_INFINITY, -2.5, -5e-324, 0.0, 5e-324, 2.5, 10.0, f64::INFINITY, f64::NAN]);
    assert_eq!(order(-0.0_f64), order(0.0_f64));
    assert_eq!(order(-f32::NAN), order(f32::NAN));
}

#[test]
fn tuples_sort_part_by_part_whatever_their_texts_hold() {
    let mut rng = Rng::with_seed(4);
    let mut text = || (0..rng.usize(..4)).map(|_| [0, 1, 0xfe, 0xff][rng.usize(..4)]).collect::<Vec<u8>>();
    for _ in 0..20_000 {
        let [a, b, c, x, y, z] = std::array::from_fn(|_| text());
        let expected = a.cmp(&x).then(y.cmp(&b)).then(c.cmp(&z));
        assert_eq!(order((&a, Desc(&b), &c)).cmp(&order((&x, Desc(&y), &z))), expected);
    }
    assert_rising(&[Datum::ABSENT, Datum::new(b""), Datum::new(b"\0")]);
}

#[test]
fn a_packed_value_comes_back_whole() {
    for len in [0, 1, 22, 23, 24, 253, 254, 255, 70_000] {
        let text = "x".repeat(len);
        let value = (-3_i16, text.as_str(), Datum::ABSENT, 0.5_f64, true);
        assert_eq!(unpack(Datum::new(&packed(value))), Ok(value));
    }
}

#[test]
fn any_other_value_is_refused() {
    let own = packed((1_u64, 2_u64));
    let (longer, digits) = ([&own[..], &[0]].concat(), vec![b'1'; own.len()]);
    for other in [packed((1_i64, 2_u64)), packed((1.0, 2.0)), packed(1_u128), longer, digits] {
        let error = unpack::<(u64, u64)>(Datum::new(&other)).unwrap_err();
        assert!(error.message().contains("is not a packed (u64, u64)"), "{error}");
    }
    let with_text = packed((7_u8, "y".repeat(300)));
    assert!((0..with_text.len()).all(|len| Packed::<(u8, &str)>::read(&with_text[..len]).is_none()));
}

#[test]
fn lists_and_options_are_read_back_and_sort_as_they_compare() {
    type Nested = (Vec<Option<i16>>, [u8; 2], Option<String>, Vec<Vec<u8>>);
    let mut random = fastrand::Rng::with_seed(1);
    let mut nested = || -> Nested {
        let numbers = (0..random.usize(..3)).map(|_| random.bool().then(|| random.i16(-1..2))).collect();
        let lists = (0..random.usize(..3)).map(|_| vec![0; random.usize(..2) * 300]).collect();
        (numbers, [random.u8(..2), 0], random.bool().then(|| "a".repeat(random.usize(..2))), lists)
    };
    let order = |value: &Nested| {
        let mut order = Vec::new();
        value.write_order(&mut order);
        order
    };
    for (one, other) in (0..2000).map(|_| (nested(), nested())) {
        assert_eq!(order(&one).cmp(&order(&other)), one.cmp(&other));
        let mut packed = Vec::new();
        Packed(&one).write(&mut packed);
        assert_eq!(Packed::<Nested>::read(&packed), Some(one));
        assert_eq!(Packed::<Nested>::read(&packed[..packed.len() - 1]), None);
    }
}

#[test]
fn a_list_is_not_read_as_one_of_another_type_or_length() {
    let mut packed = Vec::new();
    Packed(vec![1_u32, 2]).write(&mut packed);
    assert_eq!(Packed::read(&packed), Some([1_u32, 2]));
    assert_eq!((Packed::<Vec<i32>>::read(&packed), Packed::<[u32; 3]>::read(&packed)), (None, None));
}
