//! Merges sorted runs with a tree of losers.

use std::hint::select_unpredictable;

use super::Cut;
use super::cursor::{Cursor, Mark};
use super::record::{Rank, Record};
use crate::error::Result;

/// The records of several runs, in order. A new one must [`seek`](Self::seek) first.
pub struct Merge<'a> {
    cursors: Vec<Cursor<'a>>,
    ranks: Vec<Rank>,
    /// Node `n` has the children `2n` and `2n + 1`; the cursors are the leaves after the last node.
    losers: Vec<usize>,
    winner: usize,
}

impl<'a> Merge<'a> {
    /// A merge of at least one run.
    pub fn new(cursors: Vec<Cursor<'a>>) -> Self {
        Self { ranks: vec![Rank::END; cursors.len()], losers: vec![0; cursors.len()], winner: 0, cursors }
    }

    /// How many runs it merges.
    pub fn width(&self) -> usize {
        self.cursors.len()
    }

    /// The next record's rank, or [`Rank::END`].
    #[inline(always)]
    pub fn rank(&self) -> Rank {
        self.ranks[self.winner]
    }

    /// The next record, unless all runs have ended.
    #[inline(always)]
    pub fn record(&self) -> Option<Record<'_>> {
        self.cursors[self.winner].record()
    }

    /// Which run the next record is in.
    #[inline(always)]
    pub fn source(&self) -> usize {
        self.winner
    }

    /// Where in that run it is.
    #[inline(always)]
    pub fn mark(&self) -> Mark {
        self.cursors[self.winner].mark()
    }

    /// Moves past the next record.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<()> {
        let mut winner = self.winner;
        let cursor = &mut self.cursors[winner];
        cursor.advance()?;
        self.ranks[winner] = cursor.rank();
        let mut node = (winner + self.cursors.len()) / 2;
        while node > 0 {
            let rival = self.losers[node];
            let rival_wins = self.beats(rival, winner);
            self.losers[node] = select_unpredictable(rival_wins, winner, rival);
            winner = select_unpredictable(rival_wins, rival, winner);
            node /= 2;
        }
        self.winner = winner;
        Ok(())
    }

    /// Moves to the first record after `cut`.
    pub fn seek(&mut self, cut: &Cut) -> Result<()> {
        for (cursor, rank) in self.cursors.iter_mut().zip(&mut self.ranks) {
            cursor.seek(cut)?;
            *rank = cursor.rank();
        }
        self.winner = self.play(1);
        Ok(())
    }

    /// Takes some runs back to their marks.
    pub fn restore(&mut self, marks: &[(usize, Mark)]) -> Result<()> {
        for (source, mark) in marks {
            self.cursors[*source].restore(*mark)?;
            self.ranks[*source] = self.cursors[*source].rank();
        }
        self.winner = self.play(1);
        Ok(())
    }

    /// Replays every match under `node`, and gives the winner.
    fn play(&mut self, node: usize) -> usize {
        if let Some(leaf) = node.checked_sub(self.cursors.len()) {
            return leaf;
        }
        let (left, right) = (self.play(2 * node), self.play(2 * node + 1));
        let (winner, loser) = if self.beats(right, left) { (right, left) } else { (left, right) };
        self.losers[node] = loser;
        winner
    }

    #[inline(always)]
    fn beats(&self, a: usize, b: usize) -> bool {
        let (rank_a, rank_b) = (self.ranks[a], self.ranks[b]);
        if rank_a == rank_b { self.beats_on_tie(a, b) } else { rank_a < rank_b }
    }

    #[inline(never)]
    fn beats_on_tie(&self, a: usize, b: usize) -> bool {
        match (self.cursors[a].record(), self.cursors[b].record()) {
            (Some(first), Some(second)) if self.ranks[a].is_whole() => first.precedes(second),
            (Some(first), Some(second)) => first.compare(second).is_lt(),
            _ => false,
        }
    }
}
