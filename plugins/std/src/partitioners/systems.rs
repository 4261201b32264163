//! The partitioners that agree with Kafka and Redis Cluster.

use partita_sdk::prelude::*;
use partita_sdk::{Column, Form, Type};
use serde::Deserialize;

use super::hashes::{self, REDIS_SLOTS};
use super::integer_key;
use super::key::KeyText;

pub(super) const TYPE: Opt = Opt::text(
    "type",
    r#"the key's type there: "string", "int" or "long" (default: "long" for :number, else "string")"#,
);

/// What the key's text stands for in the other system.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum KeyType {
    String,
    Int,
    Long,
}

impl KeyType {
    /// The key type of a column whose type no result stores.
    pub fn of(column: &Column) -> Self {
        match column {
            _ if column.exact.as_deref() == Some("int32") => Self::Int,
            Column { by_value: true, kind: Type::Number, .. } => Self::Long,
            _ => Self::String,
        }
    }
}

/// A key as the other system has it.
enum Key<'a> {
    Null,
    String(&'a [u8]),
    Int(i32),
    Long(i64),
}

/// Reads keys as the job's `type` says, or else as their schema does.
struct Keys {
    kind: KeyType,
    text: KeyText,
}

impl Keys {
    fn new(setup: &Setup) -> Result<Self> {
        let text = KeyText::new(setup)?;
        let known = if let [only] = &text.schema.columns[..] { KeyType::of(only) } else { KeyType::String };
        Ok(Self { kind: setup.option_or("type", known)?, text })
    }

    #[inline(always)]
    fn hash(&self, key: Datum, hash: impl FnOnce(Key) -> u32) -> Result<u32> {
        if key.is_absent() && self.text.schema.form == Form::Field {
            return Ok(hash(Key::Null));
        }
        self.text.with(key, |text| {
            Ok(hash(match self.kind {
                KeyType::String => Key::String(text),
                KeyType::Int | KeyType::Long if text.is_empty() => Key::Null,
                KeyType::Int => Key::Int(integer_key(text)?),
                KeyType::Long => Key::Long(integer_key(text)?),
            }))
        })
    }
}

/// Whose default partitioner a topic's producers use.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum KafkaHash {
    Murmur2,
    Crc32,
}

pub struct Kafka(Keys, KafkaHash);

impl Component for Kafka {
    const ABOUT: &str = "The partition that a Kafka producer picks for the key";
    const OPTIONS: &[Opt] =
        &[TYPE, Opt::text("hash", r#""murmur2", as the Java producer (default), or "crc32", as librdkafka"#)];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self(Keys::new(setup)?, setup.option_or("hash", KafkaHash::Murmur2)?))
    }
}

impl Partitioner for Kafka {
    const IGNORES_VALUE: bool = true;

    fn partition(&self, key: Datum, _value: Datum, reducers: u32) -> Result<i64> {
        let of_bytes = |bytes: &[u8]| match self.1 {
            KafkaHash::Murmur2 => hashes::kafka(bytes) & i32::MAX.cast_unsigned(),
            KafkaHash::Crc32 => crc32fast::hash(bytes),
        };
        let hash = self.0.hash(key, |key| match key {
            // A producer sends a record with no key to any partition, so the empty key's is as good as any.
            Key::Null => of_bytes(b""),
            Key::String(text) => of_bytes(text),
            Key::Int(number) => of_bytes(&number.to_be_bytes()),
            Key::Long(number) => of_bytes(&number.to_be_bytes()),
        })?;
        Ok(i64::from(hash % reducers))
    }
}

pub struct Redis {
    /// The last slot of each node but the last.
    ends: Vec<u16>,
}

impl Component for Redis {
    const ABOUT: &str = "The Redis Cluster node that has the key's slot, if the nodes have equal ranges";

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self::with_nodes(setup.reducers()))
    }
}

impl Partitioner for Redis {
    const IGNORES_VALUE: bool = true;

    fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
        Ok(self.node_of(hashes::redis_slot(&key)))
    }
}

impl Redis {
    /// `redis-cli --cluster create` adds up the nodes' shares in single precision, and rounds each sum
    /// to a slot. The errors of those sums move some ranges by a slot, so they are made here too.
    fn with_nodes(nodes: u32) -> Self {
        let share = f32::from(REDIS_SLOTS) / nodes as f32;
        let (mut ends, mut sum) = (Vec::new(), 0.0);
        for _ in 1..nodes.min(REDIS_SLOTS.into()) {
            sum += share;
            let least = ends.last().map_or(0, |end| end + 1);
            ends.push(((sum - 1.0).round() as u16).max(least));
        }
        Self { ends }
    }

    fn node_of(&self, slot: u16) -> i64 {
        self.ends.partition_point(|&end| end < slot) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_redis_nodes_get_the_ranges_of_a_new_cluster() {
        let (three, most) = (Redis::with_nodes(3), Redis::with_nodes(REDIS_SLOTS.into()));
        assert_eq!([0, 5460, 5461, 10922, 10923, 16383].map(|slot| three.node_of(slot)), [0, 0, 1, 1, 2, 2]);
        assert!((0..REDIS_SLOTS).all(|slot| most.node_of(slot) == i64::from(slot)));
    }
}
