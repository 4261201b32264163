//! Judges which notation a column has. One is taken only if no other reads all its values and gives another result.

use partita_sdk::{Datum, row};
use serde::{Deserialize, Serialize};

use super::number::{currency_in, may_be_label};
use super::{DateOrder, Notation, NumberStyle, is_standard};
use crate::number::{Short, parse_infinity};
use crate::untyped::is_code;
use crate::{InferredType, Written, time};

/// A column with so many different words is still one of values, unless the words far outnumber those.
const FEW_WORDS: usize = 3;
/// So is one with this many values for each stray.
const VALUES_PER_STRAY: u64 = 20;
/// After so many strays, a column that does not look like one of values is looked at no more.
const MOST_STRAYS: u64 = 1000;

/// The index of a file, and a line in it.
pub type Place = (usize, u64);

/// How to read a column that is not in the standard notation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// The job states the notation.
    Stated(Notation),
    /// The column's values show the notation.
    Clear {
        /// The notation that they show.
        notation: Notation,
        /// The type of the values, read in that notation.
        inferred: InferredType,
        /// Whether it also has a few fields that are no such values.
        has_strays: bool,
    },
    /// Neither the job nor the values settle the notation.
    Unclear {
        /// A sentence that says why.
        reason: String,
        /// The notations between which the job must choose.
        choices: Vec<Notation>,
        /// Whether its values also parse in the standard notation, which might misread them.
        looks_standard: bool,
        /// Whether several notations read them all, so that more rows may decide.
        is_disputed: bool,
    },
}

/// What one notation has made of a column's values.
#[derive(Debug, Default)]
struct Trial {
    inferred: InferredType,
    /// The first value that it cannot read.
    objection: Option<Vec<u8>>,
    /// The first whose century it has had to guess.
    guess: Option<Vec<u8>>,
    /// The latest field, as it reads that.
    text: Vec<u8>,
}

/// A column's numbers, or its dates.
#[derive(Debug, Default)]
struct Tally {
    count: u64,
    first: Option<(Place, Vec<u8>)>,
    /// The type of those that every notation reads alike.
    inferred: InferredType,
    has_other_notation: bool,
    trials: [Trial; 3],
    /// For the pairs of trials 0 and 1, 0 and 2, and 1 and 2, the first value that they read differently.
    disputes: [Option<Vec<u8>>; 3],
}

impl Tally {
    #[inline(always)]
    fn count(&mut self, field: &[u8], place: Place) {
        self.count += 1;
        self.first.get_or_insert_with(|| (place, field.into()));
    }

    /// Adds a field if any of these notations reads it, and gives whether one has.
    fn add(&mut self, notations: &[Notation], field: &[u8], place: Place) -> bool {
        let mut reads = [false; 3];
        for ((notation, trial), reads) in notations.iter().zip(&mut self.trials).zip(&mut reads) {
            trial.text.clear();
            *reads = notation.write_standard(field, &mut trial.text).is_some();
        }
        if reads == [false; 3] {
            return false;
        }
        self.count(field, place);
        self.has_other_notation = self.has_other_notation || !is_standard(field);
        for (one, other) in [(0, 1), (0, 2), (1, 2)] {
            if reads[one] && reads[other] && self.trials[one].text != self.trials[other].text {
                self.disputes[one + other - 1].get_or_insert_with(|| field.into());
            }
        }
        for ((notation, trial), reads) in notations.iter().zip(&mut self.trials).zip(reads) {
            if !reads {
                trial.objection.get_or_insert_with(|| field.into());
                continue;
            } else if notation.guesses_century(field, &trial.text) {
                trial.guess.get_or_insert_with(|| field.into());
            }
            trial.inferred.add_text(&trial.text);
        }
        true
    }

    /// The verdict between these notations. A dispute is settled for the one with the `favoured` index.
    fn verdict(&self, notations: &[Notation], favoured: Option<usize>, has_strays: bool) -> Verdict {
        let left =
            Vec::from_iter((0..notations.len()).filter(|index| self.trials[*index].objection.is_none()));
        let unclear = |reason, indexes: &[usize]| Verdict::Unclear {
            reason,
            choices: indexes.iter().map(|index| notations[*index]).collect(),
            looks_standard: !self.has_other_notation,
            is_disputed: left.len() > 1,
        };
        let Some(&first) = left.first() else {
            let [one, other] =
                [0, 1].map(|index| Datum::new(self.trials[index].objection.as_deref().unwrap_or_default()));
            return unclear(format!("{other} and {one} are written in different ways"), &[0, 1]);
        };
        let dispute =
            left[1..].iter().find_map(|&other| Some((other, self.disputes[first + other - 1].as_ref()?)));
        let read = |index: usize, field: &[u8]| {
            let mut text = Vec::new();
            notations[index].write_standard(field, &mut text);
            String::from_utf8_lossy(&text).into_owned()
        };
        let chosen = match (dispute, favoured) {
            (Some((other, field)), None) => {
                let reason =
                    format!("{} may be {} or {}", Datum::new(field), read(first, field), read(other, field));
                return unclear(reason, &left);
            }
            (Some(_), Some(favoured)) => favoured,
            (None, _) => first,
        };
        match &self.trials[chosen] {
            Trial { guess: Some(field), .. } => unclear(
                format!("{} may be {} or 100 years earlier", Datum::new(field), read(chosen, field)),
                &[chosen],
            ),
            Trial { inferred, .. } => Verdict::Clear {
                notation: notations[chosen],
                inferred: inferred.join(self.inferred),
                has_strays,
            },
        }
    }
}

/// What the fields of a column have shown of its notation. A *stray* is a field that is not of the kind of most others.
#[derive(Debug, Default)]
pub struct NotationInference {
    numbers: Tally,
    dates: Tally,
    word_count: u64,
    /// The first few different words, and the place of the first.
    words: Vec<Vec<u8>>,
    first_word: Place,
    currency: Option<char>,
    /// Whether some number has been no label, has had only digits, and has ended in a zero after other marks.
    has_sure_number: bool,
    has_bare_number: bool,
    has_zero_at_end: bool,
}

impl NotationInference {
    /// Adds a field.
    #[inline]
    pub fn add(&mut self, field: &[u8], place: Place) {
        let rules_out_comma = self.numbers.trials[1].objection.is_some();
        match Short::parse(field) {
            Some(short) if !short.is_padded() && (short.scale == 0 || rules_out_comma) => {
                (self.has_sure_number, self.has_bare_number) =
                    (true, self.has_bare_number || short.scale == 0);
                self.numbers.count(field, place);
                self.numbers.inferred.add_text(field);
            }
            _ if field.is_empty() || self.is_text() => {}
            _ => self.add_other(field.trim_ascii(), place),
        }
    }

    fn add_other(&mut self, field: &[u8], place: Place) {
        if time::is_modern_date(field) || time::parse_timestamp(field).is_some() {
            self.dates.count(field, place);
            return self.dates.inferred.add_text(field);
        }
        let has_digits = field.iter().any(u8::is_ascii_digit);
        if !has_digits && (row::is_null_marker(field) || parse_infinity(field).is_some()) {
            return;
        }
        let currency = self.currency.or_else(|| currency_in(field));
        if has_digits
            && self.numbers.add(&NumberStyle::candidates(currency).map(Notation::Number), field, place)
        {
            let is_bare = field.iter().skip(1).all(u8::is_ascii_digit);
            self.currency = currency;
            self.has_sure_number |= !may_be_label(field);
            self.has_bare_number |= is_bare;
            self.has_zero_at_end |= !is_bare && field.ends_with(b"0");
        } else if !(has_digits && self.dates.add(&DateOrder::ALL.map(Notation::Date), field, place)) {
            self.first_word = if self.words.is_empty() { place } else { self.first_word };
            self.word_count += 1;
            if self.words.len() <= FEW_WORDS && !self.words.iter().any(|word| word == field) {
                self.words.push(field.into());
            }
        }
    }

    /// The kind of values that it has more of, and then the other.
    fn by_count(&self) -> [&Tally; 2] {
        if self.dates.count > self.numbers.count {
            [&self.dates, &self.numbers]
        } else {
            [&self.numbers, &self.dates]
        }
    }

    fn stray_count(&self) -> u64 {
        self.word_count + self.by_count()[1].count
    }

    fn is_of_values(&self) -> bool {
        let (values, strays) = (self.by_count()[0].count, self.stray_count());
        let has_few_kinds = self.words.len() as u64 + self.by_count()[1].count <= FEW_WORDS as u64;
        values > 0
            && (self.has_sure_number || self.dates.count > self.numbers.count)
            && (strays * VALUES_PER_STRAY <= values || has_few_kinds && strays <= 10 * values)
    }

    fn is_text(&self) -> bool {
        self.word_count > MOST_STRAYS && self.words.len() > FEW_WORDS && !self.is_of_values()
    }

    /// How to read it, unless it is standard or text. Its file may be `among_commas`: other columns have a decimal comma.
    /// The file may also be divided by `semicolons`, as those of such locales are.
    pub fn verdict(&self, among_commas: bool, semicolons: bool) -> Option<Verdict> {
        let (Self { numbers, dates, .. }, has_strays) = (self, self.stray_count() > 0);
        if !self.is_of_values() {
            return None;
        } else if dates.count > numbers.count {
            return dates
                .has_other_notation
                .then(|| dates.verdict(&DateOrder::ALL.map(Notation::Date), None, has_strays));
        }
        let disputed =
            numbers.disputes[0].as_ref().filter(|_| numbers.trials.iter().all(|own| own.objection.is_none()));
        let is_suspect = disputed.is_some() && (among_commas || semicolons && self.has_bare_number);
        // Fixed places would leave no number bare, and free ones no zero at the end. So the mark in `1,200` beside `950` is no decimal one.
        let is_grouped = self.has_bare_number && self.has_zero_at_end;
        let favoured = disputed.and_then(|field| match field.contains(&b',') {
            true => (is_grouped || self.currency.is_some_and(|symbol| symbol != '€')).then_some(0),
            false => (is_grouped && among_commas).then_some(1),
        });
        let notations = NumberStyle::candidates(self.currency).map(Notation::Number);
        (numbers.has_other_notation || is_suspect).then(|| numbers.verdict(&notations, favoured, has_strays))
    }

    /// Its first stray, if it is a column of values. A code such as `007` among plain numbers only shows that all are codes.
    pub fn stray(&self) -> Option<(Place, &[u8])> {
        let [most, others] = self.by_count();
        let word = self.words.first().map(|word| (self.first_word, &word[..]));
        let first =
            word.into_iter().chain(others.first.as_ref().map(|(place, field)| (*place, &field[..]))).min()?;
        let is_of_codes = !most.has_other_notation && Written::parse(first.1).is_some() && is_code(first.1);
        (self.is_of_values() && !is_of_codes).then_some(first)
    }

    /// The type of its values, apart from any strays, if they are standard.
    pub fn standard_type(&self) -> InferredType {
        let [most, _] = self.by_count();
        most.inferred.join(most.trials[0].inferred)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inference(fields: &str) -> NotationInference {
        let mut inference = NotationInference::default();
        fields.split('|').zip(1..).for_each(|(field, line)| inference.add(field.as_bytes(), (0, line)));
        inference
    }

    fn shown(verdict: Option<Verdict>) -> String {
        match verdict {
            None => String::new(),
            Some(Verdict::Stated(notation) | Verdict::Clear { notation, .. }) => notation.to_string(),
            Some(Verdict::Unclear { reason, .. }) => reason,
        }
    }

    #[test]
    fn a_notation_is_taken_only_if_no_other_gives_other_values() {
        for (fields, expected) in [
            ("1|2.5|NA|1.200", ""),
            ("2024-02-13|2024-02-13 09:15", ""),
            ("12,50|1340,25|7", "number(1.234,5)"),
            ("1,200|1.340,25", "number(1.234,5)"),
            ("1,200|1,340.25", "number(1,234.5)"),
            ("1,200|1,200,000", "number(1,234.5)"),
            ("1,200|950", "number(1,234.5)"),
            ("$1,201|$3,401", "number($1,234.5)"),
            ("12|(15)", "number(1,234.5)"),
            ("1,200|3,400", r#""1,200" may be 1200 or 1.200"#),
            ("1,5|2.5", r#""2.5" and "1,5" are written in different ways"#),
            ("01.03.2024|13.02.2024", "date(dmy)"),
            ("01/03/2024|02/13/2024|2024-02-14", "date(mdy)"),
            ("01/01/2024|13 Feb 2024", "date(dmy)"),
            ("01/03/2024|02/03/2024", r#""01/03/2024" may be 2024-03-01 or 2024-01-03"#),
            ("13/02/24", r#""13/02/24" may be 2024-02-13 or 2013-02-24"#),
            ("2/13/55", r#""2/13/55" may be 2055-02-13 or 100 years earlier"#),
            ("(1)|(2)", ""),
            ("612 345 678|699 000 111", ""),
            ("192.168.100.101|192.168.100.102", ""),
            ("1.2.3|1.2.10|2.0.11", ""),
            ("a|b|c|d|1,5", ""),
        ] {
            assert_eq!(shown(inference(fields).verdict(false, false)), expected, "{fields}");
        }
    }

    #[test]
    fn a_point_before_three_digits_is_doubted_beside_decimal_commas() {
        assert_eq!(shown(inference("1.201|3.401").verdict(true, true)), r#""1.201" may be 1.201 or 1201"#);
        assert_eq!(shown(inference("1.200|950").verdict(true, true)), "number(1.234,5)");
        assert_eq!(shown(inference("1.201|3.4").verdict(true, true)), "");
        assert_eq!(shown(inference("1.201|3.401").verdict(false, true)), "");
    }

    #[test]
    fn a_few_words_among_values_are_strays() {
        assert_eq!(inference("1|#DIV/0!|3").stray(), Some(((0, 2), &b"#DIV/0!"[..])));
        assert_eq!(inference("13.02.2024|45000|14.02.2024").stray(), Some(((0, 2), &b"45000"[..])));
        assert_eq!(inference("$1.50|$2.50|€3.50").stray(), Some(((0, 3), "€3.50".as_bytes())));
        assert!(["1|007|3", "a|b|c|d|1", "a"].iter().all(|fields| inference(fields).stray().is_none()));
    }
}
