//! Gives a column in another [notation] a twin in the standard notation. Whatever needs its values reads
//! the twin, and whatever needs its text reads the column itself.

use partita_sdk::{Column, Datum, Error, row};
use partita_table::notation::{self, Notation, Verdict};
use partita_table::number::parse_infinity;
use partita_table::untyped::is_code;
use partita_table::{Arena, DataType, Field, Frame};

use super::load::Failures;
use super::stray::flag;

/// What becomes of a field that the notation does not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Misfit {
    Rejected,
    /// It is rejected, and so is a code such as `007`, since the table that the run adds to has numbers or times there.
    UnlikeTable,
    /// It contradicts the first rows, which had none.
    Unforeseen,
    /// It is one more stray, unless it is a value in another notation.
    Foreseen,
}

/// Fills the twin of one column.
#[derive(Debug)]
pub struct Standardizer {
    /// The indexes in the frames of the column and of its twin.
    from: usize,
    pub to: usize,
    pub name: String,
    own_type: DataType,
    notation: Notation,
    misfit: Misfit,
}

impl Standardizer {
    /// Makes the standardizer of a `column` whose notation is settled. A table may need the column to be kept from
    /// becoming text.
    pub fn new(
        column: &Column,
        [from, to]: [usize; 2],
        notation: Notation,
        verdict: &Verdict,
        is_kept: bool,
    ) -> Self {
        let misfit = match verdict {
            _ if is_kept => Misfit::UnlikeTable,
            Verdict::Clear { has_strays: true, .. } => Misfit::Foreseen,
            Verdict::Clear { .. } => Misfit::Unforeseen,
            _ => Misfit::Rejected,
        };
        let (name, own_type) = (String::from_utf8_lossy(&column.name).into(), DataType::of_fields(column));
        Self { from, to, name, own_type, notation, misfit }
    }

    /// Fills the twin, and tells whether the rows agree with the first ones of the input.
    pub fn apply<'a>(&self, frame: &mut Frame<'a>, arena: &'a Arena, failures: &mut Failures) -> bool {
        let (mut twin, mut agrees, text) = (frame.columns[self.from].clone(), true, &mut Vec::new());
        for (field, id) in twin.fields_mut(frame.rows(), arena).iter_mut().zip(&frame.ids) {
            if field.is_null() {
                continue;
            }
            let own = field.to_text(&self.own_type, arena).bytes;
            text.clear();
            let is_read = self.notation.write_standard(own, text).is_some()
                && !(self.misfit == Misfit::UnlikeTable && is_code(text));
            if is_read && (self.misfit == Misfit::Rejected || !self.notation.guesses_century(own, text)) {
                *field = Field::text(arena.copy(text));
                continue;
            } else if row::is_null_marker(own) {
                *field = Field::NULL;
                continue;
            }
            *field = Field::text(own);
            match self.misfit {
                _ if matches!(self.notation, Notation::Number(_)) && parse_infinity(own).is_some() => {}
                Misfit::Rejected | Misfit::UnlikeTable => {
                    _ = failures.entry(*id).or_insert_with(|| self.rejection(own))
                }
                Misfit::Unforeseen => agrees = false,
                Misfit::Foreseen => agrees &= notation::kind_of(own).is_none(),
            }
        }
        frame.columns[self.to] = twin;
        agrees
    }

    #[cold]
    fn rejection(&self, field: &[u8]) -> Error {
        let (name, field) = (Datum::new(self.name.as_bytes()), Datum::new(field));
        if self.misfit == Misfit::UnlikeTable {
            let (values, cure) = (
                if let Notation::Number(_) = self.notation { "numbers" } else { "times" },
                flag("--type", format!("{}=string", self.name).as_bytes()),
            );
            return Error::reject(format_args!(
                "in field {name}, {field} would turn the table's {values} into text, which takes {cure}"
            ));
        }
        Error::reject(format_args!("in field {name}, {field} is not written as {} says", self.notation))
    }
}

/// Says why the values of the column with this name are not known, and how to choose among the notations.
pub fn doubt(name: &[u8], reason: &str, choices: &[Notation]) -> String {
    let typed = |type_name: &str| flag("--type", &[name, b"=", type_name.as_bytes()].concat());
    let choices = Vec::from_iter(choices.iter().map(|notation| typed(&notation.to_string())));
    format!(
        "in the column {}, {reason}. Say how it is written with {}, or keep it as text with {}. A job file has `types` in [input]",
        Datum::new(name),
        choices.join(" or "),
        typed("string"),
    )
}
