//! The last lines of the report: the verdict, what it rests on, and what to run next.

use crate::outcome::{CheckResult, Verdict};
use crate::report::invocation::{option, quoted, runs_alone, words};
use crate::report::style::{self, TerminalText, VALUE_WIDTH, paint};
use crate::report::text::{clip, visible};
use crate::report::{Invocation, RunView, kept};

const LEFTOVERS_SHOWN: usize = 3;
const LEFTOVER_LIMIT: usize = 400;

pub fn write(screen: &mut TerminalText, view: &RunView, invocation: &Invocation) {
    let (run, is_verbose) = (&view.run, invocation.is_verbose);
    let headline =
        paint(style::of_verdict(view.run.exit_status.tone()), view.headline().to_uppercase());
    screen.line(format!("{headline}  {}", view.summary()));
    screen.prose("clauses", &view.coverage.summary());
    let widenings = view.coverage.widenings.iter().take(if is_verbose { usize::MAX } else { 1 });
    for (index, widening) in widenings.enumerate() {
        let gain =
            clip(&widening.describe(), if is_verbose { usize::MAX } else { VALUE_WIDTH - 1 });
        screen.prose(if index == 0 { "to widen" } else { "" }, &gain);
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
    if !run.kept.is_empty() {
        kept::list(screen, &run.kept, invocation);
    } else if run.options.keep && !invocation.has_a_url {
        screen.field("kept", "nothing, since the deployment ended with the run: pass --url");
    }
    if !(run.leftovers.is_empty() && run.kept.is_empty()) && invocation.has_a_url {
        screen.field("to delete", kept::deletion(&run.run_id, invocation));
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
    let run = &view.run;
    let in_full = |check: &CheckResult| {
        let tells_more = !invocation.is_verbose && !run.interrupted;
        Vec::from_iter(tells_more.then(|| ("next", invocation.again(run, &check.id, "-v"))))
    };
    let repro = |subject: &str, options: &str| match invocation.has_a_url {
        true => invocation.spending(&words(&["repro", &quoted(subject), options]), ""),
        false => words(&["agents-conformance repro", &quoted(subject), options]),
    };
    let Some((finding, check)) = view.findings().next() else {
        let unsettled = view.unsettled().into_iter().find(|group| group.verdict != Verdict::Skip);
        return unsettled.map(|group| in_full(group.checks[0])).unwrap_or_default();
    };
    match (&finding.defect, &invocation.json_report) {
        (Some(defect), _) if invocation.has_a_url => vec![("next", repro(defect, ""))],
        (Some(_), _) => in_full(check),
        (None, _) if check.mismatches[finding.mismatch].steps.is_empty() => in_full(check),
        (None, Some(report)) => {
            let number = (check.mismatches.len() > 1).then_some(finding.mismatch + 1);
            let options = words(&[&option("report", [report]), &option("finding", number)]);
            vec![("next", repro(&check.id, &options))]
        }
        (None, None) => {
            // To run one of the oracle's checks again takes the whole run, and all that it cost.
            let mut showing = [&check.id].into_iter().chain(&finding.checks);
            let id = showing.find(|id| runs_alone(id)).unwrap_or(&check.id);
            let report = [format!("{}.json", id.replace('/', "-"))];
            vec![
                ("next", invocation.again(run, id, &option("json", &report))),
                ("then", repro(id, &option("report", &report))),
            ]
        }
    }
}
