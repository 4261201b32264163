//! What a component that uses the schema tells the host: the columns that it emits, and what it needs.

use super::Schema;

/// What a partitioner or a reducer does with values. Mappers do no more work than this needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ValueUse {
    /// It reads their columns.
    #[default]
    ReadsColumns,
    /// A reducer writes them as they are, and so takes them in the form that the output needs.
    PassesOn,
    /// It neither reads nor writes them.
    Drops,
}

/// Which of a key's values a reducer's result depends on. The host may drop the others before they are
/// sorted. It need not drop them all, so the reducer must still pick its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Needed {
    /// Every value.
    #[default]
    All,
    /// The first of each set of equal values.
    Different,
    /// This many from the start.
    First(u64),
    /// This many from the end.
    Last(u64),
}

/// The answer of [`Component::declare`](crate::Component::declare). Set the fields that apply, and
/// take the rest from `Declaration::default()`. The flags must depend only on the options.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Declaration {
    /// The keys that a mapper or a reducer emits. By default a mapper declares nothing, and a
    /// reducer's keys are like those that it gets.
    pub key: Option<Schema>,
    /// The values that it emits. By default they are one column, `value`.
    pub value: Option<Schema>,
    /// What a partitioner or a reducer does with values.
    pub value_use: ValueUse,
    /// Which of a key's values a reducer needs.
    pub needed: Needed,
    /// A reducer takes each input's values in [that input's own schema](crate::Setup::value_schema_of).
    pub inputs_apart: bool,
    /// Whether the host is to call the reducer's [`accept`](crate::Component::accept).
    pub checks_values: bool,
    /// A partitioner gets sort keys, in its sample too: opaque bytes that compare as the
    /// job's keys sort.
    pub sort_keys: bool,
    /// A mapper reads CSV, so that is its input's default format.
    pub reads_csv: bool,
    /// For the host's own mappers: it reads any table. Its input's format then follows from the files, and the output's
    /// defaults to that.
    #[doc(hidden)]
    pub reads_tables: bool,
    /// For those too: it applies `input.types`.
    #[doc(hidden)]
    pub applies_types: bool,
    /// For the host's own reducers: it emits every record as it came, so it need not be called.
    #[doc(hidden)]
    pub copies: bool,
    /// For those and its partitioners: it reads no columns of values but its `names`, so mappers may leave out the rest.
    #[doc(hidden)]
    pub reads_named: bool,
    /// The delimiter of the CSV that the mapper reads. Without one, the host finds each file's.
    pub delimiter: Option<u8>,
    /// The columns that it seeks by name. Those of a mapper help the host to find the delimiter.
    pub names: Vec<Vec<u8>>,
    /// Whether the host is to call the mapper's [`survey`](crate::Component::survey).
    pub surveys: bool,
    /// What the survey learned. Later instances find it in [`Setup::notes`](crate::Setup::notes).
    pub notes: Option<Vec<u8>>,
}
