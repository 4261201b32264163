//! Infers the list or the struct that holds a column's JSON arrays or objects. As with [`InferredType`], what is inferred from any
//! parts of the column can be joined in any order.

use std::collections::BTreeMap;

use partita_sdk::Type;
use serde::{Deserialize, Serialize};

use super::{Scanner, string_text};
use crate::{DataType, InferredType, Member};

/// Objects with more different members than this are maps, of which no type can be made.
const MOST_MEMBERS: usize = 1000;
/// A shape has at most so many members in all, and is at most this deep.
const MOST_PARTS: usize = 10_000;
const MOST_DEPTH: usize = 20;

/// What some JSON values have been.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Node {
    #[default]
    Null,
    Scalar(InferredType),
    List(Box<Node>),
    /// Each member, with the earliest position that it has had in an object.
    Struct(BTreeMap<String, (usize, Node)>),
}

/// What the arrays and objects of a column have been so far.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    root: Node,
    member_count: usize,
    has_conflict: bool,
}

impl Node {
    /// Adds the next value, unless it conflicts with the earlier ones. `count` counts the new members.
    fn add(&mut self, scanner: &mut Scanner, depth: usize, count: &mut usize) -> Option<()> {
        match (&*self, scanner.peek()) {
            (_, b'n') => return scanner.skip_value(),
            (Self::Null, b'[') => *self = Self::List(Box::default()),
            (Self::Null, b'{') => *self = Self::Struct(BTreeMap::new()),
            (Self::Null, _) => *self = Self::Scalar(InferredType::default()),
            _ => {}
        }
        match (self, scanner.peek()) {
            (Self::List(element), b'[') if depth < MOST_DEPTH => {
                scanner.elements(|scanner, _| element.add(scanner, depth + 1, count))
            }
            (Self::Struct(members), b'{') if depth < MOST_DEPTH => {
                let mut met = Vec::new();
                scanner.members(|scanner, name| {
                    let text = string_text(name.quoted)?;
                    let name = str::from_utf8(&text).ok()?;
                    if !members.contains_key(name) {
                        *count += 1;
                        (members.len() < MOST_MEMBERS && *count <= MOST_PARTS).then_some(())?;
                        members.insert(name.into(), (usize::MAX, Self::Null));
                    }
                    let (position, node) = members.get_mut(name)?;
                    *position = met.len().min(*position);
                    node.add(scanner, depth + 1, count)?;
                    met.push(text);
                    Some(())
                })?;
                // A struct could keep only one value of a member that is repeated.
                met.sort_unstable();
                met.array_windows().all(|[one, other]| one != other).then_some(())
            }
            (Self::Scalar(inferred), b'"') => {
                string_text(scanner.take_value()?).map(|text| inferred.add_string(&text))
            }
            (Self::Scalar(inferred), first) if !b"[{".contains(&first) => {
                scanner.take_value().map(|json| inferred.add_json(json, &[]))
            }
            _ => None,
        }
    }

    fn join(&mut self, other: &Self, count: &mut usize) -> Option<()> {
        match (&*self, other) {
            (Self::Null, Self::List(_)) => *self = Self::List(Box::default()),
            (Self::Null, Self::Struct(_)) => *self = Self::Struct(BTreeMap::new()),
            (Self::Null, _) => self.clone_from(other),
            _ => {}
        }
        match (self, other) {
            (_, Self::Null) => Some(()),
            (Self::Scalar(ours), Self::Scalar(theirs)) => {
                *ours = ours.join(*theirs);
                Some(())
            }
            (Self::List(ours), Self::List(theirs)) => ours.join(theirs, count),
            (Self::Struct(ours), Self::Struct(theirs)) => {
                for (name, (position, node)) in theirs {
                    *count += usize::from(!ours.contains_key(name));
                    let own = ours.entry(name.clone()).or_insert((*position, Self::Null));
                    own.0 = own.0.min(*position);
                    own.1.join(node, count)?;
                }
                (ours.len() <= MOST_MEMBERS && *count <= MOST_PARTS).then_some(())
            }
            _ => None,
        }
    }

    fn data_type(&self, known: &DataType) -> Option<DataType> {
        let member = |node: &Self, known: Option<&Member>| {
            Some(Member {
                data_type: node.data_type(known.map_or(&DataType::Null, |own| &own.data_type))?,
                nullable: true,
            })
        };
        match (self, known) {
            (Self::Null, DataType::Null) => Some(DataType::String),
            (Self::Null, _) => Some(known.clone()),
            (Self::Scalar(inferred), _) if inferred.data_type() != DataType::Json => {
                // As a string, a number would no longer differ from its text.
                let is_quoted = |own: &DataType| !matches!(own.kind(), Type::Number | Type::Boolean);
                let keeps_kind =
                    *known == DataType::Null || is_quoted(known) == is_quoted(&inferred.data_type());
                inferred.beside(known).filter(|_| keeps_kind)
            }
            (Self::List(node), DataType::Null) => Some(DataType::List(member(node, None)?.into())),
            (Self::List(node), DataType::List(own)) => Some(DataType::List(member(node, Some(own))?.into())),
            (Self::Struct(members), DataType::Null | DataType::Struct(_)) => {
                let own = if let DataType::Struct(own) = known { &own[..] } else { &[] };
                let mut added = Vec::from_iter(
                    members.iter().filter(|(name, _)| !own.iter().any(|(known, _)| known == *name)),
                );
                added.sort_by_key(|(_, (position, _))| *position);
                let kept = own.iter().map(|(name, own)| {
                    Some((
                        name.clone(),
                        member(members.get(name).map_or(&Self::Null, |(_, node)| node), Some(own))?,
                    ))
                });
                let added =
                    added.into_iter().map(|(name, (_, node))| Some((name.clone(), member(node, None)?)));
                kept.chain(added)
                    .collect::<Option<Vec<_>>>()
                    .filter(|all| !all.is_empty())
                    .map(DataType::Struct)
            }
            _ => None,
        }
    }
}

impl Shape {
    /// Adds an array or an object. `marks` is memory to reuse.
    pub fn add(&mut self, json: &[u8], marks: &mut Vec<u64>) {
        if !self.has_conflict
            && self.root.add(&mut Scanner::new(json, marks), 0, &mut self.member_count).is_none()
        {
            *self = Self { has_conflict: true, ..Self::default() };
        }
    }

    /// Adds the values of another part of the column.
    pub fn join(&mut self, other: &Self) {
        if other.has_conflict
            || !self.has_conflict && self.root.join(&other.root, &mut self.member_count).is_none()
        {
            *self = Self { has_conflict: true, ..Self::default() };
        }
    }

    /// The narrowest type that holds all its values, and those of `known` too.
    pub fn data_type(&self, known: &DataType) -> Option<DataType> {
        self.root.data_type(known).filter(|own| !self.has_conflict && own.is_nested())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(values: &str) -> Shape {
        let mut shape = Shape::default();
        values.split('|').for_each(|json| shape.add(json.as_bytes(), &mut Vec::new()));
        shape
    }

    #[test]
    fn values_of_one_shape_get_a_type_that_holds_them_in_any_order() {
        let many = Vec::from_iter((0..=MOST_MEMBERS).map(|number| format!(r#"{{"{number}":1}}"#))).join("|");
        for (values, expected) in [
            ("[1,2]|[]|[2.5,null,NaN]", Some("list<double>")),
            ("[]", Some("list<string>")),
            (
                r#"{"b":1,"a":["x"]}|{"b":null,"c":"2024-02-13","a":[]}"#,
                Some("struct<b: int64, a: list<string>, c: date>"),
            ),
            (r#"["2024-02-13","n/a"]"#, Some("list<string>")),
            (r#"[1,"a"]"#, None),
            (r#"[1]|{"a":1}"#, None),
            (r#"{"a":1,"a":2}"#, None),
            ("{}", None),
            (&many, None),
        ] {
            let data_type = shape(values).data_type(&DataType::Null);
            assert_eq!(data_type.clone().map(String::from).as_deref(), expected, "{values}");
            let mut joined = Shape::default();
            values.rsplit('|').for_each(|json| joined.join(&shape(json)));
            assert_eq!(joined.data_type(&DataType::Null), data_type);
            assert!(
                values
                    .split('|')
                    .all(|json| data_type.iter().all(|own| own.holds(json.as_bytes(), &mut Vec::new())))
            );
        }
    }

    #[test]
    fn a_known_type_gains_members_and_keeps_its_kinds() {
        let beside = |json, known: &str| shape(json).data_type(&known.parse().unwrap()).map(String::from);
        assert_eq!(
            beside(r#"{"c":true,"b":null}"#, "struct<a: date, b: int64>").unwrap(),
            "struct<a: date, b: int64, c: boolean>"
        );
        assert_eq!([beside("[1]", "list<string>"), beside(r#"["a"]"#, "list<int64>")], [None, None]);
    }
}
