//! Chooses the calls of a partitioner that are made again, to see that it keeps no state. They are dense at first, so
//! that a small job is checked and a wrong one fails early, and then too rare to cost any time.

use partita_loader::Datum;

/// The most calls between two checks. It is a prime, so that the checks keep in step with no counter.
const LONGEST_GAP: u32 = 8191;
/// How many calls are kept, and the most bytes that each may have.
const KEPT: usize = 64;
const LARGEST_KEPT: usize = 16 << 10;

/// A call that has been made.
#[derive(Clone)]
pub(super) struct Answered {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub answer: i64,
}

#[derive(Default)]
pub(super) struct Audit {
    /// How many calls pass before the next check.
    calls_left: u32,
    gap: u32,
    checks: usize,
    kept: Vec<Answered>,
}

impl Audit {
    /// Counts a call, and tells whether it is to be checked and [noted](Self::note).
    #[inline(always)]
    pub fn is_due(&mut self) -> bool {
        self.calls_left = self.calls_left.wrapping_sub(1);
        self.calls_left == u32::MAX
    }

    /// Keeps a call, and gives an earlier one to make again.
    pub fn note(&mut self, key: Datum, value: Datum, answer: i64) -> Option<Answered> {
        self.checks += 1;
        self.gap = (self.gap + self.gap / 8 + u32::from(self.checks > 8)).min(LONGEST_GAP);
        self.calls_left = self.gap;
        // Half of the count is an ever older call, and each is picked twice.
        let earlier = self.kept.get(self.checks / 2 % KEPT).cloned();
        if [key, value].into_iter().flatten().map(<[u8]>::len).sum::<usize>() <= LARGEST_KEPT {
            let call = Answered { key: key.map(Vec::from), value: value.map(Vec::from), answer };
            // The first half stays, since a state drifts furthest from the earliest calls.
            match self.kept.len() {
                KEPT => self.kept[KEPT / 2 + self.checks % (KEPT / 2)] = call,
                _ => self.kept.push(call),
            }
        }
        earlier
    }

    pub fn into_answers(self) -> Vec<Answered> {
        self.kept
    }
}
