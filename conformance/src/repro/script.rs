//! A fault's steps as a stand-alone script for bash, curl and jq.

use std::collections::BTreeSet;

use agents_fixtures::{Generated, InstantFormat, Patience, Precondition, Signing, Step};
use serde_json::{Value, json};

use super::Fault;
use super::sender::{batches, in_order_of_use, reads_fields};
use super::shell::{literal, request, word, words};
use crate::report::text::{count, wrap};
use crate::setup::Settings;
use crate::steps::variables::{WRONG_KEY, mentioned_by, named_in, unquoted};
use crate::steps::{Selector, doubtful_statuses, jq_comparison};

/// What every script holds between its head and its steps.
pub const PRELUDE: &str = include_str!("../../templates/repro.sh");

/// A script is its `head`, the [`PRELUDE`] and its `steps`.
pub struct ScriptParts {
    pub head: String,
    pub steps: String,
}

impl ScriptParts {
    pub fn of(fault: &Fault) -> Self {
        let (model, window_model) = (Settings::DEFAULT_MODEL, Settings::DEFAULT_WINDOW_MODEL);
        let settings = format!("default_model={model} window_model={window_model}");
        Self { head: format!("{}\n{settings}\n", header(fault)), steps: steps(fault) }
    }
}

pub fn script(fault: &Fault) -> String {
    let ScriptParts { head, steps } = ScriptParts::of(fault);
    head + PRELUDE + &steps
}

fn guard(precondition: Precondition) -> &'static str {
    match precondition {
        Precondition::SimulatedModel => {
            "[[ $controlled == true ]] || give_up 'These steps run tasks that are meant for a simulated model.'"
        }
        Precondition::ControlRoutes => {
            "[[ -n $controlled ]] || give_up 'These steps need the control routes.'"
        }
        Precondition::OwnProject => {
            "[[ -n $own_project ]] || give_up 'These steps need a company key, and a child project of their own.'"
        }
        Precondition::SealedKey => {
            "[[ -z $own_project ]] || give_up 'These steps need a sealed key in NAIVE_API_KEY.'"
        }
    }
}

fn steps(fault: &Fault) -> String {
    let mut guards: Vec<_> =
        fault.repro.preconditions.iter().map(|&it| guard(it).to_owned()).collect();
    let used: BTreeSet<_> = fault.repro.steps.iter().flat_map(mentioned_by).collect();
    let compares_the_user = |step: &Step| {
        named_in(&json!([step.expect, step.headers]).to_string()).any(|it| it == "user")
    };
    if fault.repro.steps.iter().any(compares_the_user) {
        guards.push("[[ $user != me ]] || give_up \"These steps need the id of the key's child project in NAIVE_USER_ID.\"".into());
    }
    // In two parts, since no script holds anything that looks like a key.
    guards.extend(
        used.contains("wrong_key")
            .then(|| format!("wrong_key={}", WRONG_KEY.replacen('_', "'_'", 1))),
    );
    let mut script: String = guards.iter().map(|line| format!("{line}\n")).collect();
    let mut first_number = 1;
    for batch in batches(&fault.repro.steps) {
        let lines = if let [step] = batch {
            alone(first_number, step, &used)
        } else {
            race(first_number, batch, &used)
        };
        first_number += batch.len();
        script += &if batch[0].control {
            format!("\nif [[ -n $controlled ]]; then\n  {}\nfi\n", lines.join("\n  "))
        } else {
            format!("\n{}\n", lines.join("\n"))
        };
    }
    for (number, _) in (1..).zip(&fault.repro.steps).filter(|(_, step)| is_only_watched(step)) {
        script += &format!("\nshow_watched {number}\n");
    }
    let judges = fault.repro.steps.iter().any(Step::judges);
    let ending = "give_up 'No step can judge this fault by itself. Compare the last answer with the head of this file.'";
    format!("{script}\n{}\n", if judges { "conclude" } else { ending })
}

fn header(Fault { id, title, clauses, account, repro }: &Fault) -> String {
    let cost = match repro.model_tasks {
        _ if repro.preconditions.contains(&Precondition::SimulatedModel) => {
            "runs only where the model is simulated".to_owned()
        }
        0 => "calls no model".to_owned(),
        tasks => {
            format!("sends at most {} that could call a model", count(tasks as usize, "brief task"))
        }
    };
    let signs = repro.steps.iter().any(|step| step.secret.is_some());
    let tools = if signs { "curl, jq and openssl" } else { "curl and jq" };
    let needs_another_key = repro.steps.iter().any(|step| step.key.as_deref() == Some("other_key"));
    let other_key = if needs_another_key { "NAIVE_OTHER_API_KEY=nv_sk_... " } else { "" };
    let mut paragraphs = vec![format!("{id}: {title}.")];
    paragraphs.extend(
        clauses.iter().map(|clause| format!("The contract, {}: {}", clause.id, clause.text)),
    );
    paragraphs.extend(account.iter().map(|(label, text)| format!("{label}: {text}")));
    paragraphs.extend([
        format!("Usage: NAIVE_API_KEY=nv_sk_... {other_key}bash THIS_FILE URL"),
        format!(
            "Exits 1 while the defect is there, 0 once it is fixed, and 3 if it cannot tell. It needs {tools}, \
             {cost}, and deletes what it makes. NAIVE_USER_ID confines it to one child project, and NAIVE_MODEL \
             names another model. {}",
            repro.caution.as_deref().unwrap_or_default()
        ),
    ]);
    let comment = |paragraph: &String| {
        wrap(paragraph, 110).iter().map(|line| format!("# {line}\n")).collect::<String>()
    };
    let comments: Vec<_> = paragraphs.iter().map(comment).collect();
    let unused = "# shellcheck disable=SC2016,SC2034,SC2317,SC2329 # Not every defect needs all of the helpers.";
    format!("#!/usr/bin/env bash\n{}{unused}\n", comments.join("#\n"))
}

/// `used` are the variables that some step uses.
fn alone(number: usize, step: &Step, used: &BTreeSet<String>) -> Vec<String> {
    let (request, until) = (request(step), format!("until=({})", words(&step.until)));
    let sending = match step.patience {
        _ if is_only_watched(step) => {
            return [opening(number, step), vec![format!("watch {number} {request}")]].concat();
        }
        _ if step.until.is_empty() => vec![format!("send {request}")],
        Patience::Task => vec![
            format!("{until} tries={} pause=2", Settings::DEFAULT_WAIT.as_secs() / 2),
            format!("send {request}"),
            r#"require "${until[@]}""#.to_owned(),
        ],
        Patience::Lag | Patience::Progress => {
            vec![format!("{until} tries=6 pause=1"), format!("send {request}")]
        }
        Patience::Burst => vec![
            format!("{until} tries={} wave={}", Patience::BURST, Patience::WAVE),
            format!("burst {request}"),
        ],
    };
    let reading_on =
        step.paged_by.iter().map(|parameter| format!("read_on {} {request}", literal(parameter)));
    [opening(number, step), looking(step), sending, reading_on.collect(), closing(step, used)]
        .concat()
}

/// Any other stream is read before the script goes on.
fn is_only_watched(step: &Step) -> bool {
    step.stays_open && step.keep.is_empty() && !step.judges()
}

fn race(first_number: usize, batch: &[Step], used: &BTreeSet<String>) -> Vec<String> {
    let numbered = || (first_number..).zip(batch);
    let starts = numbered().flat_map(|(number, step)| {
        let verb = if is_only_watched(step) { "watch" } else { "start" };
        [opening(number, step), vec![format!("{verb} {number} {}", request(step))]].concat()
    });
    let ends = numbered().filter(|(_, step)| !is_only_watched(step)).flat_map(|(number, step)| {
        [
            looking(step),
            vec![format!(
                "streamed={} collect {number}",
                if step.is_streamed() { "yes" } else { "''" }
            )],
            closing(step, used),
        ]
        .concat()
    });
    starts.chain(["await_racers".to_owned()]).chain(ends).collect()
}

fn opening(number: usize, step: &Step) -> Vec<String> {
    let mut lines = vec![format!("step {}", word(&format!("{number}. {}", step.say)))];
    lines.extend(step.waits_out_lag.then(|| r#"rest "$lag""#.to_owned()));
    lines.extend((step.pause_seconds > 0).then(|| format!("rest {}", step.pause_seconds)));
    lines.extend(step.set.iter().map(|(name, value)| format!("{name}=$({})", generate(value))));
    lines.extend(step.is_keyless.then(|| "keyless=yes".to_owned()));
    lines.extend(step.key.iter().map(|variable| format!("key=${variable}")));
    lines.extend(step.secret.iter().map(|secret| format!("secret={}", word(secret))));
    let Signing { prefix, seconds_ahead, digits_cut, other_body } = &step.signing;
    lines.extend((step.signing != Signing::default()).then(|| {
        let signed = other_body.as_ref().map(|body| step.spell(body)).unwrap_or_default();
        let (prefix, signed) = (word(prefix), word(&signed));
        format!("prefix={prefix} seconds_ahead={seconds_ahead} digits_cut={digits_cut} other_body={signed}")
    }));
    lines.extend(step.is_streamed().then(|| "streamed=yes".to_owned()));
    if !step.headers.is_empty() {
        let headers = step.headers.iter().map(|(name, value)| format!("{name}: {value}"));
        lines.push(format!("headers=({})", words(&headers.collect::<Vec<_>>())));
    }
    lines
}

fn generate(generated: &Generated) -> String {
    match generated {
        Generated::Repeat { text, times } => format!("repeat {} {times}", literal(text)),
        Generated::Instant { seconds_ahead, format } => {
            let format = match format {
                InstantFormat::Iso => "todate | .[:-1] + \".000Z\"",
                InstantFormat::Milliseconds => ". * 1000",
                InstantFormat::Cron => "cron",
            };
            format!("deployment_time '. + {seconds_ahead} | {format}'")
        }
    }
}

/// A field's jq filter as a shell word, and the lines that put its variables where jq finds them.
fn filter(field: &str) -> (Vec<String>, String) {
    (named_in(field).map(|name| format!("export {name}")).collect(), Selector::parse(field).jq())
}

fn looking(step: &Step) -> Vec<String> {
    let (mut lines, mut fields) = (Vec::new(), Vec::new());
    for field in &step.look {
        let (exports, filter) = filter(field);
        lines.extend(exports);
        fields.push(format!("{}: [{filter}][0]", Value::from(field.as_str())));
    }
    lines.extend(
        (!fields.is_empty())
            .then(|| format!("look={}", literal(&format!("{{{}}}", fields.join(", "))))),
    );
    let is_handed_out = !step.path.starts_with('/') && !step.path.starts_with("$agents");
    lines.extend((is_handed_out && !reads_fields(step)).then(|| "takes_any_body=yes".to_owned()));
    lines
}

fn closing(step: &Step, used: &BTreeSet<String>) -> Vec<String> {
    let mut lines = match (&step.defective[..], &step.require[..]) {
        ([], []) if step.judges() => Vec::new(),
        ([], []) => vec!["require '2*'".to_owned()],
        ([], required) => vec![format!("require {}", words(required))],
        (defective, _) => {
            vec![format!("judge {} -- {}", words(defective), words(&step.conforming))]
        }
    };
    for (name, field) in in_order_of_use(step).into_iter().filter(|(name, _)| used.contains(*name))
    {
        let (exports, filter) = filter(field);
        let is_secret = field.ends_with("secret") || field == "key";
        let keep = if is_secret { "keep_secret" } else { "keep" };
        lines.extend(
            exports.into_iter().chain([format!("{keep} {} && {name}=$kept", literal(&filter))]),
        );
    }
    let Some(assertion) = &step.expect else { return lines };
    let doubtful: String =
        doubtful_statuses(step).iter().map(|status| format!(" {status}")).collect();
    lines.extend((!doubtful.is_empty()).then(|| format!("cannot_tell_from{doubtful}")));
    lines.extend(assertion.expires.map(|expires| format!("cannot_tell_after {expires}")));
    let (exports, filter) =
        assertion.field.as_deref().map_or((Vec::new(), "$status".to_owned()), filter);
    let (stated, comparison) =
        (unquoted(&assertion.to_string()), jq_comparison(&assertion.comparison));
    let operand = word(&unquoted(&assertion.comparison.operand().to_string()));
    let expect = format!(
        "expect {} \\\n  {} {} {operand}",
        literal(&stated),
        literal(&filter),
        literal(&comparison)
    );
    [lines, exports, vec![expect]].concat()
}
