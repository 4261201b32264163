//! What the `probe` plugin's jobs must write, worked out in memory.

use std::collections::BTreeMap;

/// One word of the `probe.script` mapper's input.
#[derive(Clone)]
pub struct Emission {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub order: Vec<u8>,
    pub input: usize,
}

pub fn spell(datum: &Option<Vec<u8>>) -> &[u8] {
    datum.as_deref().unwrap_or(b"-")
}

/// Each partition's keys, and each key's emissions.
pub fn shuffle(emissions: &[Emission], partitioner: &str, reducers: usize) -> Vec<Vec<Vec<Emission>>> {
    let mut partitions = vec![BTreeMap::<_, Vec<_>>::new(); reducers];
    for emission in emissions {
        let bytes = if partitioner == "by-key" { &emission.key } else { &emission.value };
        let partition = bytes.iter().flatten().map(|byte| usize::from(*byte)).sum::<usize>() % reducers;
        partitions[partition].entry(&emission.key).or_default().push(emission.clone());
    }
    partitions
        .iter_mut()
        .flat_map(BTreeMap::values_mut)
        .for_each(|group| group.sort_by_key(|e| e.order.clone()));
    partitions.into_iter().map(|groups| groups.into_values().collect()).collect()
}

/// One partition's file.
pub fn reduce(groups: &[Vec<Emission>], reducer: &str) -> Vec<u8> {
    let mut file = Vec::new();
    let mut write = |fields: &[&[u8]]| file.extend(fields.join(&b'\t').into_iter().chain([b'\n']));
    for (group, number) in groups.iter().zip(1..) {
        let (key, first) = (spell(&group[0].key), spell(&group[0].value));
        let mut sorted: Vec<_> = group.iter().map(|emission| spell(&emission.value)).collect();
        sorted.sort();
        match reducer {
            "list" => group
                .iter()
                .for_each(|e| write(&[key, spell(&e.value), &e.order, e.input.to_string().as_bytes()])),
            "numbered" => write(&[key, number.to_string().as_bytes(), first]),
            "gather" => write(&[key, &[first, &sorted.join(&b' ')].join(&b' ')]),
            _ => write(&[key, &[first, sorted[0]].join(&b' ')]),
        }
    }
    if reducer == "numbered" {
        write(&[b"keys", groups.len().to_string().as_bytes()]);
    }
    file
}
