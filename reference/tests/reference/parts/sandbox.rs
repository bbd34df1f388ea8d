//! Tasks in the sandbox: what they keep, what they cannot see, and what bounds them.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::*;

struct Sandboxed {
    server: Process,
    database: TestDatabase,
    workspaces: PathBuf,
}

impl Sandboxed {
    async fn start() -> Self {
        let database = TestDatabase::sqlite();
        // Open to all, so that only the sandbox can be what hides it.
        fs::set_permissions(database.folder(), Permissions::from_mode(0o755)).unwrap();
        let workspaces = database.folder().join("workspaces");
        let mut command = Process::command(&database.location);
        let server = Process::start(command.arg("--sandbox").arg(&workspaces)).await;
        Self { server, database, workspaces }
    }

    async fn agent(&self, limits: Value) -> Agent {
        self.server.agent(json!({"tools": {"sandbox": "auto"}, "limits": limits})).await
    }

    /// What one command prints, in a task of its own.
    async fn prints(&self, command: &str) -> String {
        let results = results_of(&self.agent(json!({})).await, [bash(command)]).await;
        results[0]["content"].text().to_owned()
    }
}

fn turn(tool: &str, arguments: Value) -> Value {
    json!({"calls": [call(tool, arguments)]})
}

fn bash(command: &str) -> Value {
    turn("bash", json!({"command": command}))
}

async fn results(agent: &Agent) -> Vec<Value> {
    column(&agent.events("kind=tool_result").await, "/data").list().to_vec()
}

async fn results_of<const N: usize>(agent: &Agent, turns: [Value; N]) -> Vec<Value> {
    assert_eq!(agent.run(script(json!(turns[..]))).await["status"], "done");
    results(agent).await
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_file_written_in_one_wake_is_read_in_the_next_and_delivered() {
    let sandboxed = Sandboxed::start().await;
    let agent = sandboxed.agent(json!({"maxTurnsPerSlice": 1})).await;
    let turns = json!([
        turn("edit", json!({"path": "-notes/a b.txt", "new_text": "first draft"})),
        turn("edit", json!({"path": "-notes/a b.txt", "old_text": "first", "new_text": "last"})),
        turn("read", json!({"path": "-notes/a b.txt"})),
        bash(r"cat ./-notes/* <(printf '\0\377') > report"),
        turn("deliver", json!({"title": "Report", "file": "report", "final": true})),
    ]);

    let task = agent.run(script(turns)).await;

    assert_eq!((&task["status"], &task["wakes"]), (&json!("done"), &json!(6)));
    assert_eq!(results(&agent).await[2]["content"], "last draft");
    let id = agent.items("/deliverables").await[0]["id"].text().to_owned();
    let read = agent.get(&format!("/deliverables/{id}")).await.ok();
    let download = http().get(read["download_url"].text()).send().await.unwrap();
    assert_eq!(download.bytes().await.unwrap(), b"last draft\0\xff"[..]);
    let spend = agent.get("/spend").await.ok();
    let ledger = spend["groups"].list().iter().find(|group| group["key"] == "sandbox").unwrap();
    assert_eq!((&ledger["source"], &ledger["calls"]), (&json!("ledger"), &json!(6)));
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_command_sees_neither_the_database_nor_the_keys_nor_the_hosts_settings() {
    let sandboxed = Sandboxed::start().await;
    let database = &sandboxed.database.location;

    assert_eq!(sandboxed.prints(&format!("test -e {database} || echo none")).await, "none\n");
    assert_eq!(sandboxed.prints("cat /proc/*/environ | grep -c nv_sk_; true").await, "0\n");
    assert_eq!(sandboxed.prints("echo $(compgen -e | sort)").await, "HOME LANG PATH PWD SHLVL _\n");
    assert_eq!(sandboxed.prints("echo /proc/[0-9]*").await.split(' ').count(), 2);
    let elsewhere = "shopt -s nullglob; echo /{etc/passw[d],hom[e],roo[t],ru[n],va[r],usr/loca[l]}";
    assert_eq!(sandboxed.prints(elsewhere).await, "\n");
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_command_has_no_network_and_can_write_only_to_its_own_folders() {
    let sandboxed = Sandboxed::start().await;
    let port = sandboxed.server.url.rsplit(':').next().unwrap();

    let connected = sandboxed.prints(&format!(": < /dev/tcp/127.0.0.1/{port}")).await;
    assert!(connected.contains("Connection refused"), "{connected}");
    assert_eq!(sandboxed.prints("tail -n +2 /proc/net/route").await, "");
    let writable = "find / /usr/* /dev/shm /proc/sys/kernel -maxdepth 1 -writable -type d,f | sort";
    assert_eq!(sandboxed.prints(writable).await, "/dev/shm\n/tmp\n/workspace\n");
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_command_can_open_its_streams_by_name() {
    let command = "cat /dev/stdin; echo err > /dev/stderr; echo out > /dev/stdout";

    assert_eq!(Sandboxed::start().await.prints(command).await, "out\nerr\n");
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_tasks_files_are_hidden_from_other_tasks_and_deleted_with_it() {
    let sandboxed = Sandboxed::start().await;
    let agent = sandboxed.agent(json!({})).await;
    let write = bash("mkdir locked; touch mine /tmp/mine locked/mine; chmod 0 locked .");
    let id = agent.send(script(json!([write, turn("message_user", json!({"text": "?"}))]))).await;
    eventually("it to park", async || (agent.task(&id).await["status"] == "waiting").then_some(()))
        .await;
    let workspace = sandboxed.workspaces.join(&id);
    assert!(workspace.exists());

    let look = format!("find /workspace /tmp -mindepth 1; test -e {workspace:?} || echo none");
    assert_eq!(sandboxed.prints(&look).await, "none\n");

    agent.post(&format!("/tasks/{id}/cancel"), json!({})).await.ok();
    let is_empty = || fs::read_dir(&sandboxed.workspaces).unwrap().count() == 0;
    eventually("the workspaces to go", async || is_empty().then_some(())).await;
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_link_to_a_file_of_the_hosts_is_neither_read_nor_written_nor_delivered() {
    let sandboxed = Sandboxed::start().await;
    let agent = sandboxed.agent(json!({})).await;
    let turns = [
        bash(&format!("ln -s {} link", sandboxed.database.location)),
        turn("read", json!({"path": "link"})),
        turn("edit", json!({"path": "link", "new_text": "x"})),
        turn("deliver", json!({"file": "link"})),
    ];

    let results = results_of(&agent, turns).await;

    assert_eq!(column(&results, "/ok"), json!([true, false, false, false]));
    assert!(agent.items("/deliverables").await.is_empty());
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_command_that_runs_out_of_time_ends_with_all_that_it_began() {
    let sandboxed = Sandboxed::start().await;
    let agent = sandboxed.agent(json!({"toolTimeoutMs": 2000})).await;
    let turns = [
        bash("setsid flock lock sh -c 'echo began; sleep 100' & sleep 100"),
        bash("flock --nonblock lock echo free"),
    ];

    let results = results_of(&agent, turns).await;

    let killed = "began\n\n[killed; toolTimeoutMs is 2000]";
    assert_eq!(column(&results, "/content"), json!([killed, "free\n"]));
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn output_files_memory_and_processes_are_bounded() {
    let sandboxed = Sandboxed::start().await;
    let agent = sandboxed.agent(json!({})).await;
    let turns = [
        bash("yes | head -c 10M"),
        bash("truncate -s 65M big"),
        bash("dd if=/dev/null of=/dev/null bs=3G"),
        bash("sh -c 'for i in $(seq 200); do sleep 100 & done'"),
        turn("read", json!({"path": "/dev/zero"})),
        bash("echo \0"),
    ];

    let results = results_of(&agent, turns).await;

    assert_eq!(results[0]["bytes"], 64 * 1024 + "\n[output truncated]".len());
    let causes = ["File size limit", "memory exhausted", "fork", "larger than", "NUL"];
    for (result, cause) in results[1..].iter().zip(causes) {
        assert!(result["ok"] == false && result["content"].text().contains(cause), "{result}");
    }
}

#[tokio::test]
#[ignore = "second tier: needs bubblewrap"]
async fn a_task_that_only_asks_can_read_but_not_write() {
    let sandboxed = Sandboxed::start().await;
    let agent = sandboxed.agent(json!({})).await;

    agent.run(with(script(json!([bash("echo ran")])), json!({"mode": "ask"}))).await;

    let offered = &agent.events("kind=tools_offered").await[0]["data"]["tools"];
    assert_eq!(offered, &json!(["message_user", "read"]));
    assert_eq!(results(&agent).await[0]["ok"], false);
}

#[tokio::test]
async fn a_server_that_cannot_confine_does_not_start() {
    let database = TestDatabase::sqlite();
    let mut command = Process::command(&database.location);
    command.arg("--sandbox").arg(database.folder().join("work")).env("PATH", database.folder());

    let complaint = Process::refusal(&mut command).await;

    assert!(complaint.contains("cannot confine a command. It needs `bwrap`"), "{complaint}");
}
