use crate::support::*;

const FIRST_KEY_LINE: &str = "API key, shown only this once: ";

#[apply(on_both_databases)]
async fn the_first_start_makes_a_key_and_prints_it_once(database: TestDatabase) {
    let mut command = Process::command(&database.location);
    command.env_remove("AGENTS_REFERENCE_KEYS");
    let mut first = Process::start(&mut command).await;
    let (_, printed) = first.end("TERM").await;
    let key = printed.strip_prefix(FIRST_KEY_LINE).unwrap().trim_end();
    assert!(key.starts_with("nv_sk_") && !first.log().contains(key));

    let mut second = Process::start(&mut command).await;
    Client::new(&second.url, key).get("/v1/agents").await.ok();
    assert_eq!(second.end("TERM").await.1, "");
}

#[apply(on_both_databases)]
async fn a_key_that_is_taken_off_the_list_stops_working_and_keeps_its_data(database: TestDatabase) {
    let mut command = Process::command(&database.location);
    let mut server = Process::start(&mut command).await;
    let agent = server.agent(json!({})).await;
    server.end("TERM").await;

    let mut server = Process::start(command.env("AGENTS_REFERENCE_KEYS", "nv_sk_other")).await;
    agent.on(&server).get("").await.refused(401, "unauthorized");
    server.end("TERM").await;

    let as_pasted = format!(" nv_sk_other, {KEY},\r\n");
    let server = Process::start(command.env("AGENTS_REFERENCE_KEYS", as_pasted)).await;
    agent.on(&server).get("").await.ok();
}

#[tokio::test]
async fn auth_11_no_key_is_in_the_database_files_which_only_their_owner_can_read() {
    use std::os::unix::fs::PermissionsExt;

    let database = TestDatabase::sqlite();
    let mut server = Process::start(Process::command(&database.location).arg("--control")).await;
    let project = server.project().await;
    project.agent(json!({"name": "stored as it is"})).await;
    let sealed = project.control().post("/keys", json!({})).await.ok();
    server.end("KILL").await;

    let files = files_under(database.folder());
    let stored: Vec<u8> = files.iter().flat_map(|file| std::fs::read(file).unwrap()).collect();
    let holds = |text: &str| memchr::memmem::find(&stored, text.as_bytes()).is_some();
    assert!(holds("stored as it is"));
    assert!(!holds(KEY) && !holds(sealed["key"].text()));
    for file in files {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }
}

#[apply(on_both_databases)]
async fn agent_5_no_secret_reaches_the_log_at_any_level(database: TestDatabase) {
    let mut command = Process::command(&database.location);
    command
        .args(["--log-level", "trace", "--control", "--storage"])
        .arg(database.folder().join("files"));
    let mut server = Process::start(&mut command).await;
    let project = server.project().await;
    let agent = project.agent(json!({})).await;
    let sealed = project.control().post("/keys", json!({})).await.ok();
    let hook = agent.hook().await;
    hook.deliver("{}").await.ok();
    hook.post(0, "stale", "{}").await.refused(401, "unauthorized");
    let upload =
        agent.post("/deliverables/upload", json!({"filename": "f", "bytes": 0})).await.ok();
    Answer::to(http().put(upload["upload_url"].text())).await.ok();
    server.get(&format!("/v1/agents/{KEY}?key={KEY}")).await.refused(404, "resource_not_found");
    let refusal = agent.patch("", json!({"secrets": ["sk-madeup"]})).await.invalid("secrets");
    server.end("TERM").await;

    let log = server.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let logged = lines.iter().find(|line| line["request_id"] == refusal["request_id"]).unwrap();
    assert_eq!(json!([logged["path"], logged["status"]]), json!([agent.path, 400]));
    let slug = hook.url.rsplit('/').next().unwrap();
    let token = upload["upload_url"].text().rsplit('=').next().unwrap();
    for secret in [KEY, sealed["key"].text(), "sk-madeup", &hook.secret, slug, token] {
        assert!(!log.contains(secret), "{secret} is in the log:\n{log}");
    }
}
