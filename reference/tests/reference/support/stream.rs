//! Reads server-sent events frame by frame, comments included.

use reqwest::header::ACCEPT;
use reqwest::{Method, RequestBuilder, Response};

use super::{Client, Value};

pub struct Stream {
    response: Response,
    unread: Vec<u8>,
}

#[derive(Debug, Default)]
pub struct Frame {
    pub id: Option<i64>,
    /// None for a comment.
    pub event: Option<String>,
    pub data: Value,
}

impl Client {
    pub async fn stream(&self, path: &str) -> Stream {
        Stream::open(self.request(Method::GET, path)).await.unwrap()
    }
}

impl Stream {
    pub async fn open(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.header(ACCEPT, "text/event-stream").send().await?;
        Ok(Self { response: response.error_for_status()?, unread: Vec::new() })
    }

    /// None once the stream has ended or broken.
    pub async fn frame_or_comment(&mut self) -> Option<Frame> {
        let end = loop {
            match memchr::memmem::find(&self.unread, b"\n\n") {
                Some(end) => break end + 2,
                None => match self.response.chunk().await {
                    Err(error) if error.is_timeout() => panic!("the stream has stalled"),
                    chunk => self.unread.extend(chunk.ok()??),
                },
            }
        };
        let text = String::from_utf8(self.unread.drain(..end).collect()).unwrap();
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        Some(Frame {
            id: field("id:").map(|id| id.parse().unwrap()),
            event: field("event:").map(str::to_owned),
            data: field("data:").map_or(Value::Null, |data| serde_json::from_str(data).unwrap()),
        })
    }

    pub async fn frame(&mut self) -> Option<Frame> {
        loop {
            let frame = self.frame_or_comment().await?;
            if frame.event.is_some() {
                return Some(frame);
            }
        }
    }

    /// The frames up to and including the next of this kind.
    pub async fn through(&mut self, kind: &str) -> Vec<Frame> {
        let mut frames: Vec<Frame> = Vec::new();
        while frames.last().is_none_or(|frame| frame.event.as_deref() != Some(kind)) {
            frames.push(self.frame().await.unwrap_or_else(|| panic!("it ended before {kind}")));
        }
        frames
    }
}
