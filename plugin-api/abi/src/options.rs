//! A component's options: how it describes them, and how it receives them.

use abi_stable::StableAbi;

use crate::Bytes;

/// The kinds that an [`OptionInfo`] may ask for and an [`OptionValue`] may have.
pub mod option_kind {
    /// Any kind, which the component checks itself. Only an `OptionInfo` has it.
    pub const ANY: u32 = 0;
    /// A boolean, stored in `integer` as 0 or 1.
    pub const BOOLEAN: u32 = 1;
    /// A whole number, stored in `integer`.
    pub const INTEGER: u32 = 2;
    /// A float, stored in `number`. An option of this kind also takes an integer, and gets it as a float.
    pub const FLOAT: u32 = 3;
    /// UTF-8 text, stored in `text`. A TOML date arrives as its text.
    pub const TEXT: u32 = 4;
    /// A list, whose elements are in `items`.
    pub const LIST: u32 = 5;
    /// A table, whose entries are in `items`, each with a `name`.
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
    /// The value of an integer or a boolean.
    pub integer: i64,
    /// The value of a float.
    pub number: f64,
    /// The value of a text, or a file's path. A zero byte follows it, which `len` does not count.
    pub text: Bytes,
    /// A list's or a table's children.
    pub items: *const OptionValue,
    /// The length of `items`.
    pub item_count: usize,
}
