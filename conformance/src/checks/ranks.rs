//! The checks that run first, so that a run which is cut short has said the most. Each list is also a tag.

use wildmatch::WildMatch;

use crate::client::Priority;

/// The four measurements of the vendor's staging that its owner leads with.
const HEADLINE: [&str; 4] = [
    "events/kind-filter",
    "budget/ceiling/enforced",
    "deliverables/final/text",
    "windows/matrix/*",
];

/// With those, the least that tells whether each documented defect is there.
const DEFECTS: [&str; 22] = [
    "access/sealed/other-in-path",
    "agents/patch/refuses/sandbox-workspace-id",
    "agents/patch/refuses/tool-string-browser",
    "agents/state/braked",
    "agents/wakes/armed",
    "budget/cap/first-task",
    "deliverables/inline/listed",
    "deliverables/model-kind/chosen",
    "deliverables/read/malformed-id",
    "errors/bad-cursor/agents",
    "errors/call-rate",
    "hooks/create/routable",
    "schedules/window/flex",
    "spend/meter/board",
    "tasks/body/refuses/mode-upper-case",
    "tasks/body/refuses/not-before-not-a-date",
    "tasks/body/refuses/priority-unknown",
    "tasks/idempotency/changed-text",
    "tasks/source/set-by-platform",
    "tools/offered/web-search",
    "windows/gate/flex",
    "windows/inherited/flex",
];

pub fn rank_of(id: &str) -> Priority {
    if HEADLINE.iter().any(|glob| WildMatch::new(glob).matches(id)) {
        Priority::Headline
    } else if DEFECTS.contains(&id) {
        Priority::Defects
    } else {
        Priority::Ordinary
    }
}
