//! The documented kinds of event, and what each carries.

use crate::checks::prelude::*;
use crate::checks::reading::{count_of, of_kind, parts, token_counts};
use crate::checks::scenarios::{AGENT_WITH_HISTORY, DELIVERIES, task_of_history};

/// What `declared` holds, each with the words that its field might be named by.
const DECLARED: [(&str, &[&str]); 6] = [
    ("the build", &["build", "harness"]),
    ("the transport", &["transport"]),
    ("the strategy", &["strategy"]),
    ("the limits", &["limits"]),
    ("the grants", &["grant"]),
    ("a digest of the tool schemas", &["digest", "schema"]),
];

pub fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new(
            "events/kinds/envelope",
            "Every event has a `seq`, a `kind` and `data`",
            ["EVENT-8"],
            envelope,
        ),
        Check::new("events/kinds/declared", "`declared` describes the run", ["EVENT-8"], declared),
        Check::new(
            "events/kinds/boundaries",
            "`task_started` and `task_finished` enclose a task's turns",
            ["EVENT-8"],
            boundaries,
        ),
        Check::new(
            "events/kinds/text-delta",
            "`text_delta` carries `data.text`",
            ["EVENT-8"],
            text_delta,
        ),
        Check::new("events/kinds/token-counts", "`usage` carries token counts", ["EVENT-8"], usage),
    ];
    checks.extend(["turn_started", "tools_offered", "usage", "budget"].map(|kind| {
        Check::new(
            format!("events/kinds/each-turn-{}", kind.replace('_', "-")),
            format!("Each turn logs `{kind}`"),
            ["EVENT-8"],
            move |cx| each_turn(cx, kind),
        )
    }));
    let tools = Check::new(
        "events/kinds/tools",
        "`tool_call` carries `data.name`, and has a `tool_result`",
        ["EVENT-8"],
        tools,
    );
    checks
        .into_iter()
        .map(|check| check.uses(&AGENT_WITH_HISTORY))
        .chain([tools.uses(&DELIVERIES)])
        .collect()
}

async fn envelope(cx: Cx) -> Checked {
    for event in &cx.shared(&AGENT_WITH_HISTORY)?.log {
        let is_whole = event.at("seq").value().is_number()
            && event.at("kind").text().is_ok()
            && event.at("data").exists();
        cx.expect(event)
            .to_be("a seq, a kind and data", is_whole)
            .in_steps(event, Comparison::Has("data".into()));
    }
    Ok(())
}

async fn declared(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    let declared = of_kind(&history.log, "declared");

    cx.expect(count_of(&history.log, "declared", &history.tasks[0])).is_at_least(1).or_stop()?;
    let data = declared[0].at("data");
    cx.expect(&data).is_not(json!({})).or_stop()?;
    for (part, words) in DECLARED {
        // The names of its fields are not documented.
        cx.expect(&data).to_be(part, words.iter().any(|word| data.mentions(word))).or_warn();
    }
    Ok(())
}

async fn boundaries(cx: Cx) -> Checked {
    let job = task_of_history(&cx, 0).await?;

    let marks = ["task_started", "turn_started", "task_finished"];
    let mut order: Vec<_> = job
        .log
        .iter()
        .filter_map(|event| marks.into_iter().find(|mark| event.at("kind").is(*mark)))
        .collect();
    order.dedup();
    cx.expect(job.derive("the order of a task's events", order)).is(marks);
    Ok(())
}

async fn each_turn(cx: Cx, kind: &str) -> Checked {
    let job = task_of_history(&cx, 0).await?;

    cx.expect(job.count(kind)).is_at_least(job.task.at("turns").int()?.max(1));
    Ok(())
}

async fn text_delta(cx: Cx) -> Checked {
    for delta in of_kind(&cx.shared(&AGENT_WITH_HISTORY)?.log, "text_delta") {
        let text = delta.at("data.text");
        cx.expect(&text).to_be("a string", text.text().is_ok());
    }
    Ok(())
}

async fn usage(cx: Cx) -> Checked {
    for usage in of_kind(&cx.shared(&AGENT_WITH_HISTORY)?.log, "usage") {
        // The names of the counts are not documented, but these name something else.
        let is_other = |path: &str| {
            ["cost", "usd", "price", "credit", "turn", "depth"]
                .iter()
                .any(|word| path.contains(word))
        };
        let has_a_number = parts(&usage.value()["data"])
            .iter()
            .any(|(path, count)| count.as_f64() > Some(0.0) && !is_other(path));
        cx.expect(usage.at("data")).to_be("token counts", has_a_number).or_stop()?;
        let has_tiers = token_counts(&usage).keys().any(|path| path.contains("cache"));
        cx.expect(usage.at("data")).to_be("a count for each cache tier", has_tiers).or_warn();
    }
    Ok(())
}

async fn tools(cx: Cx) -> Checked {
    let job = &cx.shared(&DELIVERIES)?.job;
    let calls = job.events("tool_call");

    for call in &calls {
        cx.expect(call.at("data.name")).is_set();
    }
    if job.status().is("done") {
        cx.expect(job.count("tool_result")).is(calls.len());
    }
    Ok(())
}
