//! A run that is safe to print, and the wording that the formats share.

use serde_json::Value;
use strum::IntoEnumIterator;

use super::coverage::Coverage;
use super::text::{count, visible};
use crate::outcome::{
    CallCounts, CheckResult, Diagnosis, Difference, ExitStatus, Exploration, Run, RunFinding,
    TargetInfo, Verdict,
};

pub struct RunView {
    pub run: Run,
    pub coverage: Coverage,
    pub diagnosis: Diagnosis,
}

/// The checks that reached no verdict for one and the same reason.
pub struct NoVerdictGroup<'a> {
    pub verdict: Verdict,
    pub reason: &'a str,
    pub checks: Vec<&'a CheckResult>,
}

impl RunView {
    /// Goes through JSON, so that a field that is added to the model cannot be overlooked.
    pub fn of(run: &Run) -> serde_json::Result<Self> {
        let mut value = serde_json::to_value(run)?;
        make_visible(&mut value, "");
        let run = serde_json::from_value(value)?;
        Ok(Self { coverage: Coverage::of(&run), diagnosis: Diagnosis::of(&run), run })
    }

    pub fn headline(&self) -> &'static str {
        match (self.run.exit_status, self.run.baseline.is_some()) {
            (ExitStatus::Conforms, false) => "Conforms",
            (ExitStatus::Conforms, true) => "Matches the baseline",
            (ExitStatus::Failed, false) => "Does not conform",
            (ExitStatus::Failed, true) => "Differs from the baseline",
            (ExitStatus::NotEstablished | ExitStatus::Usage, _) => "Not established",
        }
    }

    pub fn totals(&self) -> Vec<(Verdict, usize)> {
        Verdict::iter().map(|verdict| (verdict, self.run.count(verdict))).collect()
    }

    /// Such as "7 pass, 3 fail; 2 of them hidden by another's failure".
    pub fn verdicts(&self) -> String {
        let totals = self.totals().into_iter().filter(|(_, number)| *number > 0);
        let totals: Vec<_> =
            totals.map(|(verdict, number)| format!("{number} {verdict}")).collect();
        match self.run.checks.iter().filter_map(|check| self.diagnosis.hidden_by(check)).count() {
            0 => totals.join(", "),
            hidden => {
                format!("{}; {hidden} of them hidden by another's failure", totals.join(", "))
            }
        }
    }

    /// Such as "2 of 3 checks passed. Found 1 documented defect and no new deviation."
    pub fn summary(&self) -> String {
        let run = &self.run;
        let some =
            |number, noun| if number == 0 { format!("no {noun}") } else { count(number, noun) };
        format!(
            "{}{} of {} passed. Found {} and {}.{}",
            if run.interrupted { "The run was interrupted. " } else { "" },
            run.count(Verdict::Pass),
            count(run.checks.len(), "check"),
            some(run.defects.len(), "documented defect"),
            some(self.diagnosis.new_deviations().count(), "new deviation"),
            if run.leftovers.is_empty() {
                ""
            } else {
                " Some of what the run made is left behind."
            },
        )
    }

    /// What was checked, how, and at what cost.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Run { target, options, spent_micro_usd: spent, .. } = &self.run;
        let started = self.run.started_at.format("%Y-%m-%d %H:%M UTC");
        let seconds = self.run.duration_ms as f64 / 1000.0;
        let facts = [
            ("Deployment", deployment(target)),
            ("Only", options.only.join(", ")),
            ("Left out", options.skip.join(", ")),
            (
                "Run",
                format!("{}, {started}, {seconds:.1} s", self.run.run_id)
                    .trim_start_matches(", ")
                    .to_owned(),
            ),
            ("Rerun", super::changes::rerun(&self.run)),
            ("Explored", self.run.exploration.as_ref().map(explored).unwrap_or_default()),
            ("Requests", requests(self.run.requests)),
            (
                "Retries",
                if self.run.retries.is_empty() {
                    String::new()
                } else {
                    self.run.retries.len().to_string()
                },
            ),
            ("Spent", spending(target, *spent, self.run.model_tasks)),
            ("Presumed", presumption(self.run.presumed_micro_usd)),
        ];
        let audited = self.run.audit.iter().flat_map(super::audit::facts);
        audited.chain(facts).filter(|(_, value)| !value.is_empty()).collect()
    }

    /// The baseline's reason, if it expects this check to end as it did.
    pub fn accepted(&self, check: &CheckResult) -> Option<&str> {
        let accepted = &self.run.baseline.as_ref()?.accepted;
        accepted.iter().find(|known| known.check == check.id).map(|known| known.reason.as_str())
    }

    pub fn differences(&self) -> &[Difference] {
        self.run.baseline.as_ref().map_or(&[], |review| &review.differences)
    }

    /// The findings that no baseline accepts, each with the check that shows it best.
    pub fn findings(&self) -> impl Iterator<Item = (&RunFinding, &CheckResult)> {
        self.diagnosis.findings.iter().filter_map(|finding| {
            let check = self.run.checks.iter().find(|check| check.id == finding.check)?;
            self.accepted(check).is_none().then_some((finding, check))
        })
    }

    /// The failures that no baseline accepts: new deviations first, as the ones that nobody has explained yet.
    pub fn failures(&self) -> Vec<&CheckResult> {
        let mut failures: Vec<_> = self.with_verdict(Verdict::Fail).collect();
        failures.sort_by_key(|check| !check.has_new_deviation());
        failures
    }

    pub fn unsettled(&self) -> Vec<NoVerdictGroup<'_>> {
        let mut groups: Vec<NoVerdictGroup> = Vec::new();
        for verdict in [Verdict::Error, Verdict::Inconclusive, Verdict::Skip] {
            for check in self.with_verdict(verdict) {
                let reason = check.reason.as_deref().unwrap_or_default();
                // Reasons that differ only in their ids are one.
                let is_alike = |group: &&mut NoVerdictGroup| {
                    group.verdict == verdict && without_ids(group.reason).eq(without_ids(reason))
                };
                match groups.iter_mut().find(is_alike) {
                    Some(group) => group.checks.push(check),
                    None => groups.push(NoVerdictGroup { verdict, reason, checks: vec![check] }),
                }
            }
        }
        groups
    }

    /// The errors after which a check was tried again.
    pub fn retries_of(&self, check: &CheckResult) -> impl Iterator<Item = &str> {
        self.run.retries.iter().filter(|retry| retry.subject == check.id).map(|retry| &*retry.error)
    }

    /// Each warning, after the id of its check.
    pub fn warnings(&self) -> Vec<(&str, &str)> {
        let checks = self.run.checks.iter();
        checks
            .flat_map(|check| {
                check.warnings.iter().map(|warning| (check.id.as_str(), warning.as_str()))
            })
            .collect()
    }

    /// Leaves out those that a baseline accepts, and those that a new deviation hides.
    fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &CheckResult> {
        let is_open = |check: &&CheckResult| {
            self.accepted(check).is_none() && self.diagnosis.hidden_by(check).is_none()
        };
        self.run.checks.iter().filter(move |check| check.verdict == verdict).filter(is_open)
    }
}

fn without_ids(text: &str) -> impl Iterator<Item = &str> {
    let is_an_id = |word: &&str| word.len() >= 16 && word.contains(|c: char| c.is_ascii_digit());
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).filter(move |it| !is_an_id(it))
}

/// Only a body keeps its line breaks. Every other text becomes one line.
fn make_visible(value: &mut Value, name: &str) {
    match value {
        Value::String(text) if name == "body" => {
            *text = text.lines().map(visible).collect::<Vec<_>>().join("\n")
        }
        Value::String(text) => *text = visible(text),
        Value::Array(items) => items.iter_mut().for_each(|item| make_visible(item, name)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| make_visible(field, name))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

pub(super) fn deployment(target: &TargetInfo) -> String {
    match &target.image {
        Some(image) => format!("the image {image}"),
        None if target.embedded => "the embedded reference server".to_owned(),
        None => target.url.clone(),
    }
}

pub(super) fn spending(target: &TargetInfo, micro_usd: u64, tasks: u64) -> String {
    let money = if target.simulated_model { "simulated USD" } else { "USD" };
    let tasks = count(tasks as usize, "task");
    format!("{}.{:06} {money} on {tasks}", micro_usd / 1_000_000, micro_usd % 1_000_000)
}

fn explored(covered: &Exploration) -> String {
    let reached = covered.routes.values().filter(|route| route.accepted + route.refused > 0);
    let shrinking = match covered.shrinking_requests {
        0 => String::new(),
        requests => format!("; {requests} requests to confirm and shrink"),
    };
    format!(
        "seed {}: {} over {} of {} routes, with {}, in {}; {}{shrinking}",
        covered.seed,
        count(covered.sequences as usize, "sequence"),
        reached.count(),
        covered.routes.len(),
        count(covered.races as usize, "race"),
        count(covered.child_projects, "child project"),
        if covered.ran_tasks { "tasks ran" } else { "no task ran" },
    )
}

fn presumption(micro_usd: u64) -> String {
    let words =
        || format!("{:.6} USD more, for calls whose cost never showed", micro_usd as f64 / 1e6);
    if micro_usd == 0 { String::new() } else { words() }
}

fn requests(CallCounts { sent, lost, throttled, unpaced }: CallCounts) -> String {
    let parts = [
        (sent, "sent"),
        (lost, "lost"),
        (throttled, "throttled"),
        (unpaced, "more to trip a rate limit"),
    ];
    let parts = parts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, what)| format!("{number} {what}"));
    parts.collect::<Vec<_>>().join(", ")
}
