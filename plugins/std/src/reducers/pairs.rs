//! The rows that a join writes: a left value's columns, then a right value's. They are packed in a table, and else text.

use std::collections::HashSet;

use partita_sdk::prelude::*;
use partita_sdk::row::TAB;
use partita_sdk::{Column, Form, Type};
use partita_table::{Arena, DataType, Field, packed};

/// What becomes of one column of a table.
#[derive(Clone, PartialEq)]
enum Fate {
    Dropped,
    Copied,
    /// It has lost this type, which does not hold its fill.
    Written(DataType),
}

/// One input of the join.
struct Side {
    /// `None` writes a value of text as it is.
    fates: Option<Vec<Fate>>,
    /// The fields that replace a missing value. `None` writes nothing, for a side with no columns.
    fill: Option<Vec<u8>>,
}

/// Writes pairs of values.
pub struct Pairs {
    pub schema: Schema,
    sides: [Side; 2],
    line: Vec<u8>,
    arena: Arena,
}

impl Pairs {
    pub fn new(setup: &Setup, key: &Schema) -> Result<Self> {
        let is_table = setup.wants().table;
        let mut schema = Schema::new(if is_table { Form::Row } else { Form::Text }, []);
        let mut taken: HashSet<_> =
            key.columns.iter().map(|column| Column::fold_name(&column.name)).collect();
        let mut headers = Vec::new();
        let mut side = |input, option, suffix: &[u8]| {
            let given = setup.value_schema_of(input)?;
            // The key stands first, so a whole record does not repeat it.
            let kept: Vec<_> = given.columns.iter().map(|column| !(is_table && column.in_key)).collect();
            let mut written = Schema { columns: Vec::new(), ..given.clone() };
            for (column, _) in given.columns.iter().zip(&kept).filter(|(_, is_kept)| **is_kept) {
                let mut name = column.name.clone();
                while !taken.insert(Column::fold_name(&name)) {
                    name.extend_from_slice(suffix);
                }
                written.columns.push(Column { name, in_key: false, ..column.clone() });
            }
            let fill = fill(setup, option, &mut written)?;
            headers.extend((!written.columns.is_empty()).then(|| written.header()));
            schema.undeclared |= given.undeclared;
            let mut own = written.columns.iter();
            let fate = |(column, is_kept): (&Column, bool)| match is_kept.then(|| own.next()).flatten() {
                None => Fate::Dropped,
                Some(own) if own.exact == column.exact => Fate::Copied,
                Some(_) => Fate::Written(DataType::of_fields(column)),
            };
            let fates = is_table.then(|| given.columns.iter().zip(kept).map(fate).collect());
            schema.columns.extend(written.columns);
            Ok::<_, Error>(Side { fates, fill })
        };
        let sides = [side(0, "fill_left", b"_left")?, side(1, "fill_right", b"_right")?];
        schema.text_header = Some(headers.join(&TAB));
        Ok(Self { schema, sides, line: Vec::new(), arena: Arena::default() })
    }

    /// Emits a left value and a right one, either of which may be missing.
    #[inline]
    pub fn emit(&mut self, key: Datum, values: [Option<Datum>; 2], out: &mut Output) -> Result {
        self.line.clear();
        self.arena.reset();
        let mut is_absent = true;
        for (side, value) in self.sides.iter().zip(values) {
            match (value, &side.fates) {
                (Some(value), Some(fates)) => {
                    let mut rest = value.bytes();
                    for fate in fates {
                        match (packed::take(&mut rest), fate) {
                            (_, Fate::Dropped) => continue,
                            (field, Fate::Copied) => packed::push(field, &mut self.line),
                            (field, Fate::Written(own)) => {
                                packed::push(field.to_text(own, &self.arena), &mut self.line)
                            }
                        }
                        is_absent = false;
                    }
                }
                // An absent value is left out with its tab, so a side with `value = []` only filters.
                _ => {
                    if let Some(fields) = value.map_or(side.fill.as_deref(), Datum::optional) {
                        self.line.extend((!is_absent && side.fates.is_none()).then_some(TAB));
                        self.line.extend_from_slice(fields);
                        is_absent = false;
                    }
                }
            }
        }
        out.emit(key, (!is_absent).then_some(&self.line[..]))
    }
}

/// What stands for a missing side with these columns: nulls, the option's text in each column, or the
/// option's own fields if it has tabs. A column loses a type that does not hold its fill.
fn fill(setup: &Setup, option: &str, side: &mut Schema) -> Result<Option<Vec<u8>>> {
    let (given, is_table) = (setup.option::<Option<String>>(option)?, setup.wants().table);
    let width = if is_table { side.columns.len() } else { side.header().split(|&byte| byte == TAB).count() };
    if side.columns.is_empty() {
        return Ok(given.filter(|_| !is_table).map(Vec::from));
    }
    let given = given.unwrap_or_default();
    let fields = if given.contains('\t') { given.split('\t').collect() } else { vec![&*given; width] };
    // Where a mapper's columns are only estimated, the option's own field count is trusted.
    let is_known = !(side.provisional || side.undeclared || side.text_header.is_some());
    if fields.len() != width && (is_known || is_table && !side.provisional) {
        let count = fields.len();
        return Err(Error::option(
            option,
            format_args!("it has {count} fields between tabs, and that side has {width} columns"),
        ));
    } else if !is_table {
        return Ok(Some(fields.join("\t").into()));
    }
    let mut fill = Vec::new();
    for (field, column) in fields.iter().zip(&mut side.columns) {
        if !field.is_empty()
            && DataType::of(column).is_some_and(|exact| !exact.holds(field.as_bytes(), &mut Vec::new()))
        {
            column.exact = None;
            column.kind = if column.kind == Type::Json { Type::Json } else { Type::Text };
        }
        let is_marked = column.kind == Type::Json && !field.is_empty();
        packed::push(
            if is_marked { Field::string(field.as_bytes()) } else { Field::text(field.as_bytes()) },
            &mut fill,
        );
    }
    Ok(Some(fill))
}
