//! `std.csv`.

use partita_sdk::prelude::*;

use crate::columns::{BLANK_RECORDS, Choice, Dialect, Header, KEY, Malformed, ORDER, Row, Selection, VALUE};

const USUAL_DELIMITERS: [u8; 3] = *b",;\t";
/// The delimiters after which `format = "csv"` sees a quote open a field.
const FORMAT_DELIMITERS: [u8; 4] = *b",;\t|";
const ONLY_FORMAT_DELIMITERS: &str =
    "a quoted line break can be read only where the delimiter is a comma, semicolon, tab or `|`";

pub struct Csv {
    dialect: Dialect,
    selection: Selection,
    /// How many fields the header has, if there is one.
    most_fields: usize,
    /// Whether neither the job nor a header says what the delimiter is.
    comma_assumed: bool,
    /// Whether the input keeps a quoted line break inside its record.
    format_is_csv: bool,
    row: Row,
}

impl Component for Csv {
    const ABOUT: &str = "Picks the key, value and order from the columns of a CSV file";
    const OPTIONS: &[Opt] = &[
        KEY,
        VALUE,
        ORDER,
        Opt::text("delimiter", "one character (default: the comma, semicolon or tab that fits the header)"),
        Opt::boolean("trim", "whether spaces around a field without quotes are dropped (default: true)"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let choice = Choice::read(setup)?;
        let trim = setup.option_or("trim", true)?;
        let delimiters = match setup.option::<Option<String>>("delimiter")?.as_ref().map(String::as_bytes) {
            None => USUAL_DELIMITERS.to_vec(),
            Some(&[byte]) if !b"\"\\\r\n".contains(&byte) => vec![byte],
            Some(br"\t") => return Err(super::unescaped_tab()),
            Some(_) => {
                let message = r#"give one ASCII character, such as ";" or "\t", but no quote or backslash"#;
                return Err(Error::option("delimiter", message));
            }
        };
        if setup.is_csv() && !FORMAT_DELIMITERS.contains(&delimiters[0]) {
            let message = format!(r#"{ONLY_FORMAT_DELIMITERS}: with this one, set input.format = "lines""#);
            return Err(Error::option("delimiter", message));
        }
        let dialects: Vec<_> = delimiters.into_iter().map(|delimiter| Dialect { delimiter, trim }).collect();
        let read = setup.header().map(|text| read_header(text, &dialects, &choice)).transpose();
        let read = read.map_err(|why| Header::fault(setup, format_args!("the header is not CSV: {why}")))?;
        let (dialect, header) = read.unzip();
        Ok(Self {
            dialect: dialect.unwrap_or(dialects[0]),
            selection: Header::select(header.as_ref(), choice, setup)?,
            comma_assumed: header.is_none() && dialects.len() > 1,
            most_fields: header.map_or(usize::MAX, |header| header.len()),
            format_is_csv: setup.is_csv(),
            row: Row::default(),
        })
    }
}

/// The header in the dialect that finds the most chosen columns, and then the most of all.
fn read_header(text: &[u8], dialects: &[Dialect], choice: &Choice) -> Result<(Dialect, Header), Malformed> {
    let mut row = Row::default();
    let readings = dialects.iter().map(|&dialect| {
        dialect.split(text, 0.., &mut row)?;
        Ok((dialect, Header::new(text, &row)))
    });
    let fit = |reading: &Result<(Dialect, Header), Malformed>| {
        let (_, header) = reading.as_ref().ok()?;
        let found = choice.columns().filter(|column| header.find(column).is_ok_and(|at| at < header.len()));
        Some((found.count(), header.len()))
    };
    readings.min_by_key(|reading| std::cmp::Reverse(fit(reading))).expect("there is a dialect")
}

/// Rejects a record whose first field may well end at another delimiter, as that of `a;1,50` does.
fn expect_commas(record: &[u8]) -> Result {
    match record.iter().find(|&&byte| byte == b'"' || USUAL_DELIMITERS.contains(&byte)) {
        Some(&other @ (b';' | b'\t')) if !super::is_blank(record) => Err(Error::reject(format_args!(
            r#"no header shows the delimiter, and it may not be a comma: set `delimiter` to {:?} or ",""#,
            char::from(other).to_string()
        ))),
        _ => Ok(()),
    }
}

impl Csv {
    #[cold]
    fn refuse(&self, malformed: Malformed) -> Error {
        let cure = match malformed {
            Malformed::Unclosed(_) if !FORMAT_DELIMITERS.contains(&self.dialect.delimiter) => {
                ONLY_FORMAT_DELIMITERS
            }
            Malformed::Unclosed(_) if !self.format_is_csv => {
                r#"if it holds a line break, set input.format = "csv""#
            }
            _ => return Error::reject(malformed),
        };
        Error::reject(format_args!("{malformed}: {cure}"))
    }
}

impl Mapper for Csv {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        if self.comma_assumed {
            expect_commas(&record)?;
        }
        let split = self.dialect.split(&record, self.selection.slots().iter().copied(), &mut self.row);
        let shape = split.map_err(|malformed| self.refuse(malformed))?;
        if shape.all_empty || super::is_blank(&record) {
            return out.count(BLANK_RECORDS, 1);
        }
        if shape.fields > self.most_fields {
            return Err(Error::reject(format_args!(
                "the record has {} fields and the header only {}: a field that holds {:?} needs quotes",
                shape.fields,
                self.most_fields,
                char::from(self.dialect.delimiter)
            )));
        }
        self.selection.emit(&record, &self.row, out)
    }
}
