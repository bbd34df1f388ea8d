//! Cuts a list of steps down to the fewest that still show a fault, and then each request to its fewest fields.

use std::collections::BTreeSet;
use std::ops::Range;

use agents_fixtures::Step;
use serde_json::Value;

use crate::setup::DISTANT;
use crate::steps::variables::{GIVEN, used_by};

/// A text that is longer than this is halved, for as long as the fault stays.
const SHORT_TEXT_CHARS: usize = 64;

/// From more steps than this, whole kinds go before single ones.
const LONG_LIST: usize = 16;

pub trait Trial {
    /// Plays the steps. If they show the fault, it returns those that were sent, up to the one that shows it.
    fn shows(&mut self, steps: &[Step]) -> impl Future<Output = Option<Vec<Step>>> + Send;

    /// Whether there are no requests left to play with.
    fn is_spent(&self) -> bool;
}

/// The last of `steps` shows the fault, and so does the last of those that are returned.
pub async fn shrink(mut steps: Vec<Step>, trial: &mut impl Trial) -> Vec<Step> {
    // Most faults need little but what made the things that the last step names.
    for guess in guesses(&steps) {
        if guess.len() < steps.len()
            && !trial.is_spent()
            && let Some(shown) = trial.shows(&guess).await
        {
            steps = shown;
            break;
        }
    }
    if steps.len() > LONG_LIST {
        steps = in_halving_chunks(steps, trial, without_kinds, |steps| kinds(steps).len()).await;
    }
    loop {
        let before = steps.clone();
        steps = in_halving_chunks(steps, trial, without_steps, <[Step]>::len).await;
        steps = in_halving_chunks(steps, trial, without_parts, |steps| parts(steps).len()).await;
        if steps.len() == before.len() && parts(&steps).len() == parts(&before).len() {
            steps = with_tasks_deferred(steps, trial).await;
            return with_shorter_texts(steps, trial).await;
        }
    }
}

/// Delta debugging: tries the steps without each half of some items, then without each quarter, and so on.
async fn in_halving_chunks(
    mut steps: Vec<Step>,
    trial: &mut impl Trial,
    leaving_out: fn(&[Step], Range<usize>) -> Option<Vec<Step>>,
    count: fn(&[Step]) -> usize,
) -> Vec<Step> {
    let mut size = count(&steps).div_ceil(2);
    while size > 0 {
        // From the end, since what comes late is seldom what the rest depends on.
        let mut end = count(&steps);
        while end > 0 && !trial.is_spent() {
            let start = end.saturating_sub(size);
            if let Some(candidate) = leaving_out(&steps, start..end)
                && let Some(shown) = trial.shows(&candidate).await
            {
                steps = shown;
            }
            end = start.min(count(&steps));
        }
        size = if size == 1 { 0 } else { size.div_ceil(2) };
    }
    steps
}

/// From the narrowest: what the last step depends on; with the writes to its agent; after a wait; with the reads too.
fn guesses(steps: &[Step]) -> Vec<Vec<Step>> {
    let Some(last) = steps.last() else { return Vec::new() };
    let racing_from = steps.iter().rposition(|step| !step.races).unwrap_or_default();
    let mut subjects = closure(steps, |index| index >= racing_from).1;
    subjects.retain(|name| !GIVEN.contains(&name.as_str()));
    let is_related = |step: &Step| !used_by(step).is_disjoint(&subjects) || step.path == last.path;
    let pauses = |step: &Step| step.body.as_ref().is_some_and(|body| body["paused"] == true);
    let waits = |step: &Step| !step.until.is_empty() || step.waits_out_lag;
    let filters: [&dyn Fn(&Step) -> bool; 3] =
        [&pauses, &|step| step.method != "GET" || waits(step), &|_| true];
    let guess = |filter: &dyn Fn(&Step) -> bool| {
        let wanted = |index: usize| {
            index >= racing_from || (is_related(&steps[index]) && filter(&steps[index]))
        };
        select(steps, &closure(steps, wanted).0)
    };
    let mut guesses = filters.map(guess).to_vec();
    // The steps that are left out may have done nothing but take time.
    let mut slower = guesses[1].clone();
    slower.last_mut().into_iter().for_each(|last| last.waits_out_lag = true);
    guesses.insert(2, slower);
    guesses.dedup();
    guesses
}

/// The indexes of the wanted steps and of those that set their variables, and all the variables that they use.
fn closure(steps: &[Step], wanted: impl Fn(usize) -> bool) -> (BTreeSet<usize>, BTreeSet<String>) {
    let (mut kept, mut used) = (BTreeSet::new(), BTreeSet::new());
    for (index, step) in steps.iter().enumerate().rev() {
        if wanted(index) || step.keep.keys().any(|name| used.contains(name)) {
            kept.insert(index);
            used.extend(used_by(step));
        }
    }
    (kept, used)
}

/// A step races only with one that it raced with before.
fn select(steps: &[Step], kept: &BTreeSet<usize>) -> Vec<Step> {
    let (mut selected, mut has_rival) = (Vec::new(), false);
    for (index, step) in steps.iter().enumerate() {
        has_rival &= step.races;
        if kept.contains(&index) {
            selected.push(Step { races: has_rival, ..step.clone() });
            has_rival = true;
        }
    }
    selected
}

/// Steps that say the same are of one kind.
fn kinds(steps: &[Step]) -> Vec<&str> {
    let kinds: BTreeSet<_> = steps.iter().map(|step| step.say.as_str()).collect();
    kinds.into_iter().collect()
}

fn without_kinds(steps: &[Step], gone: Range<usize>) -> Option<Vec<Step>> {
    let (kinds, needed) = (kinds(steps), closure(steps, |index| index + 1 == steps.len()).0);
    without(steps, |index| {
        kinds[gone.clone()].contains(&&*steps[index].say) && !needed.contains(&index)
    })
}

fn without_steps(steps: &[Step], gone: Range<usize>) -> Option<Vec<Step>> {
    let needed = closure(steps, |index| index + 1 == steps.len()).0;
    without(steps, |index| gone.contains(&index) && !needed.contains(&index))
}

/// Also leaves out what needs their variables. None if that is no step.
fn without(steps: &[Step], is_gone: impl Fn(usize) -> bool) -> Option<Vec<Step>> {
    let (mut kept, mut unset) = (BTreeSet::new(), BTreeSet::new());
    for (index, step) in steps.iter().enumerate() {
        if is_gone(index) || !used_by(step).is_disjoint(&unset) {
            unset.extend(step.keep.keys().cloned());
        } else {
            kept.insert(index);
        }
    }
    (kept.len() < steps.len()).then(|| select(steps, &kept))
}

/// Something that a request can do without.
enum Part {
    /// By the JSON pointer of its parent, and its key or index there.
    Field(String, String),
    Parameter(String),
    Racing,
    Waiting,
    Watching,
    Spelling,
}

/// Each with the index of its step. A field comes before those inside it.
fn parts(steps: &[Step]) -> Vec<(usize, Part)> {
    let mut parts = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let query = step.path.split_once('?').map_or("", |(_, query)| query);
        let pairs = query.split_terminator('&').map(|pair| Part::Parameter(pair.to_owned()));
        let mut found: Vec<_> = pairs.chain(step.races.then_some(Part::Racing)).collect();
        found.extend(step.waits_out_lag.then_some(Part::Waiting));
        found.extend(step.stays_open.then_some(Part::Watching));
        found.extend(step.is_spelt_loosely.then_some(Part::Spelling));
        step.body.iter().for_each(|body| fields(step, body, "", &mut found));
        parts.extend(found.into_iter().map(|part| (index, part)));
    }
    parts
}

fn fields(step: &Step, value: &Value, pointer: &str, found: &mut Vec<Part>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        // A long list is long on purpose.
        Value::Array(items) if items.len() <= 8 => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        _ => return,
    };
    for (key, child) in children {
        let below = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        // What marks an agent as the run's is how clean-up finds it, and an agent cannot be made without these.
        let is_a_mark = ["\"$run\"", "\"$name"].iter().any(|mark| child.to_string().contains(mark));
        let is_required = matches!(
            &*below,
            "/name" | "/model" | "/budget" | "/text" | "/title" | "/agent_task_id"
        );
        let is_in_every_budget = pointer == "/budget"
            && matches!(&*key, "cap_micro_usd" | "max_task_micro_usd" | "period");
        let can_go = (step.method == "PATCH" && pointer.is_empty())
            || !(is_a_mark || is_required || is_in_every_budget);
        found.extend(can_go.then(|| Part::Field(pointer.to_owned(), key)));
        fields(step, child, &below, found);
    }
}

fn without_parts(steps: &[Step], gone: Range<usize>) -> Option<Vec<Step>> {
    let mut simpler = steps.to_vec();
    // Backwards, so that no removal moves an item that is still to be removed.
    for (index, part) in parts(steps).drain(gone).rev() {
        let step = &mut simpler[index];
        // What it said may have been true only of the field that goes.
        match part {
            Part::Field(..) if step.method == "PATCH" => step.say = "Update the agent.".to_owned(),
            Part::Field(..) if step.sends_a_task() => step.say = "Send a task.".to_owned(),
            _ => {}
        }
        match part {
            Part::Racing => step.races = false,
            Part::Waiting => step.waits_out_lag = false,
            Part::Watching => step.stays_open = false,
            Part::Spelling => step.is_spelt_loosely = false,
            Part::Parameter(pair) => {
                let (path, query) = step.path.split_once('?')?;
                let others: Vec<_> = query.split('&').filter(|other| *other != pair).collect();
                step.path = format!("{path}?{}", others.join("&")).trim_end_matches('?').into();
            }
            Part::Field(parent, key) => match step.body.as_mut()?.pointer_mut(&parent)? {
                Value::Array(items) => _ = items.remove(key.parse().ok()?),
                object => _ = object.as_object_mut()?.shift_remove(&key),
            },
        }
    }
    Some(simpler)
}

/// A task that never starts looks the same however fast the steps are sent.
async fn with_tasks_deferred(steps: Vec<Step>, trial: &mut impl Trial) -> Vec<Step> {
    let mut deferred = steps.clone();
    let sends = deferred.iter_mut().filter(|step| step.sends_a_task());
    for body in sends.filter_map(|step| step.body.as_mut()?.as_object_mut()) {
        body.entry("not_before").or_insert(DISTANT.into());
    }
    if deferred == steps || trial.is_spent() {
        steps
    } else {
        trial.shows(&deferred).await.unwrap_or(steps)
    }
}

/// Keeps the first character of each long text, or else one half or the other.
async fn with_shorter_texts(mut steps: Vec<Step>, trial: &mut impl Trial) -> Vec<Step> {
    let cuts: [Cut; 3] = [|_| 0..1, |length| 0..length / 2, |length| length / 2..length];
    for cut in cuts {
        while !trial.is_spent() {
            let mut shorter = steps.clone();
            shorter.iter_mut().flat_map(|step| &mut step.body).for_each(|it| shorten(it, cut));
            match if shorter == steps { None } else { trial.shows(&shorter).await } {
                Some(shown) => steps = shown,
                None => break,
            }
        }
    }
    steps
}

/// Which characters are kept, of so many.
type Cut = fn(usize) -> Range<usize>;

fn shorten(value: &mut Value, cut: Cut) {
    match value {
        Value::String(text) if text.chars().count() > SHORT_TEXT_CHARS && !text.contains('$') => {
            let kept = cut(text.chars().count());
            *text = text.chars().take(kept.end).skip(kept.start).collect();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| shorten(item, cut)),
        Value::Object(fields) => fields.values_mut().for_each(|field| shorten(field, cut)),
        _ => {}
    }
}

#[cfg(test)]
mod tests;
