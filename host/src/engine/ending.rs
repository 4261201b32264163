//! The end of a run, once every part is written: it seals the folder, and says what is in it.

use std::path::Path;

use partita_job::{Header, Output, OutputFormat, Roll, StoredColumn, TableLayout};
use partita_loader::LibraryUsed;
use partita_loader::rows::row_file::as_header;
use partita_runtime::error::{Error, Result};
use partita_sdk::Column;
use partita_std::Warning;
use partita_store::FinishedFiles;
use partita_table::DataType;
use partita_table::notation::Notation;
use serde::{Deserialize, Serialize};

use super::{Program, counters, warnings};
use crate::dataset::{FileFormat, Layout, Numbering};
use crate::input::Plan;
use crate::output::{Folder, Headers, PartForm};
use crate::report::Totals;

/// A job whose files are written.
#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub totals: Totals,
    pub reducers: u32,
    pub files: FinishedFiles,
    /// The job's output, with all that followed from its input.
    pub output: Output,
    pub form: PartForm,
    /// The columns of the result, if it is a table.
    pub columns: Vec<StoredColumn>,
    /// Whether some mapper reads any table.
    pub reads_tables: bool,
    /// Whether the result needs a manifest, even if nothing is added to it.
    pub is_dataset: bool,
    pub libraries: Vec<LibraryUsed>,
    /// How its rows were placed.
    pub table_layout: TableLayout,
}

/// All that the end of a run needs of its program. On Spark, another process than the tasks uses it.
#[derive(Serialize, Deserialize)]
pub struct Ending {
    output: Output,
    reducers: u32,
    pub(super) headers: Headers,
    pub(super) form: PartForm,
    /// The plan of the dataset, if the result is or will be one.
    pub(super) layout: Option<Layout>,
    #[serde(with = "as_header")]
    columns: Vec<Column>,
    reads_tables: bool,
    is_dataset: bool,
    libraries: Vec<LibraryUsed>,
    table_layout: TableLayout,
    warnings: Vec<Warning>,
    /// Whether only the first rows have been judged.
    guesses: bool,
}

impl Ending {
    pub fn new(program: &Program, plan: &Plan) -> Result<Self> {
        let (encoders, mut headers) = program.encoders(plan)?;
        let (mut job, columns) = (program.job.clone(), program.row_columns());
        if program.form != PartForm::Final && !job.output.is_table() {
            // Rows of finished lines no longer show their columns, so their header is settled here.
            let header = String::from_utf8_lossy(headers.main.strip_suffix(b"\n").unwrap_or_default());
            job.output.header =
                if headers.main.is_empty() { Header::None } else { Header::Text(header.into()) };
        }
        if program.form == PartForm::Rows {
            headers.main = encoders.main.row_file_header();
        }
        let table_layout = program.table_layout()?;
        if let Some(earlier) = job
            .output
            .earlier_layout
            .as_ref()
            .filter(|_| job.output.rewrites.is_none() && !columns.is_empty())
        {
            table_layout.check_follows(earlier, &job.output)?;
        }
        // Rows that are only copied stay in the order that the job says they have.
        if job.output.partitions_of_files.is_none() || job.output.sorted_by.is_empty() {
            job.output.sorted_by = program.sorted_by()?;
        }
        let gathers = !job.output.partition_by.is_empty()
            || !job.output.cluster_by.is_empty()
            || job.output.roll != Roll::default();
        let numbering = match &job.output.rewrites {
            Some(root) => {
                Numbering::Files(plan.files().iter().map(|file| place_in(root, &file.path)).collect())
            }
            None if let Some(partitions) = &job.output.partitions_of_files => {
                Numbering::OfFiles(partitions.clone())
            }
            None if program.reducers > 0 => Numbering::Partitions(program.reducers),
            None if gathers => Numbering::None,
            None => Numbering::Splits,
        };
        let is_packed = program.form == PartForm::Rows || job.output.format.is_columnar();
        let layout = (program.form != PartForm::Final)
            .then(|| Layout::new(&job, columns.clone(), numbering, is_packed))
            .transpose()?;
        let output = layout.as_ref().map_or(job.output, |layout| layout.output.clone());
        let (reducers, form, reads_tables) = (program.reducers, program.form, program.reads_tables);
        let has_inferred = reads_tables && form != PartForm::Final && !program.is_plain_copy;
        let has_partitions =
            reads_tables && reducers > 1 && output.is_table() && !output.short_names && !output.feeds_a_step;
        // Such files do not show how they are to be read back.
        let has_notations = table_layout.input_types.values().any(|name| Notation::is_named(name));
        let needs_help = reads_tables
            && output.format == OutputFormat::Csv
            && !output.short_names
            && (has_notations || output.header == Header::None);
        Ok(Self {
            is_dataset: output.asks_for_dataset()
                || (has_inferred || has_partitions || needs_help) && output.folder().is_some(),
            table_layout,
            output,
            reducers,
            headers,
            form,
            layout,
            columns,
            reads_tables,
            libraries: program.libraries.clone(),
            warnings: program.warnings()?,
            guesses: program.guesses(),
        })
    }

    /// The plan of the dataset, if the result is or will be one.
    pub fn layout(&self) -> Option<&Layout> {
        self.layout.as_ref()
    }

    pub(super) fn folder(&self, path: &Path) -> Folder {
        Folder::new(path, &self.output, self.headers.clone(), self.form)
    }

    /// Seals `folder`, into which the run has written `totals`.
    pub fn finish(self, folder: &Path, plan: &Plan, mut totals: Totals, threads: usize) -> Result<Finished> {
        totals.files_skipped = plan.skipped.len() as u64;
        if let Some(column) = totals.taken_for_values.intersection(&totals.with_words).next() {
            return Err(Error::wrong_guess(column));
        }
        if let Some(stray) = totals.strays.values().find(|stray| self.guesses && stray.is_other_value()) {
            return Err(Error::wrong_guess(&stray.column));
        }
        totals.check_guesses()?;
        counters::check(&totals)?;
        let stored = |column: &Column| StoredColumn {
            name: String::from_utf8_lossy(&column.name).into(),
            data_type: DataType::of(column),
            inferred: None,
            null_markers: None,
        };
        let mut columns: Vec<_> =
            self.columns.iter().filter(|_| self.output.is_table()).map(stored).collect();
        let mut header_len = self.headers.main.len() as u64;
        if let Some(layout) = self.layout.as_ref().filter(|_| self.form.is_dataset()) {
            layout.add_empty_files(folder, &totals)?;
            let result_columns = layout.result_columns(&totals.dataset)?;
            header_len = FileFormat::new(&self.output, &result_columns)?.header_len();
            columns = result_columns.into_iter().map(|column| column.stored).collect();
        }
        // The step that wrote the row files has sealed all else.
        let mut files = match self.output.rewrites {
            Some(_) => FinishedFiles::of(folder),
            None => self.folder(folder).seal(plan, threads)?,
        };
        files.header_len = header_len;
        if self.output.format == OutputFormat::Arrow {
            files.trailer = partita_ipc::END_OF_STREAM.into();
        }
        let strays = std::mem::take(&mut totals.strays).into_values().filter(|stray| !stray.is_code());
        let late =
            strays.filter(|_| self.output.rewrites.is_none()).map(|stray| warnings::of_stray(&stray, plan));
        totals.warnings = warnings::messages(self.warnings.iter().cloned().chain(late).collect(), &columns);
        let Self { output, reducers, form, reads_tables, is_dataset, libraries, table_layout, .. } = self;
        totals.dataset.lacks_hashes |= form == PartForm::Final;
        Ok(Finished {
            totals,
            reducers,
            files,
            output,
            form,
            columns,
            reads_tables,
            is_dataset,
            libraries,
            table_layout,
        })
    }
}

/// The folder of a file below `root`, and its name.
fn place_in(root: &Path, file: &Path) -> (String, String) {
    let inner = file.strip_prefix(root).unwrap_or(file);
    let [folder, name] =
        [inner.parent(), inner.file_name().map(Path::new)].map(|part| part.unwrap_or(Path::new("")));
    (folder.to_string_lossy().into(), name.to_string_lossy().into())
}
