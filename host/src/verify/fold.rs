//! The `fold` check: a fold must give the same result however the host groups a key's values.

use fastrand::Rng;
use partita_loader::{Fault, Operand, Outlet, Reducer, StateBuffer};
use partita_runtime::monitor::thread_monitor;

use super::check::{Outcome, Status, Step};
use super::guard_page::GuardedBuffer;
use super::reply::{Recorder, Reply, refusal, show};
use super::samples::Case;
use super::subject::Subject;

const GROUPINGS_PER_KEY: usize = 8;

/// Some of a key's values folded together. `grouping` shows how, as in `((1 3) 2)`.
struct Partial<'a> {
    content: Content<'a>,
    grouping: String,
}

enum Content<'a> {
    Value(Option<&'a [u8]>),
    State(StateBuffer),
}

/// Two instances to spread the calls over, since the host may continue a state on any instance.
struct FoldInstances([Reducer; 2], GuardedBuffer);

pub fn groupings(subject: &Subject) -> Step<Outcome> {
    let replies = subject.transcript()?;
    let mut cases: Vec<_> = subject.accepted(&replies).map(|(case, _)| case).collect();
    // Short cases of plain text go first, so that the failure that is reported is easy to read.
    let is_binary = |case: &Case| case.values.iter().flatten().flatten().any(|&byte| byte < b'\t');
    cases.sort_by_key(|case| (is_binary(case), case.values.len()));
    let create = || Reducer::new(&subject.component, &subject.context(subject.declared.reducers));
    let (mut rng, mut instances) =
        (subject.samples.rng(), FoldInstances([create()?, create()?], GuardedBuffer::default()));
    let (mut compared, mut refused, mut last_refusal) = (0, 0, "no sample has two values".to_owned());
    for case in cases.into_iter().filter(|case| case.values.len() > 1) {
        thread_monitor().note_key(case.key.as_deref().unwrap_or_default());
        let mut expected = None;
        for round in 0..=GROUPINGS_PER_KEY {
            let mut outlet = Outlet::new(Recorder::default());
            // A new instance writes each result, so that a reducer that numbers its rows gives the same.
            let mut writer = create()?;
            let folded =
                instances.fold(case, (round > 0).then_some(&mut rng)).and_then(|(state, grouping)| {
                    writer.output(case.key.as_deref(), state.bytes(), &mut outlet).map(|()| grouping)
                });
            let (reply, grouping) = match folded {
                Ok(grouping) => (Reply::Output(outlet.sink.text), grouping),
                // Made-up numbers may overflow in only one grouping. A job would then fail rather than give
                // a wrong result, so the check does not fail.
                Err(fault) => {
                    last_refusal = refusal(fault, format_args!("on {}", subject.describe(case)))?;
                    refused += 1;
                    instances = FoldInstances([create()?, create()?], GuardedBuffer::default());
                    if round == 0 { break } else { continue }
                }
            };
            match &expected {
                None => expected = Some((reply, grouping)),
                Some((first, _)) if *first == reply => compared += 1,
                Some((first, first_grouping)) => {
                    let values: Vec<_> = case.values.iter().map(|value| show(value.as_deref())).collect();
                    let values = values.join(", ");
                    let detail = format!(
                        "the values {values} gave {first} as {first_grouping}, but {reply} as {grouping}"
                    );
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

impl FoldInstances {
    /// Folds a case's values in order, or with `rng` in any way that the contract allows. Gives the state,
    /// and the grouping that was used.
    fn fold(&mut self, case: &Case, mut rng: Option<&mut Rng>) -> Result<(StateBuffer, String), Fault> {
        let lone = |(index, value): (usize, _)| Partial {
            content: Content::Value(value),
            grouping: (index + 1).to_string(),
        };
        // The partial results stay in the order of their earliest values.
        let mut partials: Vec<_> = case.values.iter().map(Option::as_deref).enumerate().map(lone).collect();
        while partials.len() > 1 {
            let (earlier, later, instance, add) = match &mut rng {
                Some(rng) => {
                    let later = rng.usize(1..partials.len());
                    (rng.usize(..later), later, rng.usize(..2), rng.bool())
                }
                None => (0, 1, 0, false),
            };
            let (mut later, instance) = (partials.remove(later), &mut self.0[instance]);
            let earlier = &mut partials[earlier];
            let (operand, separator) = match later.content {
                Content::Value(value) if add => (Operand::Value(value), " add "),
                _ => (Operand::State(later.content.state(instance)?.bytes()), " "),
            };
            let state = earlier.content.state(instance)?;
            // With no room to spare, as in a full table, a state that grows has to move.
            let guarded = self.1.copy(state.bytes());
            let len = guarded.len();
            if let Some(len) = instance.fold_in_place((guarded, len), operand, state)? {
                state.set(&guarded[..len]);
            }
            earlier.grouping = format!("({}{separator}{})", earlier.grouping, later.grouping);
        }
        let mut whole = partials.remove(0);
        Ok((whole.content.state(&mut self.0[0])?.clone(), whole.grouping))
    }
}

impl Content<'_> {
    fn state(&mut self, instance: &mut Reducer) -> Result<&mut StateBuffer, Fault> {
        match self {
            Self::State(state) => Ok(state),
            Self::Value(value) => {
                let mut state = StateBuffer::default();
                instance.start(&mut state, Operand::Value(*value))?;
                *self = Self::State(state);
                self.state(instance)
            }
        }
    }
}
