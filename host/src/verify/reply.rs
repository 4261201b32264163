//! Captures what a component returns and emits, in a form that can be compared and shown.

use std::fmt::{self, Write};

use partita_loader::{Datum, Fault, NO_REASON, Sink};
use partita_runtime::error::Result;
use partita_runtime::text;
use serde::{Deserialize, Serialize};

use super::check::{Status, Step};
use super::samples::OwnedDatum;

/// How many of a mapper's pairs become samples for the other components.
const MOST_PAIRS: usize = 10_000;

/// What a component made of one case.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reply {
    Partition(i64),
    /// All that it emitted and counted, as text.
    Output(String),
    /// It failed or rejected as the contract allows, for this reason.
    Refusal(String),
}

/// A sink that keeps all that a component emits as text, and its first pairs as bytes.
#[derive(Default)]
pub struct Recorder {
    pub text: String,
    pub pairs: Vec<(OwnedDatum, OwnedDatum)>,
}

/// Gives the reason for a clean refusal. Any other fault ends the check, and `when` says when it happened.
pub fn refusal(fault: Fault, when: impl fmt::Display) -> Step<String> {
    match fault {
        Fault::Host(error) => Err(Status::Failed.because(format!("{when}: {error}"))),
        Fault::Failed(reason) | Fault::Rejected(reason) => match &*reason {
            NO_REASON => Err(Status::Failed.because(format!("it failed {when}, and gave no reason"))),
            // This is how the SDK's message for a caught panic starts.
            panic if panic.starts_with("panicked") => {
                Err(Status::Crashed.because(format!("{when}, it {panic}")))
            }
            misuse if misuse.starts_with(partita_sdk::Error::MISUSE) => {
                Err(Status::Failed.because(format!("{when}, {misuse}")))
            }
            reason => Ok(reason.to_owned()),
        },
    }
}

/// Quotes a datum for a message, and shortens a long one.
pub fn show(datum: Datum) -> String {
    const SHOWN: usize = 48;
    match datum {
        None => "(absent)".to_owned(),
        Some(bytes) if bytes.len() <= SHOWN => format!("`{}`", text::printable(bytes)),
        Some(bytes) => format!("`{}...` ({} bytes)", text::printable(&bytes[..SHOWN]), bytes.len()),
    }
}

/// Two refusals are equal whatever their reasons.
impl PartialEq for Reply {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Partition(a), Self::Partition(b)) => a == b,
            (Self::Output(a), Self::Output(b)) => a == b,
            (Self::Refusal(_), Self::Refusal(_)) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Partition(number) => write!(f, "partition {number}"),
            Self::Output(output) if output.is_empty() => f.write_str("nothing"),
            Self::Output(output) => f.write_str(&text::excerpt(output.trim_end().as_bytes())),
            Self::Refusal(reason) => write!(f, "a refusal ({reason})"),
        }
    }
}

impl Recorder {
    fn note(&mut self, datum: Datum, then: &str) {
        let _ = match datum {
            Some(bytes) => write!(self.text, "`{}`{then}", bytes.escape_ascii()),
            None => write!(self.text, "(absent){then}"),
        };
    }
}

impl Sink for Recorder {
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()> {
        self.note(key, " -> ");
        self.note(value, " ");
        if !order.is_empty() {
            self.text += "ordered by ";
            self.note(Some(order), " ");
        }
        if self.pairs.len() < MOST_PAIRS {
            self.pairs.push((key.map(<[u8]>::to_vec), value.map(<[u8]>::to_vec)));
        }
        Ok(())
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.note(Some(name), " gets ");
        self.note(key, " -> ");
        self.note(value, " ");
        Ok(())
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.note(Some(name), &format!(" counts {amount} "));
        Ok(())
    }
}
