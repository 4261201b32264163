//! Parses the options `key`, `value` and `order`: lists of entries such as `3` or `"price:number:desc"`.

use partita_sdk::{Error, Opt, Result, Setup, Type};
use partita_sql::Usage;
use partita_table::notation::{NumberStyle, Verdict};

use super::column_ref::{ColumnRef, stated_types};
use super::computed::Formulas;
use super::known_table::KnownTable;
use super::renames::Renames;
use super::sorting::Sorting;
use super::time::TimeFormat;
use crate::Linked;

pub const KEY: Opt =
    Opt::list("key", "the key's columns, by number from 1 or by name; each may end in :number and :desc")
        .required();
pub const VALUE: Opt = Opt::list("value", "the value's columns; [] for none (default: the whole record)");
pub const ORDER: Opt =
    Opt::list("order", "the columns that sort a key's values; each may end in :number and :desc");

pub const SELECT: Opt =
    Opt::list("select", "the columns to keep, in this order, after `columns` and `where` (default: all)");
pub const DROP: Opt = Opt::list("drop", "the columns to leave out, after `columns` and `where`");

/// How a field is read.
#[derive(Debug, Clone)]
pub enum ReadAs {
    Text,
    /// As text that runs to the record's end, for an entry that ends in `..`.
    Rest,
    Number(NumberStyle),
    /// As a [`Type::Date`] or a [`Type::Time`].
    Time(Box<TimeFormat>, Type),
    /// As its column's type says, for an entry of a table's `key` or `order` that does not say how.
    Typed(Sorting),
}

/// One entry of `key`, `value` or `order`.
#[derive(Debug, Clone)]
pub struct ColumnEntry {
    pub column: ColumnRef,
    pub read_as: ReadAs,
    pub descending: bool,
}

impl ColumnEntry {
    /// An entry with no ending, which takes the field as text.
    pub fn text(column: ColumnRef) -> Self {
        Self { column, read_as: ReadAs::Text, descending: false }
    }

    /// Whether it ends in `..`.
    pub fn is_rest(&self) -> bool {
        matches!(self.read_as, ReadAs::Rest)
    }

    /// What its ending needs of its column. One that says how the field is written needs its text.
    pub fn usage(&self) -> Option<Usage> {
        match self.read_as {
            ReadAs::Text | ReadAs::Typed(_) => None,
            ReadAs::Number(NumberStyle::PLAIN) => Some(Usage::Value),
            _ => Some(Usage::Text),
        }
    }

    pub(super) fn parse(written: ColumnRef) -> Result<Self, String> {
        let ColumnRef::Name(text) = &written else {
            return Self::text(written).checked();
        };
        let (mut name, mut read_as, mut descending) = (text.as_str(), ReadAs::Text, false);
        loop {
            if let Some(rest) = name.strip_suffix(":desc") {
                (name, descending) = (rest, true);
            } else if let Some((rest, found)) = strip_read_as(name)? {
                if !matches!(read_as, ReadAs::Text) {
                    return Err(format!("{text:?} may have only one of `..`, :number, :time and :day"));
                }
                (name, read_as) = (rest, found);
            } else {
                return Self { column: ColumnRef::Name(name.to_owned()), read_as, descending }.checked();
            }
        }
    }

    fn checked(self) -> Result<Self, String> {
        match self.column.name().map(str::trim) {
            Some("") => Err("a column needs a number or a name".into()),
            None if self.column.index().is_none() => Err("columns are numbered from 1".into()),
            _ => Ok(self),
        }
    }
}

/// Splits an entry into its start and the last ending that says how to read the field, if it has one.
fn strip_read_as(entry: &str) -> Result<Option<(&str, ReadAs)>, String> {
    for (ending, read_as) in [("..", ReadAs::Rest), (":number", ReadAs::Number(NumberStyle::PLAIN))] {
        if let Some(rest) = entry.strip_suffix(ending) {
            return Ok(Some((rest, read_as)));
        }
    }
    let bracketed = |opening| entry.strip_suffix(')')?.split_once(opening);
    if let Some((rest, example)) = bracketed(":number(") {
        return Ok(Some((rest, ReadAs::Number(NumberStyle::from_example(example)?))));
    }
    for (opening, kind) in [(":time(", Type::Time), (":day(", Type::Date)] {
        if let Some((rest, format)) = bracketed(opening) {
            return Ok(Some((
                rest,
                ReadAs::Time(Box::new(TimeFormat::new(format, kind == Type::Date)?), kind),
            )));
        }
    }
    Ok(None)
}

/// The columns that a job chose.
#[derive(Debug)]
pub struct ColumnChoice {
    pub(super) key: Vec<ColumnEntry>,
    /// `None` for the whole record.
    pub(super) value: Option<Vec<ColumnEntry>>,
    pub(super) order: Vec<ColumnEntry>,
    pub(super) formulas: Formulas,
    /// The only columns that a whole record keeps, and those that it loses.
    pub(super) selected: Option<Vec<ColumnRef>>,
    pub(super) dropped: Vec<ColumnRef>,
    pub renames: Renames,
    /// What the host knows of the input.
    pub table: KnownTable,
    /// Whether a plugin's mapper takes the rows first, so that the columns are its own.
    pub has_plugin_mapper: bool,
    /// The columns that `input.types` names.
    typed: Vec<ColumnRef>,
    /// Whether the mapper reads any table, and so treats all formats alike: a column has the type of its
    /// fields, one that a file lacks is null, and a whole record is a row and never the file's own text.
    pub for_any_table: bool,
    /// Whether a value of columns is a packed row, and not text.
    pub packs: bool,
}

impl ColumnChoice {
    /// Reads the three options and allows `..`, which needs fields that lie in the record unchanged.
    pub fn read_with_rest(setup: &Setup) -> Result<Self> {
        let written = |option| setup.option::<Option<Vec<ColumnRef>>>(option);
        let list = |option| -> Result<Option<Vec<ColumnEntry>>> {
            let Some(written) = written(option)? else { return Ok(None) };
            let entries: Result<_, _> = written.into_iter().map(ColumnEntry::parse).collect();
            entries.map(Some).map_err(|message| Error::option(option, message))
        };
        let (key, value, order) = (list("key")?, list("value")?, list("order")?);
        let (key, order, table) =
            (key.unwrap_or_default(), order.unwrap_or_default(), Linked::current().table.clone());
        let notated = table.verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Stated(_)));
        let notated = notated.map(|(name, _)| ColumnRef::Name(name.clone()));
        let typed = stated_types(&table).map(|(column, _)| column).chain(notated).collect();
        let (selected, dropped) = (written("select")?, written("drop")?.unwrap_or_default());
        if value.is_some() && (selected.is_some() || !dropped.is_empty()) {
            return Err(Error::option("value", "it lists the columns, so leave out `select` and `drop`"));
        }
        let formulas = Formulas::read(setup, order.iter().filter_map(|entry| entry.column.name()))?;
        let choice = Self {
            key,
            value,
            order,
            formulas,
            selected,
            dropped,
            renames: Renames::read(setup)?,
            table,
            typed,
            has_plugin_mapper: Linked::current().plugins.as_ref().is_some_and(|plugins| plugins.has_mapper()),
            for_any_table: false,
            packs: false,
        };
        choice.check(|option, entry| {
            (entry.descending && option == "value").then_some(":desc belongs in `key` or `order`")
        })?;
        match setup.reducers() {
            _ if !setup.is_trial() || choice.order.is_empty() => {}
            0 => log::warn!("with 0 reducers, `order` sorts nothing: set `reducers = 1`"),
            reducers @ 2.. if choice.key.is_empty() => {
                let shown = |entry: &ColumnRef| {
                    entry.name().map_or_else(|| entry.to_string(), |name| format!("{name:?}"))
                };
                let entries: Vec<_> = written("order")?.unwrap_or_default().iter().map(shown).collect();
                log::warn!(
                    "with `key = []`, all records have one key, and so fill one of the {reducers} files: the typed \
                     key `key = [{}]` sorts them alike, and with std.range fills all",
                    entries.join(", ")
                );
            }
            _ => {}
        }
        Ok(choice)
    }

    /// Reads the three options, and refuses `..`.
    pub fn read(setup: &Setup) -> Result<Self> {
        let choice = Self::read_with_rest(setup)?;
        choice.check(|_, entry| entry.is_rest().then_some("only std.fields takes `..`: list the columns"))?;
        Ok(choice)
    }

    /// As [`read`](Self::read), for a mapper that reads any table.
    pub fn read_for_any_table(setup: &Setup) -> Result<Self> {
        Ok(Self { for_any_table: true, ..Self::read(setup)? })
    }

    fn check(&self, find_error: impl Fn(&str, &ColumnEntry) -> Option<&'static str>) -> Result {
        self.entries().try_for_each(|(option, entry)| match find_error(option, entry) {
            Some(message) => Err(Error::option(option, message)),
            None => Ok(()),
        })
    }

    fn entries(&self) -> impl Iterator<Item = (&'static str, &ColumnEntry)> {
        let lists =
            [("key", &*self.key), ("value", self.value.as_deref().unwrap_or(&[])), ("order", &self.order)];
        lists.into_iter().flat_map(|(option, list)| list.iter().map(move |entry| (option, entry)))
    }

    /// Whether the value has the columns that the job does not name.
    pub fn is_whole(&self) -> bool {
        self.value.is_none() && self.selected.is_none()
    }

    /// Whether the job says that the column with this name is a string.
    pub fn is_string(&self, name: &[u8]) -> bool {
        stated_types(&self.table).any(|(column, data_type)| column.is_named(name) && data_type.is_verbatim())
    }

    /// Whether any entry ends in `..`.
    pub fn has_rest(&self) -> bool {
        self.entries().any(|(_, entry)| entry.is_rest())
    }

    /// The columns of the key that are taken as they are.
    pub fn plain_key(&self) -> impl Iterator<Item = &ColumnRef> {
        self.key.iter().filter(|entry| matches!(entry.read_as, ReadAs::Text)).map(|entry| &entry.column)
    }

    /// Every column that the job names, and that must be found in the records.
    pub fn columns(&self) -> impl Iterator<Item = &ColumnRef> {
        let is_added = |column: &&ColumnRef| {
            self.table.folders.columns.iter().any(|folder| column.is_named(&folder.name))
                || self.formulas.all().any(|formula| column.is_named(&formula.name()))
        };
        (self.entries().map(|(_, entry)| &entry.column))
            .chain(self.selected.iter().flatten())
            .chain(&self.dropped)
            .filter(|_| !self.has_plugin_mapper)
            .chain(&self.typed)
            .filter(move |column| !is_added(column))
    }

    /// The names that the job's expressions use. Some may be no columns of the input.
    pub fn names_in_expressions(&self) -> impl Iterator<Item = Vec<u8>> {
        let needed = self.table.needed.columns.iter().map(|column| column.name.clone());
        // A column's own name may look like a call, as `count(id)` does.
        let of_order = self.formulas.of_order.iter().map(|formula| formula.name());
        self.formulas.names().map(|name| name.dotted().into_bytes()).chain(needed).chain(of_order)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<ColumnEntry, String> {
        ColumnEntry::parse(ColumnRef::Name(text.into()))
    }

    #[test]
    fn endings_come_off_in_any_order() {
        for text in ["a:b:number:desc", "a:b:desc:number"] {
            let entry = parse(text).unwrap();
            assert_eq!(entry.column.name(), Some("a:b"));
            assert!(entry.descending && matches!(entry.read_as, ReadAs::Number(NumberStyle::PLAIN)));
        }
    }

    #[test]
    fn a_format_may_hold_colons_and_brackets() {
        let entry = parse("4:time((%d/%b/%Y:%T)):desc").unwrap();
        assert_eq!(entry.column.index(), Some(3));
        assert!(entry.descending && matches!(entry.read_as, ReadAs::Time(..)));
        assert_eq!(parse("price (net)").unwrap().column.name(), Some("price (net)"));
    }

    #[test]
    fn contradictions_are_refused() {
        assert!(parse("1:number:day(%F)").unwrap_err().contains("only one"));
        assert!(parse(":desc").unwrap_err().contains("needs a number or a name"));
        assert!(ColumnEntry::parse(ColumnRef::Number(0)).unwrap_err().contains("from 1"));
    }
}
