//! Finds the rows that an upsert supersedes. Its own rows have been appended as a batch, so each key's last row is the one to keep.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::{HashMap, HashMapExt};
use partita_job::{ComponentUse, Job, Reducers};
use partita_runtime::error::{Error, Result};
use partita_runtime::supervisor::{Options, supervise};
use partita_runtime::text;
use serde::{Deserialize, Serialize};

use super::key_parts::{KeyParts, PartBuffers};
use super::keys::{Key, KeyScratch};
use super::{Positions, StoredTable, count, mark, united};
use crate::engine::{Position, Scan, Settings};
use crate::input::Plan;
use crate::report::{Changes, InPlace};
use crate::run::Runner;

/// The most memory that a key takes in its table, with the room that is left empty.
const KEY_BYTES: u64 = 100;

/// The rows that must go, by the table's parts.
#[derive(Default, Serialize, Deserialize)]
pub struct Superseded {
    /// New rows whose key a later one has too.
    repeated: Positions,
    earlier: Positions,
    /// How many of the new keys the table has had.
    updated: u64,
}

impl Superseded {
    pub fn has_repeats(&self) -> bool {
        count(&self.repeated) > 0
    }
}

/// The position of each key's last row, and whether an earlier row has that key.
type Latest = HashMap<[u64; 2], (Position, AtomicBool)>;

fn halves(hash: u128) -> [u64; 2] {
    [hash as u64, (hash >> 64) as u64]
}

/// The keys of the new rows.
struct NewKeys {
    parts: KeyParts,
    written: Vec<PartBuffers>,
    /// A condition that holds for every new key.
    condition: Option<String>,
    rows: u64,
}

impl NewKeys {
    /// Reads the keys of a `scan` that gives this many `rows`.
    fn read(scan: &Scan, key: &Key, rows: u64, settings: &Settings) -> Result<Self> {
        let parts =
            KeyParts::new((rows * KEY_BYTES).div_ceil(settings.memory / 2).max(1) as usize, &settings.temp)?;
        let (written, seen) = hash_into(&parts, scan, key, true)?;
        Ok(Self { parts, written, condition: key.condition(seen.iter()), rows })
    }

    /// Finds the last row of each key in one part, and marks the key's other rows as `repeated`.
    fn latest(&self, part: usize, repeated: &mut Positions) -> Result<Latest> {
        let mut latest = Latest::with_capacity(self.rows as usize / self.parts.count / 16 * 17);
        self.parts.read(&self.written, part, |hash, position| {
            let (known, _) = latest.entry(halves(hash)).or_insert((position, false.into()));
            if *known != position {
                mark(repeated, position.min(*known));
                *known = position.max(*known);
            }
        })?;
        Ok(latest)
    }

    fn repeated(&self) -> Result<Positions> {
        let mut repeated = Positions::new();
        (0..self.parts.count).try_for_each(|part| self.latest(part, &mut repeated).map(drop))?;
        Ok(repeated)
    }

    /// Compares them with the keys of the `earlier` rows. The positions are by the files of each scan.
    fn supersede(&self, earlier: &Scan, key: &Key, settings: &Settings) -> Result<Superseded> {
        let probe = |latest: &Latest, found: &mut Positions, hash, position| {
            if let Some((_, is_known)) = latest.get(&halves(hash)) {
                is_known.store(true, Relaxed);
                mark(found, position);
            }
        };
        let (mut found, reader) = (Superseded::default(), key.reader(&earlier.columns()));
        // If all new keys fit in memory, the earlier ones need not be kept.
        let kept =
            (self.parts.count > 1).then(|| KeyParts::new(self.parts.count, &settings.temp)).transpose()?;
        let kept = kept
            .map(|parts| hash_into(&parts, earlier, key, false).map(|(written, _)| (parts, written)))
            .transpose()?;
        for part in 0..self.parts.count {
            let latest = self.latest(part, &mut found.repeated)?;
            if let Some((parts, written)) = &kept {
                parts.read(written, part, |hash, position| {
                    probe(&latest, &mut found.earlier, hash, position)
                })?;
            } else {
                let states = earlier.rows(|(found, seen): &mut (Positions, KeyScratch), position, row| {
                    reader
                        .hash(row, seen, false)
                        .into_iter()
                        .for_each(|hash| probe(&latest, found, hash, position));
                    Ok(())
                })?;
                found.earlier = united(states.into_iter().map(|(found, _)| found));
            }
            found.updated += latest.values().filter(|(_, is_known)| is_known.load(Relaxed)).count() as u64;
        }
        Ok(found)
    }
}

fn hash_into(
    parts: &KeyParts,
    scan: &Scan,
    key: &Key,
    notes_bounds: bool,
) -> Result<(Vec<PartBuffers>, Vec<KeyScratch>)> {
    let reader = key.reader(&scan.columns());
    let states = scan.rows(|(written, seen): &mut (PartBuffers, KeyScratch), position, row| {
        reader.hash(row, seen, notes_bounds).map_or(Ok(()), |hash| parts.push(written, hash, position))
    })?;
    Ok(states.into_iter().unzip())
}

fn key_of(table: &StoredTable) -> Key {
    Key::new(&table.job.output.upsert_key, &table.manifest.columns)
}

/// Finds the rows of a `table` that those of its latest batch, which has so many `rows`, take the place of.
pub fn find_superseded(table: &StoredTable, rows: u64, settings: &Settings) -> Result<Superseded> {
    let (key, batch) = (key_of(table), Some(table.number - 1));
    let (new, earlier): (Vec<_>, Vec<_>) =
        (0..table.parts.len()).partition(|part| table.parts[*part].batch() == batch);
    let job_of = |parts: &[usize], condition: Option<&String>| {
        let mut job = table.job_of(parts.iter().copied());
        let input = &mut job.inputs[0];
        input.mapper.set_option("select", key.names());
        // Text has no statistics, and would have to be typed first.
        for condition in condition.filter(|_| table.manifest.format.is_columnar()).into_iter() {
            input.mapper.set_option("where", condition.clone());
            input.skips_folders = true;
        }
        job
    };
    let find = |scan: &Scan| {
        let keys = NewKeys::read(scan, &key, rows, settings)?;
        if keys.written.iter().map(PartBuffers::count).sum::<u64>() != rows {
            return Err(Error::failed(format!(
                "some new rows have a key that {} reads back as null",
                text::path(&table.job.output.path)
            )));
        }
        let compare = |own: &Scan| {
            let found = keys.supersede(own, &key, settings)?;
            Ok(Superseded { earlier: table.by_part(own, found.earlier), ..found })
        };
        let found = match earlier.is_empty() {
            true => Superseded { repeated: keys.repeated()?, ..Superseded::default() },
            false => Scan::with(job_of(&earlier, keys.condition.as_ref()), settings, compare)?,
        };
        Ok(Superseded { repeated: table.by_part(scan, found.repeated), ..found })
    };
    match rows {
        0 => Ok(Superseded::default()),
        _ => supervise(Options { progress: true, ..Options::default() }, || {
            Scan::with(job_of(&new, None), settings, find)
        }),
    }
}

/// Finds the records of a `job`'s input whose key a later one has too. The job has made so many `rows` of them for this `table`, in
/// whose folders and order they no longer show which came last.
pub fn find_repeats_in_input(
    job: &Job,
    plan: &RefCell<Plan>,
    table: &StoredTable,
    rows: u64,
    settings: &Settings,
) -> Result<Positions> {
    let mut job =
        Job { reducers: Reducers::Count(1), partitioner: ComponentUse::built_in("hash"), ..job.clone() };
    (job.output.cluster_by, job.output.bucket_by) = Default::default();
    supervise(Options { progress: true, ..Options::default() }, || {
        let plan = &mut plan.borrow_mut();
        NewKeys::read(&Scan::new(job, plan, settings)?, &key_of(table), rows, settings)?.repeated()
    })
}

/// Takes those rows out of the table, and adds that to the `changes` that the batch has made.
pub fn remove_superseded(
    table: &mut StoredTable,
    found: Superseded,
    changes: Changes,
    runner: &mut Runner,
) -> Result<Changes> {
    let (rows_added, rows_removed) = (changes.rows_added - count(&found.repeated), count(&found.earlier));
    let rewritten = found.earlier.iter().filter(|positions| !positions.is_empty()).count() as u64;
    table.remove_rows(&united([found.repeated, found.earlier]), runner)?;
    let in_place = InPlace {
        rows_inserted: rows_added - found.updated,
        rows_updated: found.updated,
        rows_deleted: rows_removed - found.updated,
    };
    Ok(Changes {
        rows_added,
        rows_removed,
        files_rewritten: changes.files_rewritten.max(rewritten),
        in_place: Some(in_place),
        ..changes
    })
}
