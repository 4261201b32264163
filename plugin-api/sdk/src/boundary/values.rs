//! The handle through which a reducer reads a key's values, and a survey reads a file's records.

use partita_abi::{self as abi, Bytes, status};

use super::{datum, host_result, unsized_handle};
use crate::{Error, Result, Value};

/// A key's values, by their order bytes and then in input order. There is at least one.
///
/// They stream, from disk if need be, so each one lives only until the next is asked for.
#[repr(C)]
pub struct Values {
    raw: *mut abi::Values,
    _unsized: [()],
}

impl Values {
    /// # Safety
    /// `raw` is what the host gave to the running callback, and the handle does not outlive it.
    #[inline(always)]
    pub(super) unsafe fn new(raw: &mut *mut abi::Values) -> &mut Self {
        // SAFETY: the handle is that pointer and nothing more.
        unsafe { &mut *(unsized_handle(raw) as *mut Self) }
    }

    /// The next value, as in `while let Some(value) = values.next()?`.
    #[inline]
    #[expect(clippy::should_implement_trait, reason = "an Iterator cannot lend its items")]
    pub fn next(&mut self) -> Result<Option<Value<'_>>> {
        let mut value = abi::Value { data: Bytes::ABSENT, order: Bytes::ABSENT, input: 0 };
        // SAFETY: `raw` is valid for the running callback. A value's bytes last until the next call on it,
        // which cannot come while the result borrows `self`.
        unsafe {
            match ((*self.raw).next)(self.raw, &raw mut value) {
                status::OK => {
                    let (data, order) = (datum(value.data), datum(value.order).bytes());
                    Ok(Some(Value { data, order, input: value.input }))
                }
                status::END => Ok(None),
                _ => Err(Error::host()),
            }
        }
    }

    /// Goes back to before the first value.
    #[inline]
    pub fn rewind(&mut self) -> Result {
        // SAFETY: `raw` is valid for the running callback, and `&mut self` shows that no value is borrowed.
        host_result(unsafe { ((*self.raw).rewind)(self.raw) })
    }
}
