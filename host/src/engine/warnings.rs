//! What is said of the columns that stay text, though they look like numbers or dates.

use partita_job::StoredColumn;
use partita_runtime::text;
use partita_std::{Stray, Warning};
use partita_table::DataType;

use crate::input::Plan;
use crate::report::counted;

/// One row, such as that of the units, may be a stray in every column.
const MOST_WARNINGS: usize = 5;

/// The warning for a stray that the first rows have not shown.
pub fn of_stray(stray: &Stray, plan: &Plan) -> Warning {
    let (file, offset, line) = stray.place;
    let line = line.or_else(|| plan.lines_at(file, &[offset]).ok()?.pop());
    let file = &plan.files()[file];
    stray.warning(&line.map_or(format!(" in {}", file.name), |line| {
        format!(" on {} {line} of {}", file.line_word(), file.name)
    }))
}

/// The messages of those warnings whose column has not got a type among the result's `columns`, as it may once rows are dropped.
pub fn messages(mut warnings: Vec<Warning>, columns: &[StoredColumn]) -> Vec<String> {
    let is_typed = |name: &str| {
        columns
            .iter()
            .any(|own| own.name == name && own.data_type.as_ref().is_some_and(DataType::takes_markers))
    };
    let mut seen = std::collections::HashSet::new();
    warnings.retain(|warning| !is_typed(&warning.column) && seen.insert(warning.column.clone()));
    let more = warnings.len().checked_sub(MOST_WARNINGS).filter(|more| *more > 0);
    let more = more.map(|more| format!("and so on for {}", counted(more as u64, "more column")));
    warnings.iter().take(MOST_WARNINGS).map(|warning| text::printable(&warning.message)).chain(more).collect()
}
