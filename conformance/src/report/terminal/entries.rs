//! What a run has to say, most urgent first: each finding, each reason for reaching no verdict, and each warning.

use anstyle::Style;

use crate::outcome::{CheckResult, RunFinding, Verdict};
use crate::report::defects::{self, DefectEvidence};
use crate::report::style::{self, BAD, BOLD, DOUBT, TerminalText, WIDTH, paint};
use crate::report::text::{clip, count, short_ids, some_of};
use crate::report::view::NoVerdictGroup;
use crate::report::{RunView, conversation, evidence};

const REASON_LIMIT: usize = 400;
/// Two lines of a paragraph.
const BRIEF_REASON_LIMIT: usize = 160;

pub struct Entry {
    pub brief: String,
    pub full: TerminalText,
    /// Whether one line would leave the reader with nothing to act on.
    pub needs_room: bool,
}

pub fn of_run(view: &RunView, is_verbose: bool) -> Vec<Entry> {
    let writer = EntryWriter { is_verbose };
    let found = defects::found(&view.run);
    let findings = view.findings().filter_map(|(finding, check)| match &finding.defect {
        None => Some(writer.new_deviation(finding, check)),
        Some(id) => Some(writer.defect(found.iter().find(|seen| seen.defect.id == *id)?, finding)),
    });
    // The conclusion counts the skips, and says what would lift them.
    let mut unsettled = view.unsettled();
    unsettled.retain(|group| is_verbose || group.verdict != Verdict::Skip);
    let mut entries: Vec<_> =
        findings.chain(unsettled.iter().map(|it| writer.unsettled(it))).collect();
    for (check, warning) in view.warnings() {
        entries.push(writer.remark(("WARNING", check), ("because", warning)));
    }
    match &view.run.retries[..] {
        [first, _, ..] if !is_verbose => {
            let times = count(view.run.retries.len(), "time");
            let words = format!("{}, after {}", first.subject, first.error);
            entries.push(writer.remark(("RETRIED", &times), ("first", &words)));
        }
        all => entries.extend(
            all.iter().map(|it| writer.remark(("RETRIED", &it.subject), ("after", &it.error))),
        ),
    }
    entries
}

impl Entry {
    /// The heading is `kind name  title`. On one line, `gist` stands in for the title.
    fn new((style, kind): (Style, &str), name: &str, title: &str, gist: &str) -> Self {
        let name = clip(name, WIDTH / 2);
        let room = WIDTH - kind.len() - name.chars().count() - 4;
        let start = format!("{} {}", paint(style, kind), paint(BOLD, name));
        let mut full = TerminalText::default();
        full.line(format!("{start}  {}", clip(title, room)));
        let brief = format!("{start}  {}", clip(&short_ids(gist), room));
        Self { brief, full, needs_room: false }
    }
}

struct EntryWriter {
    is_verbose: bool,
}

impl EntryWriter {
    fn new_deviation(&self, finding: &RunFinding, check: &CheckResult) -> Entry {
        let (mismatch, clause) =
            (&check.mismatches[finding.mismatch], agents_fixtures::clause(&finding.clause));
        let gist = format!("{}: {}: got {}", check.id, mismatch.subject, mismatch.actual);
        let title = clause.map_or("", |clause| &clause.title);
        let mut entry = Entry::new((BAD, "NEW DEVIATION"), &finding.clause, title, &gist);
        entry.full.prose("contract", &self.reason(clause.map_or("", |clause| &clause.text)));
        self.evidence(&mut entry.full, check, finding.mismatch);
        self.checks(&mut entry.full, "hides", &finding.hides);
        Entry { needs_room: true, ..entry }
    }

    fn defect(&self, seen: &DefectEvidence, finding: &RunFinding) -> Entry {
        let defect = seen.defect;
        let mut entry = Entry::new((BAD, "DEFECT"), &defect.id, &defect.title, &defect.title);
        entry.full.prose("vendor saw", &defect.measured);
        entry.full.prose("we saw", &clip(&short_ids(&seen.figures.join("; ")), REASON_LIMIT));
        if let Some(check) = seen.checks.iter().find(|check| check.id == finding.check) {
            self.evidence(&mut entry.full, check, finding.mismatch);
        }
        let others = finding.checks.iter().filter(|id| **id != finding.check);
        self.checks(&mut entry.full, "also fails", &others.collect::<Vec<_>>());
        self.checks(&mut entry.full, "hides", &finding.hides);
        entry
    }

    fn unsettled(&self, group: &NoVerdictGroup) -> Entry {
        let (kind, first) = (group.verdict.to_string().to_uppercase(), group.checks[0]);
        let is_alone = group.checks.len() == 1;
        let name = if is_alone { first.id.clone() } else { count(group.checks.len(), "check") };
        let mut entry =
            Entry::new((style::of_verdict(group.verdict), &kind), &name, "", group.reason);
        entry.full.prose("because", &self.reason(group.reason));
        for (label, words) in conversation::of_check(first) {
            entry.full.prose(label, &self.reason(&words));
        }
        let ids: Vec<_> = group.checks.iter().filter(|_| !is_alone).map(|it| &it.id).collect();
        self.checks(&mut entry.full, "checks", &ids);
        Entry { needs_room: true, ..entry }
    }

    fn remark(&self, (kind, name): (&str, &str), (label, words): (&str, &str)) -> Entry {
        let mut entry = Entry::new((DOUBT, kind), name, "", words);
        entry.full.prose(label, &self.reason(words));
        entry
    }

    fn evidence(&self, screen: &mut TerminalText, check: &CheckResult, mismatch: usize) {
        screen.field("check", &check.id);
        let lines = match self.is_verbose {
            true => evidence::of_check(check, mismatch),
            false => evidence::in_brief(&check.mismatches[mismatch]),
        };
        for (label, value) in lines {
            match label {
                evidence::POINTER => screen.field(label, paint(BAD, value)),
                _ => screen.field(label, value),
            }
        }
    }

    fn checks(&self, screen: &mut TerminalText, label: &str, ids: &[impl AsRef<str>]) {
        let room = if self.is_verbose { usize::MAX } else { style::VALUE_WIDTH };
        screen.prose(label, &some_of(ids, room));
    }

    fn reason(&self, words: &str) -> String {
        clip(&short_ids(words), if self.is_verbose { REASON_LIMIT } else { BRIEF_REASON_LIMIT })
    }
}
