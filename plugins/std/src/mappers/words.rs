//! `std.words` emits each word with the value 1, for word counts.

use partita_sdk::prelude::*;

pub struct Words;

impl Component for Words {
    const ABOUT: &str = "Emits each word between ASCII white space, with the value 1";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Mapper for Words {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        scan::words(&record).try_for_each(|word| out.emit(word, "1"))
    }
}
