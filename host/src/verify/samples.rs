//! Makes the cases that components are tried on: from the user's files, or else generated from the seed.
//! The same files and seed always give the same cases.
//!
//! A component takes only some shapes of data, and nothing says which. So values come in families of one
//! shape each, and a check judges the cases that were not refused.

use std::path::PathBuf;

use fastrand::Rng;
use partita_job::ComponentUse;
use partita_loader::Role;
use partita_runtime::error::{Error, Result};

use super::{Request, sample_file};

const GENERATED: usize = 1000;
const REDUCER_CASES: usize = 300;
const MOST_VALUES: usize = 12;

/// A key or a value, which may be absent.
pub type OwnedDatum = Option<Vec<u8>>;

/// A mapper's record (as `key`), a partitioner's key and one value, or a reducer's key and values.
#[derive(Debug, Clone)]
pub struct Case {
    pub key: OwnedDatum,
    pub values: Vec<OwnedDatum>,
}

pub struct Samples {
    seed: u32,
    pub header: Option<Vec<u8>>,
    records: Option<Vec<Vec<u8>>>,
    keys: Option<Vec<Vec<u8>>>,
    values: Option<Vec<Vec<u8>>>,
    /// What each of the plugin's own mappers emitted.
    mapped: Vec<Vec<(OwnedDatum, OwnedDatum)>>,
}

/// Generates one random record, key or value of a certain shape.
type Shape = fn(&mut Rng) -> Vec<u8>;

const RECORDS: [Shape; 5] = [
    |rng| format!("{}\t{}\t{}\t{}\t{}", digits(rng), word(rng), count(rng), count(rng), count(rng)).into(),
    |rng| format!("{},{},\"{}, {}\",{}", word(rng), count(rng), word(rng), word(rng), decimal(rng)).into(),
    |rng| format!(r#"{{"id":{},"name":"{}","amount":{}}}"#, count(rng), word(rng), decimal(rng)).into(),
    |rng| (0..rng.usize(1..9)).map(|_| word(rng)).collect::<Vec<_>>().join(" ").into(),
    |rng| count(rng).to_string().into(),
];

const KEYS: [Shape; 6] = [
    |rng| word(rng).into(),
    |rng| digits(rng).into(),
    |rng| rng.i32(..).to_string().into(),
    |rng| format!("https://example.org/{}/{}?id={}", word(rng), word(rng), count(rng)).into(),
    |rng| format!("{}\t{}", word(rng), count(rng)).into(),
    |rng| {
        (0..rng.usize(1..6))
            .map(|_| ['é', 'Ж', '北', '😀', 'A', '~'][rng.usize(..6)])
            .collect::<String>()
            .into()
    },
];

const VALUES: [Shape; 10] = [
    |rng| rng.i32(-1000..100_000).to_string().into(),
    |rng| decimal(rng).into(),
    |rng| format!("{}\t{}", count(rng), count(rng)).into(),
    |rng| word(rng).into(),
    |rng| count(rng).to_be_bytes().into(),
    |rng| count(rng).to_le_bytes().into(),
    |rng| [count(rng).to_be_bytes(), count(rng).to_be_bytes()].concat(),
    |rng| (rng.f64() * 1000.0).to_le_bytes().into(),
    |rng| (count(rng) as u32).to_le_bytes().into(),
    |_| Vec::new(),
];

impl Samples {
    pub fn new(request: &Request, seed: u32) -> Result<Self> {
        let read = |flag, path: &Option<PathBuf>| {
            path.as_deref().map(|path| sample_file::lines(flag, path)).transpose()
        };
        let mut records = read("--records", &request.records)?;
        let (keys, values) = (read("--keys", &request.keys)?, read("--values", &request.values)?);
        let header = records.as_mut().filter(|_| request.header).map(|records| records.remove(0));
        if records.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::usage("--records has a header and no records"));
        }
        Ok(Self { seed, header, records, keys, values, mapped: Vec::new() })
    }

    /// Just what a component gets in a job.
    pub fn of_job(
        seed: u32,
        header: Option<Vec<u8>>,
        records: Vec<Vec<u8>>,
        pairs: Vec<(OwnedDatum, OwnedDatum)>,
    ) -> Self {
        let mut samples =
            Self { seed, header, records: Some(records), keys: None, values: None, mapped: Vec::new() };
        samples.add_mapper_output(pairs);
        samples
    }

    /// Adds a mapper's output, which is the likeliest thing for its plugin's reducers to accept.
    pub fn add_mapper_output(&mut self, pairs: Vec<(OwnedDatum, OwnedDatum)>) {
        if !pairs.is_empty() {
            self.mapped.push(pairs);
        }
    }

    /// Gives a generator that starts the same sequence on every call, so that a seed replays a run.
    pub fn rng(&self) -> Rng {
        Rng::with_seed(self.seed.into())
    }

    /// Whether the keys are the user's own, or were mapped from the user's records.
    pub fn has_real_keys(&self) -> bool {
        self.keys.is_some() || self.has_real_pairs()
    }

    fn has_real_pairs(&self) -> bool {
        self.records.is_some() && !self.mapped.is_empty()
    }

    /// A component's cases, in an order that its role allows.
    pub fn cases(&self, role: Role, used: &ComponentUse) -> Vec<Case> {
        let rng = &mut self.rng();
        if role == Role::Mapper {
            let generated = || (0..GENERATED).map(|i| RECORDS[i % RECORDS.len()](rng)).collect();
            let records: Vec<_> = self.records.clone().unwrap_or_else(generated);
            return records
                .into_iter()
                .map(|record| Case { key: Some(record), values: Vec::new() })
                .collect();
        }
        let families = self.families(role, used, rng);
        if role == Role::Partitioner {
            let pairs = families.into_iter().flatten();
            return pairs.map(|(key, value)| Case { key, values: vec![value] }).collect();
        }
        let cases = families.iter().cycle().take(REDUCER_CASES).map(|family| {
            let values = (0..rng.usize(1..=MOST_VALUES)).map(|_| family[rng.usize(..family.len())].1.clone());
            let values = values.collect();
            Case { key: family[rng.usize(..family.len())].0.clone(), values }
        });
        let mut cases: Vec<_> = cases.collect();
        cases.sort_by(|a, b| a.key.cmp(&b.key));
        cases
    }

    /// Gives lists of pairs. The values within one list have the same shape.
    fn families(&self, role: Role, used: &ComponentUse, rng: &mut Rng) -> Vec<Vec<(OwnedDatum, OwnedDatum)>> {
        let mut families = self.mapped.clone();
        if !self.has_real_pairs() {
            let per_family = GENERATED / VALUES.len();
            families.iter_mut().for_each(|family| family.truncate(per_family));
            // A partitioner's options often name the keys that it treats specially.
            let mut prefixes = Vec::new();
            used.options.iter().for_each(|option| gather_texts(&option.value, &mut prefixes));
            for shape in VALUES {
                let pairs = (0..per_family).map(|i| {
                    let prefix = rng
                        .choice(&prefixes)
                        .filter(|_| i % 4 == 0)
                        .map_or(&[][..], |prefix| prefix.as_bytes());
                    (Some([prefix, &KEYS[i % KEYS.len()](rng)].concat()), Some(shape(rng)))
                });
                families.push(pairs.collect());
            }
        }
        if let Some(values) = &self.values {
            let keys: Vec<_> = families.into_iter().flatten().map(|(key, _)| key).collect();
            families = vec![paired(&keys, &present(values))];
        }
        if let Some(keys) = &self.keys {
            let values = |family: &[(OwnedDatum, OwnedDatum)]| {
                family.iter().map(|pair| pair.1.clone()).collect::<Vec<_>>()
            };
            if role == Role::Partitioner {
                // Each key is used once, so that the measured balance is that of the file.
                let mut pairs = paired(&present(keys), &values(&families.concat()));
                pairs.truncate(keys.len());
                return vec![pairs];
            }
            return families.iter().map(|family| paired(&present(keys), &values(family))).collect();
        }
        families
    }
}

fn present(lines: &[Vec<u8>]) -> Vec<OwnedDatum> {
    lines.iter().cloned().map(Some).collect()
}

/// Pairs up the keys and the values, and repeats the shorter list so that all of both are used.
fn paired(keys: &[OwnedDatum], values: &[OwnedDatum]) -> Vec<(OwnedDatum, OwnedDatum)> {
    keys.iter()
        .cloned()
        .cycle()
        .zip(values.iter().cloned().cycle())
        .take(keys.len().max(values.len()))
        .collect()
}

fn gather_texts<'a>(value: &'a toml::Value, texts: &mut Vec<&'a str>) {
    match value {
        toml::Value::String(text) => texts.push(text),
        toml::Value::Array(items) => items.iter().for_each(|item| gather_texts(item, texts)),
        toml::Value::Table(table) => texts.extend(table.keys().map(String::as_str)),
        _ => {}
    }
}

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(1..10)).map(|_| rng.alphabetic()).collect()
}

fn digits(rng: &mut Rng) -> String {
    (0..11).map(|_| rng.digit(10)).collect()
}

fn count(rng: &mut Rng) -> u64 {
    rng.u64(..100_000)
}

fn decimal(rng: &mut Rng) -> String {
    format!("{}.{:02}", rng.i32(-100..1000), rng.u32(..100))
}
