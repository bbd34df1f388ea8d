//! The path that real events take: from a streaming chat-completions endpoint, over a socket, through the adapter.
//!
//! The endpoint is a mock on the client's thread, where the peers' producers run too.

use std::path::Path;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::agent::MODEL;
use super::writes::count_when_done;
use super::{Agent, Reference, id_of};
use crate::event::{self, RETAINED, Stock};
use crate::plan::{LOGS, Plan, Workload};
use crate::results::Results;

/// In the answer to each task. A multiple of every batch.
const DELTAS: u64 = 4000;
/// For each agent, in a round. They fill its log.
const TASKS: u64 = RETAINED / DELTAS;

pub async fn measure_endpoint(
    server: &Path,
    name: &str,
    plan: &Plan,
    results: &mut Results,
) -> Result<()> {
    let rate_card = tempfile::NamedTempFile::new()?;
    let rates = "input_usd_per_million = 1\noutput_usd_per_million = 4";
    std::fs::write(&rate_card, format!("version = 1\n[models.\"{MODEL}\"]\n{rates}"))?;
    let frames = Stock::of(|| frame(json!({"content": event::text()}), None));

    for (workload, batch) in Workload::BATCHES.into_iter().filter(|(each, _)| plan.has(*each)) {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let options = ["--model-url", &url, "--rate-card", &rate_card.path().to_string_lossy()];
        let reference = Reference::start(server, None, &options, 1).await?;
        let mut agents = reference.agents(LOGS).await?;
        let rates = tokio::select! {
            rates = plan.time_rounds(async || run_tasks(&mut agents).await) => rates?,
            error = serve(listener, &frames, batch) => return Err(error),
        };
        results.add(workload, name, "from a model endpoint", rates);
    }
    Ok(())
}

async fn run_tasks(agents: &mut [Agent]) -> Result<u64> {
    let send = async |agent: &mut Agent| {
        for _ in 1..TASKS {
            agent.call("POST", "/tasks", &json!({"text": "bench"})).await?;
        }
        id_of(agent.call("POST", "/tasks", &json!({"text": "bench"})).await?, "task")
    };
    let last_tasks = try_join_all(agents.iter_mut().map(send)).await?;
    count_when_done(agents, last_tasks).await
}

/// With the members that OpenAI's frames have.
fn frame(delta: serde_json::Value, finish_reason: Option<&str>) -> String {
    let choice =
        json!({"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason});
    let usage = finish_reason.map(|_| json!({"prompt_tokens": 1000, "completion_tokens": DELTAS}));
    let chunk = json!({
        "id": "chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT", "object": "chat.completion.chunk", "created": 1_741_569_952,
        "model": MODEL, "system_fingerprint": "fp_44709d6fcb", "choices": [choice], "usage": usage,
    });
    format!("data: {chunk}\n\n")
}

/// Returns only if it fails.
async fn serve(listener: TcpListener, frames: &Stock, batch: u64) -> anyhow::Error {
    let mut calls = FuturesUnordered::new();
    loop {
        let outcome = tokio::select! {
            accepted = listener.accept() => {
                accepted.map(|(stream, _)| calls.push(answer(stream, frames, batch))).map_err(Into::into)
            }
            Some(outcome) = calls.next() => outcome,
        };
        if let Err(error) = outcome {
            return error.context("the mock endpoint failed");
        }
    }
}

/// Answers one call, with `batch` frames in each write.
async fn answer(stream: TcpStream, frames: &Stock, batch: u64) -> Result<()> {
    stream.set_nodelay(true)?;
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    stream.read_exact(&mut vec![0; length.context("no content-length")?.parse()?]).await?;

    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n";
    stream.write_all(head.as_bytes()).await?;
    let mut chunk = String::new();
    for _ in 0..DELTAS / batch {
        let frames: Vec<_> = frames.take(batch).collect();
        let size = format!("{:x}\r\n", frames.iter().map(|frame| frame.len()).sum::<usize>());
        chunk.clear();
        chunk.extend([&*size].into_iter().chain(frames).chain(["\r\n"]));
        stream.write_all(chunk.as_bytes()).await?;
        tokio::task::yield_now().await;
    }
    let end = frame(json!({}), Some("stop")) + "data: [DONE]\n\n";
    Ok(stream.write_all(format!("{:x}\r\n{end}\r\n0\r\n\r\n", end.len()).as_bytes()).await?)
}
