//! Keeps the data that the instances of a component share, for as long as the process lives.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// The address of the data, once it is loaded. Each has a lock of its own, so that one loader may ask for another's.
type Slot = Arc<Mutex<Option<usize>>>;

/// Gives the address that `owner` has under `name`, and calls `load` if there is none. `owner` stands for a
/// component and its options.
pub(super) fn share(
    owner: &str,
    name: &[u8],
    load: &mut dyn FnMut() -> Result<usize, i32>,
) -> Result<usize, i32> {
    static SLOTS: Mutex<BTreeMap<(String, Vec<u8>), Slot>> = Mutex::new(BTreeMap::new());
    let slot = SLOTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry((owner.into(), name.into()))
        .or_default()
        .clone();
    let mut address = slot.lock().unwrap_or_else(PoisonError::into_inner);
    match *address {
        Some(address) => Ok(address),
        None => Ok(*address.insert(load()?)),
    }
}
