//! Plugins in Python. Their components take batches, and run in interpreters that are processes of their own.

mod instance;
mod interpreter;
mod options;
mod outline;
mod process;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use partita_runtime::text;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use self::instance::PythonInstance;
use self::interpreter::{Failure, Interpreter};
pub(crate) use self::options::options_as_json;
pub use self::outline::outline;
use crate::PluginInfo;
use crate::image::{self, Refusal};

pub(crate) const SUFFIX: &str = ".py";

/// Whether a plugin's file is one of Python.
pub fn is_python(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(SUFFIX.as_bytes())
}

/// A plugin's source, and the interpreters that run it: as many as threads have called it at once.
pub(crate) struct Module {
    name: String,
    path: PathBuf,
    /// Every interpreter gets the bytes that were hashed, whatever becomes of the file.
    source: Vec<u8>,
    idle: Mutex<Vec<Interpreter>>,
    /// It imports pyarrow while the first one does, so that a second thread need not wait for that.
    spare: Mutex<Option<Interpreter>>,
}

impl Module {
    /// Runs the file, and gives what it holds and its SHA-256. No code of a file with another hash than the `pinned` one runs.
    pub fn load(
        name: &str,
        path: &Path,
        pinned: Option<&str>,
    ) -> Result<(Self, PluginInfo, String), Refusal> {
        let (source, sha256) = image::read_pinned(path, pinned)?;
        let refuse = |failure: Failure| {
            Refusal::new(
                text::printable_lines(failure.message),
                "see docs/python.md for what a plugin in Python needs",
            )
        };
        let first = Interpreter::start(name).map_err(refuse)?;
        let spare = Interpreter::start(name).ok().into();
        let module = Self { name: name.into(), path: path.into(), source, idle: Mutex::default(), spare };
        let (info, first) = module.load_into(first).map_err(refuse)?;
        module.idle.lock().unwrap_or_else(PoisonError::into_inner).push(first);
        Ok((module, info.printable(), sha256))
    }

    fn load_into(&self, mut interpreter: Interpreter) -> Result<(PluginInfo, Interpreter), Failure> {
        let head = json!({ "request": "load", "name": self.name, "path": self.path.to_string_lossy() });
        Ok((interpreter.ask(&head, &self.source)?.0, interpreter))
    }

    /// Has some interpreter answer a request.
    fn ask<T: DeserializeOwned>(&self, head: &Value, body: &[u8]) -> Result<(T, Vec<u8>), Failure> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut interpreter = match idle {
            Some(interpreter) => interpreter,
            None => {
                let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).take();
                self.load_into(spare.map_or_else(|| Interpreter::start(&self.name), Ok)?)?.1
            }
        };
        let reply = interpreter.ask(head, body);
        if interpreter.is_alive() {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(interpreter);
        }
        reply
    }
}
