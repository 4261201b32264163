//! Follows an application's events to its end. It succeeds only if every task has a kept attempt, and the
//! reduce tasks received as many bytes as the map tasks sent.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};

use partita_job::{Codec, Job, Output};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::text;

use super::application::{Application, Event};
use super::attempts::Attempts;
use super::outcome::{Attempt, AttemptReport, Phase, TaskTotals};
use super::task_plan::TaskPlan;
use crate::input::Plan;
use crate::output::{Folder, PartForm};
use crate::report::Totals;

/// Shows progress and logs, and stops at the first failure. Gives each task's kept attempt.
pub fn follow(
    application: &Application,
    attempts: &Attempts,
    task_plan: &TaskPlan,
    job: &Job,
    plan: &Plan,
) -> Result<Vec<(Attempt, TaskTotals)>> {
    let mut follower =
        Follower { attempts, task_plan, job, plan, ended: BTreeSet::new(), rejects: Totals::default() };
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
            Event::Ended(report) => drop(follower.accept(report)?),
            Event::Kept(report) => {
                let mut reports = vec![report];
                while let Some(report) = reports.pop() {
                    let (attempt, mut task) = follower.accept(report)?;
                    reports.append(&mut task.map_reports);
                    kept.insert((attempt.phase, attempt.task), (attempt, task));
                }
            }
            Event::Done => return check_complete(kept.into_values().collect(), task_plan),
            Event::GaveUp(report) => {
                log::warn!("Spark has given up a task that failed at every attempt");
                follower.accept(report)?;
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
    /// The tasks that have had a successful attempt.
    ended: BTreeSet<(Phase, u32)>,
    /// The rejects of each such task's first successful attempt, added up.
    rejects: Totals,
}

impl Follower<'_> {
    /// Counts a report, once for each task however many arrive. A failed attempt gives its error.
    fn accept(
        &mut self,
        AttemptReport { attempt, outcome, log }: AttemptReport,
    ) -> Result<(Attempt, TaskTotals)> {
        let task = outcome.inspect_err(|_| self.attempts.of(attempt).show_log(&log))?;
        if self.ended.insert((attempt.phase, attempt.task)) {
            self.attempts.of(attempt).show_log(&log);
            log::debug!("attempt {attempt} has ended");
            self.show_progress();
            self.count_rejects(attempt, &task.totals.rejected)?;
        }
        Ok((attempt, task))
    }

    /// Every map task ends before any reduce task does, so the count of ended tasks tells the stage.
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

    /// Applies `max_bad_records` to the whole job, since each task sees only its own rejects.
    fn count_rejects(&mut self, attempt: Attempt, rejected: &[u64]) -> Result<()> {
        self.rejects.add(Totals { rejected: rejected.to_vec(), ..Totals::default() });
        for (number, (input, count)) in (0..).zip(self.job.inputs.iter().zip(&self.rejects.rejected)) {
            let (mapper, most) = (&input.mapper, input.max_bad_records);
            if *count > most {
                let mapper = text::printable(format!("{}.{}", mapper.plugin, mapper.component));
                let example = self.example_reject(attempt, number).unwrap_or_default();
                return Err(Error::failed(format!(
                    "mapper {mapper} rejected {count} records so far{example}"
                ))
                .help(crate::engine::help_for_rejects(most)));
            }
        }
        Ok(())
    }

    /// Describes the first record of `input` that the attempt rejected, as the end of a sentence.
    fn example_reject(&self, attempt: Attempt, input: u32) -> Option<String> {
        let files = self.attempts.receive(attempt).ok()?;
        let output = Output { codec: Codec::None, sync: false, ..self.job.output.clone() };
        Folder::new(&files, &output, Default::default(), PartForm::Dataset).seal(self.plan, 1).ok()?;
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

/// Checks that Spark lost no task and no shuffled bytes, before anything is committed.
fn check_complete(
    kept: Vec<(Attempt, TaskTotals)>,
    task_plan: &TaskPlan,
) -> Result<Vec<(Attempt, TaskTotals)>> {
    let (expected, found) = (task_plan.maps.len() + task_plan.reduces.len(), kept.len());
    if found != expected {
        return Err(Error::failed(format!(
            "Spark gave the results of {found} of the job's {expected} tasks"
        )));
    }
    let shuffled_bytes = |phase| -> u64 {
        kept.iter().filter(|(attempt, _)| attempt.phase == phase).map(|(_, task)| task.shuffled_bytes).sum()
    };
    let (sent, received) = (shuffled_bytes(Phase::Map), shuffled_bytes(Phase::Reduce));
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
