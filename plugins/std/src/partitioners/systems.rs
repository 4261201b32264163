//! The partitioners that agree with Kafka, Spark SQL, Iceberg and Redis Cluster.

use partita_sdk::prelude::*;
use serde::Deserialize;

use super::hashes::{self, REDIS_SLOTS};
use super::{integer_key, masked_remainder};

/// What the key's text stands for in the other system.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum KeyType {
    String,
    Int,
    Long,
}

impl KeyType {
    const OPTIONS: &[Opt] =
        &[Opt::text("type", r#"the key's type there: "string" (default), "int" or "long""#)];

    fn read(setup: &Setup) -> Result<Self> {
        setup.option_or("type", Self::String)
    }
}

pub struct Kafka(KeyType);

impl Component for Kafka {
    const ABOUT: &str = "The partition that Kafka's Java producer picks for the key";
    const OPTIONS: &[Opt] = KeyType::OPTIONS;

    fn new(setup: &Setup) -> Result<Self> {
        KeyType::read(setup).map(Self)
    }
}

impl Partitioner for Kafka {
    const IGNORES_VALUE: bool = true;

    fn partition(&self, key: Datum, _value: Datum, reducers: u32) -> Result<i64> {
        let hash = match self.0 {
            KeyType::String => hashes::kafka(&key),
            KeyType::Int => hashes::kafka(&integer_key::<i32>(&key)?.to_be_bytes()),
            KeyType::Long => hashes::kafka(&integer_key::<i64>(&key)?.to_be_bytes()),
        };
        Ok(masked_remainder(hash, reducers))
    }
}

pub struct Spark(KeyType);

impl Component for Spark {
    const ABOUT: &str = "The partition or bucket that Spark SQL picks for a column that holds the key";
    const OPTIONS: &[Opt] = KeyType::OPTIONS;

    fn new(setup: &Setup) -> Result<Self> {
        KeyType::read(setup).map(Self)
    }
}

impl Partitioner for Spark {
    const IGNORES_VALUE: bool = true;

    fn partition(&self, key: Datum, _value: Datum, reducers: u32) -> Result<i64> {
        let hash = match self.0 {
            KeyType::String => hashes::spark(&key),
            KeyType::Int => hashes::spark(&integer_key::<i32>(&key)?.to_le_bytes()),
            KeyType::Long => hashes::spark(&integer_key::<i64>(&key)?.to_le_bytes()),
        };
        Ok(i64::from(hash.cast_signed()).rem_euclid(reducers.into()))
    }
}

pub struct Iceberg(KeyType);

impl Component for Iceberg {
    const ABOUT: &str = "The bucket that Iceberg's bucket transform picks for the key";
    const OPTIONS: &[Opt] = KeyType::OPTIONS;

    fn new(setup: &Setup) -> Result<Self> {
        KeyType::read(setup).map(Self)
    }
}

impl Partitioner for Iceberg {
    const IGNORES_VALUE: bool = true;

    fn partition(&self, key: Datum, _value: Datum, reducers: u32) -> Result<i64> {
        let hash = match self.0 {
            KeyType::String => hashes::iceberg(&key),
            KeyType::Int => hashes::iceberg(&i64::from(integer_key::<i32>(&key)?).to_le_bytes()),
            KeyType::Long => hashes::iceberg(&integer_key::<i64>(&key)?.to_le_bytes()),
        };
        Ok(masked_remainder(hash, reducers))
    }
}

pub struct Redis;

impl Component for Redis {
    const ABOUT: &str = "The Redis Cluster node that has the key's slot, if the nodes have equal ranges";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Partitioner for Redis {
    const IGNORES_VALUE: bool = true;

    fn partition(&self, key: Datum, _value: Datum, reducers: u32) -> Result<i64> {
        Ok(node_of(hashes::redis_slot(&key), reducers))
    }
}

/// Ranges start at the nearest whole slot, as those of `redis-cli --cluster create` do.
fn node_of(slot: u16, nodes: u32) -> i64 {
    ((2 * i64::from(slot) + 1) * i64::from(nodes) - 1) / (2 * i64::from(REDIS_SLOTS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_redis_nodes_get_the_ranges_of_a_new_cluster() {
        assert_eq!([0, 5460, 5461, 10922, 10923, 16383].map(|slot| node_of(slot, 3)), [0, 0, 1, 1, 2, 2]);
        assert!((0..REDIS_SLOTS).all(|slot| node_of(slot, REDIS_SLOTS.into()) == i64::from(slot)));
    }
}
