//! Components that each make one mistake that real authors make, for `partita verify` to find, and
//! a few honest ones that it might take for wrong.

mod mappers;
mod partitioners;
mod reducers;

use mappers::*;
use partita_sdk::prelude::*;
use partitioners::*;
use reducers::*;

export!(
    Entry::mapper::<Echo>("echo"),
    Entry::mapper::<SharedCounter>("shared-counter"),
    Entry::mapper::<FirstField>("first-field"),
    Entry::partitioner::<Fickle>("fickle"),
    Entry::partitioner::<Signed>("signed"),
    Entry::partitioner::<Undeclared>("undeclared"),
    Entry::partitioner::<Overfills>("overfills"),
    Entry::partitioner::<RoundRobin>("round-robin"),
    Entry::partitioner::<Salted>("salted"),
    Entry::partitioner::<ByProcess>("by-process"),
    Entry::partitioner::<ByAddress>("by-address"),
    Entry::partitioner::<FirstByte>("first-byte"),
    Entry::partitioner::<AssumesText>("assumes-text"),
    Entry::partitioner::<ShortKeys>("short-keys"),
    Entry::partitioner::<Peeks>("peeks"),
    Entry::partitioner::<Hangs>("hangs"),
    Entry::partitioner::<Picky>("picky"),
    Entry::partitioner::<Dealer>("dealer"),
    Entry::partitioner::<FirstCome>("first-come"),
    Entry::partitioner::<SharedFirstCome>("shared-first-come"),
    Entry::partitioner::<Ring>("ring"),
    Entry::partitioner::<Weigher>("weigher"),
    Entry::mapper::<PanicsInDrop>("panics-in-drop"),
    Entry::mapper::<Prints>("prints"),
    Entry::mapper::<Tagger>("tagger"),
    Entry::reducer::<Totals>("totals"),
    Entry::reducer::<Exclusive>("exclusive"),
    Entry::reducer::<Packs>("packs"),
    Entry::fold::<OtherType>("other-type"),
    Entry::fold::<Sketch>("sketch"),
    Entry::reducer::<NumbersRows>("numbers-rows"),
    Entry::reducer::<AssumesValue>("assumes-value"),
    Entry::fold::<Last>("last"),
    Entry::fold::<FloatSum>("float-sum"),
    Entry::fold::<HastyAdd>("hasty-add"),
    Entry::fold::<LeastTicket>("least-ticket"),
);

/// Defines a component without options, whose fields start at their defaults.
macro_rules! component {
    ($name:ident $(($field:ty))?: $about:literal) => {
        #[derive(Default)]
        pub(crate) struct $name$(($field))?;

        impl Component for $name {
            const ABOUT: &str = $about;

            fn new(_: &Setup) -> Result<Self> {
                Ok(Default::default())
            }
        }
    };
}
use component;
