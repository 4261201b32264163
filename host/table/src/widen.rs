//! Finds the one type that holds every value of two types.

use crate::{DataType, MAX_PRECISION, Member};

impl DataType {
    /// The narrowest type that holds the values of both, or `None` if they conflict.
    pub fn widen(&self, other: &Self) -> Option<Self> {
        use DataType::*;
        Some(match (self, other) {
            _ if self == other => self.clone(),
            (Null, any) | (any, Null) => any.clone(),
            (Signed(a), Signed(b)) => Signed(*a.max(b)),
            (Unsigned(a), Unsigned(b)) => Unsigned(*a.max(b)),
            (Signed(a), Unsigned(b @ ..64)) | (Unsigned(b @ ..64), Signed(a)) => Signed(*a.max(&(2 * b))),
            (Float(a), Float(b)) => Float(*a.max(b)),
            (Float(_), exact) | (exact, Float(_)) => {
                exact.digits().filter(|(whole, scale)| whole + scale <= 15).map(|_| Float(64))?
            }
            (Time(a, utc), Time(b, other_utc)) if utc == other_utc => Time(*a.max(b), *utc),
            (Timestamp(a, utc), Timestamp(b, other_utc)) if utc == other_utc => Timestamp(*a.max(b), *utc),
            (Duration(a), Duration(b)) => Duration(*a.max(b)),
            // Without its Arrow schema, a duration is stored as its count.
            (Duration(_), other) | (other, Duration(_)) => Signed(64).widen(other)?,
            (String, Enum) | (Enum, String) => String,
            (Binary | Fixed(_), Binary | Fixed(_)) => Binary,
            (List(a), List(b)) => List(a.widen(b)?.into()),
            (Map(key, a), Map(other_key, b)) => Map(key.widen(other_key)?.into(), a.widen(b)?.into()),
            (Struct(a), Struct(b)) => Struct(united_members(a, b)?),
            _ => {
                let (a, b) = (self.digits()?, other.digits()?);
                let (whole, scale) = (a.0.max(b.0), a.1.max(b.1));
                (whole + scale <= MAX_PRECISION).then(|| Decimal(whole + scale, scale))?
            }
        })
    }

    /// How many digits an exact number of this type may have before the point, and after it.
    pub fn digits(&self) -> Option<(u8, u8)> {
        let of_integers = |bits: u8| ((1_u128 << bits).ilog10() as u8 + 1, 0);
        match *self {
            Self::Signed(bits) => Some(of_integers(bits - 1)),
            Self::Unsigned(bits) => Some(of_integers(bits)),
            Self::Decimal(precision, scale) => Some((precision - scale, scale)),
            _ => None,
        }
    }
}

impl Member {
    fn widen(&self, other: &Self) -> Option<Self> {
        let data_type = self.data_type.widen(&other.data_type)?;
        // Only a whole column of durations is counted again in a finer unit.
        if matches!((&self.data_type, &other.data_type), (DataType::Duration(a), DataType::Duration(b)) if a != b)
        {
            return None;
        }
        Some(Self { data_type, nullable: self.nullable || other.nullable })
    }
}

/// The members of `first`, then those that only `second` has. One that either lacks may be null.
fn united_members(first: &[(String, Member)], second: &[(String, Member)]) -> Option<Vec<(String, Member)>> {
    let missing = Member { data_type: DataType::Null, nullable: true };
    let (in_first, in_second) = (by_name(first), by_name(second));
    let added = second.iter().filter(|(name, _)| !in_first.contains_key(name));
    let members = first.iter().map(|member| (member, in_second.get(&member.0).copied()));
    members
        .chain(added.map(|member| (member, None)))
        .map(|((name, member), other)| Some((name.clone(), member.widen(other.unwrap_or(&missing))?)))
        .collect()
}

fn by_name(members: &[(String, Member)]) -> std::collections::HashMap<&String, &Member> {
    members.iter().map(|(name, member)| (name, member)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_widen_only_where_nothing_is_lost() {
        let cases = [
            ("int32", "int64", Some("int64")),
            ("int8", "uint32", Some("int64")),
            ("int64", "uint64", Some("decimal(20,0)")),
            ("int32", "float", Some("double")),
            ("int64", "double", None),
            ("int32", "decimal(5,2)", Some("decimal(12,2)")),
            ("timestamp(ms)", "timestamp", Some("timestamp")),
            ("timestamp", "timestamptz", None),
            ("int64", "string", None),
            ("list<null>", "list<date not null>", Some("list<date>")),
            ("struct<a: int8 not null>", "struct<b: date not null>", Some("struct<a: int8, b: date>")),
        ];
        for (one, other, wider) in cases {
            let [one, other] = [one, other].map(|name| name.parse::<DataType>().unwrap());
            assert_eq!(one.widen(&other).map(String::from).as_deref(), wider);
            assert_eq!(other.widen(&one).is_some(), wider.is_some());
        }
    }
}
