//! Makes up rows for a component of typed columns, in the types that it asks for.

use fastrand::Rng;
use partita_loader::{BatchInstance, Component, Context, Offers, Role};
use partita_runtime::error::{Kind, Result};
use partita_sdk::Type;
use partita_table::call::Offer;
use partita_table::{Arena, Array, DataType, Field};

pub const ROWS: usize = 500;
/// A function is offered up to this many arguments.
const MOST_ARGUMENTS: usize = 8;

fn offer(name: &str, data_type: &DataType) -> Offer {
    Offer { column: data_type.column(name), sampled: None }
}

/// An instance that is bound to whatever columns it asks for.
pub fn instance(component: &Component, reducers: u32) -> Result<BatchInstance> {
    let bind = |offers: Offers| {
        BatchInstance::new(component, &Context { reducers, ..Context::default() }, offers.into())
    };
    if component.role() == Role::Function {
        let with = |count| {
            bind(Offers { columns: vec![offer("argument", &DataType::String); count], ..Offers::default() })
        };
        let is_settled = |bound: &Result<_>| !bound.as_ref().is_err_and(|error| error.kind == Kind::Usage);
        return (1..=MOST_ARGUMENTS).chain([0]).map(with).find(is_settled).unwrap_or_else(|| with(1));
    }
    let (mut columns, key_count) =
        (vec![offer("key", &DataType::String)], usize::from(component.role() == Role::Partitioner));
    let provisional =
        bind(Offers { columns: columns.clone(), key_count, is_provisional: true, ..Offers::default() })?;
    columns.extend(
        provisional
            .columns_read()
            .filter(|(name, ..)| *name != "key")
            .map(|(name, data_type, _)| offer(name, data_type)),
    );
    bind(Offers { columns, key_count, stores_types: true, ..Offers::default() })
}

/// The columns that `instance` reads, as text. A tenth of their values are null.
pub fn columns<'a>(instance: &BatchInstance, rng: &mut Rng, arena: &'a Arena) -> Vec<Array<'a>> {
    let mut field = |data_type| {
        if rng.u8(..10) == 0 {
            Field::NULL
        } else {
            Field::string(arena.copy(value(data_type, rng).as_bytes()))
        }
    };
    instance
        .columns_read()
        .map(|(_, data_type, _)| Array::Fields((0..ROWS).map(|_| field(data_type)).collect()))
        .collect()
}

fn value(data_type: &DataType, rng: &mut Rng) -> String {
    let json = |own: &DataType, rng: &mut Rng| match (value(own, rng), own.kind()) {
        (text, Type::Number | Type::Boolean | Type::Json) => text,
        (text, _) => serde_json::Value::from(text).to_string(),
    };
    let (day, clock) = (
        format!("{}-{:02}-{:02}", rng.u16(1960..2040), rng.u8(1..13), rng.u8(1..29)),
        format!("{:02}:{:02}:00", rng.u8(..24), rng.u8(..60)),
    );
    // Small numbers are the likeliest to be accepted, and the others find overflows.
    let size = [12, 12, 90, 100_000][rng.usize(..4)];
    match data_type {
        DataType::Boolean => rng.bool().to_string(),
        DataType::Float(_) => ((rng.f64() * 2.0 - 1.0) * f64::from(size)).to_string(),
        DataType::Date => day,
        DataType::Time(..) => clock,
        DataType::List(element) => format!(
            "[{}]",
            Vec::from_iter((0..rng.usize(..5)).map(|_| json(&element.data_type, rng))).join(",")
        ),
        DataType::Struct(members) => {
            let members = members.iter().map(|(name, member)| {
                format!("{}:{}", serde_json::Value::from(&**name), json(&member.data_type, rng))
            });
            format!("{{{}}}", Vec::from_iter(members).join(","))
        }
        _ => match data_type.kind() {
            Type::Number => rng.i32(-size / 4..=size).to_string(),
            Type::Time => format!("{day} {clock}"),
            Type::Json => "{}".into(),
            _ => (0..rng.usize(..12)).map(|_| ['a', 'N', 'O', ' ', '7', 'é', '北'][rng.usize(..7)]).collect(),
        },
    }
}
