//! A defect's steps as a stand-alone script for bash, curl and jq.

use agents_fixtures::{Defect, Patience, Repro, Step};

use super::field::FieldSelector;
use super::variables::substitute;
use crate::report::text::{count, wrap};
use crate::setup::Settings;

const PRELUDE: &str = include_str!("../../templates/repro.sh");

pub fn script(defect: &Defect, repro: &Repro) -> String {
    let steps: String = (1..).zip(&repro.steps).map(|(number, step)| shell(number, step)).collect();
    let model = Settings::DEFAULT_MODEL;
    format!("{}\ndefault_model={model}\n{PRELUDE}{steps}\nconclude\n", header(defect, repro))
}

fn header(defect: &Defect, repro: &Repro) -> String {
    let source = agents_fixtures::page(&defect.source).map_or("", |page| &page.url);
    let cost = match repro.model_tasks {
        0 => "calls no model".to_owned(),
        tasks => {
            format!("sends at most {} that could call a model", count(tasks as usize, "brief task"))
        }
    };
    let clauses = defect.breaks.iter().filter_map(|id| agents_fixtures::clause(id));
    let mut paragraphs = vec![format!("{}: {}.", defect.id, defect.title)];
    paragraphs
        .extend(clauses.map(|clause| format!("The contract, {}: {}", clause.id, clause.text)));
    paragraphs.extend([
        format!("What the vendor saw: {} ({source})", defect.measured),
        "Usage: NAIVE_API_KEY=nv_sk_... bash THIS_FILE URL".to_owned(),
        format!(
            "Exits 1 while the defect is there, 0 once it is fixed, and 3 if it cannot tell. It needs curl and jq, \
             {cost}, and deletes what it makes. NAIVE_USER_ID confines it to one child project, and NAIVE_MODEL \
             names another model. {}",
            repro.caution.as_deref().unwrap_or_default()
        ),
    ]);
    let comment = |paragraph: &String| {
        wrap(paragraph, 110).iter().map(|line| format!("# {line}\n")).collect::<String>()
    };
    let comments: Vec<_> = paragraphs.iter().map(comment).collect();
    let unused =
        "# shellcheck disable=SC2034,SC2317,SC2329 # Not every defect needs all of the helpers.";
    format!("#!/usr/bin/env bash\n{}{unused}\n", comments.join("#\n"))
}

fn shell(number: u32, step: &Step) -> String {
    let mut lines = vec![format!("step {}", word(&format!("{number}. {}", step.say)))];
    lines.extend(step.key.iter().map(|variable| format!("key=${variable}")));
    if !step.look.is_empty() {
        let fields: Vec<_> = step
            .look
            .iter()
            .map(|name| format!("\"{name}\": {}", FieldSelector::parse(name).jq()))
            .collect();
        lines.push(format!("look='{{{}}}'", fields.join(", ")));
    }
    let body = step.body.as_ref().map(|body| format!(" {}", word(&body.to_string())));
    let request = format!("{} {}{}", step.method, word(&step.path), body.unwrap_or_default());
    let until = format!("until=({})", words(&step.until));
    lines.extend(match step.patience {
        _ if step.until.is_empty() => vec![format!("send {request}")],
        Patience::Task => vec![
            format!("{until} tries={} pause=2", Settings::DEFAULT_WAIT.as_secs() / 2),
            format!("send {request}"),
            r#"require "${until[@]}""#.to_owned(),
        ],
        Patience::Lag => vec![format!("{until} tries=6 pause=1"), format!("send {request}")],
        Patience::Burst => vec![
            format!("{until} tries={} wave={}", Patience::BURST, Patience::WAVE),
            format!("burst {request}"),
        ],
    });
    lines.push(match (&step.defective[..], &step.require[..]) {
        ([], []) => "require '2*'".to_owned(),
        ([], required) => format!("require {}", words(required)),
        (defective, _) => format!("judge {} -- {}", words(defective), words(&step.conforming)),
    });
    lines.extend(step.keep.iter().map(|(variable, field)| format!("{variable}=$(field {field})")));
    if step.control {
        format!("\nif [[ -n $controlled ]]; then\n  {}\nfi\n", lines.join("\n  "))
    } else {
        format!("\n{}\n", lines.join("\n"))
    }
}

/// One shell word, in which only the step's variables expand.
fn word(text: &str) -> String {
    if text.contains(['"', '\\', '`']) {
        format!("'{}'", substitute(&text.replace('\'', r"'\''"), |name| format!("'\"${name}\"'")))
    } else {
        format!("\"{text}\"")
    }
}

fn words(texts: &[String]) -> String {
    texts.iter().map(|text| word(text)).collect::<Vec<_>>().join(" ")
}
