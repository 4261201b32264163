//! Deals the rows of a frame to their folders, a column at a time.

use std::collections::HashMap;
use std::rc::Rc;

use partita_runtime::error::Result;
use partita_table::{Array, Frame, GroupIndex, Rows, Stripe, sparse};

use super::Intake;
use super::chunk::CHUNK_BYTES;

/// Fewer rows than this are quicker one by one.
const LEAST_STRIPE_ROWS: usize = 4;
/// It forgets its folders once it has this many.
const MOST_GROUPS: usize = 1 << 13;

/// One worker's dealer.
#[derive(Default)]
pub struct Dealer {
    /// It groups rows by their fields in the columns of `partition_by`. Several spellings may share a folder.
    groups: GroupIndex,
    /// The index of each group's folder, from the first group on.
    group_folders: Vec<u32>,
    indexes: HashMap<Rc<[u8]>, u32, foldhash::fast::RandomState>,
    /// Each folder's key, and the indexes of its rows in the frame at hand.
    folders: Vec<(Rc<[u8]>, Vec<u32>)>,
    /// The number in those keys.
    number: u32,
    found: Vec<u32>,
    bytes: Vec<u8>,
}

impl Dealer {
    /// Gives `send` the rows of a frame, with their keys. They have this [number](super::Numbering), unless each has a partition. It sends none, and answers
    /// `false`, if one is bad.
    pub fn deal(
        &mut self,
        frame: &Frame,
        (number, partitions): (u32, Option<&[u32]>),
        intake: &mut Intake,
        mut send: impl FnMut(&[u8], Rows) -> Result<()>,
    ) -> Result<bool> {
        if number != self.number || self.groups.count() > MOST_GROUPS {
            *self = Self { number, ..Self::default() };
        }
        if !self.find_folders(frame, partitions, intake) || !intake.take_frame(frame) {
            return Ok(false);
        }
        let Self { group_folders, folders, found, bytes, .. } = self;
        let mut used = Vec::new();
        for (row, group) in (0..frame.rows() as u32).zip(found.iter().cycle()) {
            let folder = group_folders[*group as usize - 1] as usize;
            let rows = &mut folders[folder].1;
            if rows.is_empty() {
                used.push(folder);
            }
            rows.push(row);
        }
        let sparse_rows = sparse::is_among(frame).then(|| sparse::rows(frame));
        // A stripe should suit a chunk, unless that leaves too few rows to each of many columns.
        let stripe_rows = CHUNK_BYTES.max(128 * frame.columns.len()) / frame.row_size().max(1);
        for folder in used {
            let (key, rows) = &mut folders[folder];
            for some in rows.chunks(rows.len().div_ceil(rows.len().div_ceil(stripe_rows.max(1)))) {
                if let Some(all) = &sparse_rows {
                    some.iter().try_for_each(|row| send(key, Rows::One(&all[*row as usize])))?;
                    continue;
                } else if some.len() >= LEAST_STRIPE_ROWS {
                    send(key, Rows::Stripe(Stripe::write(frame, some, bytes)))?;
                    continue;
                }
                for row in some {
                    bytes.clear();
                    frame.columns.iter().for_each(|array| array.pack(*row as usize, frame.source, bytes));
                    send(key, Rows::One(bytes))?;
                }
            }
            rows.clear();
            rows.shrink_to(frame.rows() / 16);
        }
        Ok(true)
    }

    /// Finds the group of each row, or with no folders that of all. It tells whether each has a key.
    fn find_folders(&mut self, frame: &Frame, partitions: Option<&[u32]>, intake: &mut Intake) -> bool {
        let Self { groups, group_folders, indexes, folders, number, found, bytes } = self;
        let mut columns =
            Vec::from_iter(intake.layout.partition_fields.iter().map(|field| frame.columns[*field].clone()));
        columns.extend(partitions.map(Array::of_numbers));
        let (rows, mut is_good) = (if columns.is_empty() { frame.rows().min(1) } else { frame.rows() }, true);
        groups.find_all((&columns, rows, frame.source), found, |row| {
            bytes.clear();
            columns.iter().for_each(|array| array.pack(row, frame.source, bytes));
            let Ok(key) = intake.key_of(bytes, partitions.map_or(*number, |partitions| partitions[row]))
            else {
                is_good = false;
                return false;
            };
            group_folders.push(*indexes.entry(key.into()).or_insert_with_key(|key| {
                folders.push((key.clone(), Vec::new()));
                folders.len() as u32 - 1
            }));
            true
        });
        is_good
    }
}
