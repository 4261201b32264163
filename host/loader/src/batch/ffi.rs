//! Calls a batch component's `process`, and copies the Arrow arrays that it gives.
#![allow(unsafe_code)]

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_array::{Array, RecordBatch, StructArray, make_array};
use arrow_data::transform::MutableArrayData;
use arrow_schema::ArrowError;
use partita_abi::batch::{ArrowArray, ArrowSchema, BatchOutput};
use partita_abi::{Bytes, status};
use partita_runtime::monitor::{Call, thread_monitor};
use partita_table::ArrayRef;

use super::Given;
use crate::{Instance, host};

/// The table comes first, so that a callback can find the rest.
#[repr(C)]
struct Collector(BatchOutput, Given);

pub(super) fn process(instance: &Instance, batch: &RecordBatch) -> Given {
    let process =
        instance.batch_calls().and_then(|calls| calls.process).expect("checked when the plugin was loaded");
    let (mut array, schema) =
        to_ffi(&StructArray::from(batch.clone()).into_data()).expect("the interface has every usual type");
    let mut collector = Collector(BatchOutput { failed_row: -1, column, sources, reject }, Given::default());
    thread_monitor().tick();
    // SAFETY: the instance is alive and on its own thread. These are Arrow's structs under other names, and all outlast the call.
    let status = instance.component.during(Call::Batch, || unsafe {
        process(
            instance.this,
            (&raw const schema).cast(),
            (&raw mut array).cast(),
            (&raw mut collector).cast(),
        )
    });
    let Collector(BatchOutput { failed_row, .. }, mut given) = collector;
    if status != status::OK {
        given.failure.get_or_insert((host::take_failure(), failed_row));
    }
    given
}

/// # Safety
/// Both describe one array that is valid during this call, as far as its lengths and pointers go.
unsafe fn copy(schema: *const ArrowSchema, array: *const ArrowArray) -> Result<ArrayRef, ArrowError> {
    if schema.is_null() || array.is_null() {
        return Err(ArrowError::CDataInterface("a pointer is null".into()));
    }
    // SAFETY: these are Arrow's structs under other names. The copy of the array has no `release`, so the plugin keeps it.
    let lent = unsafe {
        let array =
            std::mem::transmute::<ArrowArray, FFI_ArrowArray>(ArrowArray { release: None, ..array.read() });
        from_ffi(array, &*schema.cast::<FFI_ArrowSchema>())?
    };
    lent.validate_full()?;
    // Views and dictionaries would still point into the plugin's buffers, and the usual types have none.
    let own_type = partita_table::foreign::data_type_of(lent.data_type());
    let own_type = own_type
        .ok_or_else(|| ArrowError::CDataInterface(format!("no column has the type {}", lent.data_type())))?;
    let usual =
        partita_table::foreign::convert(&make_array(lent), &partita_table::foreign::usual_type(&own_type))?
            .to_data();
    let mut copy = MutableArrayData::new(vec![&usual], false, usual.len());
    copy.try_extend(0, 0, usual.len())?;
    Ok(make_array(copy.freeze()))
}

/// # Safety
/// `output` is the argument of the running `process`.
unsafe fn given<'a>(output: *mut BatchOutput) -> &'a mut Given {
    // SAFETY: by the caller's promise it is a collector, which nothing else uses meanwhile.
    unsafe { &mut (*output.cast::<Collector>()).1 }
}

unsafe extern "C" fn column(
    output: *mut BatchOutput,
    schema: *const ArrowSchema,
    array: *const ArrowArray,
) -> i32 {
    // SAFETY: the ABI has the plugin pass its own `output`, and an array that lasts for this call. Arrow panics on some faults in one.
    let (given, copied) = unsafe { (given(output), std::panic::catch_unwind(|| copy(schema, array))) };
    match copied.unwrap_or_else(|_| {
        Err(ArrowError::CDataInterface("its buffers or children do not suit its format".into()))
    }) {
        Ok(array) => given.columns.push(array),
        Err(cause) => _ = given.failure.get_or_insert((format!("it gave a malformed array ({cause})"), -1)),
    }
    if given.failure.is_some() { status::FAILED } else { status::OK }
}

unsafe extern "C" fn sources(output: *mut BatchOutput, rows: *const u32, count: usize) -> i32 {
    // SAFETY: the ABI has the plugin pass its own `output`, and so many indexes, which last for this call.
    unsafe {
        given(output).sources =
            Some(if count == 0 { Vec::new() } else { std::slice::from_raw_parts(rows, count).into() })
    };
    status::OK
}

unsafe extern "C" fn reject(output: *mut BatchOutput, row: usize, reason: Bytes) -> i32 {
    // SAFETY: the ABI has the plugin pass its own `output`, and bytes that last for this call.
    unsafe { given(output).rejected.push((row, host::printable_message(reason.get()))) };
    status::OK
}
