//! Lists the components of a file of Python that nobody has named, and so must not run.

use std::fs::{self, File};
use std::path::Path;

use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;

use super::process::{cannot_start, python};
use crate::PluginInfo;

const OUTLINE: &str = include_str!("outline.py");

/// What its decorators say, or `None` if it is no plugin.
pub fn outline(path: &Path) -> Result<Option<PluginInfo>> {
    let source = if path.is_file() { fs::read(path).cannot("read", path)? } else { Vec::new() };
    if memchr::memmem::find(&source, b"partita").is_none() {
        return Ok(None);
    }
    let mut command = python(OUTLINE);
    command.stdin(File::open(path).cannot("read", path)?);
    let output = command.output().map_err(|cause| Error::failed(cannot_start(&command, &cause)))?;
    let last_line =
        |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().last().unwrap_or_default().to_owned();
    let info: PluginInfo = serde_json::from_str(&last_line(&output.stdout))
        .map_err(|_| Error::failed(text::printable(last_line(&output.stderr))))?;
    Ok(Some(info.printable()).filter(|info| !info.components.is_empty()))
}
