//! Refuses a file whose first line is not what the job takes it for, since a row would be lost or the columns misnamed.

use partita_sdk::schema::File;
use partita_sdk::{Datum, Result, Type, row, scan};
use partita_table::notation::kind_of;

use super::first_records::{FirstRecords, line_count};
use super::header::file_error;
use super::{ColumnRef, Divider, Header};

/// How many records below the first line are looked at.
const RECORDS: usize = 100;

/// The top of one file.
pub struct FileStart<'a, 'r, D> {
    pub file: &'a File<'a>,
    pub records: &'a mut FirstRecords<'r>,
    pub divider: &'a mut D,
    /// The entries of `input.null`.
    pub nulls: &'a [Vec<u8>],
}

fn filled(fields: &[Vec<u8>]) -> usize {
    fields.iter().filter(|field| !field.trim_ascii().is_empty()).count()
}

fn has_values(fields: &[Vec<u8>]) -> bool {
    fields.iter().any(|field| kind_of(field).is_some())
}

fn year(field: &[u8]) -> Option<i64> {
    scan::parse_i64(field.trim_ascii()).filter(|year| (1800..2200).contains(year))
}

impl<D: Divider> FileStart<'_, '_, D> {
    fn is_null(&self, field: &[u8]) -> bool {
        row::is_null_marker(field) || self.nulls.iter().any(|null| null == field)
    }

    fn rows(&mut self) -> Result<Vec<Vec<Vec<u8>>>> {
        self.records.rows(RECORDS, |record| self.divider.fields(record).unwrap_or_default())
    }

    /// The fields of some rows that are in one column, and not null.
    fn column<'f>(&self, rows: &'f [Vec<Vec<u8>>], index: usize) -> Vec<&'f [u8]> {
        rows.iter()
            .filter_map(|row| Some(&row.get(index)?[..]))
            .filter(|field| !self.is_null(field))
            .collect()
    }

    /// The kind of a column's fields, if they are all numbers or all dates.
    fn kind(&self, rows: &[Vec<Vec<u8>>], index: usize) -> Option<Type> {
        let mut kinds = self.column(rows, index).into_iter().map(kind_of);
        kinds.next()?.filter(|first| kinds.all(|kind| kind == Some(*first)))
    }

    /// Fails with the `skip_lines` for a header that is the record with this index.
    fn skip_to(&self, index: usize) -> Result {
        let above = self.file.header.into_iter().chain(self.records.kept[..index].iter().map(Vec::as_slice));
        let (lines, title) =
            (self.file.skipped_lines + above.map(line_count).sum::<u64>(), Datum::from(self.file.header));
        let cure = format_args!("pass --skip-lines {lines}, or set input.skip_lines = {lines}");
        Err(file_error(
            self.file.name,
            format_args!("{title} is not the header, which is on line {}: {cure}", lines + 1),
        ))
    }

    /// Fails if `header` is a title, and a record below it has the `chosen` columns.
    pub fn refuse_title(&mut self, header: &Header, chosen: &[ColumnRef]) -> Result {
        let (by_name, width) = (chosen.iter().any(|column| column.index().is_none()), header.names().len());
        // Where columns go by number, only the file's shape can tell a title.
        let mut looks_like_title = width > 2 || chosen.iter().any(|column| column.index() >= Some(width));
        for index in 0..RECORDS {
            let Some(record) = self.records.get(index)? else { break };
            let below = Header::new(self.divider.fields_of_header(record).unwrap_or_default());
            let filled = filled(below.names());
            let is_header = match by_name {
                true => chosen.iter().all(|column| below.has(column)),
                false => {
                    looks_like_title
                        && filled > 1
                        && filled == below.names().len()
                        && !has_values(below.names())
                }
            };
            if is_header {
                return self.skip_to(index);
            } else if !by_name && filled > 1 {
                break;
            }
            looks_like_title |= filled == 0;
        }
        Ok(())
    }

    /// Fails if the `header` and any lines below it stand above a wider table, whose first row is all words.
    pub fn refuse_metadata(&mut self, header: &[Vec<u8>]) -> Result {
        let (mut widest, mut follows_blank) = (filled(header), false);
        for index in 0..RECORDS {
            let Some(record) = self.records.get(index)? else { break };
            let names = self.divider.fields_of_header(record).unwrap_or_default();
            let (count, width) = (filled(&names), names.len());
            // A spreadsheet pads every line to the table's width.
            let is_wider = count > widest && (width > header.len() || 2 * filled(header) <= count + 1);
            if is_wider && count > 1 && count + 1 >= width && !has_values(&names) {
                let mut rows = Vec::new();
                for below in index + 1..index + 10 {
                    let record = self.records.get(below)?.filter(|record| !record.trim_ascii().is_empty());
                    rows.extend(
                        record.map(|record| self.divider.fields_of_header(record).unwrap_or_default()),
                    );
                }
                let fitting = rows.iter().filter(|row| row.len() == width).count();
                let has_new_kinds =
                    (0..width).any(|column| !names[column].is_empty() && self.kind(&rows, column).is_some());
                if 2 * fitting > rows.len() && (has_new_kinds || follows_blank) {
                    return self.skip_to(index);
                }
            }
            // A row that has all the columns shows that the header is a real one.
            if count >= header.len().max(3) && has_values(&names) {
                break;
            }
            (widest, follows_blank) = (widest.max(count), count == 0);
        }
        Ok(())
    }

    /// Fails if the `header` is a row: it has a number or a date wherever the rows below have those.
    pub fn refuse_row_as_header(&mut self, header: &[Vec<u8>]) -> Result {
        if !has_values(header) {
            return Ok(());
        }
        let (rows, mut values) = (self.rows()?, Vec::new());
        for (index, name) in header.iter().enumerate().filter(|(_, name)| !self.is_null(name)) {
            match (kind_of(name), self.kind(&rows, index)) {
                (own, below @ Some(_)) if own != below => return Ok(()),
                (Some(_), below) if below.is_some() || rows.is_empty() => values.push((index, &name[..])),
                _ => {}
            }
        }
        // Years name columns too, and so do the numbers from 0 that pandas gives them.
        let are_years = values.iter().all(|(_, name)| year(name).is_some())
            && match values[..] {
                [(index, _)] => {
                    rows.is_empty()
                        || !self.column(&rows, index).into_iter().all(|field| year(field).is_some())
                }
                _ => values.is_sorted_by(|a, b| a.1 < b.1) || values.is_sorted_by(|a, b| a.1 > b.1),
            };
        let are_counted = values.len() > 1
            && values.iter().zip(0..).all(|((_, name), number)| scan::parse_i64(name) == Some(number));
        if are_years || are_counted {
            return Ok(());
        }
        Err(file_error(
            self.file.name,
            format_args!(
                "{} looks like a row, and not like a header. If the file has none, pass --no-header, or set `header = false` \
                 in [input]; if that is the header, pass --set input.header=true",
                Datum::from(self.file.header)
            ),
        ))
    }

    /// Fails if the first row of a file that is taken to have no header is one: it has words above numbers or dates.
    pub fn refuse_header_as_row(&mut self) -> Result {
        let first = self
            .records
            .rows(1, |record| (record.to_vec(), self.divider.fields(record).unwrap_or_default()))?
            .pop();
        let Some((text, names)) = first.filter(|(_, names)| !has_values(names)) else { return Ok(()) };
        let rows = self.rows()?;
        if !(0..names.len())
            .any(|index| !self.is_null(&names[index]) && self.kind(&rows[1..], index).is_some())
        {
            return Ok(());
        }
        Err(file_error(
            self.file.name,
            format_args!(
                "{} looks like a header, since numbers or dates stand below its words: set `header = true` in [input], or \
                 `header = false` if it is a row",
                Datum::new(&text)
            ),
        ))
    }
}
