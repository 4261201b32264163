//! `std.hash` picks the same partition as Hadoop's `HashPartitioner`.

use std::cell::RefCell;

use partita_sdk::Form;
use partita_sdk::prelude::*;
use serde::Deserialize;

use super::key::KeyText;
use super::{hashes, integer_key, masked_remainder};

/// The Java class whose `hashCode` is imitated.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum KeyClass {
    Text,
    JavaString,
    Int,
    Long,
}

impl KeyClass {
    #[inline]
    fn hash(self, key: &[u8]) -> Result<u32> {
        Ok(match self {
            Self::Text => hashes::hadoop_text(key),
            Self::JavaString => hashes::java_string(key),
            // A null has no number, and is hashed as Hadoop's `NullWritable` is.
            Self::Int | Self::Long if key.is_empty() => 0,
            Self::Int => integer_key::<i32>(key)?.cast_unsigned(),
            // Unlike Java's `Long`, `LongWritable` drops the high half.
            Self::Long => integer_key::<i64>(key)? as u32,
        })
    }
}

pub struct Hash {
    class: KeyClass,
    /// The numbers, from 1, of the fields to hash. If it is empty, the whole key is hashed.
    fields: Vec<usize>,
    key: KeyText,
    joined: RefCell<Vec<u8>>,
}

impl Component for Hash {
    const ABOUT: &str = "Hadoop's default: the key's hash modulo the reducer count";
    const OPTIONS: &[Opt] = &[
        Opt::text("type", r#"whose hash: "text" (default), "java-string", "int" or "long""#),
        Opt::list("fields", "hash only these fields of the key, numbered from 1"),
    ];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let class = setup.option_or("type", KeyClass::Text)?;
        let fields = match (setup.option::<Option<Vec<_>>>("fields")?, class) {
            (Some(fields), _) if fields.is_empty() => {
                return Err(Error::option("fields", "it is empty: leave it out to hash the whole key"));
            }
            (Some(fields), _) if fields.contains(&0) => {
                return Err(Error::option("fields", "fields are numbered from 1"));
            }
            (Some(fields), KeyClass::Int | KeyClass::Long) if fields.len() > 1 => {
                return Err(Error::option(
                    "fields",
                    "a number is one field, and `type` says that this is one",
                ));
            }
            (fields, _) => fields.unwrap_or_default(),
        };
        Ok(Self { class, fields, key: KeyText::new(setup)?, joined: RefCell::default() })
    }
}

impl Hash {
    /// Hashes the chosen fields. One that the key lacks is empty, as a null is.
    fn hash_of_fields(&self, key: Datum) -> Result<u32> {
        let (schema, mut joined) = (&self.key.schema, self.joined.borrow_mut());
        let is_one_field = schema.form == Form::Field && !schema.verbatim;
        joined.clear();
        for number in &self.fields {
            let field = if is_one_field {
                (*number == 1).then_some(key.bytes())
            } else {
                scan::delimited(&key, b'\t').nth(number - 1)
            };
            joined.extend_from_slice(field.unwrap_or_default());
            joined.push(b'\t');
        }
        joined.pop();
        match self.fields.len() {
            // The fields are hashed as a key of their own would be, so a single field is hashed as its own
            // bytes.
            1 => self.class.hash(&schema.value(&joined).unwrap_or_default()),
            _ => self.key.with(Datum::new(&joined), |text| self.class.hash(text)),
        }
    }
}

impl Partitioner for Hash {
    const IGNORES_VALUE: bool = true;

    #[inline]
    fn partition(&self, key: Datum, _value: Datum, reducers: u32) -> Result<i64> {
        let hash = if self.fields.is_empty() {
            self.key.with(key, |text| self.class.hash(text))
        } else {
            self.hash_of_fields(key)
        };
        Ok(masked_remainder(hash?, reducers))
    }
}
