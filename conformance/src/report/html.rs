//! One HTML file that needs nothing else. It reads without its script, which only filters, copies and saves.

use std::collections::HashMap;

use askama::Template;

use super::compliance::{self, AreaCompliance};
use super::json_text::formatted;
use super::marked::MarkedAnswer;
use super::text::count;
use super::{RunView, conversation, defects};
use crate::outcome::{CheckResult, Mismatch, Verdict, WINDOWS};

/// The order in which checks are listed: what needs attention comes first.
const BY_URGENCY: [Verdict; 5] =
    [Verdict::Fail, Verdict::Error, Verdict::Inconclusive, Verdict::Skip, Verdict::Pass];

/// What a reader can take away from the page.
#[derive(Default)]
pub struct Offers {
    /// The middle of every script, which the page holds once.
    pub prelude: &'static str,
    /// By the id of a check and the index of its mismatch.
    pub by_mismatch: HashMap<(String, usize), Offer>,
}

pub struct Offer {
    /// What stands before the prelude and after it. None if the failure has no steps.
    pub script: Option<(String, String)>,
    pub bug_report: String,
}

#[derive(Template)]
#[template(path = "report/page.html")]
struct HtmlPage<'a> {
    view: &'a RunView,
    offers: &'a Offers,
    areas: Vec<AreaCompliance<'a>>,
    checks: Vec<&'a CheckResult>,
}

impl HtmlPage<'_> {
    fn offer(&self, check: &CheckResult, mismatch: &usize) -> Option<&Offer> {
        self.offers.by_mismatch.get(&(check.id.clone(), *mismatch))
    }
}

pub fn render(view: &RunView, offers: &Offers) -> askama::Result<String> {
    let mut checks: Vec<_> = view.run.checks.iter().collect();
    checks.sort_by_key(|check| {
        let urgency = BY_URGENCY.iter().position(|each| *each == check.verdict);
        (urgency, view.diagnosis.hidden_by(check).is_some(), !check.has_new_deviation())
    });
    Ok(HtmlPage { view, offers, areas: compliance::by_area(view), checks }.render()? + "\n")
}

fn marked(mismatch: &Mismatch) -> Option<MarkedAnswer> {
    MarkedAnswer::of(mismatch, formatted)
}

/// The words that a filter can match in a check.
fn terms(view: &RunView, check: &CheckResult) -> String {
    let hiding = view.diagnosis.hidden_by(check).map(|it| format!("hidden-by:{}", it.clause));
    let named = [&check.clauses, &check.looks_for, &check.defects].into_iter().flatten().cloned();
    let tags = check.tags.iter().map(|tag| format!("tag:{tag}"));
    named
        .chain(tags)
        .chain(hiding)
        .chain([check.id.clone(), check.title.clone()])
        .collect::<Vec<_>>()
        .join(" ")
}
