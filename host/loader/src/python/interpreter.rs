//! Exchanges requests and replies with `partita_server.py`, which describes their form.

use std::io::{self, Read, Write};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::process::{Process, python};

/// The modules that an interpreter runs in turn. The first two are the package's too.
const MODULES: [(&str, &str); 5] = [
    ("partita.plugin", include_str!("../../../python/partita/plugin.py")),
    ("partita._columns", include_str!("../../../python/partita/_columns.py")),
    ("partita_values", include_str!("partita_values.py")),
    ("partita_instance", include_str!("partita_instance.py")),
    ("partita_server", include_str!("partita_server.py")),
];

/// Why a request has no answer.
#[derive(Deserialize)]
pub(super) struct Failure {
    /// It is not printable yet, and may have several lines.
    pub message: String,
    /// The index in the batch of the row that is to blame, or -1.
    pub row: i64,
    /// Whether the job is at fault.
    pub is_misuse: bool,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, row: -1, is_misuse: false }
    }
}

pub(super) struct Interpreter(Process);

impl Interpreter {
    pub fn start(plugin: &str) -> Result<Self, Failure> {
        let mut command = python(include_str!("start.py"));
        command.env("PARTITA_MODULES", partita_runtime::text::json(&MODULES));
        Ok(Self(Process::start(command, plugin)?))
    }

    pub fn is_alive(&mut self) -> bool {
        self.0.is_alive()
    }

    /// Gives the head and the body of the reply.
    pub fn ask<T: DeserializeOwned>(&mut self, head: &Value, body: &[u8]) -> Result<(T, Vec<u8>), Failure> {
        let (mut head, body) = self.exchange(head, body).map_err(|_| self.0.explain_end())?;
        self.0.log_printed();
        let malformed = |cause| Failure::from(format!("it declares what no plugin may ({cause})"));
        match head.get_mut("failure") {
            Some(failure) => Err(serde_json::from_value(failure.take()).unwrap_or_else(malformed)),
            None => Ok((serde_json::from_value(head).map_err(malformed)?, body)),
        }
    }

    fn exchange(&mut self, head: &Value, body: &[u8]) -> io::Result<(Value, Vec<u8>)> {
        let head = serde_json::to_vec(head)?;
        let mut lengths = [head.len(), body.len()].map(|len| (len as u64).to_le_bytes());
        self.0.write_all(&[lengths.as_flattened(), &head].concat())?;
        self.0.write_all(body)?;
        self.0.read_exact(lengths.as_flattened_mut())?;
        let [head, body] = lengths.map(u64::from_le_bytes);
        Ok((serde_json::from_slice(&self.receive(head)?)?, self.receive(body)?))
    }

    fn receive(&mut self, len: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match (&mut self.0).take(len).read_to_end(&mut bytes)? as u64 == len {
            true => Ok(bytes),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
