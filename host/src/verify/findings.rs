//! Collects the checks' outcomes, and prints them: line by line as they come, or at the end as JSON.

use clap::ValueEnum;
use partita_runtime::console;
use partita_runtime::error::{Error, Result};
use serde::Serialize;

use super::check::{Check, Outcome, Status};
use super::subject::Candidate;

#[derive(Serialize)]
pub struct Findings {
    /// The library's file, or the job's.
    pub library: String,
    seed: u32,
    checks: Vec<Finding>,
    #[serde(skip)]
    json: bool,
    /// How many checks have not even been listed, since their components could not be set up.
    #[serde(skip)]
    unlisted: usize,
}

#[derive(Serialize)]
struct Finding {
    /// `None` for a check of the whole library.
    component: Option<String>,
    check: Check,
    #[serde(flatten)]
    outcome: Outcome,
}

impl Findings {
    pub fn new(seed: u32, json: bool) -> Self {
        Self { library: String::new(), seed, checks: Vec::new(), json, unlisted: 0 }
    }

    /// Shows an outcome at once, since the next may take a while.
    pub fn add(&mut self, candidate: Option<&Candidate>, check: Check, outcome: Outcome) -> Result<()> {
        let title = candidate
            .map(|Candidate { role, used, .. }| format!("{role} {}.{}", used.plugin, used.component));
        let component = candidate.map(|candidate| &*candidate.used.component);
        if let Some(Candidate { role, takes_batches, .. }) =
            candidate.filter(|_| (check, outcome.status) == (Check::Setup, Status::Skipped))
        {
            let applies = |check: &&Check| {
                if *takes_batches { check.applies_to_batches(*role) } else { check.applies(*role, 0) }
            };
            self.unlisted += Check::value_variants().iter().filter(applies).count();
        }
        let mut lines = match self.checks.last() {
            None => format!("{}, seed {}\n", self.library, self.seed),
            Some(_) => String::new(),
        };
        if let Some(title) = title
            && self.checks.last().is_none_or(|last| last.component.as_deref() != component)
        {
            lines += &format!("\n{title}\n");
        }
        let status = format!("{:?}", outcome.status);
        let status = if outcome.status.is_failure() { status.to_uppercase() } else { status.to_lowercase() };
        lines += &format!("  {status:8}  {check:16}  {}\n", outcome.detail);
        self.checks.push(Finding { component: component.map(str::to_owned), check, outcome });
        if self.json { Ok(()) } else { console::print(lines) }
    }

    /// Prints the totals. Fails if a check failed, if most were skipped, or if `strict` is set and one was.
    pub fn conclude(self, strict: bool) -> Result<()> {
        if self.checks.is_empty() {
            return Err(Error::usage("none of the chosen checks applies to the chosen components"));
        }
        let having = |wanted: fn(Status) -> bool| -> Vec<_> {
            self.checks.iter().filter(|finding| wanted(finding.outcome.status)).collect()
        };
        let passed = having(|status| status == Status::Passed).len();
        let (failed, skipped) = (having(Status::is_failure), having(|status| status == Status::Skipped));
        console::print(match self.json {
            true => serde_json::to_string_pretty(&self).expect("findings are plain data") + "\n",
            false => format!("\n{passed} passed, {} failed, {} skipped\n", failed.len(), skipped.len()),
        })?;
        if let Some(first) = failed.first() {
            let component = first.component.as_ref().map(|name| format!(" --component {name}"));
            let flags =
                format!("--seed {}{} --check {}", self.seed, component.unwrap_or_default(), first.check);
            return Err(Error::failed(format!("{} failed {}", self.library, list(&failed)))
                .help(format!("to replay the first, run this again with {flags}")));
        }
        if strict && !skipped.is_empty() {
            return Err(Error::failed(format!("--strict allows no skipped check: {}", list(&skipped))));
        }
        let of_components = self.checks.iter().filter(|finding| finding.component.is_some()).count();
        if 2 * (skipped.len() + self.unlisted) > of_components + self.unlisted {
            return Err(Error::failed(format!(
                "{} is not verified, since most checks were skipped: {}",
                self.library,
                list(&skipped)
            ))
            .help("give its components their options and real rows, most simply with --job JOB"));
        }
        Ok(())
    }
}

fn list(findings: &[&Finding]) -> String {
    const SHOWN: usize = 5;
    let named = findings.iter().take(SHOWN).map(|finding| match &finding.component {
        Some(component) => format!("`{}` ({component})", finding.check),
        None => format!("`{}`", finding.check),
    });
    let rest = (findings.len() > SHOWN).then(|| format!("and {} more", findings.len() - SHOWN));
    named.chain(rest).collect::<Vec<_>>().join(", ")
}
