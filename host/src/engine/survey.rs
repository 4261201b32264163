//! Looks at a job's input before the run. It settles the formats that follow from the files, and lets each
//! mapper learn its columns.

use std::path::Path;

use partita_job::Format;
use partita_loader::{Value, ValueSource};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Activity, thread_monitor};
use partita_sdk::Column;

use super::components::{Components, InputNotes, Notes, mapper_trial};
use crate::input::{CsvRules, Plan, Preview};

/// So many records of JSON nearly always show every member.
const GUESS_RECORDS: u64 = 50_000;

impl Components {
    /// Surveys every input. A mapper is shown at most `most_records` of its own.
    pub fn survey(&mut self, plan: &mut Plan, temp: &Path, most_records: u64) -> Result<Notes> {
        let notes = self.survey_all(plan, temp, most_records);
        // A column that the job names may be in the skipped files alone.
        if plan.skipped.is_empty()
            || !plan.has_blank_input()
                && notes.as_ref().is_ok_and(|notes| self.allows_skipping(notes).unwrap_or(false))
        {
            return notes;
        }
        Err(Error::needs_all_input())
    }

    /// Whether the files that have been skipped could not have changed where any row goes.
    fn allows_skipping(&self, notes: &Notes) -> Result<bool> {
        for input in 0..self.job.inputs.len() as u32 {
            let context = mapper_trial(&self.job, input, self.reducers);
            let mapper = self.mapper(input, notes)?.0.table_mapper(&context, false)?;
            if mapper.is_some_and(|mapper| mapper.names_hidden_folder()) {
                return Ok(false);
            }
        }
        Ok(self.reducers > 0 && !self.takes_sample)
    }

    fn survey_all(&mut self, plan: &mut Plan, temp: &Path, most_records: u64) -> Result<Notes> {
        let inputs = 0..self.job.inputs.len() as u32;
        let mut notes = Notes::default();
        for input in inputs.clone() {
            self.settle_format(input, plan)?;
            let any_table = self.traits[input as usize].reads_tables && self.job.output.rewrites.is_none();
            let mut columns = plan.settle(input, &self.job.inputs[input as usize], any_table, temp)?;
            // An earlier step's key is not that of this one.
            columns.own.iter_mut().for_each(|column| column.in_key &= self.job.output.rewrites.is_some());
            notes.inputs.push(InputNotes { columns, ..InputNotes::default() });
        }
        self.settle_output(plan)?;
        for input in inputs {
            let table = &self.job.inputs[input as usize];
            let guesses = table.format == Some(Format::Jsonl)
                && self.is_table_mapper(input)
                && plan.guesses_members(input, table);
            let mut records_left = if guesses { GUESS_RECORDS } else { most_records };
            let survey = self.survey_input(input, &notes, plan, temp, &mut records_left);
            let own = &mut notes.inputs[input as usize];
            own.is_guess = guesses && records_left == 0;
            (own.survey, own.delimiter) =
                survey.map_err(|error| if own.is_guess { Error::needs_all_input() } else { error })?;
        }
        notes
            .delimiter()
            .filter(|_| self.reads_tables(0))
            .into_iter()
            .for_each(|own| self.job.output.keep_delimiter(own));
        let copies = self.reducers == 0 || self.declarations[1].as_ref().is_some_and(|own| own.copies);
        let read = self.read_columns(&notes)?.filter(|_| copies);
        let read = read.map(|names| Vec::from_iter(names.iter().map(|name| Column::fold_name(name))));
        let may_change =
            |name: &str| read.as_ref().is_none_or(|read| read.contains(&Column::fold_name(name.as_bytes())));
        self.job.output.annotate(plan.annotations().for_other_values(may_change));
        Ok(notes)
    }

    fn settle_format(&mut self, input: u32, plan: &Plan) -> Result<()> {
        let (table, traits) = (&mut self.job.inputs[input as usize], &self.traits[input as usize]);
        let refuse =
            |message: &str, help: &str| Err(Error::usage(message).at(&table.paths[0].place).help(help));
        match table.format {
            Some(format) if format.is_columnar() && traits.reads_csv => refuse(
                &format!("the input is {format:?}, and its mapper reads CSV"),
                "use the default mapper, std.rows, which reads both",
            ),
            Some(format) if format.is_columnar() => plan.check_columnar(input),
            Some(Format::Lines) if traits.reads_tables => refuse(
                "the mapper reads tables, and plain lines have no columns",
                r#"set input.format to "csv", "jsonl", "parquet" or "arrow", or use a mapper such as std.fields"#,
            ),
            _ if traits.reads_tables => {
                let format = *table.format.insert(table.format.map_or_else(|| plan.table_format(input), Ok)?);
                table.header = format.is_columnar()
                    || if table.header_is_explicit { table.header } else { format == Format::Csv };
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Gives an output with no format that of the first input, if a mapper of tables reads that.
    fn settle_output(&mut self, plan: &Plan) -> Result<()> {
        let (format, output) = (self.table_format(), &mut self.job.output);
        format.into_iter().for_each(|format| output.follow(format, plan.is_tsv(0)));
        output.check_format()
    }

    /// The format of the first input, if a mapper of tables reads that.
    pub fn table_format(&self) -> Option<Format> {
        self.job.inputs[0].format.filter(|_| self.reads_tables(0))
    }

    /// Whether an input's mapper reads any table.
    pub fn reads_tables(&self, input: usize) -> bool {
        self.traits[input].reads_tables
    }

    /// Gives the mapper's notes, and the delimiter of the first file.
    fn survey_input(
        &self,
        input: u32,
        notes: &Notes,
        plan: &mut Plan,
        temp: &Path,
        records_left: &mut u64,
    ) -> Result<(Option<Vec<u8>>, Option<u8>)> {
        let (table, (_, instance, declaration)) =
            (&self.job.inputs[input as usize], self.mapper(input, notes)?);
        plan.set_csv_rules(input, CsvRules::of(table, declaration.as_ref()).as_ref());
        let declaration = declaration.unwrap_or_default();
        if table.format.is_some_and(Format::is_columnar) {
            let all = || {
                notes.inputs[input as usize].columns.own.iter().map(|column| column.name.clone()).collect()
            };
            let names = if declaration.reads_tables { declaration.names } else { all() };
            plan.project(input, &names, None, declaration.reads_tables)?;
            if declaration.reads_tables && instance.component.is_table_mapper() {
                plan.read_as_batches(input, table, &notes.inputs[input as usize].columns.folders);
                // With no reducers, each split has a file of its own.
                if self.reducers > 0 {
                    plan.divide_by_rows(input)?;
                }
            }
        }
        if !declaration.surveys {
            return Ok((None, None));
        }
        let mut delimiter = None;
        for file in plan.files_of(input) {
            let preview = Preview::open(plan, file, Some(temp))?;
            let preamble = preview.preamble.clone();
            let described = preamble.describe(file);
            delimiter =
                delimiter.or(described.csv.filter(|csv| !csv.assumed_delimiter).map(|csv| csv.delimiter));
            if !instance.survey(described, &mut Shown { preview, records_left })? {
                break;
            }
        }
        let declaration = instance.declare().map_err(|error| match plan.files_of(input) {
            [only] => Error::new(error.kind, format!("{error} (in {})", only.name)),
            _ => error,
        })?;
        Ok((declaration.and_then(|declaration| declaration.notes), delimiter))
    }
}

/// The records of one file that a survey may read.
struct Shown<'a> {
    preview: Preview<'a>,
    records_left: &'a mut u64,
}

impl ValueSource for Shown<'_> {
    fn next(&mut self) -> Result<Option<Value<'_>>> {
        thread_monitor().tick();
        let Some(left) = self.records_left.checked_sub(1) else { return Ok(None) };
        *self.records_left = left;
        // The time spent waiting for a pipe must not count against the mapper.
        let record = thread_monitor().during(Activity::HOST, || self.preview.next_record())?;
        Ok(record.map(|text| Value { data: Some(text), order: &[], input: 0 }))
    }

    fn rewind(&mut self) -> Result<()> {
        Err(Error::failed("a mapper has tried to rewind the records of its survey"))
    }
}
