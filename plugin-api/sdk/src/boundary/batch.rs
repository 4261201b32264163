//! The handles of one call of a batch component: its rows, and where its results go.

use std::fmt::Display;

use partita_abi::Bytes;
use partita_abi::batch::{self as abi, ArrowArray, ArrowSchema};

use super::{Array, array, host_result};
use crate::Result;
use crate::batch::{Answer, Builder, Row};

/// Some rows, in the columns that the component has asked to read.
pub struct Batch<'a> {
    rows: Array<'a>,
    #[cfg(feature = "arrow")]
    raw: (*const ArrowSchema, *mut ArrowArray),
}

impl<'a> Batch<'a> {
    /// # Safety
    /// They are the arguments of the running `process`.
    pub(super) unsafe fn new(schema: *const ArrowSchema, array: *mut ArrowArray) -> Self {
        Self {
            // SAFETY: the host keeps both valid until the call returns.
            rows: unsafe { Array::new(&*schema, &*array) },
            #[cfg(feature = "arrow")]
            raw: (schema, array),
        }
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows.rows()
    }

    /// Its columns, in the order in which they were asked for.
    pub fn columns(&self) -> &[Array<'_>] {
        self.rows.children()
    }

    /// The row with this index.
    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        Row { columns: self.columns(), index }
    }

    /// The same rows for `arrow-rs`.
    #[cfg(feature = "arrow")]
    pub fn into_arrow(self) -> Result<arrow_array::RecordBatch> {
        use arrow_array::ffi::{FFI_ArrowArray, from_ffi};
        let (schema, array) = self.raw;
        // SAFETY: these are Arrow's structs under other names. The plugin may move the array, and nothing else views it now.
        let (is_lent, data) = unsafe {
            ((*array).release.is_none(), from_ffi(FFI_ArrowArray::from_raw(array.cast()), &*schema.cast())?)
        };
        // The harness only lends its arrays.
        let data = if is_lent {
            let mut copy = arrow_data::transform::MutableArrayData::new(vec![&data], false, data.len());
            copy.try_extend(0, 0, data.len())?;
            copy.freeze()
        } else {
            data
        };
        Ok(arrow_array::StructArray::from(data).into())
    }
}

/// Takes the results of one batch.
pub struct BatchOutput<'a>(*mut abi::BatchOutput, std::marker::PhantomData<&'a mut ()>);

impl BatchOutput<'_> {
    /// # Safety
    /// It is the argument of the running `process`.
    pub(super) unsafe fn new(raw: *mut abi::BatchOutput) -> Self {
        Self(raw, std::marker::PhantomData)
    }

    /// Gives the next column that the component writes, or a partitioner's answers.
    pub fn column<A: Answer>(&mut self, values: impl IntoIterator<Item = A>) -> Result {
        let mut builder = A::builder();
        values.into_iter().for_each(|value| value.append_to(&mut builder));
        self.built_column(&builder)
    }

    pub(crate) fn built_column(&mut self, builder: &Builder) -> Result {
        // SAFETY: the output is the running call's, and the array outlasts this one.
        host_result(array::lend(builder, &mut |schema, array| unsafe {
            ((*self.0).column)(self.0, schema, array)
        }))
    }

    /// As [`column`](Self::column), from `arrow-rs`.
    #[cfg(feature = "arrow")]
    pub fn arrow_column(&mut self, values: &dyn arrow_array::Array) -> Result {
        let (array, schema) = arrow_array::ffi::to_ffi(&values.to_data())?;
        // SAFETY: these are Arrow's structs under other names, and they outlast the call.
        host_result(unsafe {
            ((*self.0).column)(self.0, (&raw const schema).cast(), (&raw const array).cast())
        })
    }

    /// For a mapper whose rows are not those of the batch: the index of the row that each was made of. They never fall.
    pub fn sources(&mut self, rows: &[u32]) -> Result {
        // SAFETY: the output is the running call's, and the indexes outlast this one.
        host_result(unsafe { ((*self.0).sources)(self.0, rows.as_ptr(), rows.len()) })
    }

    /// Makes a row of the batch a bad record. It still has its place in each column.
    pub fn reject(&mut self, row: usize, reason: impl Display) -> Result {
        // SAFETY: the output is the running call's, and the text outlasts this one.
        host_result(unsafe { ((*self.0).reject)(self.0, row, Bytes::new(reason.to_string().as_bytes())) })
    }

    /// Calls `each` for every row. One that it rejects becomes a bad record, and gives `None`. Any other error or a panic is
    /// blamed on its row.
    #[inline]
    pub fn each_row<'b, T>(
        &mut self,
        batch: &'b Batch,
        mut each: impl FnMut(Row<'b>) -> Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let mut results = Vec::with_capacity(batch.rows());
        for index in 0..batch.rows() {
            self.blame(index as i64);
            results.push(match each(batch.row(index)) {
                Ok(result) => Some(result),
                Err(error) if error.is_rejection() => self.reject(index, error).map(|()| None)?,
                Err(error) => return Err(error),
            });
        }
        self.blame(-1);
        Ok(results)
    }

    #[inline]
    fn blame(&mut self, row: i64) {
        // SAFETY: the output is the running call's, and the plugin may set this field.
        unsafe { (*self.0).failed_row = row };
    }
}
