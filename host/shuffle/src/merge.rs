//! Merges sorted runs with a tree of losers.

use std::hint::select_unpredictable;

use partita_runtime::error::Result;

use super::Boundary;
use super::cursor::{Mark, RunCursor};
use super::record::{Rank, Record};

/// The records of several runs, in order. A new one must [`seek`](Self::seek) first.
pub struct Merge<'a> {
    cursors: Vec<RunCursor<'a>>,
    /// The loser of the comparison at each node. Node `n` has the children `2n` and `2n + 1`, and the cursors
    /// are the leaves after the last node.
    losers: Vec<Player>,
    winner: Player,
}

/// A run's next record, as the tree holds it. The rank is kept here so that no comparison waits for a load.
#[derive(Clone, Copy)]
struct Player {
    rank: Rank,
    run: usize,
}

impl Player {
    #[inline(always)]
    fn pick(first_one: bool, first: Self, second: Self) -> Self {
        Self {
            rank: select_unpredictable(first_one, first.rank, second.rank),
            run: select_unpredictable(first_one, first.run, second.run),
        }
    }
}

impl<'a> Merge<'a> {
    /// A merge of at least one run.
    pub fn new(cursors: Vec<RunCursor<'a>>) -> Self {
        let winner = Player { rank: Rank::END, run: 0 };
        Self { losers: vec![winner; cursors.len()], winner, cursors }
    }

    /// How many runs it merges.
    pub fn width(&self) -> usize {
        self.cursors.len()
    }

    /// The next record's rank, or [`Rank::END`].
    #[inline(always)]
    pub fn rank(&self) -> Rank {
        self.winner.rank
    }

    /// The next record, unless all runs have ended.
    #[inline(always)]
    pub fn record(&self) -> Option<Record<'_>> {
        self.cursors[self.winner.run].record()
    }

    /// Which run the next record is in.
    #[inline(always)]
    pub fn source(&self) -> usize {
        self.winner.run
    }

    /// Where the next record is in its run.
    #[inline(always)]
    pub fn mark(&self) -> Mark {
        self.cursors[self.winner.run].mark()
    }

    /// Moves past the next record.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<()> {
        let run = self.winner.run;
        let cursor = &mut self.cursors[run];
        cursor.advance()?;
        let mut winner = Player { rank: cursor.rank(), run };
        let mut node = (run + self.cursors.len()) / 2;
        while node > 0 {
            let rival = self.losers[node];
            let rival_wins = self.beats(rival, winner);
            self.losers[node] = Player::pick(rival_wins, winner, rival);
            winner = Player::pick(rival_wins, rival, winner);
            node /= 2;
        }
        self.winner = winner;
        Ok(())
    }

    /// Moves to the first record after `boundary`.
    pub fn seek(&mut self, boundary: &Boundary) -> Result<()> {
        self.cursors.iter_mut().try_for_each(|cursor| cursor.seek(boundary))?;
        self.winner = self.play(1);
        Ok(())
    }

    /// Takes some runs back to their marks.
    pub fn restore(&mut self, marks: &[(usize, Mark)]) -> Result<()> {
        marks.iter().try_for_each(|(source, mark)| self.cursors[*source].restore(*mark))?;
        self.winner = self.play(1);
        Ok(())
    }

    /// Repeats every comparison under `node`, and returns the winner.
    fn play(&mut self, node: usize) -> Player {
        if let Some(run) = node.checked_sub(self.cursors.len()) {
            return Player { rank: self.cursors[run].rank(), run };
        }
        let (left, right) = (self.play(2 * node), self.play(2 * node + 1));
        let (winner, loser) = if self.beats(right, left) { (right, left) } else { (left, right) };
        self.losers[node] = loser;
        winner
    }

    #[inline(always)]
    fn beats(&self, a: Player, b: Player) -> bool {
        if a.rank == b.rank { self.beats_on_tie(a.rank.is_whole(), a.run, b.run) } else { a.rank < b.rank }
    }

    #[inline(never)]
    fn beats_on_tie(&self, same_group: bool, a: usize, b: usize) -> bool {
        match (self.cursors[a].record(), self.cursors[b].record()) {
            (Some(first), Some(second)) if same_group => first.precedes(second),
            (Some(first), Some(second)) => first.compare(second).is_lt(),
            _ => false,
        }
    }
}
