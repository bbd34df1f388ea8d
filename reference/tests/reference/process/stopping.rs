use crate::support::*;

#[apply(on_both_databases)]
async fn a_graceful_stop_finishes_the_turn_and_the_next_start_goes_on_from_it(
    database: TestDatabase,
) {
    // With a lease of an hour, the task goes on only if the stopping server gave its lease up.
    let mut command = Process::command(&database.location);
    let mut server = Process::start(command.args(["--lease", "3600"])).await;
    let agent = server.agent(json!({})).await;
    let mut stream = agent.stream("/events").await;
    let turn = json!({"text": "tok ", "deltas": 10, "delay_ms": 30});
    let task_id = agent.send(script(json!(vec![turn; 4]))).await;
    stream.through("text_delta").await;

    assert!(server.end("TERM").await.0.success());
    while stream.frame().await.is_some() {}

    let server = Process::start(&mut command).await;
    let agent = agent.on(&server);
    let task = agent.ended(&task_id).await;
    assert_eq!(json!([task["status"], task["turns"], task["wakes"]]), json!(["done", 4, 2]));
    assert_eq!(agent.data(&task, "text_delta").await.len(), 40);
    assert_eq!(agent.get("/spend").await.ok()["metered"]["unpriced_calls"], 0);
}

#[tokio::test]
async fn an_interrupt_just_after_the_start_is_a_graceful_stop() {
    let database = TestDatabase::sqlite();
    let mut server = Process::start(&mut Process::command(&database.location)).await;

    assert!(server.end("INT").await.0.success());
}
