//! Writes logs and errors to standard error, and results to standard output. A closed pipe on either never
//! fails a command.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use log::LevelFilter;

use crate::error::{Error, IoContext, Place, Result};
use crate::text::{self, printable_lines};

static PROGRESS_SHOWN: AtomicBool = AtomicBool::new(false);

/// Sends the `log` crate's lines, up to this level, to standard error.
pub fn start_logging(level: LevelFilter) {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(level);
    }
}

/// Whether standard error is a terminal that can redraw a line.
pub fn is_terminal() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb")
}

/// Records whether a progress bar may be on the last line, so that other output erases it first.
pub fn set_progress_shown(shown: bool) {
    PROGRESS_SHOWN.store(shown, Relaxed);
}

/// Writes whole lines to standard error in one piece, so that two processes' lines do not mix.
pub fn tell(lines: &str) {
    let erase = if PROGRESS_SHOWN.load(Relaxed) { "\r\x1b[2K" } else { "" };
    let _ = io::stderr().write_all(format!("{erase}{lines}").as_bytes());
}

/// Writes a command's result to standard output. The reader may close it early, as `head` does.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write to", Path::new("standard output")),
    }
}

/// Shows an error on standard error, with its place and its help.
pub fn show_error(error: &Error) {
    let colour = is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    tell(&render(error, &if colour { Renderer::styled() } else { Renderer::plain() }));
}

/// The lines that [`show_error`] shows, with no colour.
pub fn plain_error(error: &Error) -> String {
    render(error, &Renderer::plain())
}

fn render(error: &Error, renderer: &Renderer) -> String {
    let title = Group::with_title(Level::ERROR.primary_title(printable_lines(&error.message)));
    let groups = match (&error.place, error.help.as_deref().map(printable_lines)) {
        (Some(place), help) => {
            vec![point_at(title, place).elements(help.map(|help| Level::HELP.message(help)))]
        }
        (None, Some(help)) => vec![title, Group::with_title(Level::HELP.primary_title(help))],
        (None, None) => vec![title],
    };
    renderer.render(&groups) + "\n"
}

fn point_at<'a>(group: Group<'a>, place: &'a Place) -> Group<'a> {
    let Place { origin, line, text, span } = place;
    if *line > 0 {
        let snippet = Snippet::source(text).path(origin).line_start(*line);
        group.element(snippet.annotation(AnnotationKind::Primary.span(span.clone())))
    } else if !text.is_empty() {
        let snippet = Snippet::source(format!("{origin} {text}")).line_numbering(false);
        let start = origin.len() + 1;
        group.element(snippet.annotation(AnnotationKind::Primary.span(start + span.start..start + span.end)))
    } else if !origin.is_empty() {
        group.element(Origin::path(origin))
    } else {
        group
    }
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        // What libraries log is of no use to the user, and might hold a request with its credentials.
        metadata.level() <= log::max_level()
            && ["partita", "plugin::"].iter().any(|own| metadata.target().starts_with(own))
    }

    fn log(&self, record: &log::Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let plugin = record.target().strip_prefix("plugin::");
        let level = match record.level() {
            log::Level::Error => "error: ",
            log::Level::Warn => "warning: ",
            log::Level::Info if plugin.is_some() => "",
            log::Level::Info => "note: ",
            log::Level::Debug => "debug: ",
            log::Level::Trace => "trace: ",
        };
        let name = plugin.map(|name| format!("[{}] ", text::printable(name))).unwrap_or_default();
        let message = record.args().to_string();
        let lines = message.lines().map(|line| format!("{name}{level}{}\n", text::printable(line)));
        tell(&lines.collect::<String>());
    }

    fn flush(&self) {}
}
