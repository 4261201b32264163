//! Describes a component's options, so that the host can list them and check a job before it runs.

use partita_abi::{Bytes, OptionInfo, option_kind};

/// One option of a component: its kind, its key in `with`, and a line for `partita plugins` that
/// gives the default if there is one.
#[derive(Debug, Clone, Copy)]
#[repr(transparent)]
pub struct Opt(OptionInfo);

macro_rules! constructors {
    ($($(#[$doc:meta])* $method:ident: $kind:ident,)*) => {$(
        $(#[$doc])*
        pub const fn $method(name: &'static str, about: &'static str) -> Self {
            let (name, about) = (Bytes::new(name.as_bytes()), Bytes::new(about.as_bytes()));
            Self(OptionInfo { name, about, kind: option_kind::$kind, required: 0 })
        }
    )*};
}

impl Opt {
    constructors! {
        /// A value of any kind, which the component checks itself.
        any: ANY,
        /// An option that takes `true` or `false`.
        boolean: BOOLEAN,
        /// An option that takes a whole number.
        integer: INTEGER,
        /// An option that takes any number, and gets it as a float.
        float: FLOAT,
        /// An option that takes a string.
        text: TEXT,
        /// An option that takes an array. The host does not check its elements.
        list: LIST,
        /// An option that takes a table. The host does not check its entries.
        table: TABLE,
        /// A file, named relative to the job. Read it as a `PathBuf`, which opens on whichever
        /// machine runs the instance.
        file: FILE,
    }

    /// Files, named relative to the job: a list, or a table of names and files. Read it as a
    /// `BTreeMap<String, PathBuf>`, in which a file of a list has its own name.
    pub const fn files(name: &'static str, about: &'static str) -> Self {
        Self(OptionInfo { kind: partita_abi::task::OPTION_FILES, ..Self::any(name, about).0 })
    }

    /// Makes the host refuse a job that does not give it.
    pub const fn required(mut self) -> Self {
        self.0.required = 1;
        self
    }

    pub(crate) fn name(&self) -> &'static str {
        // SAFETY: every constructor takes the name from a `&'static str`.
        #[allow(unsafe_code)]
        let name = unsafe { self.0.name.get() };
        str::from_utf8(name.unwrap_or_default()).unwrap_or_default()
    }

    pub(crate) fn kind(&self) -> u32 {
        self.0.kind
    }

    pub(crate) fn is_required(&self) -> bool {
        self.0.required != 0
    }
}
