//! How a batch component declares its columns during `create`: the plugin's side, and that of a host.

use partita_abi::batch::{self as abi, BatchColumn, BatchHost, input_flag};
use partita_abi::{Bytes, status};

use super::schema::{ExtendedSetup, bits};
use super::{datum, host_result, items};
use crate::batch::{Input, InputColumn};
use crate::{Error, Result, Setup};

/// What a batch component asks of its host. A type that is `None` is the column's own.
#[derive(Debug, Clone, Copy)]
pub enum Request<'a> {
    /// To read the column with this index, as this type.
    Read(usize, Option<&'a [u8]>),
    /// To read the column with this name, as this type.
    ReadNamed(&'a [u8], Option<&'a [u8]>),
    /// To read every column.
    ReadAll,
    /// To write a column with this name and type.
    Write(&'a [u8], &'a [u8]),
}

/// A host's answers to one instance.
pub trait Binder {
    /// What the instance may read.
    fn input(&self) -> &Input;

    /// Whether it grants a request. If not, it remembers why.
    fn grant(&self, request: Request) -> bool;
}

/// A binder, and its input as the instance reads it.
pub(super) struct Binding<'a> {
    binder: &'a dyn Binder,
    input: abi::BatchInput,
    _columns: Vec<BatchColumn>,
}

impl<'a> Binding<'a> {
    pub fn new(binder: &'a dyn Binder) -> Self {
        let Input { columns, key_count, is_provisional, stores_types } = binder.input();
        let columns = Vec::from_iter(columns.iter().map(|InputColumn { name, type_name }| BatchColumn {
            name: Bytes::new(name.as_bytes()),
            type_name: Bytes::new(type_name.as_bytes()),
        }));
        let input = abi::BatchInput {
            columns: columns.as_ptr(),
            column_count: columns.len(),
            key_count: *key_count,
            flags: bits([
                (*is_provisional, input_flag::PROVISIONAL),
                (*stores_types, input_flag::STORES_TYPES),
            ]),
        };
        Self { binder, input, _columns: columns }
    }
}

/// The host's side of the extension, for a host that hands out nothing but [`ExtendedSetup`]s.
pub(super) static HOST: BatchHost = BatchHost { input, read, read_named, read_all, write };

/// # Safety
/// `setup` is the pointer of a running `create`, which came from `ExtendedSetup::as_raw`.
unsafe fn binding<'a>(setup: *const partita_abi::Setup) -> Option<&'a Binding<'a>> {
    // SAFETY: by the caller's promise, an `ExtendedSetup` starts there.
    unsafe { &*setup.cast::<ExtendedSetup>() }.batch.as_ref()
}

/// # Safety
/// As for [`binding`].
unsafe fn ask(setup: *const partita_abi::Setup, request: Request) -> i32 {
    // SAFETY: the caller makes the same promise.
    let is_granted = unsafe { binding(setup) }.is_some_and(|binding| binding.binder.grant(request));
    if is_granted { status::OK } else { status::FAILED }
}

unsafe extern "C" fn input(setup: *const partita_abi::Setup) -> *const abi::BatchInput {
    // SAFETY: a plugin passes the pointer of its running `create`.
    unsafe { binding(setup) }.map_or(std::ptr::null(), |binding| &raw const binding.input)
}

unsafe extern "C" fn read(setup: *const partita_abi::Setup, index: usize, type_name: Bytes) -> i32 {
    // SAFETY: a plugin passes the pointer of its running `create`, and texts that outlast the call.
    unsafe { ask(setup, Request::Read(index, type_name.get())) }
}

unsafe extern "C" fn read_named(setup: *const partita_abi::Setup, name: Bytes, type_name: Bytes) -> i32 {
    // SAFETY: as in `read`.
    unsafe { ask(setup, Request::ReadNamed(datum(name).bytes(), type_name.get())) }
}

unsafe extern "C" fn read_all(setup: *const partita_abi::Setup) -> i32 {
    // SAFETY: as in `read`.
    unsafe { ask(setup, Request::ReadAll) }
}

unsafe extern "C" fn write(setup: *const partita_abi::Setup, name: Bytes, type_name: Bytes) -> i32 {
    // SAFETY: as in `read`.
    unsafe { ask(setup, Request::Write(datum(name).bytes(), datum(type_name).bytes())) }
}

impl Setup<'_> {
    fn batch_host(&self) -> Result<(&'static BatchHost, &abi::BatchInput)> {
        // SAFETY: the host answers this name with this struct or null. `create` is running, and the input lives as long.
        let found = unsafe {
            self.extension::<BatchHost>(abi::NAME)
                .and_then(|host| Some((host, (host.input)(self.pointer).as_ref()?)))
        };
        found.ok_or_else(|| {
            Error::misuse("only a `RowPartitioner`, a `RowMapper` or a `BatchComponent` has typed columns")
        })
    }

    /// For a [batch](crate::batch) component, the columns that it may read.
    pub fn batch_input(&self) -> Result<Input> {
        let (_, raw) = self.batch_host()?;
        // SAFETY: the host keeps the columns and their texts valid during `create`, and they are copied.
        let columns = unsafe {
            let text = |bytes| String::from_utf8_lossy(&datum(bytes)).into_owned();
            let column =
                |raw: &BatchColumn| InputColumn { name: text(raw.name), type_name: text(raw.type_name) };
            items(raw.columns, raw.column_count).iter().map(column).collect()
        };
        Ok(Input {
            columns,
            key_count: raw.key_count,
            is_provisional: raw.flags & input_flag::PROVISIONAL != 0,
            stores_types: raw.flags & input_flag::STORES_TYPES != 0,
        })
    }

    /// Makes a request, and gives the index in the batches of the column that it may add to them.
    pub(crate) fn request(&self, request: Request) -> Result<usize> {
        let ((host, _), setup, index) = (self.batch_host()?, self.pointer, self.columns_read.get());
        if matches!(request, Request::Read(..) | Request::ReadNamed(..)) {
            self.columns_read.set(index + 1);
        }
        // SAFETY: `create` is running, and the texts outlast the calls.
        let status = unsafe {
            match request {
                Request::Read(column, wanted) => (host.read)(setup, column, Bytes::optional(wanted)),
                Request::ReadNamed(name, wanted) => {
                    (host.read_named)(setup, Bytes::new(name), Bytes::optional(wanted))
                }
                Request::ReadAll => (host.read_all)(setup),
                Request::Write(name, own) => (host.write)(setup, Bytes::new(name), Bytes::new(own)),
            }
        };
        host_result(status).map(|()| index)
    }
}
