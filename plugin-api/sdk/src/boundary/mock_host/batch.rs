//! The mock host's side of `partita.batch/1`.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use partita_abi::batch::{self as abi, ArrowArray, ArrowSchema, BatchCalls};
use partita_abi::{Bytes, status};

use super::services::call_result;
use super::{HAS_CALL, Instance};
use crate::batch::{self, Builder, Input, InputColumn};
use crate::boundary::array::{array_of, lend, schema_of};
use crate::boundary::binding::{Binder, Request};
use crate::boundary::{Array, datum, items};
use crate::{Error, Result};

/// The columns of a test, and those that an instance reads and writes.
pub(super) struct Columns {
    input: Input,
    values: Vec<Builder>,
    read: RefCell<Vec<usize>>,
    written: Cell<usize>,
    pub refusal: Cell<Option<Error>>,
}

impl Columns {
    pub fn new(named: Vec<(String, Builder)>) -> Self {
        let column = |(name, values): &(String, Builder)| InputColumn {
            name: name.clone(),
            type_name: values.type_name.into(),
        };
        let input =
            Input { columns: named.iter().map(column).collect(), stores_types: true, ..Input::default() };
        let (read, written, refusal) = Default::default();
        Self { input, values: named.into_iter().map(|(_, values)| values).collect(), read, written, refusal }
    }

    fn read(&self, index: Option<usize>, wanted: Option<&[u8]>, shown: String) -> Result {
        let Some((index, column)) = index.and_then(|index| Some((index, self.input.columns.get(index)?)))
        else {
            return Err(Error::usage(format_args!("there is no column {shown}")));
        };
        match wanted.map(|wanted| String::from_utf8_lossy(wanted).replace(" not null", "")) {
            Some(wanted) if wanted != column.type_name => Err(Error::usage(format_args!(
                "the column {shown} is {}, and is read as {wanted}: the harness converts no values",
                column.type_name
            ))),
            _ => {
                self.read.borrow_mut().push(index);
                Ok(())
            }
        }
    }
}

impl Binder for Columns {
    fn input(&self) -> &Input {
        &self.input
    }

    fn grant(&self, request: Request) -> bool {
        let columns = &self.input.columns;
        let granted = match request {
            Request::Read(index, wanted) => self.read(Some(index), wanted, (index + 1).to_string()),
            Request::ReadNamed(name, wanted) => {
                let index = self.input.position(&String::from_utf8_lossy(name));
                self.read(index, wanted, crate::Datum::new(name).to_string())
            }
            Request::ReadAll => {
                (0..columns.len()).try_for_each(|index| self.read(Some(index), None, String::new()))
            }
            Request::Write(..) => {
                self.written.update(|count| count + 1);
                Ok(())
            }
        };
        granted.map_err(|error| self.refusal.set(Some(error))).is_ok()
    }
}

/// What a component has made of one batch. Values are spelled as text.
#[derive(Default)]
pub(crate) struct Processed {
    pub columns: Vec<Vec<Option<String>>>,
    pub sources: Option<Vec<u32>>,
    pub rejected: Vec<(usize, String)>,
}

/// An output that keeps everything. The table comes first, so that a callback can find the rest.
#[repr(C)]
struct Collector(abi::BatchOutput, Processed);

unsafe extern "C" fn column(
    output: *mut abi::BatchOutput,
    schema: *const ArrowSchema,
    array: *const ArrowArray,
) -> i32 {
    // SAFETY: the SDK passes the collector that it was given, and a valid array that outlasts the call.
    let (Collector(_, processed), array) = unsafe { (&mut *output.cast(), Array::new(&*schema, &*array)) };
    processed.columns.push((0..array.rows()).map(|row| batch::spell(&array, row)).collect());
    status::OK
}

unsafe extern "C" fn sources(output: *mut abi::BatchOutput, rows: *const u32, count: usize) -> i32 {
    // SAFETY: the SDK passes the collector that it was given, and indexes that outlast the call.
    unsafe { (*output.cast::<Collector>()).1.sources = Some(items(rows, count).into()) };
    status::OK
}

unsafe extern "C" fn reject(output: *mut abi::BatchOutput, row: usize, reason: Bytes) -> i32 {
    // SAFETY: the SDK passes the collector that it was given, and a text that outlasts the call.
    unsafe {
        (*output.cast::<Collector>()).1.rejected.push((row, String::from_utf8_lossy(&datum(reason)).into()))
    };
    status::OK
}

impl Instance {
    /// Whether it is a batch partitioner, and so declares no column for its answers.
    pub fn is_batch_partitioner(&self) -> bool {
        self.batch_calls().role == abi::role::PARTITIONER
    }

    /// How many columns it has declared that it writes.
    pub fn written_columns(&self) -> usize {
        self.columns.written.get()
    }

    fn batch_calls(&self) -> &'static BatchCalls {
        // SAFETY: a batch component of the SDK answers this name with this constant struct, and any other with null.
        let calls = unsafe {
            self.table
                .extension
                .and_then(|find| find(Bytes::new(abi::NAME.as_bytes())).cast::<BatchCalls>().as_ref())
        };
        calls.expect(HAS_CALL)
    }

    /// Has it process these `rows` of the test's columns.
    pub fn process(&mut self, rows: Range<usize>) -> Result<Processed> {
        self.process_with(&self.columns.read.borrow(), &rows, &mut (Vec::new(), Vec::new()))
    }

    /// Lends the `unlent` columns one by one, each for as long as the call that lends the next.
    fn process_with(
        &self,
        unlent: &[usize],
        rows: &Range<usize>,
        lent: &mut (Vec<*mut ArrowSchema>, Vec<*mut ArrowArray>),
    ) -> Result<Processed> {
        if let [index, rest @ ..] = unlent {
            return lend(&self.columns.values[*index], &mut |schema, array| {
                let name = std::ffi::CString::new(&*self.columns.input.columns[*index].name)?;
                (schema.name, array.offset, array.length) =
                    (name.as_ptr(), rows.start as i64, rows.len() as i64);
                lent.0.push(schema);
                lent.1.push(array);
                self.process_with(rest, rows, lent)
            });
        }
        let mut buffers = [std::ptr::null()];
        let (schema, mut batch) =
            (schema_of(c"+s", &mut lent.0), array_of(rows.len(), &mut buffers, &mut lent.1));
        let mut collector =
            Collector(abi::BatchOutput { failed_row: -1, column, sources, reject }, Processed::default());
        let process = self.batch_calls().process.expect(HAS_CALL);
        // SAFETY: the instance is live, and all that the arguments point at outlasts the call.
        call_result(unsafe { process(self.created.this, &schema, &mut batch, (&raw mut collector).cast()) })?;
        Ok(collector.1)
    }
}
