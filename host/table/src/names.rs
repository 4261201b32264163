//! Writes and parses the names of types, such as `int64` and `list<struct<id: int32 not null>>`.

use std::fmt;
use std::str::FromStr;

use crate::{DataType, MAX_NESTING, MAX_PRECISION, Member, Unit};

/// The types that one word names. Where several words name one, the first is written.
const WORDS: &[(&str, DataType)] = &[
    ("null", DataType::Null),
    ("boolean", DataType::Boolean),
    ("int8", DataType::Signed(8)),
    ("int16", DataType::Signed(16)),
    ("int32", DataType::Signed(32)),
    ("int64", DataType::Signed(64)),
    ("uint8", DataType::Unsigned(8)),
    ("uint16", DataType::Unsigned(16)),
    ("uint32", DataType::Unsigned(32)),
    ("uint64", DataType::Unsigned(64)),
    ("float16", DataType::Float(16)),
    ("float", DataType::Float(32)),
    ("double", DataType::Float(64)),
    ("date", DataType::Date),
    ("time", DataType::Time(Unit::Micros, false)),
    ("timetz", DataType::Time(Unit::Micros, true)),
    ("timestamp", DataType::Timestamp(Unit::Micros, false)),
    ("timestamptz", DataType::Timestamp(Unit::Micros, true)),
    ("int96", DataType::Int96),
    ("duration", DataType::Duration(6)),
    ("interval", DataType::Interval),
    ("string", DataType::String),
    ("enum", DataType::Enum),
    ("json", DataType::Json),
    ("uuid", DataType::Uuid),
    ("binary", DataType::Binary),
    ("bson", DataType::Bson),
    ("geometry", DataType::Geometry(None)),
    ("geography", DataType::Geography(None, None)),
    ("bool", DataType::Boolean),
    ("tinyint", DataType::Signed(8)),
    ("smallint", DataType::Signed(16)),
    ("int", DataType::Signed(32)),
    ("integer", DataType::Signed(64)),
    ("bigint", DataType::Signed(64)),
    ("long", DataType::Signed(64)),
    ("float32", DataType::Float(32)),
    ("float64", DataType::Float(64)),
    ("text", DataType::String),
    ("varchar", DataType::String),
];
const UNITS: [(&str, Unit); 3] = [("ms", Unit::Millis), ("us", Unit::Micros), ("ns", Unit::Nanos)];
/// The units of a duration, from a second down by thousands.
const DURATION_UNITS: [&str; 4] = ["s", "ms", "us", "ns"];

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((word, _)) = WORDS.iter().find(|(_, named)| named == self) {
            return f.write_str(word);
        }
        match self {
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Self::Time(unit, utc) | Self::Timestamp(unit, utc) => {
                let word = if matches!(self, Self::Time(..)) { "time" } else { "timestamp" };
                let unit = UNITS.iter().find(|(_, named)| named == unit).map_or("", |(word, _)| word);
                write!(f, "{word}{}({unit})", if *utc { "tz" } else { "" })
            }
            Self::Duration(digits) => write!(f, "duration({})", DURATION_UNITS[usize::from(digits / 3)]),
            Self::Geography(system, edges) => {
                let parts =
                    system.iter().map(|system| quoted(system)).chain(edges.map(|edges| edges.to_string()));
                write!(f, "geography({})", Vec::from_iter(parts).join(", "))
            }
            Self::Fixed(len) => write!(f, "binary({len})"),
            Self::Geometry(Some(system)) => write!(f, "geometry({})", quoted(system)),
            Self::List(element) => write!(f, "list<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Self::Struct(members) | Self::Variant(members) => {
                f.write_str(if matches!(self, Self::Struct(_)) { "struct<" } else { "variant<" })?;
                for (index, (name, member)) in members.iter().enumerate() {
                    let is_word = !name.is_empty() && name.chars().all(is_in_word);
                    let name = if is_word { name.clone() } else { quoted(name) };
                    write!(f, "{}{name}: {member}", if index > 0 { ", " } else { "" })?;
                }
                f.write_str(">")
            }
            // Only a number of a width that no parser gives is left.
            other => write!(f, "{other:?}"),
        }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.data_type, if self.nullable { "" } else { " not null" })
    }
}

/// The text that is still to be parsed.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn take(&mut self, mark: &str) -> Option<()> {
        self.0.trim_start().strip_prefix(mark).map(|rest| self.0 = rest)
    }

    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let word;
        (word, self.0) = text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
        word
    }

    fn name(&mut self) -> Option<String> {
        if !self.0.trim_start().starts_with('"') {
            return Some(self.word()).filter(|word| !word.is_empty()).map(String::from);
        }
        let mut strings = serde_json::Deserializer::from_str(self.0).into_iter();
        let name = strings.next()?.ok()?;
        self.0 = &self.0[strings.byte_offset()..];
        Some(name)
    }

    fn member(&mut self, depth: usize) -> Option<Member> {
        Some(Member { data_type: self.data_type(depth + 1)?, nullable: self.take("not null").is_none() })
    }

    fn data_type(&mut self, depth: usize) -> Option<DataType> {
        let word = self.word().to_ascii_lowercase();
        let plain = WORDS.iter().find(|(known, _)| *known == word).map(|(_, named)| named.clone());
        if self.take("(").is_some() {
            let refined = self.refined(&word, plain)?;
            self.take(")").map(|()| refined)
        } else if depth < MAX_NESTING && self.take("<").is_some() {
            let nested = self.nested(&word, depth)?;
            self.take(">").map(|()| nested)
        } else {
            plain
        }
    }

    /// Reads what stands in the round brackets after `word`, which by itself names `plain`.
    fn refined(&mut self, word: &str, plain: Option<DataType>) -> Option<DataType> {
        let mut unit = || {
            let word = self.word();
            UNITS.iter().find(|(known, _)| word.eq_ignore_ascii_case(known)).map(|(_, unit)| *unit)
        };
        match plain {
            Some(DataType::Time(_, utc)) => Some(DataType::Time(unit()?, utc)),
            Some(DataType::Timestamp(_, utc)) => Some(DataType::Timestamp(unit()?, utc)),
            Some(DataType::Duration(_)) => {
                let word = self.word();
                let index = DURATION_UNITS.iter().position(|known| word.eq_ignore_ascii_case(known))?;
                Some(DataType::Duration(3 * index as u8))
            }
            Some(DataType::Geography(..)) => {
                let system = if self.0.trim_start().starts_with('"') { Some(self.name()?) } else { None };
                let has_edges = system.is_none() || self.take(",").is_some();
                Some(DataType::Geography(
                    system,
                    if has_edges { Some(self.word().parse().ok()?) } else { None },
                ))
            }
            Some(DataType::Binary) => self.word().parse().ok().filter(|len| *len > 0).map(DataType::Fixed),
            Some(DataType::Geometry(_)) => Some(DataType::Geometry(Some(self.name()?))),
            None if ["decimal", "numeric"].contains(&word) => {
                let precision =
                    self.word().parse().ok().filter(|digits| (1..=MAX_PRECISION).contains(digits))?;
                let scale = self.take(",").map_or(Ok(0), |()| self.word().parse()).ok()?;
                (scale <= precision).then_some(DataType::Decimal(precision, scale))
            }
            _ => None,
        }
    }

    /// Reads what stands in the angle brackets after `word`.
    fn nested(&mut self, word: &str, depth: usize) -> Option<DataType> {
        match word {
            "list" => Some(DataType::List(self.member(depth)?.into())),
            "map" => {
                let key = self.data_type(depth + 1)?;
                self.take(",")?;
                Some(DataType::Map(key.into(), self.member(depth)?.into()))
            }
            "struct" | "variant" => {
                let mut members = Vec::new();
                while members.is_empty() || self.take(",").is_some() {
                    let name = self.name()?;
                    self.take(":")?;
                    members.push((name, self.member(depth)?));
                }
                Some(if word == "struct" { DataType::Struct(members) } else { DataType::Variant(members) })
            }
            _ => None,
        }
    }
}

impl FromStr for DataType {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut parser = Parser(name);
        parser.data_type(0).filter(|_| parser.0.trim().is_empty()).ok_or(
            "a type such as string, boolean, int32, int64, double, decimal(12,2), date, timestamp or timestamptz",
        )
    }
}

impl TryFrom<String> for DataType {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

impl From<DataType> for String {
    fn from(data_type: DataType) -> Self {
        data_type.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_back_as_it_was_written() {
        let names = [
            "decimal(38,9)",
            "timestamptz(ns)",
            "time(ms)",
            "binary(3)",
            "duration(s)",
            "duration(ns)",
            "geography(1)",
            r#"geography("OGC:CRS84")"#,
            r#"geography("OGC:CRS84", 4)"#,
            r#"geometry("OGC:CRS84")"#,
            r#"map<date, list<struct<id: int32 not null, "a \"b\">": timestamp> not null>>"#,
        ];
        for name in names {
            assert_eq!(name.parse::<DataType>().unwrap().to_string(), name);
        }
        assert_eq!(" DECIMAL( 12 , 2 ) ".parse(), Ok(DataType::Decimal(12, 2)));
    }

    #[test]
    fn nonsense_is_no_type() {
        let deep = format!("{}int8{}", "list<".repeat(65), ">".repeat(65));
        for name in ["", "int65", "decimal", "decimal(2,3)", "decimal(77)", "struct<>", "int8 x", &deep] {
            assert!(name.parse::<DataType>().is_err(), "{name}");
        }
    }
}
