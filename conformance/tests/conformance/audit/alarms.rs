//! `AUDIT_SEED` and `AUDITS` make the trial under load another, or longer.

use std::time::Duration;

use agents_conformance::audit::Scope;
use agents_conformance::client::{AgentClient, Client};
use agents_conformance::explore::{self, Limit, Options};
use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::history::{
    AMPLE, Day, PRICED_MODEL, answering, asking, at_rest, budget, delivering, new_agent,
    new_project, run, task,
};
use super::{assert_names_nothing, audit, everything, summary};
use crate::support::mutant::Mutant;
use crate::support::reference::{client, open, reference, settings};
use crate::support::setting;
use crate::tolerance::ToleranceLayer;

const DAY_MS: i64 = 86_400_000;

#[tokio::test(flavor = "multi_thread")]
async fn what_changed_since_a_task_ran_raises_no_alarm() {
    let server = reference(&[]).await;
    let (day, project) = (Day::on(&server).await, new_project(&server).await);
    let agent = new_agent(
        &project,
        budget(AMPLE, AMPLE),
        json!({"model": PRICED_MODEL, "completion_window": "flex"}),
    )
    .await;
    run(&agent, delivering()).await;
    let lower =
        json!({"budget": budget(1, 1), "model": "other/model-1", "completion_window": "asap"});
    agent.update(lower).read().await.unwrap();
    // A first call has no price, and is judged by the limits at its end.
    let rescued = new_agent(&project, budget(1, 1), json!({})).await;
    let sent =
        rescued.send_job(task(json!([{"text": "a", "delay_ms": 1_000}]))).read().await.unwrap();
    rescued.watch().stream().await.unwrap().until(|frame| frame.kind() == "budget").await.unwrap();
    rescued.update(json!({"budget": budget(AMPLE, AMPLE)})).read().await.unwrap();
    at_rest(&rescued, sent.id().unwrap()).await;
    project.advance_clock(project.user_id().unwrap(), 40 * DAY_MS).read().await.unwrap();
    run(&rescued, answering()).await;
    project
        .update_user(day.project.user_id().unwrap(), json!({"status": "suspended"}))
        .read()
        .await
        .unwrap();
    let layer = ToleranceLayer::start(&server, Mutant::default()).await;

    let runs =
        join_all([server.url(), layer.url()].map(|url| audit(url, server.key(), everything())))
            .await;

    runs.iter().for_each(assert_names_nothing);
    assert_eq!(summary(&runs[0]).read.agents, 6);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_trimmed_log_raises_no_alarm_and_what_it_hides_is_said() {
    let server = reference(&[]).await;
    let agent = new_agent(&new_project(&server).await, budget(AMPLE, AMPLE), json!({})).await;
    run(&agent, delivering()).await;
    for _ in 0..3 {
        run(&agent, task(json!([{"text": "a", "deltas": 7_000}]))).await;
    }
    agent.update(json!({"budget": budget(AMPLE, 1)})).read().await.unwrap();

    let run = audit(server.url(), server.key(), everything()).await;

    assert_names_nothing(&run);
    assert_eq!((summary(&run).read.events, summary(&run).gaps.len()), (20_000, 1));
    assert!(summary(&run).gaps[0].contains("above today's limits"));
}

/// Never ends.
async fn customer(project: Client, seed: u64) {
    let (mut random, mut agents) = (StdRng::seed_from_u64(seed), Vec::<AgentClient>::new());
    loop {
        let mut limit = || *[1, 15_000, 60_000, AMPLE].choose(&mut random).unwrap();
        let mut budget = budget(limit(), limit());
        budget["period"] = (*["day", "week", "total"].choose(&mut random).unwrap()).into();
        let model = *[PRICED_MODEL, "anthropic/claude-sonnet-5"].choose(&mut random).unwrap();
        let window = *["asap", "asap", "standard", "flex"].choose(&mut random).unwrap();
        if agents.len() < 3 {
            agents.push(new_agent(&project, budget, json!({"model": model})).await);
            continue;
        }
        let index = random.random_range(0..agents.len());
        let agent = agents[index].clone();
        let slow = task(json!([{"text": "a", "deltas": 3, "delay_ms": 30}]));
        let call = match random.random_range(0..40) {
            0 => agents.swap_remove(index).delete(),
            1 => project.advance_clock(project.user_id().unwrap(), DAY_MS / 2),
            2..4 => agent.update(json!({"completion_window": window, "model": model})),
            4..6 => agent.update(json!({"paused": random.random_bool(0.3)})),
            6..16 => agent.update(json!({"budget": budget})),
            16..22 => {
                let tasks = agent.tasks().query("limit", 3).page().await.unwrap();
                let Some(task) = tasks.choose(&mut random) else { continue };
                match task.value()["status"] == "waiting" {
                    true => agent.reply_task(task.id().unwrap(), "Yes."),
                    false => agent.cancel_task(task.id().unwrap()),
                }
            }
            _ => agent.send_job(
                [answering(), delivering(), asking(), slow].choose(&mut random).unwrap().clone(),
            ),
        };
        call.await.unwrap();
        tokio::time::sleep(Duration::from_millis(40)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn under_concurrent_load_the_reference_raises_no_alarm() {
    let (server, seed) = (reference(&[]).await, setting("AUDIT_SEED", 1));
    let day = Day::on(&server).await;
    let load =
        join_all([customer(day.project, seed), customer(new_project(&server).await, seed + 1_000)]);
    let audits = async {
        for _ in 0..setting("AUDITS", 2) {
            assert_names_nothing(&audit(server.url(), server.key(), everything()).await);
        }
    };

    tokio::select! {
        _ = load => unreachable!("the load never ends"),
        () = audits => {}
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs a minute of real time"]
async fn beside_the_explorer_the_reference_raises_no_alarm() {
    let server = reference(&[]).await;
    Day::on(&server).await;
    let deployment = open(client(server.url(), server.key()), settings(&server)).await;
    let options = Options {
        seed: setting("AUDIT_SEED", 1) as u32,
        limit: Limit::Time(Duration::MAX),
        shrinks: false,
    };
    let audits = async {
        for _ in 0..setting("AUDITS", 4) {
            assert_names_nothing(
                &audit(server.url(), server.key(), Scope { requests: 1_000, ..everything() }).await,
            );
        }
    };

    tokio::select! {
        _ = explore::run(&deployment, options, |_| {}) => unreachable!("the explorer has no limit"),
        () = audits => {}
    }
}
