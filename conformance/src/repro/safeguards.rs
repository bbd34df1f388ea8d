//! What the steps of a report are held to before they are played or printed. A report is a file from anywhere.

use agents_fixtures::{Generated, Precondition, Step};
use anyhow::ensure;
use regex_lite::Regex;
use serde_json::json;

use crate::outcome::{CheckResult, Run};
use crate::setup::CAP_MICRO_USD;
use crate::steps::model_tasks;
use crate::steps::variables::{GIVEN, mentioned_by, named_in};

const MAX_STEPS: usize = 1_000;
const MAX_GENERATED_BYTES: usize = 16 << 20;
const MAX_PAUSE_S: u32 = 600;
/// More would take the room of others who use the child project.
const MOST_AGENTS_AMONG_OTHERS: usize = 8;
const KEYS: [&str; 2] = ["sealed", "other_key"];

/// A step's method and variables become words of a script.
pub(super) fn ensure_well_formed(steps: &[Step]) -> anyhow::Result<()> {
    ensure!(steps.len() <= MAX_STEPS, "there are more than {MAX_STEPS}");
    // The digit keeps it apart from every variable of the script's own.
    let own_variable = Regex::new("^[a-z_]+[0-9]+$")?;
    let (mut known, mut generated) = (GIVEN.map(str::to_owned).to_vec(), 0_usize);
    for step in steps {
        let method = &step.method;
        ensure!(
            ["GET", "POST", "PUT", "PATCH", "DELETE"].contains(&&**method),
            "{method:?} is no method"
        );
        for name in step.set.keys().chain(step.keep.keys()) {
            ensure!(own_variable.is_match(name), "{name:?} cannot be a variable");
            known.push(name.clone());
        }
        let written: Vec<_> = named_in(&json!(step).to_string()).collect();
        let mentioned = mentioned_by(step);
        let unknown = written.iter().chain(&mentioned).find(|name| !known.contains(name));
        ensure!(unknown.is_none(), "nothing sets the variable {:?}", unknown.map_or("", |it| it));
        ensure!(!written.iter().any(|name| KEYS.contains(&&**name)), "a key is used as text");
        ensure!(step.path.starts_with(['/', '$']), "a step names a host of its own");
        ensure!(step.pause_seconds <= MAX_PAUSE_S, "a step pauses for over {MAX_PAUSE_S} s");
        let is_a_word = |text: &String| text.bytes().all(|byte| byte.is_ascii_lowercase());
        ensure!(step.paged_by.iter().all(is_a_word), "a cursor's parameter is no plain word");
        for value in step.set.values() {
            if let Generated::Repeat { text, times } = value {
                generated = generated.saturating_add(text.len().saturating_mul(*times as usize));
            }
        }
        ensure!(generated <= MAX_GENERATED_BYTES, "their texts come to over 16 MB");
    }
    Ok(())
}

pub(super) fn preconditions(run: &Run, check: &CheckResult, steps: &[Step]) -> Vec<Precondition> {
    let was_simulated =
        run.target.simulated_model || run.exploration.as_ref().is_some_and(|it| it.ran_tasks);
    let is_controlled = |step: &Step| step.path.starts_with("/_control") && !step.control;
    let agents = steps.iter().filter(|step| step.creates_an_agent()).count();
    let was_confined = !run.target.company_key;
    let applies = [
        (
            Precondition::SimulatedModel,
            model_tasks(steps) > 0 && (was_simulated || steps.iter().any(lifts_the_cap)),
        ),
        (
            Precondition::ControlRoutes,
            steps.iter().any(is_controlled) || check.tags.iter().any(|tag| tag == "control"),
        ),
        (
            Precondition::OwnProject,
            steps
                .iter()
                .any(|step| changes_a_project(step) || !was_confined && leaves_the_project(step))
                || agents > MOST_AGENTS_AMONG_OTHERS,
        ),
        (Precondition::SealedKey, was_confined && steps.iter().any(relies_on_the_key)),
    ];
    applies
        .into_iter()
        .filter_map(|(precondition, applies)| applies.then_some(precondition))
        .collect()
}

/// Past what a check on a real model lets an agent spend.
fn lifts_the_cap(step: &Step) -> bool {
    let cap = step.body.as_ref().and_then(|body| body["budget"]["cap_micro_usd"].as_f64());
    cap.is_some_and(|cap| cap > CAP_MICRO_USD as f64)
}

fn changes_a_project(step: &Step) -> bool {
    let segments: Vec<_> = step.path.split('/').collect();
    step.method != "GET"
        && matches!(
            segments[..],
            ["", "v1", "users"] | ["", "v1", "users", _] | ["", "v1", "account-kits", ..]
        )
}

/// A sealed key would be answered otherwise than the company's.
fn leaves_the_project(step: &Step) -> bool {
    let has_its_own_key = step.key.is_some() || step.is_keyless;
    step.path.starts_with("/v1") && !step.path.starts_with("/v1/users/$user/") && !has_its_own_key
}

fn relies_on_the_key(step: &Step) -> bool {
    leaves_the_project(step)
        && step.headers.get("x-naive-user-id").is_none_or(|user| user != "$user")
}
