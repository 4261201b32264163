//! Checks the tables that a plugin's entry function returns, and copies them into safe descriptions.
#![allow(unsafe_code)]

use std::fmt;

use partita_abi::batch::{self, BatchCalls};
use partita_abi::{self as abi, Bytes, option_kind};
use partita_runtime::text;

use super::image::Refusal;
use super::{ComponentInfo, OptionInfo, OptionKind, PluginInfo, Role, host};

/// A count or a length above this is taken for an uninitialised field, and is not followed.
const PLAUSIBLE_LEN: usize = 1 << 16;

const TABLE_EXTENSION: &str = "partita.table/1";
/// What to do about a plugin that relies on that.
pub(super) const TABLE_UPGRADE: &str =
    "run `partita upgrade` in its project, and make the mapper a `RowMapper`, or in C one of partita.batch/1";

/// A plugin's components, in the order of their descriptions. In each, `create` is set, as are its
/// role's table and the call that every mapper or partitioner needs.
pub(super) struct Tables(pub &'static [abi::Component]);

// SAFETY: the ABI says that a plugin's tables never change, and that any thread may use them.
unsafe impl Send for Tables {}
// SAFETY: as for `Send`.
unsafe impl Sync for Tables {}

/// Reads and checks a plugin's tables.
///
/// # Safety
/// `table` must be an entry function's result, and not null. Here and below, a pointer that is
/// neither null nor misaligned is taken at its word: a wild one crashes while the monitor names the plugin.
pub(super) unsafe fn read(table: *const abi::Plugin) -> Result<(PluginInfo, Tables), Refusal> {
    // SAFETY: the version comes first, and is all that another version's table is sure to have.
    let version = unsafe { table.cast::<u32>().read_unaligned() };
    match version {
        abi::VERSION => {}
        0 => return Err(malformed("`abi_version` is 0")),
        other => return Err(Refusal::other_version(other)),
    }
    // SAFETY: the caller's promise covers all that the table leads to.
    unsafe {
        let table = &array(table, 1, "the table").map_err(malformed)?[0];
        for need in array(table.needs, table.need_count, "`needs`").map_err(malformed)? {
            let need = name(*need, "an entry of `needs`").map_err(malformed)?;
            if need == TABLE_EXTENSION {
                return Err(Refusal::new(
                    format!("it needs the extension `{need}`, which is gone"),
                    TABLE_UPGRADE,
                ));
            } else if host::find_extension(need.as_bytes()).is_null() {
                let cause = format!("it needs the extension `{need}`, which this Partita lacks");
                return Err(Refusal::new(cause, "upgrade Partita, or use an older version of the plugin"));
            }
        }
        contents(table).map_err(malformed)
    }
}

fn malformed(fault: impl fmt::Display) -> Refusal {
    Refusal::new(format!("its tables are malformed: {fault}"), "fill them in as partita.h describes")
}

unsafe fn contents(table: &'static abi::Plugin) -> Result<(PluginInfo, Tables), String> {
    // SAFETY: as for `read`.
    unsafe {
        let mut components = Vec::new();
        let tables = array(table.components, table.component_count, "`components`")?;
        for (index, table) in tables.iter().enumerate() {
            let name = name(table.name, &format!("the name of component {index}"))?;
            components.push(component(&name, table).map_err(|fault| format!("in `{name}`, {fault}"))?);
        }
        // A job asks for a name in a role, so a mapper and a reducer may share one.
        for role in [Role::Mapper, Role::Partitioner, Role::Reducer, Role::Function] {
            let of_role = components.iter().filter(|component| component.role == role);
            distinct(of_role.map(|component| &component.name), "components")?;
        }
        let (version, about) = (line(table.version, "`version`")?, line(table.about, "`about`")?);
        Ok((PluginInfo { version, about, components }, Tables(tables)))
    }
}

unsafe fn component(name: &str, table: &'static abi::Component) -> Result<ComponentInfo, String> {
    table.create.ok_or("`create` is null")?;
    // SAFETY: as for `read`.
    unsafe {
        let mut takes_batches = false;
        let role = match [table.mapper.is_null(), table.partitioner.is_null(), table.reducer.is_null()] {
            [false, true, true] => {
                array(table.mapper, 1, "`mapper`")?[0].map.ok_or("`map` is null")?;
                Role::Mapper
            }
            [true, false, true] => {
                array(table.partitioner, 1, "`partitioner`")?[0].partition.ok_or("`partition` is null")?;
                Role::Partitioner
            }
            [true, true, false] => array(table.reducer, 1, "`reducer`").map(|_| Role::Reducer)?,
            [true, true, true]
                if let Some(extension) = table.extension
                    && let calls = extension(Bytes::new(batch::NAME.as_bytes()))
                    && !calls.is_null() =>
            {
                let calls = &array(calls.cast::<BatchCalls>(), 1, "its batch calls")?[0];
                takes_batches = calls.process.ok_or("`process` is null").map(|_| true)?;
                match calls.role {
                    batch::role::PARTITIONER => Role::Partitioner,
                    batch::role::FUNCTION => Role::Function,
                    batch::role::MAPPER => Role::Mapper,
                    other => return Err(format!("its role is the unknown number {other}")),
                }
            }
            _ => return Err("exactly one of `mapper`, `partitioner` and `reducer` must be set".to_owned()),
        };
        let described = array(table.options, table.option_count, "`options`")?;
        let options = described.iter().map(|info| option(info)).collect::<Result<Vec<_>, _>>()?;
        distinct(options.iter().map(|option| &option.name), "options")?;
        Ok(ComponentInfo {
            name: name.to_owned(),
            role,
            takes_batches,
            about: line(table.about, "`about`")?,
            options,
        })
    }
}

unsafe fn option(info: &abi::OptionInfo) -> Result<OptionInfo, String> {
    // SAFETY: as for `read`.
    let (name, about) = unsafe { (name(info.name, "an option's name")?, line(info.about, "`about`")?) };
    let kind = match info.kind {
        option_kind::ANY => OptionKind::Any,
        option_kind::BOOLEAN => OptionKind::Boolean,
        option_kind::INTEGER => OptionKind::Integer,
        option_kind::FLOAT => OptionKind::Float,
        option_kind::TEXT => OptionKind::Text,
        option_kind::LIST => OptionKind::List,
        option_kind::TABLE => OptionKind::Table,
        option_kind::FILE => OptionKind::File,
        abi::task::OPTION_FILES => OptionKind::Files,
        other => return Err(format!("the option `{name}` has the unknown kind {other}")),
    };
    Ok(OptionInfo { name, kind, required: info.required != 0, about })
}

unsafe fn array<T>(first: *const T, len: usize, what: &str) -> Result<&'static [T], String> {
    match len {
        0 => Ok(&[]),
        _ if first.is_null() => Err(format!("{what} is null, but its length is {len}")),
        _ if !first.is_aligned() => Err(format!("{what} is misaligned")),
        _ if len > PLAUSIBLE_LEN => Err(format!("{what} has the impossible length {len}")),
        // SAFETY: as for `read`.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, len) }),
    }
}

/// Reads a description, and joins its lines into one. It may be absent.
unsafe fn line(bytes: Bytes, what: &str) -> Result<String, String> {
    // SAFETY: as for `read`.
    let bytes = unsafe { array(bytes.data, bytes.len, what) }?;
    Ok(text::printable(String::from_utf8_lossy(bytes).split_whitespace().collect::<Vec<_>>().join(" ")))
}

unsafe fn name(bytes: Bytes, what: &str) -> Result<String, String> {
    // SAFETY: as for `read`.
    let bytes = unsafe { array(bytes.data, bytes.len, what) }?;
    match text::printable(bytes) {
        name if name.is_empty() => Err(format!("{what} is empty")),
        name if name.as_bytes() != bytes => Err(format!("{what}, `{name}`, is not printable UTF-8")),
        name => Ok(name),
    }
}

fn distinct<'a>(mut names: impl Iterator<Item = &'a String>, things: &str) -> Result<(), String> {
    let mut seen = std::collections::HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => Err(format!("two {things} are named `{name}`")),
        None => Ok(()),
    }
}
