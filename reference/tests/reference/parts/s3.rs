//! The S3 sink against SeaweedFS, in a container of the image in `TEST_S3_IMAGE`, by default the public one.

use std::env;
use std::time::Duration;

use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::signer::Signer;
use object_store::{ObjectStore, ObjectStoreExt};
use reqwest::Method;
use tokio::process::Command;
use uuid::Uuid;

use crate::support::*;

const IMAGE: (&str, &str) = ("TEST_S3_IMAGE", "chrislusf/seaweedfs:4.18");
const LIMIT: usize = 25 * 1024 * 1024;

struct Bucket {
    objects: AmazonS3,
    variables: [(&'static str, String); 4],
    database: TestDatabase,
    container: Container,
}

impl Bucket {
    async fn start() -> Self {
        let secret = Uuid::new_v4().simple().to_string();
        let serve = "server -s3 -dir=/data -ip=127.0.0.1 -ip.bind=0.0.0.0 -volume.max=32 \
                     -master.volumeSizeLimitMB=128 -master.volumePreallocate=false \
                     -master.telemetry=false -volume.minFreeSpace=0";
        let keys = ["AWS_ACCESS_KEY_ID=tests".into(), format!("AWS_SECRET_ACCESS_KEY={secret}")];
        let container = Container::start(IMAGE, 8333, &keys, serve);
        let variables = [
            ("AWS_ACCESS_KEY_ID", "tests".to_owned()),
            ("AWS_SECRET_ACCESS_KEY", secret),
            ("AWS_ENDPOINT", format!("http://127.0.0.1:{}", container.port)),
            ("AWS_ALLOW_HTTP", "true".to_owned()),
        ];
        let builder = variables.iter().fold(AmazonS3Builder::new(), |builder, (name, value)| {
            builder.with_config(name.to_lowercase().parse().unwrap(), value)
        });
        let objects = builder.with_bucket_name("artifacts").build().unwrap();
        // A PUT with no key makes the bucket.
        let make = objects.signed_url(Method::PUT, &"".into(), Duration::from_secs(600)).await;
        let make = make.unwrap();
        eventually("the bucket", async || {
            http().put(make.clone()).send().await.ok()?.error_for_status().ok()
        })
        .await;
        objects.put(&"ready".into(), "yes".into()).await.unwrap();
        Self { objects, variables, database: TestDatabase::sqlite(), container }
    }

    fn server(&self, storage: &str) -> Command {
        let mut command = Process::command(&self.database.location);
        for (name, _) in env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.args(["--storage", storage]).envs(self.variables.clone());
        command
    }

    async fn count(&self, agent: &Agent) -> usize {
        let objects = self.objects.list(Some(&agent.id.as_str().into()));
        objects.try_collect::<Vec<_>>().await.unwrap().len()
    }
}

/// An agent with a task to attach deliverables to.
struct Author {
    agent: Agent,
    task_id: String,
    _server: Process,
}

impl Author {
    async fn on(bucket: &Bucket) -> Self {
        let server = Process::start(&mut bucket.server("s3://artifacts")).await;
        let agent = server.agent(json!({})).await;
        Self { task_id: agent.send(json!({"text": "Hello"})).await, agent, _server: server }
    }

    async fn mint(&self) -> Value {
        self.agent
            .post("/deliverables/upload", json!({"filename": "a.html", "content_type": "text/html; charset=utf-8", "bytes": 1}))
            .await
            .ok()
    }

    async fn record(&self, upload: &Value) -> Answer {
        let key = &upload["storage_key"];
        let body = json!({"agent_task_id": self.task_id, "title": "A", "storage_key": key});
        self.agent.post("/deliverables", body).await
    }

    async fn download_url(&self, recorded: &Value) -> String {
        let path = format!("/deliverables/{}", recorded["deliverable"]["id"].text());
        self.agent.get(&path).await.ok()["download_url"].text().to_owned()
    }
}

async fn put(url: &str, bytes: Vec<u8>) -> u16 {
    http().put(url).body(bytes).send().await.unwrap().status().as_u16()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs Docker"]
async fn a_deliverable_goes_up_and_comes_back_byte_for_byte_until_its_agent_is_deleted() {
    let bucket = Bucket::start().await;
    let author = Author::on(&bucket).await;
    let noise = (0..u32::MAX).map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as u8);
    let artifact: Vec<u8> = b"<html>".iter().copied().chain(noise).take(LIMIT).collect();

    let upload = author.mint().await;
    assert_eq!(put(upload["upload_url"].text(), artifact.clone()).await, 200);
    let recorded = author.record(&upload).await.ok();
    assert_eq!(put(upload["upload_url"].text(), b"too late".into()).await, 200);

    let url = author.download_url(&recorded).await;
    assert!(url.starts_with(&bucket.variables[2].1), "{url}");
    assert_ne!(url, author.download_url(&recorded).await);
    assert_eq!(put(&url, b"a download URL does not write".into()).await, 403);
    let unsigned = http().get(url.split('?').next().unwrap()).send().await.unwrap();
    assert_eq!(unsigned.status(), 403);
    let download = http().get(url).send().await.unwrap();
    assert_eq!(download.headers()["content-type"], "text/html; charset=utf-8");
    assert_eq!(download.headers()["content-disposition"], "attachment");
    assert!(download.bytes().await.unwrap() == artifact);

    assert_eq!(bucket.count(&author.agent).await, 2);
    author.agent.delete("").await.ok();
    eventually("its objects to go", async || {
        (bucket.count(&author.agent).await == 0).then_some(())
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs Docker"]
async fn an_object_that_is_missing_or_too_large_or_out_of_reach_is_not_recorded() {
    let bucket = Bucket::start().await;
    let author = Author::on(&bucket).await;
    let upload = author.mint().await;

    let missing = author.record(&upload).await.invalid("storage_key");
    assert!(missing["message"].text().contains("names nothing"), "{missing}");

    // A store may answer 500 to a large object while it makes room, and expects another try.
    let is_stored = async || put(upload["upload_url"].text(), vec![0; LIMIT + 1]).await == 200;
    eventually("the upload", async || is_stored().await.then_some(())).await;
    let too_large = author.record(&upload).await.invalid("storage_key");
    assert!(too_large["message"].text().contains("more than"), "{too_large}");

    bucket.container.docker("kill");
    assert_eq!(author.record(&upload).await.status, 503);
    assert!(author.agent.items("/deliverables").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs Docker"]
async fn a_server_with_a_wrong_bucket_or_secret_does_not_start() {
    let bucket = Bucket::start().await;

    let complaint = Process::refusal(&mut bucket.server("s3://misspelt")).await;
    assert!(complaint.contains("cannot list the bucket misspelt"), "{complaint}");

    let mut command = bucket.server("s3://artifacts");
    let complaint = Process::refusal(command.env("AWS_SECRET_ACCESS_KEY", "mistaken")).await;
    assert!(complaint.contains("403") && !complaint.contains("mistaken"), "{complaint}");
}
