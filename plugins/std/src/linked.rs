//! What the host tells a built-in component beyond the ABI, while it creates an instance.

use std::cell::RefCell;
use std::rc::Rc;

use partita_table::call::Callable;

use crate::KnownTable;

/// The rest of an instance's setup.
#[derive(Default)]
pub struct Linked {
    /// A mapper's input as a table.
    pub table: KnownTable,
    /// The plugins that it may call.
    pub plugins: Option<Box<dyn Callable>>,
}

thread_local! {
    static CURRENT: RefCell<Rc<Linked>> = RefCell::default();
}

impl Linked {
    /// Runs `create`, whose instance gets this. The ABI's own setup is frozen, and has no room for it.
    pub fn during<T>(self, create: impl FnOnce() -> T) -> T {
        let before = CURRENT.replace(self.into());
        let created = create();
        CURRENT.set(before);
        created
    }

    /// What [`during`](Self::during) has set for the instance that is being created.
    pub(crate) fn current() -> Rc<Self> {
        CURRENT.with_borrow(Rc::clone)
    }
}
