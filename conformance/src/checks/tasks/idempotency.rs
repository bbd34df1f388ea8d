//! `idempotency_key`.

use chrono::TimeDelta;
use futures_util::future::try_join_all;

use crate::checks::prelude::*;
use crate::checks::reading::ids;
use crate::checks::scenarios::{ENDED_TASKS, SHORT_BOARD};

const DEFECT: &str = "idempotency-body-ignored";

pub fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new(
            "tasks/idempotency/same-body",
            "The same key and body return the same task",
            ["TASK-7"],
            same_body,
        )
        .agents(0)
        .uses(&SHORT_BOARD),
        Check::new(
            "tasks/idempotency/never-expires",
            "A key still holds after ten years",
            ["TASK-7"],
            never_expires,
        )
        .needs(Need::Control),
        Check::new(
            "tasks/idempotency/other-key",
            "The same body under another key, or under none, is another task",
            ["TASK-7"],
            other_key,
        )
        .agents(0)
        .uses(&SHORT_BOARD),
        Check::new(
            "tasks/idempotency/runs-once",
            "A task that is sent again after it has ended does not run again",
            ["TASK-7"],
            runs_once,
        )
        .agents(0)
        .uses(&ENDED_TASKS),
        Check::new(
            "tasks/idempotency/simultaneous",
            "Sends that race under one key make one task",
            ["TASK-7"],
            simultaneous,
        )
        .agents(0)
        .uses(&SHORT_BOARD)
        .requests(5),
    ];
    checks.extend(changes().map(|(field, _)| {
        Check::new(
            format!("tasks/idempotency/changed-{}", field.replace('_', "-")),
            format!("The same key with another `{field}` is refused"),
            ["TASK-8"],
            move |cx| other_body(cx, field),
        )
        .recognises(DEFECT)
        .agents(0)
        .uses(&SHORT_BOARD)
        .requests(1)
    }));
    checks
}

/// Each field of a body, and another value for it.
fn changes() -> [(&'static str, Value); 7] {
    [
        ("text", json!("Reply with the one word: no.")),
        ("payload", json!({"n": 2})),
        ("mode", json!("ask")),
        ("priority", json!("low")),
        ("window", json!("flex")),
        ("not_before", json!("2098-01-01T00:00:00Z")),
        ("metadata", json!({"n": "2"})),
    ]
}

/// A key that no other check or run uses, since its scope is not documented.
fn keyed(cx: &Cx) -> Value {
    json!({"idempotency_key": cx.unique_name()})
}

async fn expect_replay(cx: &Cx, agent: &Agent, body: Value, first: &Observed) -> Checked {
    let again = agent.send_job(body).await?;

    cx.expect_reply(&again).succeeds().or_stop()?;
    cx.expect(again.record("task").at("id")).is(first.id()?);
    cx.expect(again.derive("the tasks on the board", ids(&agent.tasks().all().await?)))
        .is([first.id()?]);
    Ok(())
}

/// One key, sent with its first body, with the same again, and then with each of the [`changes`].
#[derive(Clone)]
struct Replays {
    first: Observed,
    same: Reply,
    changed: Vec<(&'static str, Reply)>,
    /// The tasks that carry the key's name, after all that.
    made: Vec<Observed>,
}

impl Replays {
    async fn of(cx: &Cx) -> Result<Self, Stop> {
        let (agent, name) = (cx.shared_agent(&SHORT_BOARD)?, cx.unique_name());
        let body = held(
            json!({"idempotency_key": name, "payload": {"for": name}, "metadata": {"for": name}}),
        );
        let send = |changes| agent.send_job(merged(body.clone(), changes)).repeatable();
        let sending = async {
            let (first, same, mut changed) =
                (send(json!({})).read().await?, send(json!({})).await?, Vec::new());
            for (field, value) in changes() {
                changed.push((field, send(json!({field: value})).await?));
            }
            let mut made = agent.tasks().all().await?;
            made.retain(|task| task.mentions(&name));
            Ok(Self { first, same, changed, made })
        };
        cx.once("the replays of one key", sending).await
    }

    fn is_the_first(&self, reply: &Reply) -> bool {
        reply.is_success() && reply.record("task").at("id").is(self.first.at("id"))
    }

    /// Expects the board to hold no second task, but for those that an answer admitted to. They fail their own checks.
    fn expect_no_other_task(&self, cx: &Cx, reply: &Reply) -> Checked {
        let answers = self.changed.iter().map(|(_, reply)| reply).chain([&self.same]);
        let admitted: Vec<_> = answers
            .filter(|reply| !self.is_the_first(reply))
            .map(|reply| reply.record("task").at("id"))
            .collect();
        let mut made =
            ids(self.made.iter().filter(|task| !admitted.iter().any(|id| id.is(task.at("id")))));
        made.dedup();
        cx.expect(reply.derive("the tasks on the board", made)).is([self.first.id()?]);
        Ok(())
    }
}

async fn same_body(cx: Cx) -> Checked {
    let replays = Replays::of(&cx).await?;

    cx.expect_reply(&replays.same).succeeds().or_stop()?;
    cx.expect(replays.same.record("task").at("id")).is(replays.first.id()?);
    replays.expect_no_other_task(&cx, &replays.same)
}

async fn never_expires(cx: Cx) -> Checked {
    let (agent, key) = (cx.paused_agent(json!({})).await?, keyed(&cx));
    let first = agent.hold(key.clone()).await?;

    cx.advance(TimeDelta::days(3_653)).await?;

    expect_replay(&cx, &agent, held(key), &first).await
}

async fn other_key(cx: Cx) -> Checked {
    let agent = cx.shared_agent(&SHORT_BOARD)?;
    let mut earlier = Vec::new();

    for changes in [keyed(&cx), keyed(&cx), json!({}), json!({})] {
        let id = agent.send_job(held(changes)).repeatable().read().await?.at("id");
        cx.expect(&id).to_be("the id of a new task", !earlier.contains(id.value()));
        earlier.push(id.into());
    }
    Ok(())
}

async fn runs_once(cx: Cx) -> Checked {
    let ended = cx.shared(&ENDED_TASKS)?;
    let first = &ended.meant_to_be("done")?.task;

    cx.expect_reply(&ended.replay).succeeds().or_stop()?;
    cx.expect(ended.replay.record("task").at("id")).is(first.id()?);
    let mut board = ids(&ended.board);
    board.dedup();
    cx.expect(ended.replay.derive("the tasks on the board", board))
        .is(ids(ended.tasks.iter().map(|ended| &ended.task)));
    cx.expect(ended.replayed.count("task_started")).is_at_most(1);
    cx.expect(ended.replayed.spent()).is_same_as(&first.at("spent_micro_usd"));
    Ok(())
}

async fn simultaneous(cx: Cx) -> Checked {
    const SENDS: usize = 4;
    let (agent, mut keys) = (cx.shared_agent(&SHORT_BOARD)?, Vec::new());
    // A race can be lost by chance.
    for _ in 0..if cx.capabilities().is_live() { 1 } else { 3 } {
        let (name, _step) = (cx.unique_name(), cx.timed_step().await?);
        let send = agent
            .send_job(held(json!({"idempotency_key": name, "metadata": {"for": name}})))
            .repeatable();
        keys.push((name, try_join_all((0..SENDS).map(|_| send.clone().into_future())).await?));
    }

    let board = agent.tasks().all().await?;
    for (name, replies) in keys {
        let mut made = ids(board.iter().filter(|task| task.mentions(&name)));
        made.dedup();
        cx.expect(replies[0].derive("the number of tasks under one key", made.len()))
            .is(1)
            .or_stop()?;
        // A send may be told that the first is still under way.
        for reply in replies.iter().filter(|reply| reply.status != 409) {
            cx.expect_reply(reply).succeeds().or_stop()?;
            cx.expect(reply.record("task").at("id")).is(made[0].clone());
        }
    }
    Ok(())
}

async fn other_body(cx: Cx, field: &str) -> Checked {
    let replays = Replays::of(&cx).await?;
    for (_, reply) in replays.changed.iter().filter(|(changed, _)| *changed == field) {
        if field == "text" {
            for (label, reply) in [("the same text again", &replays.same), ("another text", reply)]
            {
                let task = if replays.is_the_first(reply) { ", with the first task" } else { "" };
                cx.measure(DEFECT, label, format!("{}{task}", reply.status));
            }
        }
        cx.expect_reply(reply)
            .is_refused(
                Refusal::status(409).code("duplicate_idempotency_key").code("duplicate_request"),
            )
            .defect(DEFECT, replays.is_the_first(reply) && replays.is_the_first(&replays.same));
        replays.expect_no_other_task(&cx, reply)?;
    }
    Ok(())
}
