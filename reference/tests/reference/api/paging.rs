use std::collections::HashSet;

use crate::support::*;

/// Follows the cursor until it is null, and checks that the rows are newest first and that none repeats.
async fn walk(client: &Client, list: &str) -> Vec<Value> {
    let (mut rows, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("{list}?limit=3{cursor}")).await.ok();
        assert!((1..=3).contains(&page["items"].list().len()), "{page}");
        rows.extend_from_slice(page["items"].list());
        assert_eq!(rows.iter().map(|row| &row["id"]).collect::<HashSet<_>>().len(), rows.len());
        match page["next_cursor"].as_str() {
            Some(next) => cursor = format!("&cursor={next}"),
            None => break,
        }
    }
    assert!(rows.is_sorted_by(|a, b| a["created_at"].text() >= b["created_at"].text()));
    rows
}

#[apply(on_both_databases)]
async fn agent_18_rows_come_newest_first_and_the_last_cursor_is_null(server: TestServer) {
    let project = server.project().await;
    let agent = project.agent(json!({})).await;
    let (mut agents, mut tasks, mut deliverables) = (vec![json!(agent.id)], vec![], vec![]);
    for count in 1..=6 {
        let task_id = agent.send(chatter(1)).await;
        let deliverable = json!({"agent_task_id": task_id, "title": "t"});
        deliverables.insert(
            0,
            agent.post("/deliverables", deliverable).await.ok()["deliverable"]["id"].take(),
        );
        tasks.insert(0, json!(task_id));

        assert_eq!(column(&walk(&project, "/agents").await, "/id"), json!(agents), "{count} rows");
        assert_eq!(column(&walk(&agent, "/tasks").await, "/id"), json!(tasks));
        assert_eq!(column(&walk(&agent, "/deliverables").await, "/id"), json!(deliverables));
        agents.insert(0, json!(project.agent(json!({})).await.id));
    }
}

#[apply(on_both_databases)]
async fn agent_18_rows_with_one_timestamp_are_each_listed_once(server: TestServer) {
    let project = server.project().await;
    let agents = join_all((0..10).map(|_| project.agent(json!({})))).await;
    let agent = &agents[0];
    agent.pause(true).await;
    // Tasks of two priorities, since the board's index keeps each priority apart.
    join_all(
        (0..10).map(|n| agent.send(json!({"text": "t", "priority": (["low", "normal"][n % 2])}))),
    )
    .await;

    for (table, client) in [("agents", &project.client), ("tasks", &agent.client)] {
        server.database.execute(&format!("UPDATE {table} SET created_at = 1767225600000")).await;
        let rows = walk(client, &format!("/{table}")).await;
        assert_eq!(column(&rows, "/created_at"), json!(vec!["2026-01-01T00:00:00.000Z"; 10]));
    }
}

#[apply(on_both_databases)]
async fn agent_18_a_page_holds_50_by_default_and_200_at_most(server: TestServer) {
    let agent = server.agent(json!({})).await;
    agent.pause(true).await;
    for _ in 0..7 {
        join_all((0..30).map(|_| agent.send(chatter(1)))).await;
    }

    assert_eq!(agent.items("/tasks").await.len(), 50);
    assert_eq!(agent.items("/tasks?limit=200").await.len(), 200);
    assert_eq!(agent.items("/tasks?limit=201").await.len(), 200);
}
