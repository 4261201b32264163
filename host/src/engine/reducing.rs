//! The reduce side: each worker takes the next share that is left, and then helps with others'.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Run;
use super::slice::{SliceReducer, Stretch};
use super::turns::Turns;
use crate::board::{Stage, board};
use crate::crew::Crew;
use crate::error::Result;
use crate::output::{Part, Side};
use crate::report::Totals;
use crate::shuffle::{Runs, Share};

/// A partition that several workers may reduce.
struct Sliced<'a> {
    partition: u32,
    share: &'a Share,
    next: AtomicUsize,
    turns: Turns<'a>,
}

impl<'a> Sliced<'a> {
    fn new(share: &'a Share, partition: u32, part: Part<'a>, crew: &'a Crew<'a>) -> Self {
        let turns = Turns::new(part, share.cuts.len() + 1, crew);
        Self { partition, share, next: AtomicUsize::new(0), turns }
    }

    fn slices_left(&self) -> usize {
        (self.share.cuts.len() + 1).saturating_sub(self.next.load(Relaxed))
    }

    fn reduce(&self, reducer: &mut SliceReducer<'a>) -> Result<()> {
        let slices = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        let stretches = slices.take_while(|slice| *slice <= self.share.cuts.len()).map(|slice| {
            let (start, end) = self.share.range(self.partition, slice);
            Stretch { slice, start, end }
        });
        reducer.reduce(self.partition, &self.turns, stretches)
    }
}

/// Reduces these partitions of `runs` into the run's folder.
pub fn reduce(run: &Run, runs: &Runs, partitions: Range<u32>, totals: &mut Totals) -> Result<()> {
    board().begin(Stage::Reducing, runs.records());
    let side = if run.program.reducers == 0 { Side::Map } else { Side::Reduce };
    let shares = runs.shares(partitions, run.program.is_divisible());
    let closer = runs.closer(shares.iter().flat_map(Share::ranges));
    let begin = |share, partition| Sliced::new(share, partition, run.folder.part(side, partition), run.crew);
    let sliced: Vec<_> = (shares.iter())
        .map(|share| (!share.cuts.is_empty()).then(|| begin(share, share.partitions.start)))
        .collect();
    let (next_share, input_starts) = (AtomicUsize::new(0), run.plan.input_starts());

    let parts = run.crew.each(0..runs.readers(), |_| {
        let mut reducer = SliceReducer::new(run, runs.groups(&input_starts), &closer);
        while let index = next_share.fetch_add(1, Relaxed)
            && index < shares.len()
        {
            match &sliced[index] {
                Some(sliced) => sliced.reduce(&mut reducer)?,
                None => (shares[index].partitions.clone())
                    .try_for_each(|partition| begin(&shares[index], partition).reduce(&mut reducer))?,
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
