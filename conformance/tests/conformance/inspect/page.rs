//! `--html`.

use serde_json::{Value, json};

use super::Inspected;
use crate::support::browser::evaluate;
use crate::support::mutant::{Mutant, on};

const HOSTILE: &str =
    "\"'></title></text></svg></style><img src=x onerror=alert(1)><script>alert(2)</script>";

/// Three tasks, of which the longest passes the ceiling, and all together the cap.
async fn overspent() -> Inspected {
    let it = Inspected::start(&[], Mutant::default()).await;
    let turn =
        json!({"text": HOSTILE, "calls": [{"name": HOSTILE, "arguments": {HOSTILE: HOSTILE}}]});
    for turns in [0, 2, 0] {
        it.work(HOSTILE, json!(vec![&turn; turns])).await;
    }
    let budget = json!({"cap_micro_usd": 50_000, "max_task_micro_usd": 20_000, "period": "total"});
    it.agent.update(json!({"budget": budget})).read().await.unwrap();
    it
}

#[tokio::test]
async fn dates_and_amounts_that_make_no_sense_still_give_a_small_page() {
    let task = |id: &str, created: Value, ended: Value, spent: Value| json!({"id": id, "status": "done", "created_at": created, "ended_at": ended, "spent_micro_usd": spent});
    let tasks = [
        task("a", 0.into(), "9999-12-31T00:00:00Z".into(), u64::MAX.into()),
        task("b", "2026-01-02T00:00:00Z".into(), 5.into(), 1e300.into()),
        task("c", Value::Null, "soon".into(), (-5).into()),
    ];
    let it = Inspected::start(&[], on("GET /agents/*/tasks").set("items", json!(tasks))).await;

    let ended = it.inspect(&["--html", "-"]).await;

    assert_eq!(ended.status, Some(0), "{ended:#?}");
    assert!(ended.stdout.starts_with("<!doctype html>") && ended.stderr.contains("3 tasks"));
    assert_eq!(ended.stdout.matches("<rect").count(), 2);
    assert!(ended.stdout.len() < 30_000 && !ended.stdout.contains("NaN"));
}

#[ignore = "second tier: needs chromium"]
#[tokio::test]
async fn in_chromium_spend_is_drawn_against_its_limits_and_hostile_text_stays_text() {
    let it = overspent().await;
    let fields = ["name", "model", "status", "source", "error", "task_id", "credits", "period"];
    let poison = move |record: &mut Value| {
        for field in fields {
            record.get_mut(field).into_iter().for_each(|value| *value = HOSTILE.into());
        }
    };
    it.proxy.mutate(on("GET /agents/**").edit("**", poison));
    let page = it.inspect(&["--html", "-"]).await.stdout;

    let script = "
        const top = (element) => element.getBoundingClientRect().top;
        const [, cap, ceiling] = $$('svg');
        const above = (chart) => [...chart.querySelectorAll('circle')].map((dot) => top(dot) < top(chart.querySelector('.limit path')));
        return {
            name: $('h1').textContent,
            said: $('#log .said .wide').textContent.length > 0,
            planted: $$('img, body script').length,
            bars: $$('svg rect').filter((bar) => bar.getBoundingClientRect().width > 0).length,
            cap: above(cap),
            ceiling: above(ceiling),
            spend: $$('#spend th').map((cell) => cell.textContent).join(' '),
            overflows: document.documentElement.scrollWidth > innerWidth,
        };";
    let expected = json!({
        "name": HOSTILE,
        "said": true,
        "planted": 0,
        "bars": 3,
        "cap": [true],
        "ceiling": [false, true, false],
        "spend": "inference sandbox web_search browser storage wakes total billed",
        "overflows": false,
    });
    assert_eq!(evaluate(&page, script), expected);
}
