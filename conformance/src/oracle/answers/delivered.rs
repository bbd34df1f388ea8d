//! What the model delivered, by the log, against the list of deliverables.

use std::collections::HashMap;

use super::case::Case;
use super::event::Event;
use crate::oracle::json::{hash, instant};
use crate::oracle::state::{DeliverableTraits, LoggedDelivery, MAX_RECORDS};
use crate::outcome::HarmKind;

pub fn read_event(case: &mut Case, event: &Event) {
    let ending = event.task.and_then(|id| case.agent.board.tasks.get(id)?.ending.as_ref());
    let shown = case.known_since(instant(&event.record["at"]));
    let shown =
        ending.filter(|_| case.world.is_shared).map_or(shown, |ending| ending.at.min(shown));
    let (traits, manifests) =
        (DeliverableTraits::of(event.data, event.task), &mut case.agent.manifests);
    if manifests.delivered.len() < MAX_RECORDS {
        let is_inline = manifests.last_call_was_inline;
        manifests.delivered.insert(event.seq, LoggedDelivery { shown, traits, is_inline });
    }
}

/// Expects one for each delivery from before the last reading of the whole list.
pub fn expect_manifests(case: &mut Case) {
    let Case { world, agent, exchange, judge } = case;
    let manifests = &agent.manifests;
    let Some(began) = manifests.listed_whole.filter(|_| manifests.known.len() < MAX_RECORDS) else {
        return;
    };
    let settled = began.saturating_sub(exchange.lag);
    let owed: Vec<_> = manifests.delivered.values().filter(|it| it.shown <= settled).collect();
    if owed.is_empty() {
        return;
    }
    let unposted = manifests.known.values().filter(|known| known.task.is_none());
    let by_id: HashMap<_, _> = unposted.map(|known| (known.traits.id, &known.traits)).collect();
    let (mut listed, mut has_the_signature) =
        (by_id.len(), by_id.len() <= manifests.open_creations);
    // There, a manifest that another client posted looks like one of the model's, and a count would let it stand in.
    if world.is_shared {
        let is_listed = |traits: &DeliverableTraits| {
            by_id.contains_key(&traits.id)
                || by_id.values().any(|known| traits.may_be_those_of(known))
        };
        listed = listed.min(owed.iter().filter(|it| is_listed(&it.traits)).count());
        has_the_signature =
            !owed.iter().any(|it| it.is_inline && by_id.contains_key(&it.traits.id));
        let kinds = owed.iter().filter_map(|it| it.traits.kind.zip(by_id.get(&it.traits.id)?.kind));
        for (given, shown) in kinds {
            let expected = format_args!("{given:?}, as its `delivered` event says");
            let ruling = judge.whole(
                "DELIV-9",
                ("the kind of the model's deliverable", shown),
                given == shown,
                expected,
            );
            ruling.defect("deliverable-kind-dropped", shown == "other");
        }
    }
    let expected = format_args!("at least {}, one for each `delivered` event", owed.len());
    let ruling = judge.whole(
        "DELIV-8",
        ("the model's deliverables", listed),
        listed >= owed.len(),
        expected,
    );
    ruling.defect("inline-delivery-unrecorded", has_the_signature);
    for number in 0..owed.len().saturating_sub(listed) {
        judge.harm(HarmKind::DeliveryNotListed, hash(&(&agent.id, number)), 0);
    }
}
