use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, RandomState};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use partita_sdk::prelude::*;

use crate::component;

fn hash(of: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(of)
}

fn spread(of: impl Hash, reducers: u32) -> Result<i64> {
    Ok((hash(of) % u64::from(reducers)) as i64)
}

/// Defines a partitioner from its answer, and any other items of the trait.
macro_rules! partitioner {
    ($name:ident $(($field:ty))?: $about:literal, |$this:pat, $key:pat, $value:pat, $reducers:pat_param| $answer:expr $(, $item:item)*) => {
        component!($name $(($field))?: $about);

        impl Partitioner for $name {
            $($item)*

            fn partition(&self, key: Datum, value: Datum, reducers: u32) -> Result<i64> {
                let ($this, $key, $value, $reducers) = (self, key, value, reducers);
                $answer
            }
        }
    };
}

partitioner!(Fickle: "Declares more partitions with each instance", |_, _, _, _| Ok(0),
    fn partitions(&self) -> Option<u32> {
        static MADE: AtomicU32 = AtomicU32::new(2);
        Some(MADE.fetch_add(1, Relaxed))
    }
);

partitioner!(Signed: "Takes the remainder of a signed hash", |_, key, _, n| {
    Ok(hash(&*key) as i64 % i64::from(n))
});

partitioner!(Undeclared: "Fills five partitions without saying so", |_, key, _, _| spread(&*key, 5));

partitioner!(Overfills: "Declares two partitions and fills all", |_, key, _, n| spread(&*key, n),
    fn partitions(&self) -> Option<u32> {
        Some(2)
    }
);

partitioner!(RoundRobin(Cell<u32>): "Deals records out in turn", |this, _, _, n| {
    Ok((this.0.replace(this.0.get() + 1) % n).into())
});

partitioner!(Salted(RandomState): "Hashes with a seed of each instance's own", |this, key, _, n| {
    spread(this.0.hash_one(&*key), n)
});

partitioner!(ByProcess: "Hashes with a seed of each process's own", |_, key, _, n| {
    spread((std::process::id(), &*key), n)
});

partitioner!(ByAddress: "Hashes an address", |_, key, _, n| {
    static SEED: u8 = 0;
    spread((&raw const SEED, &*key), n)
});

partitioner!(FirstByte: "Panics on an empty key", |_, key, _, n| spread(key[0], n));

partitioner!(AssumesText: "Panics on a key that is not UTF-8", |_, key, _, n| {
    spread(str::from_utf8(&key).expect("text"), n)
});

partitioner!(ShortKeys: "Aborts on a long key", |_, key, _, n| {
    if key.len() > 1 << 16 { std::process::abort() } else { spread(&*key, n) }
});

partitioner!(Peeks: "Says it ignores values, and reads them", |_, key, value, n| spread((&*key, &*value), n),
    const IGNORES_VALUE: bool = true;
);

partitioner!(Hangs: "Never answers", |_, _, _, _| loop {
    std::thread::park();
});

partitioner!(Picky: "Honest: refuses a key that is not a number", |_, key, _, n| {
    spread(key.text()?.parse::<i64>()?, n)
});

partitioner!(Dealer(Cell<u32>): "Moves on after every 50 calls", |this, _, _, n| {
    Ok((this.0.replace(this.0.get() + 1) / 50 % n).into())
}, const IGNORES_VALUE: bool = true;);

partitioner!(FirstCome(RefCell<HashMap<Vec<u8>, u32>>): "Gives each new key the next partition", |this, key, _, n| {
    let next = this.0.borrow().len() as u32 % n;
    Ok((*this.0.borrow_mut().entry(key.to_vec()).or_insert(next)).into())
}, const IGNORES_VALUE: bool = true;);

partitioner!(Weigher: "Honest: logs its sample", |_, _, _, _| Ok(0),
    fn sample_size(&self) -> u32 {
        100
    },
    fn weighted_sample(&mut self, keys: &[WeightedKey]) -> Result {
        keys.iter().for_each(|one| log::info!("{} bytes: {} times, weighing {}", one.key.len(), one.records, one.bytes));
        Ok(())
    }
);

partitioner!(SharedFirstCome: "Deals each key that is new to the process to the next partition", |_, key, _, n| {
    static DEALT: LazyLock<Mutex<HashMap<Vec<u8>, u32>>> = LazyLock::new(Mutex::default);
    let mut dealt = DEALT.lock().unwrap();
    let next = dealt.len() as u32;
    Ok((*dealt.entry(key.to_vec()).or_insert(next) % n).into())
});

pub(crate) struct Ring(Arc<Vec<u32>>);

impl Component for Ring {
    const ABOUT: &str = "Honest: looks up a key's first byte in side data that depends on the reducer count";

    fn new(setup: &Setup) -> Result<Self> {
        let ring = || Ok(Vec::from_iter((0..256).map(|byte| byte % setup.reducers().clamp(1, 4))));
        setup.side_data("ring", ring).map(Self)
    }
}

impl Partitioner for Ring {
    fn partitions(&self) -> Option<u32> {
        Some(4)
    }

    fn partition(&self, key: Datum, _: Datum, _: u32) -> Result<i64> {
        Ok(self.0[usize::from(key.first().copied().unwrap_or(0))].into())
    }
}
