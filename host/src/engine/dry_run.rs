//! Reduces a sample of records in memory, to find errors before a real run. It writes no file.

use std::sync::Arc;

use partita_loader::{
    Context, Datum, Fault, Operand, Outlet, Reducer, Sink, StateBuffer, Value, ValueSource,
};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::thread_monitor;
use partita_sdk::row;
use partita_shuffle::Mapped;

use super::{Program, output_error};
use crate::output::{Chunk, Encoders, PartForm};

/// The most bytes of records that are kept, and of output that is formatted. Without a limit, a join of one
/// hot key could write for hours.
const MOST_BYTES: usize = 64 << 20;

struct Emitted {
    partition: u32,
    key: Option<Vec<u8>>,
    order: Vec<u8>,
    value: Option<Vec<u8>>,
    input: u32,
}

/// Mapped records that wait for the reducer.
#[derive(Default)]
pub struct DryRun {
    records: Vec<Emitted>,
    /// The size of all the records that it was offered.
    bytes: usize,
}

impl DryRun {
    /// Adds a record of this input and partition, or drops it if the sample is full.
    pub fn add(&mut self, Mapped { key, value, order, .. }: Mapped, input: u32, partition: u32) {
        self.bytes += size_of::<Emitted>()
            + [key, value, Some(order)].into_iter().flatten().map(<[u8]>::len).sum::<usize>();
        if self.bytes <= MOST_BYTES {
            let (key, value) = (key.map(Vec::from), value.map(Vec::from));
            self.records.push(Emitted { partition, key, order: order.into(), value, input });
        }
    }

    /// The fraction of the offered records that it has kept.
    pub fn share_kept(&self) -> f64 {
        (MOST_BYTES as f64 / self.bytes as f64).min(1.0)
    }

    /// Reduces the records as a run would, and formats what comes out. `each_row` gets the rows of a dataset, and
    /// the lines of a step that is not the last if `shows_lines` is set.
    pub fn reduce(
        mut self,
        program: &Program,
        encoders: &Arc<Encoders>,
        shows_lines: bool,
        each_row: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.records.sort_by(|a, b| (a.partition, &a.key, &a.order).cmp(&(b.partition, &b.key, &b.order)));
        let mut outlet = Outlet::new(FormatOnly {
            chunk: Chunk::new(encoders.clone()),
            encoders,
            shows_lines,
            each_row,
            program,
        });
        let mut partitions = self.records.chunk_by(|a, b| a.partition == b.partition);
        let reduced = partitions.try_for_each(|records| match program.reducers {
            0 => copy_partition(program, records, &mut outlet.sink),
            _ => reduce_partition(program, records, &mut outlet),
        });
        // A full sink stops the reducer with an error, which is not the job's fault.
        if outlet.sink.is_full() { Ok(()) } else { reduced }
    }
}

fn copy_partition(program: &Program, records: &[Emitted], sink: &mut FormatOnly) -> Result<()> {
    let mut view = program.reducer_view();
    records
        .iter()
        .try_for_each(|record| sink.emit(view.of(record.key.as_deref()), record.value.as_deref(), &[]))
}

fn reduce_partition(program: &Program, records: &[Emitted], outlet: &mut Outlet<FormatOnly>) -> Result<()> {
    let (component, partition) = (&program.reducer, records[0].partition);
    let mut reducer =
        Reducer::new(component, &Context { partition, reducers: program.reducers, ..Context::default() })?;
    let (mut view, mut state) = (program.reducer_view(), StateBuffer::default());
    for group in records.chunk_by(|a, b| a.key == b.key) {
        let key = view.of(group[0].key.as_deref());
        thread_monitor().note_key(key.unwrap_or_default());
        let mut reduce = || -> Result<(), Fault> {
            if !program.folds() {
                return reducer.reduce(key, &mut GroupValues { records: group, next: 0 }, outlet);
            }
            reducer.start(&mut state, Operand::Value(group[0].value.as_deref()))?;
            group[1..]
                .iter()
                .try_for_each(|later| reducer.fold(&mut state, Operand::Value(later.value.as_deref())))?;
            reducer.output(key, state.bytes(), outlet)
        };
        reduce().map_err(|fault| fault.on_key(component, key))?;
    }
    reducer
        .finish(outlet)
        .map_err(|fault| fault.explain(component, format_args!("in its finish, in partition {partition}")))
}

struct GroupValues<'a> {
    records: &'a [Emitted],
    next: usize,
}

impl ValueSource for GroupValues<'_> {
    fn next(&mut self) -> Result<Option<Value<'_>>> {
        thread_monitor().tick();
        let record = self.records.get(self.next).inspect(|_| self.next += 1);
        Ok(record.map(|record| Value {
            data: record.value.as_deref(),
            order: &record.order,
            input: record.input,
        }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.next = 0;
        Ok(())
    }
}

/// A sink that formats records and never writes them, to find those that the output format refuses.
struct FormatOnly<'a> {
    chunk: Chunk,
    encoders: &'a Encoders,
    shows_lines: bool,
    each_row: &'a mut dyn FnMut(&[u8]) -> Result<()>,
    program: &'a Program,
}

impl FormatOnly<'_> {
    fn is_full(&self) -> bool {
        self.chunk.len() > MOST_BYTES
    }

    fn took(&self, pushed: Result<()>) -> Result<()> {
        pushed.map_err(|error| output_error(&self.program.reducer, error))?;
        if self.is_full() { Err(Error::failed("the sample has given enough output")) } else { Ok(()) }
    }
}

impl Sink for FormatOnly<'_> {
    fn emit(&mut self, key: Datum, value: Datum, _order: &[u8]) -> Result<()> {
        let pushed = self.chunk.push(key, value);
        self.took(pushed)?;
        match self.program.form {
            PartForm::Final if !self.shows_lines => Ok(()),
            form => match self.encoders.main.row(key, value, &mut Vec::new(), &mut Vec::new())? {
                Some(line) if form == PartForm::Rows => {
                    (self.each_row)(&row::read_field(line).unwrap_or_default())
                }
                row => row.map_or(Ok(()), &mut self.each_row),
            },
        }
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        let pushed = self.chunk.push_named(name, key, value);
        self.took(pushed)
    }

    fn count(&mut self, _name: &[u8], _amount: i64) -> Result<()> {
        Ok(())
    }
}
