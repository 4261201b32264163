//! `std.fields`.

use memchr::memmem::Finder;
use partita_sdk::prelude::*;

use super::is_blank;
use crate::columns::{BLANK_RECORDS, Choice, Header, KEY, ORDER, Row, Selection, VALUE};

enum Delimiter {
    Blanks,
    Byte(u8),
    Text(Box<Finder<'static>>),
}

impl Delimiter {
    fn read(setup: &Setup) -> Result<Self> {
        Ok(match setup.option::<Option<String>>("delimiter")?.as_ref().map(String::as_bytes) {
            None => Self::Blanks,
            Some([]) => {
                return Err(Error::option("delimiter", "it is empty: leave it out to split at blanks"));
            }
            Some(br"\t") => return Err(super::unescaped_tab()),
            Some(&[byte]) => Self::Byte(byte),
            Some(text) => Self::Text(Box::new(Finder::new(text).into_owned())),
        })
    }

    /// Finds the first `width` fields, and looks no further.
    #[inline(always)]
    fn split(&self, record: &[u8], width: usize, row: &mut Row) {
        #[inline(always)]
        fn fill<'a>(row: &mut Row, record: &[u8], width: usize, mut fields: impl Iterator<Item = &'a [u8]>) {
            row.clear();
            for _ in 0..width {
                let Some(field) = fields.next() else { break };
                row.push_slice(record, field);
            }
        }
        match self {
            Self::Blanks => fill(row, record, width, scan::fields(record)),
            Self::Byte(byte) => fill(row, record, width, scan::delimited(record, *byte)),
            Self::Text(finder) => {
                let mut start = 0;
                let fields = finder
                    .find_iter(record)
                    .chain([record.len()])
                    .map(|end| &record[std::mem::replace(&mut start, end + finder.needle().len())..end]);
                fill(row, record, width, fields);
            }
        }
    }
}

pub struct Fields {
    delimiter: Delimiter,
    selection: Selection,
    width: usize,
    row: Row,
}

impl Component for Fields {
    const ABOUT: &str = "Picks the key, value and order from fields between blanks or a delimiter";
    const OPTIONS: &[Opt] = &[
        KEY,
        VALUE,
        ORDER,
        Opt::text("delimiter", "what stands between fields (default: any run of spaces and tabs)"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let (delimiter, choice) = (Delimiter::read(setup)?, Choice::with_rest(setup)?);
        let mut row = Row::default();
        let header = setup.header().map(|text| {
            delimiter.split(text, usize::MAX, &mut row);
            Header::new(text, &row)
        });
        let selection = Header::select(header.as_ref(), choice, setup)?;
        Ok(Self { delimiter, width: selection.width(), selection, row })
    }
}

impl Mapper for Fields {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        if is_blank(&record) {
            return out.count(BLANK_RECORDS, 1);
        }
        self.delimiter.split(&record, self.width, &mut self.row);
        self.selection.emit(&record, &self.row, out)
    }
}
