//! The reduce side: each worker takes the largest share that is left, and then helps with others'.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Run;
use super::slice::{SliceReducer, Stretch};
use super::turns::Turns;
use crate::board::{Stage, board};
use crate::error::Result;
use crate::output::Side;
use crate::report::Totals;
use crate::shuffle::{Cut, Runs, Share};

/// A partition that several workers may reduce.
struct Sliced<'a> {
    partition: u32,
    cuts: &'a [Cut],
    next: AtomicUsize,
    turns: Turns<'a>,
}

impl<'a> Sliced<'a> {
    fn slices_left(&self) -> usize {
        (self.cuts.len() + 1).saturating_sub(self.next.load(Relaxed))
    }

    fn reduce(&self, reducer: &mut SliceReducer<'a>) -> Result<()> {
        let slices = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        let stretches = slices.take_while(|slice| *slice <= self.cuts.len()).map(|slice| Stretch {
            slice,
            start: self.cuts[..slice]
                .last()
                .cloned()
                .unwrap_or_else(|| Cut::before_partition(self.partition)),
            end: self.cuts.get(slice).cloned().unwrap_or_else(|| Cut::before_partition(self.partition + 1)),
        });
        reducer.reduce(self.partition, &self.turns, stretches)
    }
}

/// Reduces these partitions of `runs` into the run's folder.
pub fn reduce(run: &Run, runs: &Runs, partitions: Range<u32>, totals: &mut Totals) -> Result<()> {
    board().begin(Stage::Reducing, runs.records());
    let side = if run.program.reducers == 0 { Side::Map } else { Side::Reduce };
    let turns = |partition, slices| Turns::new(run.folder.part(side, partition), slices, run.crew);
    let shares = runs.shares(partitions, run.program.is_divisible());
    let sliced: Vec<_> = (shares.iter())
        .map(|Share { partitions, cuts, .. }| {
            let partition = partitions.start;
            let next = AtomicUsize::new(0);
            (!cuts.is_empty()).then(|| Sliced {
                partition,
                cuts,
                next,
                turns: turns(partition, cuts.len() + 1),
            })
        })
        .collect();
    let (next_share, input_starts) = (AtomicUsize::new(0), run.plan.input_starts());

    let parts = run.crew.each(0..runs.readers(), |_| {
        let mut reducer = SliceReducer::new(run, runs.groups(&input_starts));
        while let index = next_share.fetch_add(1, Relaxed)
            && index < shares.len()
        {
            match &sliced[index] {
                Some(sliced) => sliced.reduce(&mut reducer)?,
                None => shares[index].partitions.clone().try_for_each(|partition| {
                    let whole = Sliced {
                        partition,
                        cuts: &[],
                        next: AtomicUsize::new(0),
                        turns: turns(partition, 1),
                    };
                    whole.reduce(&mut reducer)
                })?,
            }
        }
        while let Some(busiest) = sliced.iter().flatten().max_by_key(|sliced| sliced.slices_left())
            && busiest.slices_left() > 0
        {
            busiest.reduce(&mut reducer)?;
        }
        Ok(reducer.totals)
    })?;
    parts.into_iter().for_each(|part| totals.add(part));
    Ok(())
}
