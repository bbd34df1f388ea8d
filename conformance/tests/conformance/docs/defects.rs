use agents_fixtures::{Defect, defects};

use super::{clause_link, defect_link, list, page_link};

const INTRODUCTION: &str = "\
# The documented defects

Each of these is a way in which one of the vendor's own hosts has broken [the contract](contract.md), according to the
vendor's documentation. Every figure is the vendor's: this project has not been run against those hosts.

The reference server exhibits any of them with `--defect ID`, the harness names each one that it finds, and
[`repro ID`](reproduce-a-defect.md) shows one step by step.

Three things look like defects and are the contract: `alert_at` and `hard` have no effect (BUDGET-10), a braked task
never resumes (BUDGET-5), and `billed_credits` can be zero beside real spend (SPEND-3).
";

pub fn page() -> String {
    let group = |staging| {
        defects().iter().filter(|defect| defect.staging == staging).map(section).collect::<String>()
    };
    format!(
        "{INTRODUCTION}\n## Reported of staging\n\n`--profile staging` switches on all of these.\n{}\n\
         ## Fixed by the vendor\n\nThe harness guards against their return.\n{}",
        group(true),
        group(false)
    )
}

fn section(defect: &Defect) -> String {
    let facts = [
        ("Breaks", list(&defect.breaks, |id| clause_link(id))),
        ("Also breaks", list(&defect.also_breaks, |id| clause_link(id))),
        ("To replay", defect.replay.clone()),
        ("The vendor saw", format!("{} ({})", defect.measured, page_link(&defect.source))),
        ("Hides", list(&defect.hides, |id| defect_link(id))),
        ("Excludes", list(&defect.conflicts_with, |id| defect_link(id))),
        ("Note", defect.note.clone().unwrap_or_default()),
    ];
    let facts = facts
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(label, text)| format!("- **{label}:** {text}\n"));
    format!("\n### {}\n\n{}.\n\n{}", defect.id, defect.title, facts.collect::<String>())
}
