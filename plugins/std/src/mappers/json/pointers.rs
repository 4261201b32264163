//! Follows several JSON pointers through a document in one pass, building nothing on the way.

use std::ops::Range;

use foldhash::HashMap;
use partita_table::json::{Name, Scanner, string_text};
use partita_table::packed;

/// One step of a pointer: the member name that it matches in an object, and the index in an array.
pub type Step = (String, Option<usize>);

/// A tree of pointers. Each one that ends at a node has a slot.
#[derive(Debug, Default)]
pub struct Pointers {
    slot: Option<usize>,
    is_column: bool,
    children: Vec<(Step, Pointers)>,
    by_name: HashMap<Vec<u8>, Vec<usize>>,
    by_index: HashMap<usize, Vec<usize>>,
    /// A bit for each child's name. It spares most members the hash lookup.
    filter: u64,
    /// Whether two children have one name.
    has_namesakes: bool,
}

impl Pointers {
    /// The slot of the pointer with these steps: `new_slot`, unless it has one already.
    pub fn add(&mut self, path: Vec<Step>, new_slot: usize) -> usize {
        let end = path.into_iter().fold(self, |node, step| {
            let same_name = node.by_name.entry(step.0.clone().into()).or_default();
            let at = same_name
                .iter()
                .copied()
                .find(|&at| node.children[at].0 == step)
                .unwrap_or(node.children.len());
            if at == node.children.len() {
                node.has_namesakes |= !same_name.is_empty();
                same_name.push(at);
                step.1.into_iter().for_each(|index| node.by_index.entry(index).or_default().push(at));
                node.filter |= filter_bit(step.0.as_bytes());
                node.children.push((step, Self::default()));
            }
            &mut node.children[at].1
        });
        *end.slot.get_or_insert(new_slot)
    }

    /// Notes that the member with this name, which has been added, is a column of whole records.
    pub fn mark_column(&mut self, name: &str) {
        self.by_name[name.as_bytes()].iter().for_each(|at| self.children[*at].1.is_column = true);
    }

    /// Checks that `text` is an object or an array, and shows `found` where each value that has a slot is.
    /// Of a repeated member the last counts, so `None` clears a slot that an earlier one filled. `marks` is
    /// memory to reuse. It tells whether the text is an object whose members are all [columns](Self::mark_column).
    #[inline]
    pub fn follow(
        &self,
        text: &str,
        marks: &mut Vec<u64>,
        found: &mut impl FnMut(usize, Option<Range<usize>>),
    ) -> Option<bool> {
        let mut scanner = Scanner::new(text.as_bytes(), marks);
        matches!(scanner.peek(), b'{' | b'[').then_some(())?;
        self.descend(&mut scanner, found).filter(|_| scanner.is_at_end())
    }

    /// Goes past the next value, following this node's children into it. It tells whether that is an object of columns alone.
    fn descend(
        &self,
        scanner: &mut Scanner,
        found: &mut impl FnMut(usize, Option<Range<usize>>),
    ) -> Option<bool> {
        match scanner.peek() {
            b'{' => return self.descend_object(scanner, found),
            b'[' => scanner.elements(|scanner, index| {
                self.enter(self.by_index.get(&index).map_or(&[], Vec::as_slice), scanner, found)
            }),
            _ => scanner.skip_value(),
        }
        .map(|()| false)
    }

    fn descend_object(
        &self,
        scanner: &mut Scanner,
        found: &mut impl FnMut(usize, Option<Range<usize>>),
    ) -> Option<bool> {
        let (mut knows_all, mut next) = (true, [0]);
        let members = scanner.members(
            #[inline(always)]
            |scanner, Name { quoted, has_escapes }| {
                let name = &quoted[1..quoted.len() - 1];
                // Members mostly come in one order.
                let children = match self.children.get(next[0]) {
                    _ if has_escapes => self.named_with_escapes(quoted)?,
                    Some(((own, _), _)) if is_same(own.as_bytes(), name) && !self.has_namesakes => &next,
                    _ => self.named(name),
                };
                self.enter(children, scanner, found)?;
                knows_all &= children.iter().any(|at| self.children[*at].1.is_column);
                next = children.first().map_or(next, |at| [at + 1]);
                Some(())
            },
        );
        members.map(|()| knows_all)
    }

    /// Goes past the next value, which these `children` stand for.
    #[inline(always)]
    fn enter(
        &self,
        children: &[usize],
        scanner: &mut Scanner,
        found: &mut impl FnMut(usize, Option<Range<usize>>),
    ) -> Option<()> {
        if children.is_empty() {
            return scanner.skip_value();
        }
        let start = scanner.at;
        for (_, node) in children.iter().map(|&at| &self.children[at]) {
            scanner.at = start;
            if node.children.is_empty() {
                scanner.skip_value()?;
            } else {
                node.clear_slots(found);
                node.descend(scanner, found)?;
            }
            node.slot.into_iter().for_each(|slot| found(slot, Some(start..scanner.at)));
        }
        Some(())
    }

    fn clear_slots(&self, found: &mut impl FnMut(usize, Option<Range<usize>>)) {
        for (_, child) in &self.children {
            child.slot.into_iter().for_each(|slot| found(slot, None));
            child.clear_slots(found);
        }
    }

    #[cold]
    fn named_with_escapes(&self, quoted: &[u8]) -> Option<&[usize]> {
        Some(self.named(&string_text(quoted)?))
    }

    #[inline(always)]
    fn named(&self, name: &[u8]) -> &[usize] {
        let may_be_known = self.filter & filter_bit(name) != 0;
        may_be_known.then(|| self.by_name.get(name)).flatten().map_or(&[], Vec::as_slice)
    }
}

/// Whether two names are the same. For short ones that takes no call.
#[inline]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && packed::head(a) == packed::head(b) && (a.len() <= 16 || a == b)
}

/// The bit of [`Pointers::filter`] for a member's name.
#[inline(always)]
fn filter_bit(name: &[u8]) -> u64 {
    let byte = |at: usize| usize::from(name.get(at).copied().unwrap_or(0));
    1 << ((name.len() + 5 * byte(name.len() / 2) + 3 * byte(name.len().wrapping_sub(1))) % 64)
}

/// Shows `each` the step to every member or element of `text`, with its value, in order. It gives `None` for any other text.
pub fn children(text: &str, mut each: impl FnMut(Step, &str)) -> Option<()> {
    let mut marks = Vec::new();
    let mut scanner = Scanner::new(text.as_bytes(), &mut marks);
    let mut show = |scanner: &mut Scanner, step| {
        let start = scanner.at;
        scanner.skip_value().map(|()| each(step, &text[start..scanner.at]))
    };
    match scanner.peek() {
        b'{' => scanner.members(|scanner, name| {
            show(scanner, (String::from_utf8_lossy(&string_text(name.quoted)?).into(), None))
        }),
        b'[' => scanner.elements(|scanner, index| show(scanner, (index.to_string(), Some(index)))),
        _ => None,
    }
}
