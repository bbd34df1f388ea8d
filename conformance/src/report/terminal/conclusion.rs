//! The last lines of the report: the verdict, what it rests on, and what to run next.

use crate::outcome::{ExitStatus, Verdict};
use crate::report::invocation::{option, quoted};
use crate::report::style::{self, TerminalText, VALUE_WIDTH, paint};
use crate::report::text::{clip, visible};
use crate::report::{Invocation, RunView};

const LEFTOVERS_SHOWN: usize = 3;
const LEFTOVER_LIMIT: usize = 400;

pub fn write(screen: &mut TerminalText, view: &RunView, invocation: &Invocation) {
    let (run, is_verbose) = (&view.run, invocation.is_verbose);
    let headline = paint(style::of_verdict(view.tone()), view.headline().to_uppercase());
    screen.line(format!("{headline}  {}", view.summary()));
    screen.prose("clauses", &view.coverage.summary());
    let widenings = view.coverage.widenings.iter().take(if is_verbose { usize::MAX } else { 1 });
    for (index, widening) in widenings.enumerate() {
        let words =
            clip(&widening.describe(), if is_verbose { usize::MAX } else { VALUE_WIDTH - 1 });
        screen.prose(if index == 0 { "to widen" } else { "" }, &words);
    }
    if run.count(Verdict::Pass) < run.checks.len() {
        screen.field("verdicts", view.verdicts());
    }
    facts(screen, view, is_verbose);

    let shown = if is_verbose { usize::MAX } else { LEFTOVERS_SHOWN };
    for leftover in run.leftovers.iter().take(shown) {
        screen.field("left behind", clip(leftover, LEFTOVER_LIMIT));
    }
    if let Some(more @ 1..) = run.leftovers.len().checked_sub(shown) {
        screen.field("", format!("and {more} more, which -v shows"));
    }
    if !run.leftovers.is_empty() && invocation.has_a_url {
        let cleanup = invocation.on_deployment(&format!("cleanup --run {}", quoted(&run.run_id)));
        screen.field("to delete", visible(&cleanup));
    }
    for (label, command) in next_steps(view, invocation) {
        screen.field(label, visible(&command));
    }
}

/// In a summary, what the run cost shares one line, and what the user has just typed is left out.
fn facts(screen: &mut TerminalText, view: &RunView, is_verbose: bool) {
    let mut cost = Vec::new();
    for (label, value) in view.facts() {
        match label {
            _ if is_verbose => screen.field(&label.to_lowercase(), value),
            "Only" | "Left out" | "Retries" => {}
            "Requests" => cost.push(value.replacen(" sent", " requests", 1)),
            "Spent" | "Presumed" => cost.push(value),
            _ => screen.field(&label.to_lowercase(), value),
        }
    }
    screen.prose("cost", &cost.join("; "));
}

fn next_steps(view: &RunView, invocation: &Invocation) -> Vec<(&'static str, String)> {
    if view.run.exit_status == ExitStatus::Conforms {
        return Vec::new();
    }
    let Some((finding, check)) = view.findings().next() else {
        let unsettled = view.unsettled().into_iter().find(|group| group.verdict != Verdict::Skip);
        let again = unsettled.map(|group| invocation.again(&view.run, &group.checks[0].id, "-v"));
        return Vec::from_iter(again.filter(|_| !view.run.interrupted).map(|it| ("next", it)));
    };
    // A reproduction makes agents, which is the last thing to suggest for production.
    if view.run.audit.is_some() {
        let again = || ("next", invocation.again(&view.run, &check.id, "-v"));
        return Vec::from_iter((!invocation.is_verbose).then(again));
    }
    let repro = |subject: String| match invocation.has_a_url {
        true => invocation.spending(&format!("repro {subject}"), ""),
        false => format!("agents-conformance repro {subject}"),
    };
    match (&finding.defect, &invocation.json_report) {
        (Some(defect), _) if invocation.has_a_url => vec![("next", repro(quoted(defect)))],
        (Some(_), _) => vec![("next", invocation.again(&view.run, &check.id, "-v"))],
        (None, Some(report)) => {
            let number =
                (finding.mismatch > 0).then(|| format!(" --finding {}", finding.mismatch + 1));
            let (id, report) = (quoted(&check.id), option("report", [report]));
            vec![("next", repro(format!("{id} {report}{}", number.unwrap_or_default())))]
        }
        (None, None) => {
            let report = quoted(&format!("{}.json", check.id.replace('/', "-")));
            vec![
                ("next", invocation.again(&view.run, &check.id, &format!("--json {report}"))),
                ("then", repro(format!("{} --report {report}", quoted(&check.id)))),
            ]
        }
    }
}
