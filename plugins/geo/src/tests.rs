use partita_sdk::prelude::*;
use partita_sdk::testing::Harness;

use crate::{geohash, nearest};

#[test]
fn places_get_their_geohashes() -> Result {
    let places = Harness::new()
        .column("lat", [Some(57.64911), Some(42.6), Some(90.0), Some(-90.0), None, Some(91.0)])
        .column("lon", [10.40744, -5.6, 180.0, -180.0, 0.0, 0.0])
        .column("length", [11_i64, 5, 3, 3, 3, 3]);
    let hashes = places.process(geohash::ENTRY)?;
    assert_eq!(hashes.lines(), ["u4pruydqqvj", "ezs42", "zzz", "000", "NULL"]);
    assert_eq!(hashes.rejected, [(5, "(91, 0) has no geohash of length 3".to_owned())]);
    Ok(())
}

#[test]
fn vectors_go_to_their_nearest_centroids() -> Result {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/centroids.csv");
    let job = Harness::new().option("column", "v").option("centroids", file).reducers(3);
    let vectors = [vec![0.9_f32, 0.2], vec![-3.0, -3.0], vec![0.1, 2.0], vec![1.0], vec![f32::NAN, 0.0]];
    let partitions = job.column("v", vectors).process(nearest::ENTRY)?;
    assert_eq!(partitions.lines(), ["1", "0", "2"]);
    assert_eq!(Vec::from_iter(partitions.rejected.iter().map(|(row, _)| *row)), [3, 4]);
    Ok(())
}
