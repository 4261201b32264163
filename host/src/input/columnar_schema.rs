//! Finds the one schema of an input's files of Parquet or Arrow, from their footers and, where those conflict, from their values.

use std::collections::HashMap;

use partita_job::Input;
use partita_parquet::Annotations;
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::Column;
use partita_table::DataType;

use super::columnar_reader::{ColumnarReader, decoding};
use super::file::InputFile;

/// The columns of some files: the first one's, then any that later ones add.
#[derive(Debug, Default)]
pub struct ColumnarSchema {
    columns: Vec<United>,
    indexes: HashMap<String, usize>,
    pub annotations: Annotations,
    /// How many rows each file has.
    pub row_counts: Vec<u64>,
}

#[derive(Debug)]
struct United {
    name: String,
    data_type: DataType,
    /// Each type that it has, with the indexes of the files that have it so.
    found: Vec<(DataType, Vec<usize>)>,
    /// Why it cannot be read. That counts only if the job uses it.
    fault: Option<Error>,
}

impl ColumnarSchema {
    pub fn discover(files: &[InputFile], table: &Input) -> Result<Self> {
        let mut this = Self::default();
        for (number, file) in files.iter().enumerate() {
            let reader = ColumnarReader::open(file, false)?;
            this.row_counts.push(reader.row_count());
            match number {
                0 => this.annotations = reader.annotations(file),
                _ => this.annotations.meet(reader.annotations(file)),
            }
            for (name, found) in reader.columns {
                this.add(&name, found, number, file)?;
            }
        }
        for column in &mut this.columns {
            let is_it =
                |name: &str| Column::fold_name(name.as_bytes()) == Column::fold_name(column.name.as_bytes());
            let stated = table.types.iter().find(|(name, _)| is_it(name)).map(|(_, stated)| stated);
            column.settle(stated, files)?;
        }
        Ok(this)
    }

    fn add(
        &mut self,
        name: &str,
        found: Result<DataType, String>,
        number: usize,
        file: &InputFile,
    ) -> Result<()> {
        let index = *self.indexes.entry(name.into()).or_insert(self.columns.len());
        if index == self.columns.len() {
            self.columns.push(United {
                name: name.into(),
                data_type: DataType::Null,
                found: Vec::new(),
                fault: None,
            });
        }
        let (column, shown) = (&mut self.columns[index], || text::excerpt(name.as_bytes()));
        if column.found.iter().any(|(_, files)| files.last() == Some(&number)) {
            return Err(Error::failed(format!("{} has two columns named `{}`", file.name, shown())));
        }
        let found = found.unwrap_or_else(|what| {
            let error = Error::failed(format!(
                "cannot read the column `{}` of {}: it has {what}",
                shown(),
                file.name
            ));
            column.fault.get_or_insert(error.help("leave it out with --drop, or with the mapper's `drop`"));
            DataType::Null
        });
        match column.found.iter_mut().find(|(known, _)| *known == found) {
            Some((_, files)) => files.push(number),
            None => column.found.push((found, vec![number])),
        }
        Ok(())
    }

    pub fn columns(&self) -> Vec<Column> {
        self.columns.iter().map(|column| column.data_type.column(column.name.clone())).collect()
    }

    /// The type of a column that the job uses. One that no file has holds nulls.
    pub fn type_of(&self, name: &str) -> Result<DataType> {
        let Some(column) = self.indexes.get(name).map(|index| &self.columns[*index]) else {
            return Ok(DataType::Null);
        };
        column.fault.clone().map_or_else(|| Ok(column.data_type.clone()), Err)
    }
}

impl United {
    /// Chooses the type that holds the values of all `files`. The mapper applies one that the job has `stated`.
    fn settle(&mut self, stated: Option<&DataType>, files: &[InputFile]) -> Result<()> {
        let mut types =
            Vec::from_iter(self.found.iter().map(|(found, numbers)| (found.clone(), &files[numbers[0]])));
        if widest(&types).is_err() && stated.is_none() {
            // A writer that has seen no values must guess their type.
            let has_floats = types.iter().any(|(found, _)| matches!(found, DataType::Float(_)));
            for ((found, _), (_, numbers)) in types.iter_mut().zip(&self.found) {
                let all = |holds| self.holds_in_all(numbers, files, holds);
                if all(|_, _| false)? {
                    *found = DataType::Null;
                } else if has_floats
                    && matches!(found, DataType::Signed(64) | DataType::Unsigned(64))
                    && all(fits_double)?
                {
                    *found = DataType::Float(64);
                }
            }
            if types.iter().all(|(found, _)| *found == DataType::Null) {
                types[0].0 = self.found[0].0.clone();
            }
        }
        match (widest(&types), stated) {
            (Ok(DataType::Duration(_)), Some(stated @ DataType::Duration(_))) => {
                self.data_type = stated.clone()
            }
            (Ok(widest), _) | (Err([(widest, _), _]), Some(_)) => self.data_type = widest,
            (Err([(earlier, first), (found, second)]), None) => {
                let [name, one, other] = [self.name.clone(), earlier.to_string(), found.to_string()]
                    .map(|name| text::excerpt(name.as_bytes()));
                let error = Error::failed(format!(
                    "the column `{name}` is {one} in {first}, but {other} in {second}"
                ));
                self.fault.get_or_insert(error.help(
                    "give it a type that holds both with --type or in input.types, such as \"string\"",
                ));
                self.data_type = earlier;
            }
        }
        Ok(())
    }

    fn holds_in_all(
        &self,
        numbers: &[usize],
        files: &[InputFile],
        holds: fn(&DataType, &[u8]) -> bool,
    ) -> Result<bool> {
        for file in numbers.iter().map(|number| &files[*number]) {
            let reader = ColumnarReader::open(file, false)?;
            let index = reader.columns.iter().position(|(name, found)| *name == self.name && found.is_ok());
            if let Some(index) = index
                && !decoding(file, 0, || reader.all_values(index, file.rules.max_record_size, holds))?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Whether a double holds a whole number of 64 bits.
fn fits_double(data_type: &DataType, bytes: &[u8]) -> bool {
    let word = u64::from_le_bytes(bytes.try_into().unwrap_or_default());
    let size = if *data_type == DataType::Unsigned(64) { word } else { word.cast_signed().unsigned_abs() };
    size >> size.trailing_zeros().min(63) < 1 << f64::MANTISSA_DIGITS
}

/// The type that holds all these, or the first two that conflict, each with the name of a file that has it.
fn widest<'f>(types: &[(DataType, &'f InputFile)]) -> Result<DataType, [(DataType, &'f str); 2]> {
    let (mut widest, mut origin) = (DataType::Null, "");
    for (found, file) in types {
        match widest.widen(found) {
            Some(wider) if wider == widest => {}
            Some(wider) => (widest, origin) = (wider, &file.name),
            None => return Err([(widest, origin), (found.clone(), &file.name)]),
        }
    }
    Ok(widest)
}
