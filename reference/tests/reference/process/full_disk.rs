use std::path::Path;

use tokio::process::Command;

use crate::support::*;

/// Mounts a disk of 4 MB that only the server sees, and that goes with it.
const ON_A_SMALL_DISK: &str = r#"mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@""#;

#[tokio::test]
#[ignore = "second tier: needs unshare and user namespaces"]
async fn a_full_disk_refuses_new_work_and_loses_nothing_that_was_acknowledged() {
    let database = TestDatabase::sqlite();
    let serve = Process::command(&database.location);
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK])
        .arg(database.folder());
    command
        .arg(serve.as_std().get_program())
        .args(serve.as_std().get_args())
        .args(["--lease", "1"]);
    let mut server =
        Process::start(command.env("AGENTS_REFERENCE_KEYS", KEY).kill_on_drop(true)).await;
    let disk = format!("/proc/{}/root{}", server.id(), database.folder().display());
    let ballast = Path::new(&disk).join("ballast");
    std::fs::write(&ballast, vec![0; 3 << 20]).unwrap();
    let agent = server.agent(json!({})).await;

    let mut acknowledged = fill(&agent).await;
    assert_eq!(agent.board().await.len(), acknowledged.len(), "reading needs no space");

    std::fs::remove_file(ballast).unwrap();
    assert_all_done(&agent, &acknowledged).await;

    // Full again, and this time it dies that way and is started on a larger disk.
    acknowledged.extend(fill(&agent).await);
    server.signal("STOP").await;
    for file in files_under(Path::new(&disk)) {
        std::fs::copy(&file, database.folder().join(file.file_name().unwrap())).unwrap();
    }
    server.end("KILL").await;
    let server = Process::start(&mut Process::command(&database.location)).await;
    assert_all_done(&agent.on(&server), &acknowledged).await;
}

/// Sends work until it is refused, and returns the ids of what was not.
async fn fill(agent: &Agent) -> Vec<String> {
    let mut acknowledged = Vec::new();
    for _ in 0..200 {
        let answer = agent.post("/tasks", json!({"text": "word ".repeat(20_000)})).await;
        if answer.status != 202 {
            let error = answer.refused(503, "agent_runtime_unavailable");
            assert!(error["message"].text().contains("disk is full"), "{error}");
            assert!(!acknowledged.is_empty());
            return acknowledged;
        }
        acknowledged.push(answer.body["task"]["id"].text().to_owned());
    }
    panic!("the disk never filled");
}

async fn assert_all_done(agent: &Agent, acknowledged: &[String]) {
    agent.settled().await;
    let finishes = agent.events("kind=task_finished").await;
    assert_eq!(column(&finishes, "/task_id"), json!(acknowledged));
    assert_eq!(column(&agent.board().await, "/status"), json!(vec!["done"; acknowledged.len()]));
    assert_eq!(agent.events("kind=usage").await.len(), acknowledged.len());
}
