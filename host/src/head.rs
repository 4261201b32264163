//! Shows the columns of a table, their types and its first rows. It reads the table as a job would.

use std::fmt::Write;

use partita_job::{Job, OutputFormat};
use partita_runtime::console;
use partita_runtime::error::Result;
use partita_runtime::supervisor::{self, Options};
use partita_runtime::text;
use partita_sdk::{Type, row};
use partita_table::{Arena, DataType, Field, packed};
use unicode_width::UnicodeWidthStr;

use crate::chain;
use crate::dataset::{Intake, Layout, Numbering};
use crate::engine::{self, Components, Program};
use crate::input::Plan;

/// The types of text are judged by this many rows.
const JUDGED_ROWS: u64 = 20_000;
/// A longer field is cut to this many characters, and so is a longer type among the rows.
const WIDEST_CELL: usize = 60;

/// Prints the table that `job` reads, with up to `rows` of its rows.
pub fn print(job: Job, rows: usize) -> Result<()> {
    let mut plan = chain::plan_of(&job)?;
    console::print(supervisor::supervise(Options::default(), || describe(job, &mut plan, rows))?)
}

fn describe(mut job: Job, plan: &mut Plan, wanted: usize) -> Result<String> {
    let (temp, records) = (std::env::temp_dir(), JUDGED_ROWS.max(wanted as u64));
    // The types to show are those that Parquet would get.
    (job.output.path, job.output.stated.format) = (temp.clone(), true);
    job.output.set_format(OutputFormat::Parquet, false);
    let mut components = Components::load(job, Some(plan))?;
    let notes = components.survey(plan, &temp, records)?;
    let program = Program::new(components, notes)?;
    let layout = Layout::new(&program.job, program.row_columns(), Numbering::None, true)?;
    let own_types = Vec::from_iter(program.row_columns().iter().map(DataType::of_fields));
    let (mut intake, mut rows, mut seen) = (Intake::new(&layout), Vec::<Vec<String>>::new(), 0);
    let (encoders, mut view, [buffer, scratch]) =
        (program.encoders(plan)?.0, program.reducer_view(), &mut Default::default() as &mut [Vec<u8>; 2]);
    let counts = engine::map_first(&program, plan, records, &temp, &mut |record, _| {
        let row = encoders.main.row(view.of(record.key), record.value, buffer, scratch)?;
        let Some(row) = row.filter(|_| seen < records) else { return Ok(()) };
        seen += 1;
        if rows.len() < wanted {
            let mut fields = row;
            rows.push(own_types.iter().map(|own| cell(packed::take(&mut fields), own)).collect());
        }
        intake.take(row, 0).map(drop)
    })?;
    if let Some(reject) = counts.first_reject {
        if seen == 0 {
            return Err(reject);
        }
        log::warn!("a job would reject {} of the first rows: {reject}", counts.rejected);
    }
    if seen == 0 {
        log::info!("The input has no rows.");
    }
    let columns =
        Vec::from_iter(layout.result_columns(&intake.totals)?.into_iter().map(|column| column.stored));
    engine::warnings::messages(program.warnings()?, &columns)
        .iter()
        .for_each(|warning| log::warn!("{warning}"));
    // Only now is it known in which columns of text a marker is a null.
    for (index, (column, own)) in columns.iter().zip(program.row_columns()).enumerate() {
        if own.exact.is_none()
            && own.kind != Type::Json
            && column.data_type.as_ref().is_some_and(DataType::takes_markers)
        {
            let cells = rows.iter_mut().map(|row| &mut row[index]);
            cells.filter(|cell| row::is_null_marker(cell.as_bytes())).for_each(|cell| *cell = "null".into());
        }
    }
    let (names, types): (Vec<_>, Vec<_>) = columns
        .into_iter()
        .map(|column| {
            (
                text::printable(column.name),
                text::printable(column.data_type.map(String::from).unwrap_or_default()),
            )
        })
        .unzip();
    let mut shown =
        aligned(&[vec![names.clone(), types.iter().map(|name| cut(name)).collect()], rows].concat());
    for (name, data_type) in names.iter().zip(&types).filter(|(_, data_type)| cut(data_type) != **data_type) {
        _ = writeln!(shown, "\n{name}: {data_type}");
    }
    Ok(shown)
}

fn cell(field: Field, data_type: &DataType) -> String {
    let arena = Arena::default();
    match field.to_text(data_type, &arena).bytes {
        _ if field.is_null() => "null".into(),
        own @ (b"" | b"null") => format!("\"{}\"", text::printable(own)),
        own => cut(&text::printable(&own[..own.len().min(4 * WIDEST_CELL + 4)])),
    }
}

fn cut(text: &str) -> String {
    match text.char_indices().nth(WIDEST_CELL) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// Lays out lines of cells as a table, with a rule under the names and the types.
fn aligned(lines: &[Vec<String>]) -> String {
    let width = |column| {
        lines.iter().filter_map(|cells| Some(cells.get(column)? as &String)).map(|cell| cell.width()).max()
    };
    let widths: Vec<_> = (0..lines[0].len()).filter_map(width).collect();
    let rule: Vec<_> = widths.iter().map(|width| "-".repeat(*width)).collect();
    let line = |cells: &Vec<String>| {
        let padded = cells
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}  ", " ".repeat(width - cell.width())));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    lines[..2].iter().chain([&rule]).chain(&lines[2..]).filter(|_| !widths.is_empty()).map(line).collect()
}
