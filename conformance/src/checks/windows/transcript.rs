//! Whatever the window, the transcript is that of a serial run, and every call reads all of it.

use crate::checks::prelude::*;
use crate::checks::reading::prompt_tokens;
use crate::checks::scenarios::{DELIVERIES, TaskWithEvents, call, idle_turns};

/// What each scripted turn adds to the transcript: 4,000 bytes.
const TOKENS_A_TURN: usize = 1_000;

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "windows/transcript/order",
            "Deliveries in one turn take effect in the order of their calls",
            ["WINDOW-7"],
            order,
        )
        .needs(Need::SimulatedModel)
        .model_tasks(1),
        Check::new(
            "windows/transcript/grows",
            "Each call of a task reads more than the one before",
            ["WINDOW-8"],
            grows,
        )
        .uses(&DELIVERIES),
        Check::new(
            "windows/transcript/resent-whole",
            "Each call reads all that the earlier turns added",
            ["WINDOW-8"],
            resent_whole,
        )
        .needs(Need::SimulatedModel)
        .model_tasks(1),
    ]
}

async fn order(cx: Cx) -> Checked {
    let agent = cx.agent(json!({})).await?;
    let titles = ["Draft-1", "Draft-2", "Draft-3", "Draft-4", "Draft-5", "Draft-6"];
    let calls = titles.map(|title| call("deliver", json!({"title": title, "text": title})));

    let job =
        TaskWithEvents::on(&agent, scripted("Deliver six drafts.", json!([{"calls": calls}])))
            .await?;

    let title_of = |event: &Observed| titles.into_iter().find(|title| event.mentions(title));
    let delivered: Vec<_> = job.events("delivered").iter().filter_map(title_of).collect();
    if delivered.len() < titles.len() {
        return Err(Stop::inconclusive("the delivered events do not show all the titles"));
    }
    cx.expect(job.derive("the order of the deliveries", delivered)).is(titles);
    Ok(())
}

/// Expects each call to read at least `added` tokens more than the one before.
fn expect_growth(cx: &Cx, job: &TaskWithEvents, added: usize) -> Checked {
    for pair in job.events("usage").windows(2) {
        let growth = prompt_tokens(&pair[1])? - prompt_tokens(&pair[0])?;
        cx.expect(pair[1].derive("the input tokens beyond the last call's", growth))
            .is_at_least(added as i64);
    }
    Ok(())
}

async fn grows(cx: Cx) -> Checked {
    expect_growth(&cx, &cx.shared(&DELIVERIES)?.job, 1)
}

async fn resent_whole(cx: Cx) -> Checked {
    let agent = cx.agent(json!({})).await?;
    let script = idle_turns(4, json!({"text": "tok ".repeat(TOKENS_A_TURN)}));

    let job =
        TaskWithEvents::to_the_end(&agent, scripted("Write four long passages.", script)).await?;

    expect_growth(&cx, &job, TOKENS_A_TURN)
}
