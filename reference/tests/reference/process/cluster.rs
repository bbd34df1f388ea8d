//! Several nodes on one PostgreSQL database. `ci/repeat-cluster-test` runs the test of faults many times.

use std::time::Duration;

use reqwest::Method;

use super::load::Load;
use crate::support::*;

const NODES: usize = 3;
const DAY_MS: i64 = 86_400_000;
/// Enough for a few tasks, so that it begins to bind among the faults.
const SMALL_CAP: i64 = 200_000;

async fn node(database: &str) -> Process {
    Process::start(Process::command(database).args(["--control", "--lease", "1"])).await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "second tier: needs Docker, or TEST_DATABASE_URL"]
async fn nodes_that_start_together_on_an_empty_database_make_one_key() {
    let database = TestDatabase::postgres().await;
    let keyless = async |_| {
        Process::start(Process::command(&database.location).env_remove("AGENTS_REFERENCE_KEYS"))
            .await
    };

    let mut printed = String::new();
    for mut node in join_all((0..6).map(keyless)).await {
        printed += &node.end("TERM").await.1;
    }

    assert_eq!(printed.lines().count(), 1, "{printed}");
    let key = printed.split_whitespace().last().unwrap();
    Client::new(&keyless(0).await.url, key).get("/v1/agents").await.ok();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "second tier: needs Docker, or TEST_DATABASE_URL"]
async fn nodes_that_start_together_share_one_company_and_cache_nothing_that_changes() {
    let database = TestDatabase::postgres().await;
    let nodes = join_all((0..NODES).map(|_| node(&database.location))).await;
    let agent = nodes[0].agent(json!({})).await;

    let race = nodes.iter().cycle().take(24).map(|node| agent.on(node));
    let ids = join_all(
        race.map(async |agent| agent.send(json!({"text": "t", "idempotency_key": "k"})).await),
    )
    .await;
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");

    let mut stream = agent.on(&nodes[1]).stream("/events").await;
    stream.through("task_finished").await;
    agent.on(&nodes[2]).delete("").await.ok();
    assert!(stream.frame().await.is_none());
    for node in &nodes {
        agent.on(node).get("/events").await.refused(404, "resource_not_found");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "second tier: needs Docker"]
async fn every_promise_holds_through_a_killed_node_a_frozen_node_and_a_database_crash() {
    let postgres = Postgres::start().await;
    let mut nodes = join_all((0..NODES).map(|_| node(&postgres.url))).await;
    let project = nodes[0].project().await;
    project.travel_to("2072-03-02T12:00:00Z").await;
    let daily = json!({"schedule": {"cron": "0 0 * * *", "text": "Report."}});
    let scheduled = join_all((0..3).map(|_| project.agent(daily.clone()))).await;
    let caps: [i64; 10] = std::array::from_fn(|n| if n < 2 { SMALL_CAP } else { PLENTY });
    let agents =
        join_all(caps.map(|cap| nodes[0].agent(json!({"budget": budget(cap, PLENTY, "total")}))))
            .await;
    let load = Load::start(agents.clone(), &nodes);
    load.progress().await;

    // A fault shows something only if the node was running an agent, so it is repeated until one was.
    // A day passes just before each, so that schedules are firing when it strikes.
    let mut days = 0;
    for signal in ["KILL", "STOP"] {
        let before = load.interruptions();
        while load.interruptions() == before {
            assert!(days < 12, "no fault fell within a model call");
            let victim = &mut nodes[days % NODES];
            project.on(victim).advance(DAY_MS).await;
            days += 1;
            victim.signal(signal).await;
            load.progress().await;
            match signal {
                "KILL" => *victim = node(&postgres.url).await,
                _ => victim.signal("CONT").await,
            }
            load.move_to(&nodes);
        }
    }
    load.progress().await;

    project.on(&nodes[0]).advance(DAY_MS).await;
    days += 1;
    postgres.crash();
    // A node waits two seconds for a connection.
    join_all(nodes.iter().map(|node| assert_unavailable(agents[0].on(node), 4))).await;
    postgres.restart().await;
    load.progress().await;

    for agent in scheduled {
        assert_fired_once_a_day(agent.on(&nodes[0]), days).await;
    }
    let interruptions = load.interruptions();
    let tasks = load.audit(&nodes[0]).await;
    for capped in &agents[..2] {
        assert_eq!(capped.on(&nodes[0]).board().await[0]["status"], "braked");
    }
    println!("{tasks} tasks, {days} faults, {interruptions} interrupted calls");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "second tier: needs Docker"]
async fn a_database_that_falls_silent_gives_503_and_loses_nothing() {
    let postgres = Postgres::start().await;
    let nodes = [node(&postgres.url).await];
    let agent = nodes[0].agent(json!({})).await;
    let load = Load::start(vec![nodes[0].agent(json!({})).await], &nodes);
    load.progress().await;
    // Connections that were used just now are not pinged first, so the requests below wait on them.
    join_all((0..8).map(|_| agent.read())).await;

    postgres.container.docker("pause");
    assert_unavailable(agent, 10).await;
    postgres.container.docker("unpause");

    load.progress().await;
    load.audit(&nodes[0]).await;
}

async fn assert_unavailable(agent: Agent, within_seconds: u64) {
    let requests = [
        agent.request(Method::POST, "/tasks").json(&chatter(1)),
        agent.request(Method::GET, "/spend"),
        agent.request(Method::GET, "/events"),
        agent.at("/readyz").request(Method::GET, ""),
    ];
    for answer in join_all(
        requests.map(|request| Answer::to(request.timeout(Duration::from_secs(within_seconds)))),
    )
    .await
    {
        answer.refused(503, "agent_runtime_unavailable");
    }
    agent.at("/healthz").get("").await.ok();
}

/// Fires that came due while no node could run the agent are one task, which counts them.
async fn assert_fired_once_a_day(agent: Agent, days: usize) {
    let fires = async || {
        agent
            .board()
            .await
            .iter()
            .map(|task| 1 + task["missed_fires"].int() as usize)
            .sum::<usize>()
    };
    eventually("the last fire", async || (fires().await >= days).then_some(())).await;
    agent.settled().await;

    assert_eq!(fires().await, days);
    assert_eq!(agent.events("kind=task_finished").await.len(), agent.board().await.len());
}
