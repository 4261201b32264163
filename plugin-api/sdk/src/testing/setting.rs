//! Option values for tests, checked against a component's `OPTIONS` as the host would check them.

use partita_abi::option_kind;

use crate::{Error, Opt, Result};

/// An option's value in a test. Booleans, numbers, strings and arrays of them convert to one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Setting {
    /// `true` or `false`.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Float(f64),
    /// A string, or a file's path from the working folder.
    Text(String),
    /// A TOML array.
    List(Vec<Setting>),
    /// A TOML table, as names and values.
    Table(Vec<(String, Setting)>),
}

impl Setting {
    /// Builds a table from names and values.
    pub fn table<'a>(entries: impl IntoIterator<Item = (&'a str, impl Into<Self>)>) -> Self {
        Self::Table(entries.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect())
    }

    pub(crate) fn kind(&self) -> u32 {
        match self {
            Self::Boolean(_) => option_kind::BOOLEAN,
            Self::Integer(_) => option_kind::INTEGER,
            Self::Float(_) => option_kind::FLOAT,
            Self::Text(_) => option_kind::TEXT,
            Self::List(_) => option_kind::LIST,
            Self::Table(_) => option_kind::TABLE,
        }
    }
}

macro_rules! conversions {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Setting {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Boolean, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Float);
conversions!(&str => Text, String => Text);

impl<T: Into<Self>> From<Vec<T>> for Setting {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Setting {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

/// Returns the `with` table, or an error if the host would refuse it.
pub(super) fn checked(described: &[Opt], given: &[(String, Setting)]) -> Result<Setting> {
    let is_given = |opt: &Opt| given.iter().any(|(name, _)| name == opt.name());
    if let Some(missing) = described.iter().find(|opt| opt.is_required() && !is_given(opt)) {
        return Err(Error::usage(format!("the option `{}` is missing", missing.name())));
    }
    let check = |(name, value): &(String, Setting)| {
        let opt = described.iter().find(|opt| opt.name() == name);
        let opt =
            opt.ok_or_else(|| Error::option(name, format!("`{name}` is not in the component's OPTIONS")))?;
        let value = match (opt.kind(), value) {
            (option_kind::FLOAT, Setting::Integer(whole)) => Setting::Float(*whole as f64),
            (option_kind::ANY, _)
            | (option_kind::FILE, Setting::Text(_))
            | (partita_abi::task::OPTION_FILES, Setting::Table(_)) => value.clone(),
            (kind, _) if kind == value.kind() => value.clone(),
            _ => return Err(Error::option(name, format!("{value:?} is not of the kind that OPTIONS gives"))),
        };
        Ok((name.clone(), value))
    };
    given.iter().map(check).collect::<Result<_>>().map(Setting::Table)
}
