//! Lists what `--keep` left, with the commands that inspect it and delete it.

use super::Invocation;
use super::invocation::{option, quoted, words};
use super::style::{DIM, TerminalText, VALUE_WIDTH, paint};
use super::text::{count, some_of, visible};
use crate::outcome::Kept;

const AGENTS_SHOWN: usize = 3;

/// For a command that prints no report.
pub fn text(kept: &[Kept], run_id: &str, invocation: Invocation) -> String {
    let invocation = &Invocation { is_verbose: true, ..invocation };
    let mut screen = TerminalText::default();
    if !kept.is_empty() {
        list(&mut screen, kept, invocation);
        screen.field("to delete", deletion(run_id, invocation));
    }
    screen.finish()
}

pub(super) fn list(screen: &mut TerminalText, kept: &[Kept], invocation: &Invocation) {
    let kinds = kept.chunk_by(|one, next| one.kind == next.kind);
    let counts: Vec<_> = kinds.map(|same| count(same.len(), &same[0].kind)).collect();
    screen.prose("kept", &counts.join(", "));
    let agents: Vec<_> = kept.iter().filter(|kept| kept.is_agent()).collect();
    let shown = if invocation.is_verbose { agents.len() } else { AGENTS_SHOWN };
    for (index, agent) in agents.iter().take(shown).enumerate() {
        // A run that was given a child project made everything there.
        let project = agent.user_id.iter().filter(|_| !invocation.target.contains("--user-id"));
        let arguments = words(&["inspect", &quoted(&agent.id), &option("user-id", project)]);
        let label = if index == 0 { "to inspect" } else { "" };
        screen.field(label, visible(&invocation.on_deployment(&arguments)));
        if !agent.checks.is_empty() {
            screen
                .field("", paint(DIM, format!("  of {}", some_of(&agent.checks, VALUE_WIDTH - 5))));
        }
    }
    if let Some(more @ 1..) = agents.len().checked_sub(shown) {
        screen.field("", format!("and {more} more, which -v shows"));
    }
}

/// The command that deletes all that the run made.
pub(super) fn deletion(run_id: &str, invocation: &Invocation) -> String {
    visible(&invocation.on_deployment(&format!("cleanup --run {}", quoted(run_id))))
}
