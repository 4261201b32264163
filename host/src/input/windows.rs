//! The parts of a file that a [sample](super::sample) reads.

use std::ops::Range;

/// The ranges of one file's text whose records are wanted.
#[derive(Clone, Copy)]
pub enum Windows {
    Everything,
    Spaced {
        /// Where the file starts among the texts of all files.
        base: u64,
        stride: u64,
        width: u64,
    },
}

impl Windows {
    /// The fraction of the text that is wanted.
    pub fn share(self) -> f64 {
        match self {
            Self::Everything => 1.0,
            Self::Spaced { stride, width, .. } => width as f64 / stride as f64,
        }
    }

    /// The first wanted range at or after `from`. It is never empty.
    pub fn next(self, from: u64) -> Range<u64> {
        let Self::Spaced { base, stride, width } = self else { return from..u64::MAX };
        let from = base + from;
        let start_of = |n: u64| {
            // Each window has a different offset in its stride, so that they cannot follow a pattern in the
            // data.
            let fraction = u128::from((n + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            n * stride + ((fraction * u128::from(stride - width + 1)) >> 64) as u64
        };
        let mut start = start_of(from / stride);
        if start + width <= from {
            start = start_of(from / stride + 1);
        }
        start.max(from) - base..start + width - base
    }
}
