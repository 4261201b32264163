use partita_sdk::prelude::*;

pub const ENTRY: Entry = function!(geohash, "The geohash of a latitude and a longitude, of this length");

fn geohash(lat: f64, lon: f64, length: i64) -> Result<String> {
    if !(lat.abs() <= 90.0 && lon.abs() <= 180.0 && (1..=12).contains(&length)) {
        return Err(Error::reject(format!("({lat}, {lon}) has no geohash of length {length}")));
    }
    // A geohash takes its bits in turn from the shares of the way east and north.
    let shares = [lon / 360.0, lat / 180.0].map(|share| ((share + 0.5) * 2_f64.powi(32)) as u32);
    let bit = |index: i64| (shares[index as usize % 2] >> (31 - index / 2) & 1) as usize;
    let digit = |at: i64| (5 * at..5 * at + 5).fold(0, |digit, index| digit << 1 | bit(index));
    Ok((0..length).map(|at| char::from(b"0123456789bcdefghjkmnpqrstuvwxyz"[digit(at)])).collect())
}
