//! A component's options: how it describes them, and how it receives them.

use abi_stable::StableAbi;

use crate::Bytes;

/// The kinds of option, and of value.
pub mod option_kind {
    /// In a description alone: the component checks the kind itself.
    pub const ANY: u32 = 0;
    /// `integer` is 0 or 1.
    pub const BOOLEAN: u32 = 1;
    /// `integer` holds it.
    pub const INTEGER: u32 = 2;
    /// `number` holds it. An option described so also takes an integer, and gets it as a float.
    pub const FLOAT: u32 = 3;
    /// `text` holds it, in UTF-8. A TOML date arrives as its text.
    pub const TEXT: u32 = 4;
    /// `items` holds its elements.
    pub const LIST: u32 = 5;
    /// `items` holds its entries, each with a `name`.
    pub const TABLE: u32 = 6;
    /// A file that the job names relative to itself. `text` holds a path that opens on whichever
    /// machine runs the instance.
    pub const FILE: u32 = 7;
}

/// One option that a component takes. Before it creates an instance, the host refuses options
/// that are not described, are of another kind, or are required and missing.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct OptionInfo {
    /// Its key in `with`.
    pub name: Bytes,
    /// One line for `partita plugins`, with the default if there is one.
    pub about: Bytes,
    /// An [`option_kind`].
    pub kind: u32,
    /// 1 if a job must give it, else 0.
    pub required: u32,
}

/// A node in the tree of a job's `with` table. Fields that its kind does not use are zero.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct OptionValue {
    /// Its key, if its parent is a table; else absent.
    pub name: Bytes,
    /// An [`option_kind`].
    pub kind: u32,
    /// An integer or a boolean.
    pub integer: i64,
    /// A float.
    pub number: f64,
    /// A text or a path. A zero byte follows it, outside `len`.
    pub text: Bytes,
    /// A list's or a table's children.
    pub items: *const OptionValue,
    /// How many children there are.
    pub item_count: usize,
}
