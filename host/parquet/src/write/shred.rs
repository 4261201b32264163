//! Takes a packed nested value apart, into the values and levels of its leaves.

use partita_table::{Field, packed};

use super::leaf::Leaf;
use crate::tree::{Node, Shape};

/// Adds a level with no value to each leaf under `node`.
pub fn push_missing(node: &Node, definition: i16, repetition: i16, leaves: &mut [Leaf]) {
    leaves[node.leaves.clone()].iter_mut().for_each(|leaf| leaf.push_levels(definition, repetition));
}

/// Adds a binary or null `field` of the type of `node`, whose first leaves get this `repetition` level. It gives `None` if a part
/// does not fit its type.
pub fn push(node: &Node, field: Field, repetition: i16, leaves: &mut [Leaf]) -> Option<()> {
    let (parts, level) = match &node.shape {
        _ if field.is_null() => {
            return node.nullable.then(|| push_missing(node, node.defined - 1, repetition, leaves));
        }
        Shape::Leaf(_) => {
            let leaf = &mut leaves[node.leaves.start];
            leaf.push_levels(node.defined, repetition);
            return leaf.values.push_arrow(field.bytes);
        }
        Shape::Struct { members, .. } => {
            let mut fields = members.iter().zip(packed::fields(field.bytes));
            return fields.try_for_each(|((_, member), own)| push(member, own, repetition, leaves));
        }
        _ if packed::elements(field.bytes).next().is_none() => {
            push_missing(node, node.defined, repetition, leaves);
            return Some(());
        }
        Shape::List(element, level) if let Some((width, values)) = packed::dense_elements(field.bytes) => {
            let leaf = &mut leaves[element.leaves.start];
            leaf.push_levels(element.defined, repetition);
            leaf.repeat_levels(element.defined, *level, values.len() / width - 1);
            return leaf.values.push_all_arrow(values, width);
        }
        Shape::List(element, level) => (std::slice::from_ref(&**element), *level),
        Shape::Map(entry, level) => (&entry[..], *level),
    };
    let levels = std::iter::once(repetition).chain(std::iter::repeat(level));
    packed::elements(field.bytes).zip(levels).try_for_each(|(element, level)| match parts {
        [only] => push(only, element, level, leaves),
        _ => parts
            .iter()
            .zip(packed::fields(element.bytes))
            .try_for_each(|(part, own)| push(part, own, level, leaves)),
    })
}
