//! Steps that fill a child project with agents of several kinds, and then make room in it.

use agents_fixtures::Step;
use serde_json::json;

use super::draft::{Draft, StepBuilder};
use super::{agents, arrange, roster, tenants};

/// The documented default. Under another limit the oracle expects other answers.
const MOST_AGENTS: usize = 25;

fn creation(draft: &Draft, races: bool) -> Step {
    let budget = json!({"cap_micro_usd": 1_000, "max_task_micro_usd": 1_000, "period": "total"});
    let body = json!({"name": "$name", "model": "$model", "budget": budget});
    Step { races, ..draft.step_in(true, "POST", "Create an agent.").body(body) }
}

/// Each kind of agent takes one place while it exists, and gives it back once, however often it is deleted.
pub fn fill(draft: &mut Draft) {
    tenants::enter_a_new_project(draft);
    let kinds = [arrange::done, arrange::braked, arrange::with_a_queue, arrange::waiting];
    kinds.iter().for_each(|arrange| arrange(draft));
    roster::read_status(draft);
    agents::create_wrongly(draft);
    // The last three race for two places.
    for number in kinds.len()..=MOST_AGENTS {
        draft.add(creation(draft, number > MOST_AGENTS - 2));
    }
    for index in draft.dice.shuffled(draft.living()).into_iter().skip(1) {
        draft.current = index;
        roster::delete(draft);
        draft.add(draft.step("DELETE", "Delete the agent again."));
        // The oracle allows for a count that trails.
        draft.add(Step { waits_out_lag: true, ..creation(draft, false) });
        draft.add(creation(draft, false));
    }
    draft.current = draft.living()[0];
}
