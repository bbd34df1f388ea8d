//! A database that an earlier release wrote opens whole.
//!
//! In each dump, the user `kept` is on the kit `Pro`, and has an agent whose one task waits for a reply. The user
//! `deleted` had the same kit and an agent, and was deleted.

use crate::support::*;

async fn start_on_format_1(database: &TestDatabase) -> Process {
    let rows = if database.is_postgres() {
        include_str!("format_1/postgres.sql")
    } else {
        include_str!("format_1/sqlite.sql")
    };
    database.execute(include_str!("../../../migrations/0001_initial.sql")).await;
    database.execute(rows).await;
    Process::start(&mut Process::command(&database.location)).await
}

#[apply(on_both_databases)]
async fn format_1_keeps_its_users_and_kits_and_a_deleted_user_stays_gone(database: TestDatabase) {
    let server = start_on_format_1(&database).await;

    let users = server.get("/v1/users").await.ok()["users"].take();
    assert_eq!(column(users.list(), "/external_id"), json!([null, "kept"]));
    assert_eq!(column(users.list(), "/status"), json!(["active", "active"]));
    let kit = server.at(format!("/v1/account-kits/{}", users[1]["account_kit_id"].text()));
    let kit = kit.patch("", json!({"description": "Paid"})).await.ok();
    assert_eq!((kit["name"].text(), kit["description"].text()), ("Pro", "Paid"));
    assert_eq!(kit["primitives_config"], json!({"agents": {"enabled": true}}));
    server.post("/v1/users", json!({"external_id": "deleted"})).await.ok();
}

#[apply(on_both_databases)]
async fn format_1_keeps_its_work_which_outlasts_a_suspension(database: TestDatabase) {
    let server = start_on_format_1(&database).await;
    let [listed] = &server.items("/v1/agents").await[..] else { panic!("one agent is left") };
    let (id, user_id) = (listed["id"].text().to_owned(), listed["tenant_user_id"].text());
    let project = Project { client: server.at(format!("/v1/users/{user_id}")), id: user_id.into() };
    let agent = Agent { client: server.at(format!("/v1/agents/{id}")), id };
    let task_id = agent.board().await[0]["id"].text().to_owned();

    project.set_status("suspended").await;
    project.set_status("active").await;
    agent.post(&format!("/tasks/{task_id}/reply"), json!({"text": "Yes."})).await.ok();

    assert_eq!(agent.ended(&task_id).await["status"], "done");
    assert_eq!(column(&agent.events("kind=turn_started").await, "/data/turn"), json!([1, 2]));
    assert!(agent.audited_spend().await > 0);
}
