//! Recognises a header that comes again among the records, as where files were joined with `cat`.

use partita_sdk::{Column, Error, Result};

/// The counter of the records that are the header again.
pub const REPEATED_HEADERS: &str = "repeated_headers";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A file's header, in a form that is cheap to compare with every record.
#[derive(Debug, Clone)]
pub struct RepeatedHeader {
    /// The [folded](Column::fold_name) names.
    names: Vec<Vec<u8>>,
    /// The header's length, and the same with quotes added to or taken from every name.
    lengths: [usize; 3],
}

impl RepeatedHeader {
    /// Returns `None` for a header of one column, since its name may well be one of its values too.
    pub fn new(text: &[u8], names: &[Vec<u8>]) -> Option<Self> {
        let lengths = [text.len(), text.len() + 2 * names.len(), text.len().wrapping_sub(2 * names.len())];
        let names: Vec<_> = names.iter().map(|name| Column::fold_name(name)).collect();
        (names.len() > 1 && names.iter().any(|name| !name.is_empty())).then_some(Self { names, lengths })
    }

    /// A cheap test that rules out nearly every record. [`confirm`](Self::confirm) decides the rest.
    #[inline(always)]
    pub fn may_match(&self, record: &[u8]) -> bool {
        let text = record.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record);
        self.lengths.contains(&text.len()) && self.starts_with_a_name(text)
    }

    #[inline(never)]
    fn starts_with_a_name(&self, text: &[u8]) -> bool {
        let text = text.strip_prefix(b"\"").unwrap_or(text).trim_ascii_start();
        let starts_with = |name: &Vec<u8>| {
            // Only the name's ASCII start is compared, since case folding may have changed other letters.
            let ascii = &name[..name.iter().take_while(|byte| byte.is_ascii()).count()];
            text.get(..ascii.len()).is_some_and(|start| start.eq_ignore_ascii_case(ascii))
        };
        self.names.iter().any(starts_with)
    }

    /// Whether the record is the header again. `divide` gives a text's fields.
    #[cold]
    pub fn confirm(&self, record: &[u8], divide: impl FnOnce(&[u8]) -> Option<Vec<Vec<u8>>>) -> Result<bool> {
        let fields = divide(record.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record)).unwrap_or_default();
        let mut fields: Vec<_> = fields.iter().map(|field| Column::fold_name(field)).collect();
        if fields == self.names {
            return Ok(true);
        }
        let mut names = self.names.clone();
        fields.sort_unstable();
        names.sort_unstable();
        if fields == names {
            // Rejecting this record would not keep the rows under it from being misread.
            return Err(Error::new(
                "this is the header again with its columns in another order: give the job the files that were joined here",
            ));
        }
        Ok(false)
    }
}
