//! Cuts the rows of a file sequence into blocks. Where one ends depends on the rows alone, and not on the stripes that they came
//! in, so the files do not depend on threads or memory.

use std::collections::VecDeque;

use partita_table::Rows;

use super::FileFormat;
use super::block::RowBlock;
use super::file_sequence::FileRows;

/// The blocks that have been cut, in order, and empty ones to use again.
#[derive(Default)]
pub struct BlockQueue {
    pub cut: VecDeque<RowBlock>,
    pub spare: Vec<RowBlock>,
}

#[derive(Default)]
pub struct Cutter {
    /// The rows that wait for their block to end.
    pub(super) block: RowBlock,
    /// The file that it will be in if none ends for its size, and how many rows come before it there.
    file: u32,
    rows_before: u64,
}

impl Cutter {
    /// Adds the next rows.
    #[inline(always)]
    pub(super) fn push(&mut self, rows: Rows, format: &FileFormat, files: FileRows, blocks: &mut BlockQueue) {
        let stripe = match rows {
            Rows::One(row) => return self.push_row(row, format, files, blocks),
            Rows::Stripe(stripe) => stripe,
        };
        let (count, weight) =
            (self.rows_before + (self.block.count + stripe.rows()) as u64, format.weight_of(rows));
        if count < files.most(self.file)
            && self.block.weight + weight < format.block_weight()
            && format.block_rows.is_none_or(|most| self.block.count + stripe.rows() < most)
        {
            self.block.push(rows, weight);
        } else {
            stripe.for_each_row(|row| self.push_row(row, format, files, blocks));
        }
    }

    #[inline(always)]
    fn push_row(&mut self, row: &[u8], format: &FileFormat, files: FileRows, blocks: &mut BlockQueue) {
        self.block.push(Rows::One(row), format.weight_of(Rows::One(row)));
        if self.rows_before + self.block.count as u64 == files.most(self.file) {
            self.cut(blocks);
            (self.file, self.rows_before) = (self.file + 1, 0);
        } else if self.block.weight >= format.block_weight() || Some(self.block.count) == format.block_rows {
            self.cut(blocks);
        }
    }

    #[inline(never)]
    fn cut(&mut self, blocks: &mut BlockQueue) {
        let mut block = std::mem::replace(&mut self.block, blocks.spare.pop().unwrap_or_default());
        // A spare block may have the memory of another folder's longer rows.
        self.block.bytes.shrink_to(2 * block.bytes.len());
        block.starts_file = self.rows_before == 0;
        self.rows_before += block.count as u64;
        blocks.cut.push_back(block);
    }

    /// Ends the last block, and is then ready for another file sequence.
    pub(super) fn finish(&mut self, blocks: &mut BlockQueue) {
        if self.block.count > 0 {
            self.cut(blocks);
        }
        (self.file, self.rows_before) = (0, 0);
    }
}
