//! Sends each row to the partition of the centroid that is nearest to its vector, as an IVF index lays out its lists.

use std::path::PathBuf;
use std::sync::Arc;

use partita_sdk::prelude::*;

pub const ENTRY: Entry = Entry::row_partitioner::<Nearest>("nearest");

/// So many sums are kept apart, which lets the compiler add them at once.
const LANES: usize = 16;

struct Nearest {
    vector: Reader<[f32]>,
    centroids: Arc<Vec<Vec<f32>>>,
}

impl Component for Nearest {
    const ABOUT: &str = "The partition of the centroid that is nearest to a list of floats";
    const OPTIONS: &[Opt] = &[
        Opt::text("column", "the column of vectors").required(),
        Opt::file("centroids", "a line for each partition, with its numbers between commas or spaces")
            .required(),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let centroids = setup.side_data("centroids", || {
            let text = std::fs::read_to_string(setup.option::<PathBuf>("centroids")?)?;
            read_centroids(&text).map_err(|why| Error::option("centroids", why))
        })?;
        Ok(Self { vector: setup.column(&setup.option::<String>("column")?)?, centroids })
    }
}

impl RowPartitioner for Nearest {
    fn partitions(&self) -> Option<u32> {
        Some(self.centroids.len() as u32)
    }

    fn partition(&self, row: Row, _reducers: u32) -> Result<i64> {
        let (vector, length) = (row.require(&self.vector)?, self.centroids[0].len());
        if vector.len() != length {
            return Err(Error::reject(format!(
                "its vector has {} numbers, and each centroid {length}",
                vector.len()
            )));
        }
        let distances = self.centroids.iter().map(|centroid| squared_distance(vector, centroid)).zip(0..);
        let nearest =
            distances.filter(|(distance, _)| distance.is_finite()).min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.map(|(_, partition)| partition).ok_or_else(|| Error::reject("its vector is not finite"))
    }
}

fn read_centroids(text: &str) -> Result<Vec<Vec<f32>>, String> {
    let mut centroids = Vec::<Vec<f32>>::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let numbers = line.split([',', ' ', '\t', '[', ']']).filter(|word| !word.is_empty()).map(str::parse);
        let centroid: Vec<f32> =
            numbers.collect::<Result<_, _>>().map_err(|why| format!("on line {number}: {why}"))?;
        if centroids.first().is_some_and(|first| first.len() != centroid.len()) {
            return Err(format!("line {number} has {} numbers, unlike the first", centroid.len()));
        }
        centroids.push(centroid);
    }
    Some(centroids).filter(|all| !all.is_empty()).ok_or("it has no centroid".into())
}

fn squared_distance(one: &[f32], other: &[f32]) -> f32 {
    let ((ours, our_rest), (theirs, their_rest)) = (one.as_chunks::<LANES>(), other.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (ours, theirs) in ours.iter().zip(theirs) {
        sums = std::array::from_fn(|lane| sums[lane] + (ours[lane] - theirs[lane]).powi(2));
    }
    sums.iter().sum::<f32>() + our_rest.iter().zip(their_rest).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
}
