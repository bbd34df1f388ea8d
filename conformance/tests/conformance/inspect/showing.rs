//! What is shown, and in how many requests.

use rstest::rstest;
use serde_json::json;

use super::{Inspected, squeezed};
use crate::support::mutant::{Mutant, on};

#[tokio::test]
async fn it_shows_the_state_the_board_the_vendors_spend_view_and_the_log_by_get_alone() {
    let it = Inspected::start(&[], Mutant::default()).await;
    it.work("Count to three.", json!([{"text": "one ", "deltas": 3}])).await;
    let spend = it.agent.spend().read().await.unwrap();
    let (credits, spent) = (spend.at("spent_credits"), spend.at("spent_micro_usd").int().unwrap());
    let (credits, dollars) = (credits.text().unwrap(), spent as f64 / 1e6);

    let ended = it.inspect(&[]).await;

    let view = format!(
        "cap $50.00 in total (hard) ceiling $5.00 per task inference {credits} cr (1 call) \
        sandbox 0.0000 cr (0 calls) web_search 0.0000 cr (0 calls) browser 0.0000 cr (0 calls) \
        storage 0.0000 cr (0 calls) wakes 0.0000 cr (rate not configured) \
        total {credits} cr (${dollars}) billed 0.0000 cr (credit ledger) Log"
    );
    let parts =
        ["Agent Support bot", "1 task: 1 done", "Count to three.", &view, "text one one one"];
    for part in parts {
        assert!(squeezed(&ended.stdout).contains(part), "{part}\n{}", ended.stdout);
    }
    assert_eq!(ended.status, Some(0));
    assert!(it.requests.lock().iter().all(|request| request.starts_with("GET ")));
}

#[tokio::test]
async fn the_end_of_a_full_log_is_found_in_few_requests_whatever_its_pages_are_like() {
    let it = Inspected::start(&["kind-filter-ignored"], Mutant::default()).await;
    let long = json!({"text": ".", "deltas": 7_000, "calls": [{"name": "none", "arguments": {}}]});
    it.work("Write.", json!([long, long, long, {"text": "The last words."}])).await;

    let shown = it.inspect(&[]).await.stdout;
    assert!(shown.contains("The last words.") && shown.contains("task_finished"), "{shown}");
    assert!(it.count("/events") <= 10, "{}", it.count("/events"));

    let events = || on("GET /agents/*/events");
    let position = |sent: &crate::support::wire::Request| sent.query("after")?.parse::<i64>().ok();
    let moved = |change: fn(i64) -> i64| {
        events().request(move |sent| {
            let after = position(sent).map(change);
            sent.queries.retain(|(name, _)| name != "after");
            sent.queries.extend(after.map(|after| ("after".to_owned(), after.to_string())));
        })
    };
    let spread = |seq: &mut serde_json::Value| *seq = (seq.as_i64().unwrap() * 1_000).into();
    let variants = [
        events().when_query("limit").refuse(400, "invalid_input"),
        moved(|after| after - 1),
        moved(|after| after / 1_000).edit("items.*.seq", spread),
    ];
    for variant in variants {
        it.proxy.mutate(variant);
        let ended = it.inspect(&[]).await;
        assert_eq!(ended.stdout.matches("The last words.").count(), 1, "{ended:#?}");
        assert_eq!(ended.status, Some(0), "{ended:#?}");
    }

    it.proxy.mutate(events().drop_query("after"));
    let ended = it.inspect(&[]).await;
    assert!(
        ended.status == Some(3) && ended.stdout.contains("does not heed `after`"),
        "{ended:#?}"
    );
}

#[tokio::test]
async fn an_endless_board_is_read_in_five_requests_and_said_to_be_longer() {
    let endless = on("GET /agents/*/tasks").response(|_, page| {
        let task = |_| json!({"id": uuid::Uuid::new_v4().to_string(), "status": "queued"});
        page.json = json!({"items": Vec::from_iter((0..200).map(task)), "next_cursor": "more"});
    });
    let it = Inspected::start(&[], endless.drop_query("cursor")).await;

    let shown = squeezed(&it.inspect(&[]).await.stdout);

    assert_eq!(it.count("/tasks"), 5);
    assert!(
        shown.contains("and 990 more") && shown.contains("has more than the 1000 tasks"),
        "{shown}"
    );
}

#[tokio::test]
async fn on_staging_it_sets_the_board_beside_a_meter_that_reads_zero() {
    let defects = ["spend-reads-ledger-only", "task-ceiling-unenforced"];
    let it = Inspected::start(&defects, Mutant::default()).await;
    let budget = json!({"cap_micro_usd": 1_000_000, "max_task_micro_usd": 1, "period": "total"});
    it.agent.update(json!({"budget": budget})).read().await.unwrap();
    it.work("Spend.", json!([])).await;

    let shown = squeezed(&it.inspect(&[]).await.stdout);

    assert!(
        shown.contains("The total is zero, but this period's tasks on the board have spent $0.01")
    );
    assert!(shown.contains("above the ceiling"), "{shown}");
}

#[rstest]
#[tokio::test]
async fn a_route_that_fails_costs_only_its_own_part(
    #[values("tasks", "spend", "events")] route: &str,
) {
    let failing = on(&format!("GET /agents/*/{route}")).refuse(503, "agent_runtime_unavailable");
    let it = Inspected::start(&[], failing).await;
    it.work("Say hello.", json!([])).await;

    let ended = it.inspect(&[]).await;

    assert_eq!(ended.status, Some(3));
    assert!(ended.stdout.contains("agent_runtime_unavailable"), "{}", ended.stdout);
    for (part, sign) in [("tasks", "1 done"), ("spend", "billed"), ("events", "task_finished")] {
        assert_eq!(ended.stdout.contains(sign), part != route, "{}", ended.stdout);
    }
}

#[tokio::test]
async fn what_a_deployment_wrote_neither_steers_the_terminal_nor_shows_a_secret() {
    const HOSTILE: &str = "\u{1b}[2J\u{9b}\u{202e}\r\n::error::x ##[group]";
    let poison = |value: &mut serde_json::Value| {
        if value.as_str().is_some_and(|text| !["text_delta", "inference"].contains(&text)) {
            *value = format!("::{HOSTILE}").into();
        }
    };
    let poisoning = on("GET /agents/*/*")
        .edit("**", poison)
        .and(on("GET /agents/*").set("agent.name", HOSTILE));
    let it = Inspected::start(&[], Mutant::default()).await;
    let (first, rest) = it.server.key().split_at(4);
    let halves = [first.to_owned(), format!("{rest} ")];
    it.work(it.server.key(), json!([{"text": "half", "deltas": 2}])).await;
    it.proxy.mutate(on("GET /agents/*/events").rows("items", move |events| {
        let deltas = events.iter_mut().filter(|event| event["kind"] == "text_delta");
        deltas.zip(&halves).for_each(|(delta, half)| delta["data"]["text"] = half.clone().into());
    }));

    let shown = it.inspect(&[]).await.stdout;
    assert!(shown.matches("[redacted]").count() == 2 && !shown.contains(rest), "{shown}");

    it.proxy.mutate(poisoning);
    let mut coloured = it.command(&[it.agent.id()]);
    coloured.env("CLICOLOR_FORCE", "1");
    let shown = crate::support::binary::finish(coloured).await.stdout;
    assert!(shown.matches("[2J").count() > 10, "{shown}");
    assert!(["\u{1b}[2J", "\u{9b}", "\u{202e}", "\r", "##["].iter().all(|it| !shown.contains(it)));
    let plain = anstream::adapter::strip_str(&shown).to_string();
    assert!(plain.lines().all(|line| !line.trim_start().starts_with("::")), "{plain}");
}
