//! Plans how the values of each input are converted for one component, and converts them.

use std::collections::HashMap;

use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::row::TAB;
use partita_sdk::{Column, Datum, Form, Schema, Type};
use partita_table::{DataType, TextForm, packed};

use super::append_text_as_row;

/// What a partitioner, a reducer or the output needs of values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It never looks at them.
    Nothing,
    /// Their text form.
    Text,
    /// Their columns.
    Columns,
}

/// Turns the values of one input into those that a component takes.
#[derive(Debug)]
pub struct Conversion {
    source: Schema,
    step: Operation,
    /// The types of values that come packed, and must become text for the step.
    unpacks: Option<Vec<DataType>>,
    /// The schema of what the step gives, if that must then be packed.
    packs: Option<Schema>,
}

#[derive(Debug, PartialEq)]
enum Operation {
    Keep,
    /// Drops the value's bytes, since an empty value is the cheapest to shuffle.
    Empty,
    TakeText,
    TakeRow,
    /// Writes a text form as a row of this many columns.
    TextToRow(usize),
    /// Writes a row whose columns are those of the source at these indexes. `None` gives a null.
    Rearrange(Vec<Option<usize>>),
}

impl Conversion {
    /// Whether a value may as well be passed on unconverted.
    #[inline(always)]
    pub fn is_optional(&self) -> bool {
        self.step == Operation::Empty
            || self.step == Operation::Keep && self.unpacks.is_none() && self.packs.is_none()
    }

    /// Whether its result does not depend on the value.
    pub fn is_dropping(&self) -> bool {
        self.step == Operation::Empty
    }

    /// Converts a value. The result is in the `buffers` only if it is not a slice of `value`.
    #[inline(always)]
    pub fn apply<'a>(&self, value: Option<&'a [u8]>, buffers: &'a mut [Vec<u8>; 3]) -> Option<&'a [u8]> {
        match self.step {
            Operation::Empty => Some(&[]),
            _ if self.is_optional() => value,
            _ => Some(self.convert(value?, buffers)),
        }
    }

    #[inline(never)]
    fn convert<'a>(&self, mut value: &'a [u8], [text, stepped, row]: &'a mut [Vec<u8>; 3]) -> &'a [u8] {
        if let Some(types) = &self.unpacks {
            text.clear();
            let form = if self.source.form == Form::Text { TextForm::Verbatim } else { TextForm::MarkedRow };
            packed::write_text(value, types, form, text);
            value = text;
        }
        let value = self.take_step(value, stepped);
        let Some(schema) = &self.packs else { return value };
        row.clear();
        packed::push_all(schema, Datum::new(value), row);
        row
    }

    fn take_step<'a>(&self, value: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        buffer.clear();
        match &self.step {
            Operation::TakeText => return self.source.text(value, buffer),
            Operation::Keep | Operation::Empty | Operation::TakeRow => {
                return self.source.without_text(value);
            }
            Operation::TextToRow(columns) => append_text_as_row(value, *columns, buffer),
            Operation::Rearrange(places) => {
                let fields: Vec<_> = self.source.written_fields(Datum::new(value)).collect();
                for place in places {
                    place
                        .and_then(|place| fields.get(place))
                        .into_iter()
                        .for_each(|field| self.source.copy_field(field, buffer));
                    buffer.push(TAB);
                }
                buffer.pop();
            }
        }
        buffer
    }
}

/// How one component gets the values of every input.
#[derive(Debug)]
pub struct ValuePlan {
    /// The schema of the values that it gets, or one for each input if it tells the inputs apart.
    pub schemas: Vec<Schema>,
    /// Each input's conversion.
    pub conversions: Vec<Conversion>,
    /// The index of the first input whose columns cannot share a header with those of the earlier inputs.
    pub misfit: Option<usize>,
}

impl ValuePlan {
    /// Plans for a component that takes each input's values in that input's own schema.
    pub fn apart(inputs: &[Schema], need: Need) -> Self {
        let (schemas, conversions) = inputs.iter().map(|input| alone(input, need)).unzip();
        Self { schemas, conversions, misfit: None }
    }

    /// Adds packing to the plan. `is_packed` says which inputs' values come packed, and `takes_packed` whether the
    /// component takes packed values or text.
    pub fn with_packing(mut self, is_packed: &[bool], takes_packed: bool) -> Self {
        for (input, conversion) in
            self.conversions.iter_mut().enumerate().filter(|(_, own)| !own.is_dropping())
        {
            let (source, target) = (&conversion.source, self.schemas.get(input).unwrap_or(&self.schemas[0]));
            let has_its_types =
                source.columns.iter().zip(&target.columns).all(|(own, wanted)| own.exact == wanted.exact);
            if is_packed[input]
                && takes_packed
                && has_its_types
                && matches!(conversion.step, Operation::Keep | Operation::TextToRow(_))
            {
                conversion.step = Operation::Keep;
            } else {
                conversion.unpacks =
                    is_packed[input].then(|| source.columns.iter().map(DataType::of_fields).collect());
                conversion.packs = takes_packed.then(|| target.clone());
            }
        }
        self
    }

    /// Plans for a component that takes all values in one schema. Columns are matched by index, but by name
    /// if the values are whole records or `by_name` is set.
    pub fn together(inputs: &[Schema], need: Need, by_name: bool) -> Self {
        let Self { schemas, mut conversions, .. } = Self::apart(inputs, need);
        // An input with no records or no columns fits any other.
        let known = || {
            schemas.iter().enumerate().filter(|(_, schema)| !schema.provisional && !schema.columns.is_empty())
        };
        let mut schema = known().next().map_or(&schemas[0], |(_, first)| first).clone();
        schema.whole_record &= known().all(|(_, schema)| schema.whole_record);
        schema.undeclared |= known().any(|(_, schema)| schema.undeclared);
        if need != Need::Columns {
            let header = schema.header();
            let width = |header: &[u8]| header.split(|&byte| byte == TAB).count();
            let fits = |other: Vec<u8>| {
                if schema.whole_record { other == header } else { width(&other) == width(&header) }
            };
            let misfit = known().find(|(_, other)| !fits(other.header())).map(|(input, _)| input);
            return Self { schemas: vec![schema], conversions, misfit };
        }
        let by_name = by_name || schema.whole_record;
        let misfit = known()
            .find(|(_, other)| !by_name && other.columns.len() != schema.columns.len())
            .map(|(input, _)| input);
        let mut union = Union { columns: Vec::new(), indexes: HashMap::new(), by_name };
        let places: Vec<_> = known().map(|(input, other)| (input, union.add(&other.columns))).collect();
        if !union.columns.is_empty() {
            schema.columns = union.columns;
        }
        let width = schema.columns.len();
        let is_in_place = |places: &[usize]| !by_name || places.iter().copied().eq(0..width);
        if known().any(|(_, other)| other.form == Form::Row)
            || !places.iter().all(|(_, places)| is_in_place(places))
        {
            schema.verbatim = known().all(|(_, other)| other.verbatim || other.form == Form::Text);
            schema.form = Form::Row;
        }
        for (input, places) in places {
            if !is_in_place(&places) {
                let mut sources = vec![None; width];
                places.into_iter().enumerate().for_each(|(source, place)| sources[place] = Some(source));
                conversions[input].step = Operation::Rearrange(sources);
            } else if schemas[input].form != schema.form {
                conversions[input].step = Operation::TextToRow(width);
            }
        }
        Self { schemas: vec![schema], conversions, misfit }
    }
}

/// What one input's values become, whatever the other inputs have.
fn alone(input: &Schema, need: Need) -> (Schema, Conversion) {
    let (form, step) = match (need, input.form) {
        (Need::Nothing, _) => (Form::Text, Operation::Empty),
        (Need::Text, Form::Row | Form::Both) => (Form::Text, Operation::TakeText),
        (Need::Columns, Form::Both) => (Form::Row, Operation::TakeRow),
        (_, form) => (form, Operation::Keep),
    };
    let text_header = input.text_header.clone().filter(|_| need != Need::Columns);
    (
        Schema { form, text_header, ..input.clone() },
        Conversion { source: input.clone(), step, unpacks: None, packs: None },
    )
}

/// Refuses inputs in which a column that they share has durations in two units, since those are only counts to a component.
pub fn check_units(inputs: &[Schema]) -> Result<()> {
    let mut units = HashMap::new();
    for input in inputs {
        for (index, column) in input.columns.iter().enumerate() {
            let Some(own @ DataType::Duration(_)) = DataType::of(column) else { continue };
            let place = if input.whole_record { Ok(Column::fold_name(&column.name)) } else { Err(index) };
            let first = units.entry(place).or_insert(own.clone());
            if *first != own {
                let name = text::excerpt(&column.name);
                return Err(Error::usage(format!(
                    "the column `{name}` is {first} in one input, but {own} in another"
                ))
                .help("give it the finer of these types in each input's `types`"));
            }
        }
    }
    Ok(())
}

/// The columns of several inputs, merged into one list.
struct Union {
    columns: Vec<Column>,
    /// The columns that have each folded name.
    indexes: HashMap<Vec<u8>, Vec<usize>>,
    by_name: bool,
}

impl Union {
    /// Adds an input's columns, and returns the index of each in the union. Repeats of a name match in order.
    fn add(&mut self, columns: &[Column]) -> Vec<usize> {
        let mut repeats = HashMap::<_, usize>::new();
        let place_of = |column: &Column| {
            let name = if self.by_name { Column::fold_name(&column.name) } else { Vec::new() };
            let (alike, repeat) =
                (self.indexes.entry(name.clone()).or_default(), repeats.entry(name).or_default());
            if *repeat == alike.len() {
                alike.push(self.columns.len());
                self.columns.push(column.clone());
            }
            let place = alike[*repeat];
            *repeat += 1;
            let ours = &mut self.columns[place];
            ours.kind = if ours.kind == column.kind { ours.kind } else { Type::Text };
            ours.exact.take_if(|exact| Some(&*exact) != column.exact.as_ref());
            ours.no_markers &= column.no_markers;
            ours.null_markers &= column.null_markers;
            place
        };
        columns.iter().map(place_of).collect()
    }
}
