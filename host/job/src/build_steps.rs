//! Reads the `[[step]]` tables of a job's tree.

use partita_runtime::error::{Place, Result};
use partita_runtime::limits::MAX_STEPS;
use partita_runtime::text;

use super::build::{check_keys, inputs, mapper, read, step};
use super::keys::STEP;
use super::tree::Node;
use super::{Format, Input, InputPath, Job, Overrides};

/// The keys that each step has for itself.
const OWN_KEYS: [&str; 5] = ["reducers", "mapper", "partitioner", "comparator", "reducer"];
/// The keys of an input that say how files are written.
const FILE_KEYS: [&str; 7] = ["paths", "format", "quote", "escape", "skip_lines", "header", "encoding"];

/// Gives the last step, which holds the others. `input` is the job's own.
pub(super) fn steps(root: &Node, tables: &Node, input: &Node, overrides: &Overrides) -> Result<Job> {
    if let Some(misplaced) = OWN_KEYS.iter().find_map(|key| root.get(key)) {
        let key = &misplaced.key;
        return Err(misplaced.error(format!("a job with [[step]] tables has no `{key}` of its own")).help(
            format!("move it under a [[step]]; a flag names one by its number, as in --set step.1.{key}=..."),
        ));
    } else if !(1..=MAX_STEPS).contains(&tables.items().len()) {
        return Err(tables.expected(&format!("from 1 to {MAX_STEPS} tables")));
    }
    let (mut steps, no_overrides) = (Vec::<Job>::new(), Overrides::default());
    for table in tables.items() {
        check_keys(table, &STEP)?;
        let inputs = match (table.get("input"), steps.len()) {
            (Some(own), 0) if root.get("input").is_some() => {
                return Err(own.error("the first step has inputs of its own, so no step would read [input]"));
            }
            (own, 0) => inputs(own.unwrap_or(input), table, &steps, overrides)?,
            (Some(own), _) => inputs(own, table, &steps, &no_overrides)?,
            (None, count) => {
                let max_bad_records = read(input, "max_bad_records", Node::count)?.unwrap_or(0);
                let defaults = Input { max_bad_records, ..rows_of(count - 1, table.place()) };
                vec![Input { mapper: read(table, "mapper", mapper)?.unwrap_or(defaults.mapper), ..defaults }]
            }
        };
        let own = step(table, inputs)?;
        if let Some(name) = table.get("name").filter(|_| steps.iter().any(|earlier| earlier.name == own.name))
        {
            return Err(name.error("an earlier step has this name"));
        }
        steps.push(own);
    }
    let is_read =
        |index: &usize| steps.iter().flat_map(|step| &step.inputs).any(|input| input.step == Some(*index));
    if let Some(unread) = (0..steps.len() - 1).find(|index| !is_read(index)) {
        return Err(tables.items()[unread]
            .error(format!("no later step reads the rows of step {}", unread + 1))
            .help("give it a `name`, and a later step a [[step.input]] with step = \"NAME\""));
    }
    let last = steps.pop().expect("there is at least one step");
    Ok(Job { earlier_steps: steps, ..last })
}

fn rows_of(step: usize, place: Place) -> Input {
    let mut input = Input::of_own_files([], Format::Rows);
    input.paths.push(InputPath { written: Default::default(), folder: Default::default(), place });
    Input { step: Some(step), ..input }
}

/// The defaults of the input `table`, which reads the rows of the earlier step with this `name`.
pub(super) fn named_input(name: &Node, table: &Node, earlier: &[Job]) -> Result<Input> {
    if let Some(misplaced) = FILE_KEYS.iter().find_map(|key| table.get(key)) {
        return Err(
            misplaced.error(format!("`{}` is for files, and this input reads a step's rows", misplaced.key))
        );
    }
    let written = name.text()?;
    let index = earlier.iter().position(|step| step.name.as_deref() == Some(written)).ok_or_else(|| {
        let nearest = text::nearest(written, earlier.iter().filter_map(|step| step.name.as_deref()));
        name.error(format!("no earlier step is named `{}`", text::excerpt(written.as_bytes()))).help(
            match nearest {
                Some(nearest) => format!("did you mean `{}`?", text::excerpt(nearest.as_bytes())),
                None => "give that [[step]] a `name`".into(),
            },
        )
    })?;
    Ok(rows_of(index, name.place()))
}
