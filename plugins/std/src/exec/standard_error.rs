//! Reads a script's standard error: its counters, its status, and the lines that explain a failure.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partita_sdk::prelude::*;

use super::lines::LineEnds;

/// A longer line is broken.
const LONGEST_LINE: usize = 64 << 10;
/// What a failure shows, so that it fits the host's limit on a message.
const LAST_LINES: usize = 8;
const SHOWN_BYTES: usize = 200;
/// How many lines of all scripts are logged without `-v`.
const LOGGED_LINES: u64 = 50;

static LINES_SEEN: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct StandardError {
    ends: LineEnds,
    last: VecDeque<Vec<u8>>,
}

impl StandardError {
    /// Takes the next piece of text. An empty one ends it.
    pub fn add(&mut self, piece: &[u8], out: &mut Output) -> Result {
        let Self { ends, last } = self;
        let mut each = |line: &[u8]| {
            let text = String::from_utf8_lossy(line);
            if let Some((name, amount)) = text.strip_prefix("reporter:counter:").and_then(counter) {
                return out.count(&name, amount);
            } else if let Some(status) = text.strip_prefix("reporter:status:") {
                log::debug!("status: {}", status.trim());
            } else if !text.trim().is_empty() {
                log_line(&text);
                last.truncate(LAST_LINES - 1);
                last.push_front(line[..line.len().min(SHOWN_BYTES)].into());
            }
            Ok(())
        };
        ends.add(piece, &mut each)?;
        if ends.unfinished_len() > LONGEST_LINE { ends.add(&[], each) } else { Ok(()) }
    }

    /// The end of the text, as part of a message.
    pub fn last_lines(&self) -> String {
        let lines: Vec<_> =
            self.last.iter().rev().map(|line| String::from_utf8_lossy(line.trim_ascii())).collect();
        match lines.join(" | ") {
            text if text.is_empty() => "it wrote nothing to standard error".into(),
            text => format!("its standard error ends: {text}"),
        }
    }
}

/// Reads `GROUP,NAME,AMOUNT`.
fn counter(text: &str) -> Option<(String, i64)> {
    let (group, rest) = text.trim().split_once(',')?;
    let (name, amount) = rest.split_once(',')?;
    Some((format!("{group}.{name}"), amount.parse().ok()?))
}

fn log_line(line: &str) {
    let seen = LINES_SEEN.fetch_add(1, Relaxed);
    if seen == LOGGED_LINES && !log::log_enabled!(log::Level::Debug) {
        log::info!("the scripts write more to standard error, which -v shows");
    }
    let remark = if line.starts_with("reporter:") { "neither a counter nor a status: " } else { "" };
    log::log!(if seen < LOGGED_LINES { log::Level::Info } else { log::Level::Debug }, "{remark}{line}");
}
