//! Deserializes a job's options with serde. An error names the option at fault.

use std::fmt::{self, Display};

use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use crate::error::Cause;
use crate::{Error, Result};

/// A value in a job's `with` table.
#[derive(Debug, Clone)]
pub(crate) enum Node<'a> {
    /// An option that the job does not give.
    Missing,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// Not always UTF-8, since it may be a path.
    Text(&'a [u8]),
    List(Vec<Node<'a>>),
    Table(Vec<(&'a str, Node<'a>)>),
}

impl Node<'_> {
    pub(crate) fn read<T: DeserializeOwned>(self) -> Result<T> {
        T::deserialize(self).map_err(|error| Error::with(Cause::Job(error.option), &error.message))
    }

    pub(crate) fn read_entry<T: DeserializeOwned>(self, name: &str) -> Result<T> {
        let Self::Table(entries) = self else { return Err(Error::usage("the options are not a table")) };
        match entries.into_iter().find(|(key, _)| *key == name) {
            Some((_, node)) => T::deserialize(node).map_err(|error| Error::option(name, error.message)),
            None => T::deserialize(Self::Missing)
                .map_err(|_| Error::usage(format_args!("the option `{name}` is missing"))),
        }
    }
}

/// A serde error, with the option that it arose in once that is known.
#[derive(Debug)]
pub(crate) struct OptionError {
    option: Option<String>,
    message: String,
}

impl Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for OptionError {}

impl de::Error for OptionError {
    fn custom<T: Display>(message: T) -> Self {
        Self { option: None, message: message.to_string() }
    }
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = OptionError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, OptionError> {
        match self {
            Self::Missing => visitor.visit_none(),
            Self::Boolean(value) => visitor.visit_bool(value),
            Self::Integer(value) => visitor.visit_i64(value),
            Self::Float(value) => visitor.visit_f64(value),
            Self::Text(bytes) => match str::from_utf8(bytes) {
                Ok(text) => visitor.visit_str(text),
                Err(_) => visitor.visit_bytes(bytes),
            },
            Self::List(items) => SeqDeserializer::new(items.into_iter()).deserialize_any(visitor),
            Self::Table(entries) => visitor.visit_map(Entries(entries.into_iter())),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, OptionError> {
        match self {
            Self::Missing => visitor.visit_none(),
            given => visitor.visit_some(given),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, OptionError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, OptionError> {
        match self {
            Self::Table(entries) if entries.is_empty() => visitor.visit_unit(),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, OptionError> {
        match self {
            Self::Text(name) => visitor.visit_enum(String::from_utf8_lossy(name).into_deserializer()),
            Self::Table(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries(entries.into_iter())))
            }
            other => other.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit seq tuple
        tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, OptionError> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// A table's entries, which put their names on the errors that pass through them. The outermost
/// name comes last, and is the one that the host can point at.
struct Entries<'a>(std::vec::IntoIter<(&'a str, Node<'a>)>);

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = OptionError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, OptionError> {
        let Some(&(name, _)) = self.0.as_slice().first() else { return Ok(None) };
        seed.deserialize(name.into_deserializer()).map(Some).map_err(|error| with_option_name(name, error))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, OptionError> {
        let (name, node) = self.0.next().expect("serde asks for a value only after its key");
        seed.deserialize(node).map_err(|error| with_option_name(name, error))
    }
}

fn with_option_name(name: &str, error: OptionError) -> OptionError {
    let message = match error.option {
        Some(inner) => format!("in `{inner}`: {}", error.message),
        None => error.message,
    };
    OptionError { option: Some(name.to_owned()), message }
}
