//! Says which folder and file each row of a dataset goes to, and which columns the files have.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use partita_job::{Job, Output, StoredColumn};
use partita_loader::rows::row_file::as_header;
use partita_runtime::error::{Error, Result, SET_ENCODING};
use partita_runtime::text;
use partita_sdk::row::{self, TAB};
use partita_sdk::{Column, Type, scan};
use partita_store::names::FileName;
use partita_store::{Side, hive};
use partita_table::{DataType, InferredType};
use serde::{Deserialize, Serialize};

use super::FileFormat;
use super::columns::{self, Inference, ResultColumn};
use super::file_sequence::{FileRows, FileSequence};
use crate::output::Folder;
use crate::report::{DatasetTotals, Totals};

/// What the number of a row, which it has beside its folder, stands for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Numbering {
    /// Its partition, among this many.
    Partitions(u32),
    /// Its split, in a map-only job.
    Splits,
    /// Nothing: a map-only job gathers all rows of a folder.
    None,
    /// The index of its row file. Each has the folder and the name that its rows keep.
    Files(Vec<(String, String)>),
    /// The partition that this has for its input file.
    OfFiles(Vec<u32>),
}

/// The plan of a dataset. It does not depend on any record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    /// The job's output, with `partition_by` as the result spells it.
    pub output: Output,
    /// The columns of the rows that come in.
    #[serde(with = "as_header")]
    pub(super) columns: Vec<Column>,
    /// The result's name for each of them.
    names: Vec<String>,
    /// The index of each column of `partition_by` among them.
    pub(super) partition_fields: Vec<usize>,
    /// The index in a row of each column of `cluster_by`.
    pub(super) cluster_fields: Vec<usize>,
    /// The index in a row of each column of the key of `--upsert`, and whether a marker such as `NA` is a null there.
    pub(super) key_fields: Vec<(usize, bool)>,
    pub numbering: Numbering,
    /// Whether the rows are packed, and not in the row form.
    pub is_packed: bool,
}

impl Layout {
    /// Whether some column of text names folders or gets a type, and its first rows have been numbers or times.
    pub fn relies_on_first_rows(&self) -> bool {
        let is_judged = |field: &usize| self.output.is_typed() || self.partition_fields.contains(field);
        (0..self.columns.len()).filter(is_judged).any(|field| self.columns[field].null_markers)
    }

    /// The layout of a job whose rows have these columns.
    pub fn new(job: &Job, mut columns: Vec<Column>, numbering: Numbering, is_packed: bool) -> Result<Self> {
        let mut output = job.output.clone();
        let names = columns::result_names(&columns, output.earlier_columns.as_deref().unwrap_or_default());
        if let Some(column) =
            columns.iter().find(|column| output.is_typed() && str::from_utf8(&column.name).is_err())
        {
            return Err(Error::failed(format!(
                "the name of the column `{}` is not UTF-8",
                text::excerpt(&column.name)
            ))
            .help(SET_ENCODING));
        }
        let mut partition_fields = Vec::new();
        // An input with no header or record has no columns to look in.
        for name in output.partition_by.iter_mut().filter(|_| !names.is_empty()) {
            let field = find(name, &names, &partition_fields, "partition_by")
                .map_err(|error| error.at(&job.output.partition_place))?;
            name.clone_from(&names[field]);
            partition_fields.push(field);
            // One batch's rows must not move a marker to another folder than the earlier rows gave it.
            let column = &mut columns[field];
            let earlier = output.earlier_columns.iter().flatten().find(|earlier| earlier.name == *name);
            if column.kind == Type::Text && !column.no_markers && DataType::of(column).is_none() {
                column.null_markers =
                    earlier.and_then(|earlier| earlier.null_markers).unwrap_or(column.null_markers);
            }
        }
        if !partition_fields.is_empty()
            && partition_fields.len() == columns.len()
            && !output.keep_partition_columns
        {
            return Err(Error::usage("`partition_by` has every column, which leaves none for the files")
                .at(&output.partition_place)
                .help("pass --keep-partition-columns, or set `keep_partition_columns = true` in [output]"));
        }
        let mut cluster_fields = Vec::new();
        for name in output.cluster_by.iter().filter(|_| !names.is_empty()) {
            let field =
                find(name, &names, &cluster_fields, "cluster_by").map_err(|error| error.at(&output.place))?;
            if let Some(nested) = DataType::of(&columns[field]).filter(DataType::is_nested) {
                let [name, nested] = [name, &nested.to_string()].map(|text| text::excerpt(text.as_bytes()));
                return Err(Error::usage(format!(
                    "`cluster_by` has `{name}`, whose type {nested} has no order"
                ))
                .at(&output.place));
            }
            cluster_fields.push(field);
        }
        let all_names = [
            names.clone(),
            output.earlier_columns.iter().flatten().map(|stored| stored.name.clone()).collect(),
        ]
        .concat();
        for name in output.bloom.iter_mut().filter(|_| !names.is_empty()) {
            name.clone_from(
                &all_names
                    [find(name, &all_names, &[], "bloom").map_err(|error| error.at(&job.output.place))?],
            );
        }
        output.sorted_by = output
            .sorted_by
            .iter()
            .map_while(|(name, descends)| Some((names[find(name, &names, &[], "").ok()?].clone(), *descends)))
            .collect();
        let stated = |name: &String| {
            let mut types = job.inputs.iter().flat_map(|input| &input.types);
            types.find(|(stated, _)| {
                Column::fold_name(stated.as_bytes()) == Column::fold_name(name.as_bytes())
            })
        };
        // A type that the job gives overrules the earlier result's.
        for column in output.earlier_columns.iter_mut().flatten() {
            if let Some((_, data_type)) = stated(&column.name) {
                (column.data_type, column.inferred) = (Some(data_type.clone()), None);
            }
        }
        check_shares_a_column(&names, &output)?;
        let key_fields = key_fields(&names, &columns, &output)?;
        Ok(Self {
            output,
            columns,
            names,
            partition_fields,
            cluster_fields,
            key_fields,
            numbering,
            is_packed,
        })
    }

    /// The numbers and times in the earlier result's folders for this entry of `partition_by`, unless the column is text.
    pub(super) fn stored_folders(&self, index: usize) -> Option<&BTreeSet<String>> {
        let column = &self.columns[self.partition_fields[index]];
        let mut earlier = self.output.earlier_columns.iter().flatten();
        let stored = earlier.find(|stored| stored.name == self.output.partition_by[index])?;
        let kind = stored.data_type.as_ref().map_or(column.kind, DataType::kind);
        let is_string = column.kind == Type::Text && column.exact.is_some();
        // Where both are text, `3.1` and `3.10` may be two codes.
        let are_texts = stored.inferred.is_some() && matches!(column.kind, Type::Text | Type::Json);
        let has_values = matches!(kind, Type::Date | Type::Time) || kind == Type::Number && !are_texts;
        self.output.earlier_folders.get(index).filter(|_| has_values && !is_string)
    }

    /// The indexes of the columns by which the rows are sorted.
    pub(super) fn sorted_fields(&self) -> Vec<usize> {
        self.output
            .sorted_by
            .iter()
            .filter_map(|(name, _)| self.names.iter().position(|known| known == name))
            .collect()
    }

    /// How many columns the rows have.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Whether rows can have different numbers.
    pub(super) fn has_numbers(&self) -> bool {
        !matches!(self.numbering, Numbering::None | Numbering::Partitions(1))
    }

    /// The row of the folders' values in a key from an [`Intake`](super::Intake).
    pub fn folder_values<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        &key[..key.len() - if self.has_numbers() { size_of::<u32>() } else { 0 }]
    }

    /// The folder, the file's name and the partition of the rows that have this key from their
    /// [`Intake`](super::Intake).
    fn place(&self, key: &[u8]) -> (PathBuf, FileName<'_>, u32) {
        let values = self.folder_values(key);
        let number = key[values.len()..].try_into().map_or(0, u32::from_be_bytes);
        let (folder, name) = match &self.numbering {
            Numbering::Partitions(_) | Numbering::OfFiles(_) => ("", FileName::part(Side::Reduce, number)),
            Numbering::Splits | Numbering::None => ("", FileName::part(Side::Map, number)),
            Numbering::Files(files) => {
                let (folder, name) = &files[number as usize];
                (&**folder, FileName::parse(name).expect("only files of records are rewritten"))
            }
        };
        let name = FileName { is_bucket: !self.output.bucket_by.is_empty(), ..name };
        let columns = self.output.partition_by.iter().zip(scan::delimited(values, TAB));
        let folders =
            columns.map(|(column, value)| hive::folder(column.as_bytes(), row::read_field(value).as_deref()));
        (Path::new(folder).join(PathBuf::from_iter(folders)), name, name.number.value)
    }

    /// The partition of the rows that have this key.
    pub fn partition(&self, key: &[u8]) -> u32 {
        self.place(key).2
    }

    /// Makes their folder in the `result`, and starts their files. Only shards need their `count`.
    pub fn begin<'f>(
        &'f self,
        format: &'f FileFormat,
        result: &Folder,
        key: &[u8],
        count: u64,
    ) -> Result<FileSequence<'f>> {
        let (inner, name, _) = self.place(key);
        Ok(FileSequence::new(format, result.make(&inner)?, name, FileRows { roll: self.output.roll, count }))
    }

    /// The format of the files, if rows can be written before all have been seen: no type is open, and no file needs their number.
    pub fn early_format(&self) -> Option<FileFormat> {
        let is_settled = |(field, column)| {
            matches!(Inference::of(column, &self.output), Inference::Known(_) | Inference::Unneeded)
                || self.partition_fields.contains(&field) && !self.output.keep_partition_columns
        };
        (self.output.roll.shards.is_none() && self.columns.iter().enumerate().all(is_settled))
            .then_some(())?;
        // Any fault shows again at the end.
        FileFormat::new(&self.output, &self.result_columns(&DatasetTotals::default()).ok()?).ok()
    }

    /// The result's columns, once the intakes have seen all rows: the earlier result's, then the new ones.
    pub fn result_columns(&self, totals: &DatasetTotals) -> Result<Vec<ResultColumn>> {
        let earlier = self.output.earlier_columns.iter().flatten();
        let mut all: Vec<_> = earlier
            .map(|stored| ResultColumn { stored: stored.clone(), source: None, mixes_values: false })
            .collect();
        let indexes: HashMap<_, _> =
            all.iter().enumerate().map(|(index, column)| (column.stored.name.clone(), index)).collect();
        for (field, (column, name)) in self.columns.iter().zip(&self.names).enumerate() {
            let mut seen = totals.inferred.get(field).copied().unwrap_or_default();
            // A column that is stored as fractions or times stays so, since its earlier spellings are gone.
            let stored = indexes.get(name).and_then(|index| all[*index].stored.data_type.as_ref());
            let may_be_text = stored.is_none_or(|stored| matches!(stored, DataType::Signed(_)));
            if may_be_text && totals.spellings.get(field).is_some_and(|spellings| spellings.may_merge()) {
                seen = seen.join(InferredType::TEXT);
            }
            if totals.guessed_folders.contains(&field) && seen.has_text() {
                return Err(Error::wrong_guess(name));
            }
            let (data_type, inferred) = match Inference::of(column, &self.output) {
                Inference::Known(data_type) => (Some(data_type), None),
                Inference::Unneeded => (None, None),
                _ if seen == InferredType::default() => (Some(DataType::of_nulls(column.kind)), Some(seen)),
                _ => {
                    let shape = totals
                        .shapes
                        .get(&field)
                        .filter(|_| seen.is_nested() && !self.partition_fields.contains(&field));
                    let nested =
                        shape.and_then(|shape| match indexes.get(name).map(|index| &all[*index].stored) {
                            Some(StoredColumn { inferred: None, .. }) => None,
                            Some(StoredColumn { inferred: Some(own), data_type, .. })
                                if *own != InferredType::default() =>
                            {
                                shape.data_type(data_type.as_ref()?)
                            }
                            _ => shape.data_type(&DataType::Null),
                        });
                    (Some(nested.unwrap_or(seen.data_type())), Some(seen.join(InferredType::default())))
                }
            };
            let takes_markers = data_type
                .as_ref()
                .filter(|_| inferred.is_none())
                .map_or(column.null_markers && !seen.has_text(), DataType::takes_markers);
            let null_markers = self.partition_fields.contains(&field).then_some(takes_markers);
            let (stored, source) = (
                StoredColumn { name: name.clone(), data_type, inferred, null_markers },
                Some((field, column.clone())),
            );
            // Text of JSON may yet turn out to fit a stored column of structs.
            let stored = if inferred.is_none() { columns::for_format(stored, &self.output) } else { stored };
            let mixes_values = totals.with_values.contains(&field);
            match indexes.get(name) {
                Some(&index) => {
                    all[index] = ResultColumn {
                        stored: columns::join(&all[index].stored, stored, &self.output)?,
                        source,
                        mixes_values,
                    };
                }
                None => all.push(ResultColumn { stored, source, mixes_values }),
            }
        }
        Ok(all
            .into_iter()
            .map(|own| ResultColumn { stored: columns::for_format(own.stored, &self.output), ..own })
            .collect())
    }

    /// Writes the files that got no row and that a result has all the same, as each reducer has one.
    pub fn add_empty_files(&self, root: &Path, totals: &Totals) -> Result<()> {
        let has_folders = !self.output.partition_by.is_empty() || self.output.by_key;
        let has_no_schema = self.output.format.is_columnar() && self.columns.is_empty();
        if has_folders || has_no_schema || self.output.skip_empty {
            return Ok(());
        }
        let count = match &self.numbering {
            Numbering::Partitions(count) => *count,
            Numbering::Files(files) => files.len() as u32,
            Numbering::OfFiles(_) => totals.partitions.is_empty().into(),
            Numbering::Splits | Numbering::None => totals.partitions.is_empty().into(),
        };
        let format = FileFormat::new(&self.output, &self.result_columns(&totals.dataset)?)?;
        for (_, name, partition) in (0..count).map(|number| self.place(&number.to_be_bytes())) {
            if !totals.partitions.contains_key(&partition) {
                FileSequence::new(&format, root.into(), name, FileRows { roll: self.output.roll, count: 0 })
                    .finish(&mut format.encoder())?;
            }
        }
        Ok(())
    }
}

/// Refuses rows with these column `names` if they have nothing but their folders in common with the earlier result.
fn check_shares_a_column(names: &[String], output: &Output) -> Result<()> {
    let stored = output.earlier_columns.iter().flatten().map(|column| &column.name);
    let stored = Vec::from_iter(stored.filter(|name| !output.partition_by.contains(name)));
    if names.is_empty() || stored.is_empty() || names.iter().any(|name| stored.contains(&name)) {
        return Ok(());
    }
    let [own, stored] = [names.iter().collect(), stored].map(|names: Vec<&String>| {
        text::excerpt(Vec::from_iter(names.into_iter().cloned()).join("`, `").as_bytes())
    });
    Err(Error::failed(format!("the new rows have the columns `{own}`, and {} has others: `{stored}`", text::path(&output.path)))
        .help("nothing was changed; check that the input is the right one and has its header, or match the names with --rename"))
}

fn key_fields(names: &[String], columns: &[Column], output: &Output) -> Result<Vec<(usize, bool)>> {
    let earlier = output.earlier_columns.as_deref().unwrap_or_default();
    let mut fields = Vec::new();
    for name in output.upsert_key.iter().filter(|_| !names.is_empty()) {
        let field = find(name, names, &fields, "--upsert")?;
        fields.push(field);
        if !earlier.is_empty() && earlier.iter().all(|column| column.name != names[field]) {
            let (table, name) = (text::path(&output.path), text::excerpt(name.as_bytes()));
            return Err(Error::usage(format!("{table} has no column `{name}` for `--upsert`")));
        }
    }
    let takes_markers = |field: usize| {
        let stored =
            earlier.iter().find(|column| column.name == names[field]).and_then(|own| own.data_type.as_ref());
        output.is_typed() && stored.map_or(columns[field].null_markers, DataType::takes_markers)
    };
    Ok(fields.into_iter().map(|field| (field, takes_markers(field))).collect())
}

/// The index of a column that this `key` of the output names, which may not be among those `taken`.
fn find(name: &str, names: &[String], taken: &[usize], key: &str) -> Result<usize> {
    let folded = Column::fold_name(name.as_bytes());
    let index = (names.iter().position(|known| known == name))
        .or_else(|| names.iter().position(|known| Column::fold_name(known.as_bytes()) == folded));
    let shown = text::excerpt(name.as_bytes());
    match index {
        Some(index) if taken.contains(&index) => Err(Error::usage(format!("`{key}` has `{shown}` twice"))),
        Some(index) => Ok(index),
        None => {
            let help = match text::nearest(name, names.iter().map(String::as_str)) {
                _ if partita_sql::parse(name)
                    .is_ok_and(|parsed| parsed.syntax.as_column().is_none() && name.contains('(')) =>
                {
                    format!(
                        "give the expression a name, as in --{} '{} AS NAME'; in a job file, it goes in the mapper's `columns`",
                        key.trim_start_matches("partition_").replace('_', "-"),
                        shown.replace('\'', r"'\''"),
                    )
                }
                Some(nearest) => format!("did you mean `{}`?", text::excerpt(nearest.as_bytes())),
                None => format!(
                    "its columns are `{}`; if a title stands above the header, pass --skip-lines, or set input.skip_lines",
                    text::excerpt(names.join("`, `").as_bytes())
                ),
            };
            Err(Error::usage(format!(
                "the result has no column `{shown}` {}",
                key.strip_suffix("_by").map_or(format!("for `{key}`"), |verb| format!("to {verb} by"))
            ))
            .help(help))
        }
    }
}
