//! Follows an application's events to its end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};

use super::application::{Application, Event};
use super::attempts::Attempts;
use super::outcome::{Attempt, AttemptReport, Side, TaskTotals};
use super::task_plan::TaskPlan;
use crate::error::{Error, Result};
use crate::input::Plan;
use crate::job::{Job, Output};
use crate::monitor::{Stage, monitor};
use crate::output::Folder;
use crate::report::Totals;
use crate::text;

/// Shows progress and logs, and stops at the first failure. Gives the attempt that Spark kept of each task.
pub fn follow(
    application: &Application,
    attempts: &Attempts,
    task_plan: &TaskPlan,
    job: &Job,
    plan: &Plan,
) -> Result<Vec<(Attempt, TaskTotals)>> {
    let mut run =
        Follower { attempts, task_plan, job, plan, ended: BTreeSet::new(), so_far: Totals::default() };
    let mut kept = BTreeMap::new();
    for event in application.events() {
        match event? {
            Event::Started(name) => {
                log::debug!("Spark runs the job as {name}");
                monitor().begin(Stage::Mapping, plan.stored_bytes());
            }
            Event::Idle(seconds) => log::warn!(
                "Spark has run no task for {seconds}s: its master may be out of reach, or have no executor \
                 to spare; -v shows Spark's log"
            ),
            Event::Ended(receipt) => drop(run.hear(receipt)?),
            Event::Kept(receipt) => {
                let mut receipts = vec![receipt];
                while let Some(receipt) = receipts.pop() {
                    let (attempt, mut work) = run.hear(receipt)?;
                    receipts.append(&mut work.carried);
                    kept.insert((attempt.side, attempt.task), (attempt, work));
                }
            }
            Event::Done => return check_whole(kept.into_values().collect(), task_plan),
            Event::GaveUp(receipt) => {
                log::warn!("Spark has given up a task that failed at every attempt");
                run.hear(receipt)?;
            }
            Event::Failed(why) => {
                return Err(application.failure(format!("Spark failed: {}", text::printable(why))));
            }
        }
    }
    Err(application.failure("spark-submit ended before the job did".into()))
}

struct Follower<'a> {
    attempts: &'a Attempts,
    task_plan: &'a TaskPlan,
    job: &'a Job,
    plan: &'a Plan,
    /// The tasks of which an attempt has ended well.
    ended: BTreeSet<(Side, u32)>,
    /// The rejects of those attempts.
    so_far: Totals,
}

impl Follower<'_> {
    /// Takes note of a receipt, once for each task however often it comes.
    fn hear(&mut self, AttemptReport { attempt, outcome }: AttemptReport) -> Result<(Attempt, TaskTotals)> {
        let work = outcome.inspect_err(|_| self.attempts.of(attempt).show_log())?;
        if self.ended.insert((attempt.side, attempt.task)) {
            self.attempts.of(attempt).show_log();
            log::debug!("attempt {attempt} has ended");
            self.show_progress();
            self.count_rejects(attempt, &work.totals.rejected)?;
        }
        Ok((attempt, work))
    }

    /// Every map task ends before the first reduce task does.
    fn show_progress(&self) {
        let (ended, maps) = (self.ended.len() as u64, self.task_plan.maps.len() as u64);
        let bytes = self.plan.stored_bytes();
        let (stage, done, total) = match ended.checked_sub(maps) {
            None => {
                (Stage::Mapping, (u128::from(bytes) * u128::from(ended) / u128::from(maps)) as u64, bytes)
            }
            Some(reduced) => (Stage::Reducing, reduced, self.task_plan.reduces.len() as u64),
        };
        monitor().begin(stage, total);
        monitor().advance(done);
    }

    /// Each task holds its own records to `max_bad_records`; this holds their sum to it.
    fn count_rejects(&mut self, attempt: Attempt, rejected: &[u64]) -> Result<()> {
        self.so_far.add(Totals { rejected: rejected.to_vec(), ..Totals::default() });
        for (number, (input, count)) in (0..).zip(self.job.inputs.iter().zip(&self.so_far.rejected)) {
            let (mapper, most) = (&input.mapper, input.max_bad_records);
            if *count > most {
                let mapper = text::printable(format!("{}.{}", mapper.plugin, mapper.component));
                let example = self.a_reject(attempt, number).unwrap_or_default();
                return Err(Error::failed(format!(
                    "mapper {mapper} rejected {count} records so far{example}"
                ))
                .help(crate::engine::cure_for_rejects(most)));
            }
        }
        Ok(())
    }

    /// A phrase on the first record of `input` that the attempt rejected.
    fn a_reject(&self, attempt: Attempt, input: u32) -> Option<String> {
        let files = self.attempts.of(attempt).files;
        let output = Output { compress: None, sync: false, ..self.job.output.clone() };
        Folder::new(&files, &output, Default::default()).seal(self.plan, 1).ok()?;
        let mut lines =
            BufReader::new(File::open(files.join("_rejected")).ok()?).lines().map_while(Result::ok);
        lines.find_map(|entry| {
            let [name, line, reason, record] = entry.splitn(4, '\t').collect::<Vec<_>>().try_into().ok()?;
            self.plan.files().iter().find(|file| file.input == input && file.name == name)?;
            let record = text::excerpt(record.as_bytes());
            Some(format!(", such as line {line} of {name}: {reason}; the record is `{record}`"))
        })
    }
}

/// Nothing is committed on Spark's word alone.
fn check_whole(kept: Vec<(Attempt, TaskTotals)>, task_plan: &TaskPlan) -> Result<Vec<(Attempt, TaskTotals)>> {
    let (expected, found) = (task_plan.maps.len() + task_plan.reduces.len(), kept.len());
    if found != expected {
        return Err(Error::failed(format!(
            "Spark gave the results of {found} of the job's {expected} tasks"
        )));
    }
    let shuffled = |side| -> u64 {
        kept.iter().filter(|(attempt, _)| attempt.side == side).map(|(_, work)| work.shuffled).sum()
    };
    let (sent, received) = (shuffled(Side::Map), shuffled(Side::Reduce));
    if sent != received {
        return Err(Error::failed(format!(
            "the map tasks sent {sent} bytes, but the reduce tasks got {received}"
        ))
        .help(
            "a task that is run again must give the same records: check that the input and the mapper do",
        ));
    }
    Ok(kept)
}
