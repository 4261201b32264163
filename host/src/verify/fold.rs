//! The `fold` check: one result, however the host groups the values.

use fastrand::Rng;

use super::check::{Outcome, Status, Step};
use super::guard_page::GuardedBuffer;
use super::reply::{Recorder, Reply, refusal, show};
use super::samples::Case;
use super::subject::Subject;
use crate::monitor::thread_monitor;
use crate::plugin::{Fault, Operand, Outlet, Reducer, StateBuffer};

const GROUPINGS_PER_KEY: usize = 8;

/// Some of a key's values, and how they came together, such as `((1 3) 2)`.
struct Group<'a> {
    content: Content<'a>,
    history: String,
}

enum Content<'a> {
    Value(Option<&'a [u8]>),
    State(StateBuffer),
}

/// Instances to spread the calls over, since the host folds on whichever one is at hand.
struct Folders([Reducer; 2], GuardedBuffer);

pub fn groupings(subject: &Subject) -> Step<Outcome> {
    let replies = subject.transcript()?;
    let mut cases: Vec<_> = subject.accepted(&replies).map(|(case, _)| case).collect();
    // The first failure is then short, and readable if it can be.
    let is_binary = |case: &Case| case.values.iter().flatten().flatten().any(|&byte| byte < b'\t');
    cases.sort_by_key(|case| (is_binary(case), case.values.len()));
    let create = || Reducer::new(&subject.component, &subject.context(subject.declared.reducers));
    let (mut rng, mut folders) =
        (subject.samples.rng(), Folders([create()?, create()?], GuardedBuffer::default()));
    let (mut compared, mut refused, mut last_refusal) = (0, 0, "no sample has two values".to_owned());
    for case in cases.into_iter().filter(|case| case.values.len() > 1) {
        thread_monitor().note_key(case.key.as_deref().unwrap_or_default());
        let mut expected = None;
        for round in 0..=GROUPINGS_PER_KEY {
            let mut outlet = Outlet::new(Recorder::default());
            // A new instance writes each result, so that one which numbers its rows starts alike.
            let mut writer = create()?;
            let folded = folders.fold(case, (round > 0).then_some(&mut rng)).and_then(|(state, history)| {
                writer.output(case.key.as_deref(), state.bytes(), &mut outlet).map(|()| history)
            });
            let (reply, history) = match folded {
                Ok(history) => (Reply::Output(outlet.sink.text), history),
                // Made-up numbers may overflow in one grouping alone. That fails a job, but honestly.
                Err(fault) => {
                    last_refusal = refusal(fault, format_args!("on {}", subject.name(case)))?;
                    refused += 1;
                    folders = Folders([create()?, create()?], GuardedBuffer::default());
                    if round == 0 { break } else { continue }
                }
            };
            match &expected {
                None => expected = Some((reply, history)),
                Some((first, _)) if *first == reply => compared += 1,
                Some((first, order)) => {
                    let values: Vec<_> = case.values.iter().map(|value| show(value.as_deref())).collect();
                    let values = values.join(", ");
                    let detail =
                        format!("the values {values} gave {first} as {order}, but {reply} as {history}");
                    return Ok(Status::Failed.because(detail));
                }
            }
        }
    }
    let rest =
        if refused > 0 { format!("; {refused} were refused, as in: {last_refusal}") } else { String::new() };
    Ok(match compared {
        0 => Status::Skipped.because(format!("no two groupings could be compared: {last_refusal}")),
        _ => Status::Passed.because(format!("{compared} groupings gave the same as merging in order{rest}")),
    })
}

impl Folders {
    /// Merges the states of the values in order, or with `rng` in any way that the contract allows.
    fn fold(&mut self, case: &Case, mut rng: Option<&mut Rng>) -> Result<(StateBuffer, String), Fault> {
        let lone = |(index, value): (usize, _)| Group {
            content: Content::Value(value),
            history: (index + 1).to_string(),
        };
        // They stay in the order of their earliest values.
        let mut groups: Vec<_> = case.values.iter().map(Option::as_deref).enumerate().map(lone).collect();
        while groups.len() > 1 {
            let (earlier, later, folder, add) = match &mut rng {
                Some(rng) => {
                    let later = rng.usize(1..groups.len());
                    (rng.usize(..later), later, rng.usize(..2), rng.bool())
                }
                None => (0, 1, 0, false),
            };
            let (mut later, folder) = (groups.remove(later), &mut self.0[folder]);
            let earlier = &mut groups[earlier];
            let (operand, joint) = match later.content {
                Content::Value(value) if add => (Operand::Value(value), " add "),
                _ => (Operand::State(later.content.state(folder)?.bytes()), " "),
            };
            let state = earlier.content.state(folder)?;
            // With no room to spare, as in a full table, a state that grows has to move.
            let room = self.1.copy(state.bytes());
            let len = room.len();
            if let Some(len) = folder.fold_in_place((room, len), operand, state)? {
                state.set(&room[..len]);
            }
            earlier.history = format!("({}{joint}{})", earlier.history, later.history);
        }
        let mut whole = groups.remove(0);
        Ok((whole.content.state(&mut self.0[0])?.clone(), whole.history))
    }
}

impl Content<'_> {
    fn state(&mut self, folder: &mut Reducer) -> Result<&mut StateBuffer, Fault> {
        match self {
            Self::State(state) => Ok(state),
            Self::Value(value) => {
                let mut state = StateBuffer::default();
                folder.start(&mut state, Operand::Value(*value))?;
                *self = Self::State(state);
                self.state(folder)
            }
        }
    }
}
