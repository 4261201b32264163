//! Draws the monitor's progress as a bar, only on a terminal and only once a run has lasted a moment.

use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::TICK;
use crate::console;
use crate::monitor::{Stage, monitor};

pub(super) struct Progress {
    enabled: bool,
    title: String,
    started: Instant,
    /// The stage and total that the bar was made for.
    shown: Option<((Stage, u64), ProgressBar)>,
}

impl Progress {
    /// Call this before the fork, so that the worker process knows to erase the bar before it logs.
    pub fn new(wanted: bool, title: Option<&str>) -> Self {
        let enabled = wanted && console::is_terminal() && log::log_enabled!(log::Level::Info);
        console::set_progress_shown(enabled);
        let title = title.map(|title| format!("{title}: ")).unwrap_or_default();
        Self { enabled, title, started: Instant::now(), shown: None }
    }

    pub fn draw(&mut self) {
        if !self.enabled || self.started.elapsed() < TICK {
            return;
        }
        let (stage, done, total) = monitor().progress();
        self.shown.take_if(|(made_for, _)| *made_for != (stage, total));
        let (_, bar) = self.shown.get_or_insert_with(|| ((stage, total), bar(&self.title, stage, total)));
        bar.set_position(done);
        bar.tick();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        console::set_progress_shown(false);
    }
}

fn bar(title: &str, stage: Stage, total: u64) -> ProgressBar {
    let template = match (stage, total) {
        (Stage::Mapping, 0) => "{prefix:9} {spinner} {bytes}, {bytes_per_sec}",
        (Stage::Mapping, _) => "{prefix:9} {wide_bar} {percent:>3}% of {total_bytes}, {eta:>3} left",
        (_, 0) => "{prefix:9} {spinner} {elapsed}",
        _ => "{prefix:9} {wide_bar} {percent:>3}%, {eta:>3} left",
    };
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    ProgressBar::new(total)
        .with_style(style)
        .with_prefix(format!("{title}{stage:?}"))
        .with_finish(ProgressFinish::AndClear)
}
