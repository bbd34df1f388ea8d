use crate::support::*;

#[apply(on_both_databases)]
async fn event_1_each_log_counts_from_one_with_no_gaps(server: TestServer) {
    let project = server.project().await;
    let agents = [project.agent(json!({})).await, project.agent(json!({"model": SONNET})).await];
    for _ in 0..3 {
        tokio::join!(agents[0].run(chatter(400)), agents[1].run(chatter(700)));
    }

    for agent in agents {
        let events = agent.events("").await;
        assert!(events.len() > 1200);
        assert_eq!(column(&events, "/seq"), Value::from_iter(1..=events.len()));
    }
}

#[apply(on_both_databases)]
async fn event_2_minus_one_is_the_start(server: TestServer) {
    let agent = server.agent(json!({})).await;
    agent.run(chatter(1)).await;

    assert_eq!(agent.items("/events?after=-1").await, agent.events("").await);
    assert_eq!(agent.stream("/events?after=-1").await.frame().await.unwrap().id, Some(1));
    agent.get("/events?after=-2").await.invalid("after");
}

#[apply(on_both_databases)]
async fn event_4_the_limit_counts_what_passes_the_filters(server: TestServer) {
    let agent = server.agent(json!({})).await;
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(agent.run(chatter(150)).await["id"].take());
    }

    let finishes = agent.items("/events?kind=task_finished&limit=2").await;
    assert_eq!(column(&finishes, "/task_id"), json!(ids[..2]));
    let of_the_last = agent.items(&format!("/events?task={}&limit=5", ids[2].text())).await;
    assert_eq!(column(&of_the_last, "/task_id"), json!(vec![&ids[2]; 5]));
}

#[apply(on_both_databases)]
async fn event_4_a_page_holds_100_by_default_and_1000_at_most(server: TestServer) {
    let agent = server.agent(json!({})).await;
    agent.run(chatter(1100)).await;

    assert_eq!(agent.items("/events").await.len(), 100);
    assert_eq!(agent.items("/events?limit=1000").await.len(), 1000);
    assert_eq!(agent.items("/events?limit=1001").await.len(), 1000);
}

#[apply(on_both_databases)]
async fn event_5_a_stream_from_below_the_floor_opens_with_a_truncated_frame(server: TestServer) {
    let agent = server.agent(json!({})).await;
    for _ in 0..3 {
        agent.run(chatter(7000)).await;
    }
    let floor = agent.get("/events?limit=1").await.ok()["earliest_seq"].int();
    assert!(floor > 1000);

    let mut stream = agent.stream("/events?after=0").await;
    let notice = stream.frame().await.unwrap();
    assert_eq!((notice.event.as_deref(), notice.id), (Some("truncated"), None));
    assert_eq!(notice.data["earliest_seq"], floor);
    assert_eq!(stream.frame().await.unwrap().id, Some(floor));

    let mut from_the_floor = agent.stream(&format!("/events?after={}", floor - 1)).await;
    assert_eq!(from_the_floor.frame().await.unwrap().id, Some(floor));
}

#[apply(on_both_databases)]
async fn event_7_a_frame_is_named_after_its_kind_and_holds_the_whole_event(server: TestServer) {
    let agent = server.agent(json!({})).await;
    let mut stream = agent.stream("/events").await;
    agent.run(script(json!([{"text": "two\n\nlines\r\ndata: x"}]))).await;

    let (frames, events) = (stream.through("task_finished").await, agent.events("").await);
    assert_eq!(frames.len(), events.len());
    for (frame, event) in frames.into_iter().zip(events) {
        assert_eq!(frame.event.unwrap(), event["kind"]);
        assert_eq!(frame.id, event["seq"].as_i64());
        assert_eq!(frame.data, event);
    }
}

#[tokio::test]
#[ignore = "second tier: waits 15 seconds"]
async fn event_7_comments_keep_an_idle_stream_alive() {
    let server = TestServer::on(TestDatabase::sqlite()).await;
    let mut stream = server.agent(json!({})).await.stream("/events").await;

    for _opening_then_keep_alive in 0..2 {
        assert_eq!(stream.frame_or_comment().await.unwrap().event, None);
    }
}

#[apply(on_both_databases)]
async fn event_10_a_stalled_reader_holds_up_nobody_and_is_told_what_it_missed(server: TestServer) {
    let agent = server.agent(json!({})).await;
    let mut stalled = agent.stream("/events").await;
    // More than the log keeps and the sockets between us can hold.
    for _ in 0..8 {
        assert_eq!(agent.run(chatter(8000)).await["status"], "done");
    }
    let head = agent.events("kind=task_finished").await.last().unwrap()["seq"].int();

    let (mut next, mut notices) = (1, 0);
    while next <= head {
        let frame = stalled.frame().await.unwrap();
        if frame.event.as_deref() == Some("truncated") {
            (next, notices) = (frame.data["earliest_seq"].int(), notices + 1);
        } else {
            assert_eq!(frame.id, Some(next));
            next += 1;
        }
    }
    assert!(notices > 0, "the reader never fell behind, so nothing was shown");
}

#[apply(on_both_databases)]
async fn a_stream_asks_proxies_and_compressors_not_to_hold_it_back(server: TestServer) {
    let request = server.agent(json!({})).await.request(reqwest::Method::GET, "/events");
    let request = request.header("accept", "text/event-stream").header("accept-encoding", "gzip");

    let response = request.send().await.unwrap();

    assert_eq!(response.headers()["cache-control"], "no-cache, no-transform");
    assert_eq!(response.headers()["x-accel-buffering"], "no");
    assert!(!response.headers().contains_key("content-encoding"));
}
