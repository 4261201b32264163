//! Keeps one folder for each value of a result that is added to, however a later input formats that value.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use partita_store::hive;
use partita_table::untyped::write_identity;

/// Adds the numbers and times in the name of a stored `folder` to those of each column.
pub fn note(folder: &Path, columns: &mut [BTreeSet<String>]) {
    for (values, (_, value)) in
        columns.iter_mut().zip(folder.iter().filter_map(|name| hive::parse(name.as_bytes())))
    {
        let value = value.filter(|value| write_identity(value, &mut Vec::new()).is_some());
        values.extend(value.and_then(|value| String::from_utf8(value).ok()));
    }
}

/// How the stored folders of one column format its values.
#[derive(Default)]
pub struct FolderFormat<'l> {
    /// A value may have had several folders already.
    by_identity: HashMap<Vec<u8>, Vec<&'l [u8]>>,
    /// Whether some value is spelled otherwise than as a whole number or a day.
    has_unusual: bool,
    /// Whether some timestamp has a `T`. New ones then keep theirs, since readers compare such a column as text.
    pub has_t: bool,
    /// Whether some value does not end in `Z`. New instants then have none either.
    pub lacks_zone: bool,
    identity: Vec<u8>,
}

/// Two such texts are one value only if they are equal.
fn is_usual(value: &[u8]) -> bool {
    value.iter().all(u8::is_ascii_digit) || matches!(value, [_, _, _, _, b'-', _, _, b'-', _, _])
}

impl<'l> FolderFormat<'l> {
    pub fn new(values: &'l BTreeSet<String>) -> Self {
        let mut this = Self::default();
        for value in values.iter().map(String::as_bytes) {
            let mut identity = Vec::new();
            write_identity(value, &mut identity);
            this.by_identity.entry(identity).or_default().push(value);
            this.has_unusual |= !is_usual(value);
            this.has_t |= value.contains(&b'T');
            this.lacks_zone |= !value.ends_with(b"Z");
        }
        this
    }

    /// The stored folder's spelling of this value, if that may differ.
    #[inline]
    pub fn of(&mut self, value: &[u8]) -> Option<&'l [u8]> {
        if self.by_identity.is_empty() || !self.has_unusual && is_usual(value) {
            return None;
        }
        self.identity.clear();
        write_identity(value, &mut self.identity)?;
        let stored = self.by_identity.get(&self.identity)?;
        stored.iter().find(|own| **own == value).or(stored.first()).copied()
    }
}
