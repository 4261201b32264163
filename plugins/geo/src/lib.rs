//! An example plugin on typed columns: a function for places, and a partitioner for embeddings.

mod geohash;
mod nearest;
#[cfg(test)]
mod tests;

partita_sdk::export!(geohash::ENTRY, nearest::ENTRY);
