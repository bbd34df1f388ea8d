//! What the model's calls of `deliver` leave behind.

use crate::checks::prelude::*;
use crate::checks::scenarios::{DELIVERIES, Delivery, TaskWithDeliveries, TaskWithEvents, call};
use crate::oracle::DELIVERABLE_KINDS;

pub const UNRECORDED: &str = "inline-delivery-unrecorded";
pub const KIND_DROPPED: &str = "deliverable-kind-dropped";

pub fn checks() -> Vec<Check> {
    let of_manifests = [
        Check::new(
            "deliverables/inline/final",
            "A manifest has the `final` that the model passed",
            ["DELIV-8"],
            finality,
        ),
        Check::new(
            "deliverables/model-kind/chosen",
            "A manifest has the kind that the model chose",
            ["DELIV-9"],
            chosen,
        )
        .recognises(KIND_DROPPED),
        Check::new(
            "deliverables/model-kind/unnamed",
            "A delivery with no kind is `other`",
            ["DELIV-9"],
            unnamed,
        ),
        Check::new(
            "deliverables/model-kind/unknown",
            "A delivery of an unknown kind is `other`, and the model is told",
            ["DELIV-9"],
            unknown,
        )
        .hidden_by(KIND_DROPPED),
    ];
    let mut checks = vec![
        Check::new(
            "deliverables/inline/logged",
            "An inline delivery is logged as `delivered`",
            ["DELIV-8"],
            logged,
        )
        .uses(&DELIVERIES),
        Check::new(
            "deliverables/inline/listed",
            "An inline delivery is listed",
            ["DELIV-8"],
            listed,
        )
        .recognises(UNRECORDED)
        .uses(&DELIVERIES),
    ];
    checks.extend(of_manifests.map(|check| check.hidden_by(UNRECORDED).uses(&DELIVERIES)));
    checks.push(
        Check::new(
            "deliverables/model-kind/all-nine",
            "The model can choose each of the nine kinds",
            ["DELIV-9"],
            all_nine,
        )
        .recognises(KIND_DROPPED)
        .hidden_by(UNRECORDED)
        .model_tasks(1),
    );
    checks
}

async fn logged(cx: Cx) -> Checked {
    let delivered = cx.shared(&DELIVERIES)?;
    // A real model may botch a call, and that one is rightly refused.
    let is_sound = |passed: &Observed| passed.at("text").text().is_ok_and(|text| !text.is_empty());
    let sound = delivered.deliveries(is_sound).map_or(0, |deliveries| deliveries.len());
    let least = sound.max(delivered.manifests.len());
    if least == 0 {
        delivered.job.first("delivered")?;
    }

    cx.expect(delivered.job.count("delivered")).is_at_least(least as i64);
    Ok(())
}

async fn listed(cx: Cx) -> Checked {
    let delivered = cx.shared(&DELIVERIES)?;
    delivered.job.first("delivered")?;
    let (logged, listed) = (delivered.job.events("delivered").len(), delivered.manifests.len());

    cx.measure(UNRECORDED, "inline deliveries", format!("{logged} logged, {listed} listed"));
    cx.expect(&delivered.count).is_at_least(logged as i64).defect(UNRECORDED, listed == 0);
    Ok(())
}

/// What the model passed beside the manifest, for each such call that is listed.
pub fn recorded(
    delivered: &TaskWithDeliveries,
    wanted: impl Fn(&Observed) -> bool,
) -> Result<Vec<(Observed, Observed)>, Stop> {
    let deliveries = delivered.deliveries(wanted)?.into_iter();
    Ok(deliveries.filter_map(|Delivery { passed, manifest }| Some((passed, manifest?))).collect())
}

async fn finality(cx: Cx) -> Checked {
    for (passed, manifest) in
        recorded(&*cx.shared(&DELIVERIES)?, |passed| passed.at("final").value().is_boolean())?
    {
        cx.expect(manifest.at("final")).is(passed.at("final"));
    }
    Ok(())
}

fn has_known_kind(passed: &Observed) -> bool {
    DELIVERABLE_KINDS.iter().any(|kind| passed.at("kind").is(*kind))
}

pub fn expect_chosen_kinds(cx: &Cx, delivered: &TaskWithDeliveries) -> Checked {
    let all_other = delivered.manifests.iter().all(|manifest| manifest.at("kind").is("other"));
    for (passed, manifest) in recorded(delivered, has_known_kind)? {
        cx.expect(manifest.at("kind")).is(passed.at("kind")).defect(KIND_DROPPED, all_other);
    }
    Ok(())
}

async fn chosen(cx: Cx) -> Checked {
    let delivered = cx.shared(&DELIVERIES)?;

    for (passed, manifest) in recorded(&delivered, has_known_kind)? {
        cx.measure(
            KIND_DROPPED,
            &format!("delivered as {}", passed.at("kind")),
            manifest.at("kind"),
        );
    }
    expect_chosen_kinds(&cx, &delivered)
}

async fn all_nine(cx: Cx) -> Checked {
    let agent = cx.agent(json!({})).await?;
    let deliveries = DELIVERABLE_KINDS
        .map(|kind| json!({"title": kind, "text": kind, "kind": kind, "final": false}));
    let words = format!(
        "Call the deliver tool nine times, five at most in a turn, with exactly these arguments: {}.",
        Value::from(&deliveries[..])
    );
    let calls = deliveries.map(|arguments| call("deliver", arguments));

    let job = TaskWithEvents::on(
        &agent,
        scripted(&words, json!([{"calls": calls[..5]}, {"calls": calls[5..]}])),
    )
    .await?;

    let delivered = TaskWithDeliveries::after(&cx, &agent, job).await?;
    expect_chosen_kinds(&cx, &delivered)?;
    let passed = recorded(&delivered, has_known_kind)?;
    match DELIVERABLE_KINDS
        .iter()
        .find(|kind| !passed.iter().any(|(passed, _)| passed.at("kind").is(**kind)))
    {
        Some(kind) => Err(Stop::inconclusive(format!("no delivery of the kind {kind} is listed"))),
        None => Ok(()),
    }
}

async fn unnamed(cx: Cx) -> Checked {
    for (_, manifest) in
        recorded(&*cx.shared(&DELIVERIES)?, |passed| passed.at("kind").is(Value::Null))?
    {
        cx.expect(manifest.at("kind")).is("other");
    }
    Ok(())
}

async fn unknown(cx: Cx) -> Checked {
    let delivered = cx.shared(&DELIVERIES)?;
    let results = delivered.job.derive("the tool results", delivered.job.events("tool_result"));

    let is_unknown =
        |passed: &Observed| passed.at("kind").text().is_ok() && !has_known_kind(passed);
    for (passed, manifest) in recorded(&delivered, is_unknown)? {
        cx.expect(manifest.at("kind")).is("other");
        // The log may hold only a digest of what the model was told, so the word's absence proves nothing.
        cx.expect(&results).mentions(passed.at("kind").text()?).or_warn();
    }
    Ok(())
}
