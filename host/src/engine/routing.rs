//! Has a partitioner of batches place records as they are emitted. They wait until they make a batch, and then go on in their order,
//! each with its partition as its value for the partitioner.

use std::ops::Range;
use std::rc::Rc;

use partita_loader::rows::{KeyView, Viewer};
use partita_loader::{BatchInstance, Context, Datum, Fault};
use partita_runtime::error::{Error, Result};
use partita_shuffle::{Mapped, illegal_partition};
use partita_std::{Findings, Stray};
use partita_table::call::{BatchCall, Processed};
use partita_table::{Arena, Array, Field, Frame, Physical, packed, scalar};

use super::Program;
use super::map_task::{BadRecord, MapOutput, Unrouted};
use crate::input::Block;

/// A batch ends with the record that brings it to this many bytes.
const BATCH_BYTES: usize = 256 << 10;
/// One record's rows do not wait beyond this size, although the record can then no longer be set aside.
const MOST_BYTES: usize = 16 << 20;
/// So many rows of each instance's first batch are placed again, as a batch of their own.
const AUDITED_ROWS: usize = 2;

/// An instance of a partitioner of batches.
pub struct BatchRouter<'a> {
    program: &'a Program,
    instance: BatchInstance,
    view: KeyView,
    is_audited: bool,
}

impl<'a> BatchRouter<'a> {
    /// Makes the router, if the job has a partitioner of batches and more than one partition.
    pub fn of(program: &'a Program) -> Result<Option<Self>> {
        let Some(offers) = program.offers.clone().filter(|_| program.reducers > 1) else { return Ok(None) };
        let context = Context { reducers: program.reducers, ..Context::default() };
        let instance = BatchInstance::new(&program.partitioner, &context, offers)?;
        Ok(Some(Self {
            program,
            instance,
            view: KeyView::new(&program.keys, Viewer::Row),
            is_audited: false,
        }))
    }

    /// The partition of each record, which is a sort key and a packed value.
    pub fn route<'r>(
        &mut self,
        records: impl ExactSizeIterator<Item = (Datum<'r>, Datum<'r>)>,
    ) -> Vec<Result<u32, Fault>> {
        let (reads, schema) = (self.instance.signature().reads.clone(), &self.program.keys.schema);
        let (key_width, rows, arena) = (schema.columns.len(), records.len(), Arena::default());
        let mut fields = vec![Field::NULL; reads.iter().max().map_or(0, |last| last + 1).max(key_width)];
        let (mut columns, reads_key) =
            (vec![Vec::with_capacity(rows); reads.len()], reads.iter().any(|index| *index < key_width));
        for (key, value) in records {
            let (of_key, of_value) = fields.split_at_mut(key_width);
            if reads_key {
                let key = arena.copy(self.view.of(key).unwrap_or_default());
                of_key.fill(Field::NULL);
                match schema.undeclared && key_width == 1 {
                    true => of_key[0] = Field::string(key),
                    false => Field::read_all(schema, partita_sdk::Datum::new(key), of_key, &arena),
                }
            }
            let mut rest = value.unwrap_or_default();
            of_value.iter_mut().for_each(|field| *field = packed::take(&mut rest));
            columns.iter_mut().zip(&reads).for_each(|(column, index)| column.push(fields[*index]));
        }
        let columns = columns.into_iter().map(|fields| Array::Fields(Rc::from(fields))).collect();
        self.route_columns(Frame { columns, ids: (0..rows as u32).collect(), source: &[] })
    }

    /// The partition of each row of a frame that has the columns which the partitioner reads.
    fn route_columns(&mut self, read: Frame) -> Vec<Result<u32, Fault>> {
        let processed = self.instance.process(&read.columns, read.rows());
        let mut answers = self.answers(processed, read.rows());
        if !std::mem::replace(&mut self.is_audited, true) && answers.iter().all(Result::is_ok) {
            let first = read.rows().saturating_sub(AUDITED_ROWS);
            let some = read.take((first as u32..read.rows() as u32).rev().collect());
            let again = self.instance.process_unseen(&some.columns, some.rows());
            for (answer, again) in answers[first..].iter_mut().rev().zip(self.answers(again, some.rows())) {
                if let (Ok(one), Ok(other)) = (&answer, again)
                    && *one != other
                {
                    let message = format!(
                        "{} gave it partition {one}, and then partition {other} in another batch",
                        self.program.partitioner
                    );
                    *answer = Err(Fault::Host(
                        Error::failed(message)
                            .help("an answer must depend only on the row and the options")
                            .of_row(),
                    ));
                }
            }
        }
        answers
    }

    /// After a failure that ends the job, the rows before it are given any partition.
    fn answers(
        &self,
        Processed { columns, mut failures, .. }: Processed,
        rows: usize,
    ) -> Vec<Result<u32, Fault>> {
        let (numbers, Program { reducers, job, partitioner, .. }) =
            (columns.first().map(|array| Physical::of(array)), self.program);
        let answer = |row: usize| match (failures.remove(&(row as u32)), &numbers) {
            (Some(failure), _) => Err(failure.into()),
            (None, None) => Ok(0),
            (None, Some(numbers)) if numbers.is_null(row) => Err(Fault::Host(
                Error::failed(format!("{partitioner} gave it a null, which is no partition")).of_row(),
            )),
            (None, Some(numbers)) => match scalar::signed(numbers.bytes(row)) {
                number if (0..i64::from(*reducers)).contains(&number) => Ok(number as u32),
                number => Err(Fault::Host(
                    illegal_partition(
                        (partitioner, self.instance.partitions),
                        "the row",
                        number,
                        (*reducers, &job.reducers_place),
                    )
                    .of_row(),
                )),
            },
        };
        (0..rows).map(answer).collect()
    }
}

/// An emitted record that waits: the index of its input record, and where its key, its two values and its order lie.
type Waiting = (u32, [Option<Range<usize>>; 4]);

/// The output of a map task, behind a [`BatchRouter`].
pub struct Routed<'a, 'p> {
    router: BatchRouter<'p>,
    output: &'a mut dyn MapOutput,
    /// The index of the input record at hand.
    record: u32,
    bytes: Vec<u8>,
    waiting: Vec<Waiting>,
    /// The answers for the last of those, which have not gone on yet.
    answers: std::vec::IntoIter<Result<u32, Fault>>,
}

impl<'a, 'p> Routed<'a, 'p> {
    pub fn new(router: BatchRouter<'p>, output: &'a mut dyn MapOutput) -> Self {
        Self {
            router,
            output,
            record: 0,
            bytes: Vec::new(),
            waiting: Vec::new(),
            answers: Default::default(),
        }
    }

    fn keep(&mut self, datum: Datum) -> Option<Range<usize>> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(datum?);
        Some(start..self.bytes.len())
    }
}

impl MapOutput for Routed<'_, '_> {
    fn begin_record(&mut self, index: u32) -> bool {
        self.record = index;
        self.bytes.len() + self.waiting.len() * size_of::<Waiting>() >= BATCH_BYTES
    }

    fn emit(&mut self, Mapped { key, value, routed_value, order }: Mapped, _block: &[u8]) -> Result<()> {
        let (key, own_value) = (self.keep(key), self.keep(value));
        let is_same = value.zip(routed_value).is_some_and(|(one, other)| std::ptr::eq(one, other));
        let routed_value = if is_same { own_value.clone() } else { self.keep(routed_value) };
        let parts = [key, own_value, routed_value, self.keep(Some(order))];
        self.waiting.push((self.record, parts));
        if self.bytes.len() + self.waiting.len() * size_of::<Waiting>() < MOST_BYTES {
            return Ok(());
        }
        self.route().map_or(Ok(()), |Unrouted { fault, .. }| {
            Err(fault.explain(&self.router.program.partitioner, "on one of very many rows"))
        })
    }

    fn route(&mut self) -> Option<Unrouted> {
        let Self { router, output, bytes, waiting, answers, .. } = self;
        let datum = |part: &Option<Range<usize>>| part.clone().map(|range| &bytes[range]);
        if answers.len() == 0 && !waiting.is_empty() {
            *answers = router
                .route(waiting.iter().map(|(_, [key, _, value, _])| (datum(key), datum(value))))
                .into_iter();
        }
        let mut unrouted = None;
        for rows in waiting[waiting.len() - answers.len()..].chunk_by(|a, b| a.0 == b.0) {
            output.begin_record(rows[0].0);
            let mut emit = |(_, [key, value, _, order]): &Waiting, answer: Result<u32, Fault>| {
                let (partition, order) = (answer?.to_le_bytes(), datum(order).unwrap_or_default());
                let record =
                    Mapped { key: datum(key), value: datum(value), routed_value: Some(&partition), order };
                output.emit(record, bytes).map_err(Fault::Host)
            };
            // No row of a record goes on if one is bad.
            let is_good = answers.as_slice()[..rows.len()].iter().all(Result::is_ok);
            let mut own = rows.iter().zip(answers.by_ref()).filter(|(_, answer)| is_good || answer.is_err());
            if let Err(fault) = own.try_for_each(|(row, answer)| emit(row, answer)) {
                own.for_each(drop);
                unrouted = Some(Unrouted { record: rows[0].0, fault });
                break;
            }
        }
        if answers.len() == 0 {
            waiting.clear();
            bytes.clear();
        }
        unrouted
    }

    fn takes_frames(&self) -> bool {
        self.waiting.is_empty() && self.output.takes_frames()
    }

    fn emit_frame(&mut self, values: &Frame, _: Option<&[u32]>) -> Result<bool> {
        if values.rows() == 0 {
            return Ok(true);
        }
        let columns =
            self.router.instance.signature().reads.iter().map(|index| values.columns.get(*index).cloned());
        let Some(columns) = columns.collect() else { return Ok(false) };
        let answers =
            self.router.route_columns(Frame { columns, ids: values.ids.clone(), source: values.source });
        // A plugin that has failed is not called again.
        if let Some(row) =
            answers.iter().position(|answer| matches!(answer, Err(Fault::Failed(_) | Fault::Host(_))))
        {
            self.waiting.push((values.ids[row], Default::default()));
            self.answers = Vec::from_iter(answers.into_iter().nth(row)).into_iter();
            return Ok(true);
        }
        let partitions = answers.into_iter().collect::<Result<Vec<_>, _>>();
        partitions.map_or(Ok(false), |partitions| self.output.emit_frame(values, Some(&partitions)))
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.output.emit_named(name, key, value)
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.output.count(name, amount)
    }

    fn reject(&mut self, record: BadRecord, reason: &str) -> Result<()> {
        self.output.reject(record, reason)
    }

    fn contradict(&mut self, column: &str) -> Result<()> {
        self.output.contradict(column)
    }

    fn take_strays(&mut self) -> Vec<(u32, Stray)> {
        self.output.take_strays()
    }

    fn end_table(&mut self, findings: Findings) -> Result<()> {
        self.output.end_table(findings)
    }

    fn end_block(&mut self, block: &Block, records: u64) -> Result<()> {
        self.output.end_block(block, records)
    }
}
