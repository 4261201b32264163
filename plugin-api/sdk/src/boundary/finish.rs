//! Finds out whether a reducer has a `finish` of its own. The host calls none on a stateless instance, so such a
//! reducer must not be declared one.
//!
//! Rust cannot tell that when it compiles, so a spare instance is finished, and the default `finish` leaves a mark.

use std::any::TypeId;
use std::sync::{Mutex, PoisonError};

use super::Output;
use super::failure::catch;
use super::output::{DISCARD, Scratch};
use crate::{Component, Result, Setup};

/// Whether `finish` runs a method that the author of `T` has written. `folds` says which of its roles that is.
pub(super) fn is_own<T: Component>(
    setup: &Setup,
    folds: bool,
    finish: fn(&mut T, &mut Output) -> Result,
) -> Result<bool> {
    static KNOWN: Mutex<Vec<((TypeId, bool), bool)>> = Mutex::new(Vec::new());
    let (known, role) = (|| KNOWN.lock().unwrap_or_else(PoisonError::into_inner), (TypeId::of::<T>(), folds));
    if let Some((_, is_own)) = known().iter().find(|(other, _)| *other == role) {
        return Ok(*is_own);
    }
    let (mut spare, mut scratch, mut table) = (T::new(setup)?, Scratch::default(), DISCARD);
    // SAFETY: the table outlives the handle, and its functions touch nothing.
    let mut out = unsafe { Output::new(&raw mut table, &mut scratch) };
    // A failure shows as well as anything else that this is not the default.
    let _ = catch(|| finish(&mut spare, &mut out));
    let is_own = scratch.finished_by_default != Some(role.0);
    known().push((role, is_own));
    Ok(is_own)
}
