//! A row that a deployment must accept, and then show on a later read.

use agents_fixtures::{Resource, Verb};

use super::Case;
use crate::checks::prelude::*;

pub fn check(case: Case) -> Check {
    let (id, title) = (case.id("accepts"), case.title("accepts"));
    let check = Check::new(id, title, [&case.rule.clause], move |cx| accepted(cx, case));
    if case.table.resource == Resource::Agent { check.agents(1) } else { case.on_a_board(check) }
}

async fn accepted(cx: Cx, case: Case) -> Checked {
    let reread = match (case.table.resource, case.verb) {
        (Resource::Agent, Verb::Post) => {
            let reply = cx.create_agent(case.body(cx.agent_body(json!({})))).await?;
            cx.expect_reply(&reply).has_status(201).or_stop()?;
            cx.client().agent(reply.record("agent").id()?).get()
        }
        (Resource::Agent, Verb::Patch) => {
            let before = case.row.before.clone().map(|value| case.change(json!({}), Some(value)));
            let agent = cx.agent(before.unwrap_or(json!({}))).await?;
            cx.expect_reply(&case.patch(&cx, &agent).await?).succeeds().or_stop()?;
            agent.get()
        }
        (resource, _) => {
            let (agent, valid) = case.board(&cx).await?;
            let reply = case.post(&agent, case.body(valid)).await?;
            let is_task = resource == Resource::Task;
            cx.expect_reply(&reply).has_status(if is_task { 202 } else { 201 }).or_stop()?;
            let record = reply.record(case.wrapper());
            if is_task { agent.task(record.id()?) } else { agent.deliverable(record.id()?) }
        }
    };

    if !case.rule.write_only {
        let record = reread.await?.success()?.record(case.wrapper());
        cx.expect(case.read(&record)).includes(case.row.reads.clone().or(case.row.value()));
    }
    Ok(())
}
