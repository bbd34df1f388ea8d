//! A check, a clause or a defect, described on a terminal.

use agents_fixtures::{Clause, Defect};
use strum::IntoEnumIterator;

use super::evidence::clause_name;
use super::style::{BOLD, TerminalText, paint};
use super::text::count;
use crate::checks::{Check, catalogue};
use crate::setup::Need;

pub fn check(check: &Check) -> String {
    let mut screen = titled("CHECK", &check.id, &check.title);
    quote(&mut screen, &check.clauses);
    let needs = Need::iter().filter(|need| check.has_need(*need)).map(|need| need.to_string());
    screen.prose("needs", &needs.collect::<Vec<_>>().join(", "));
    screen.prose("costs", &cost(check));
    screen.prose("tags", &check.tags().join(", "));
    screen.prose("recognises", &check.recognises.join(", "));
    screen.prose("hidden by", &check.hidden_by.join(", "));
    screen.field("run it", format!("agents-conformance check --only {} --url URL", check.id));
    screen.finish()
}

pub fn clause(clause: &Clause) -> String {
    let mut screen = titled("CLAUSE", &clause.id, &clause.title);
    screen.prose(if clause.is_documented() { "documented" } else { "our choice" }, &clause.text);
    screen.prose("our choice", clause.our_choice.as_deref().unwrap_or_default());
    if let Some(page) = &clause.source {
        source(&mut screen, page);
    }
    let breaks = |defect: &&Defect| {
        defect.breaks.iter().chain(&defect.also_breaks).any(|id| *id == clause.id)
    };
    let defects: Vec<_> =
        agents_fixtures::defects().iter().filter(breaks).map(|defect| &*defect.id).collect();
    screen.prose("broken by", &defects.join(", "));
    if !clause.is_documented() {
        screen.prose(
            "not checked",
            "The vendor is silent on this, so no deployment is failed for it.",
        );
    }
    checks(&mut screen, |check| check.clauses.contains(&clause.id));
    screen.finish()
}

pub fn defect(defect: &Defect) -> String {
    let mut screen = titled("DEFECT", &defect.id, &defect.title);
    quote(&mut screen, &defect.breaks);
    screen.prose("vendor saw", &defect.measured);
    screen.prose("note", defect.note.as_deref().unwrap_or_default());
    source(&mut screen, &defect.source);
    let also: Vec<_> = defect.also_breaks.iter().map(|id| clause_name(id)).collect();
    screen.prose("also breaks", &also.join(", "));
    screen.prose("to replay", &defect.replay);
    screen.prose("hides", &defect.hides.join(", "));
    screen.prose("excludes", &defect.conflicts_with.join(", "));
    let state = if defect.staging {
        "Reported of staging, and part of --profile staging."
    } else {
        "Fixed by the vendor."
    };
    screen.prose("state", state);
    checks(&mut screen, |check| check.recognises.contains(&&*defect.id));
    screen.field("see it", format!("agents-conformance repro {}", defect.id));
    screen.finish()
}

fn titled(kind: &str, id: &str, title: &str) -> TerminalText {
    let mut screen = TerminalText::default();
    screen.line(format!("{kind} {}  {title}", paint(BOLD, id)));
    screen
}

fn quote(screen: &mut TerminalText, clauses: &[String]) {
    for clause in clauses.iter().filter_map(|id| agents_fixtures::clause(id)) {
        screen.prose(&clause.id, &clause.text);
    }
}

fn source(screen: &mut TerminalText, page: &str) {
    if let Some(page) = agents_fixtures::page(page) {
        screen.field("source", &page.url);
    }
}

fn checks(screen: &mut TerminalText, applies: impl Fn(&Check) -> bool) {
    let ids: Vec<_> =
        catalogue().iter().filter(|check| applies(check)).map(|check| &*check.id).collect();
    screen.prose("checked by", &ids.join(", "));
}

fn cost(check: &Check) -> String {
    let tasks = check.all_requirements().map(|needed| needed.model_tasks).sum::<u64>();
    let risky = check.all_requirements().map(|needed| needed.risky_tasks).sum::<u64>();
    let shared = tasks - check.requirements.model_tasks;
    let mut parts = vec![if tasks == 0 {
        "no model task".to_owned()
    } else {
        count(tasks as usize, "model task")
    }];
    parts.extend((shared > 0).then(|| format!("{shared} shared with other checks")));
    parts.extend((risky > 0).then(|| format!("up to {risky} more on a broken deployment")));
    parts.join("; ")
}
