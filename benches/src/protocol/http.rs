//! HTTP/1.1 on one connection.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytes::Buf;
use tokio::io::AsyncWriteExt;

use super::socket::Socket;

/// The reference closes a connection that has rested for 65 s, as one can while others are measured.
const LONGEST_REST: Duration = Duration::from_secs(60);

pub struct HttpConnection {
    socket: Socket,
    last_used: Instant,
}

/// Each of `headers` ends with CRLF.
pub fn request(method: &str, path: &str, headers: &str, body: &str) -> Vec<u8> {
    let head = format!("{method} {path} HTTP/1.1\r\nhost: localhost\r\n{headers}");
    match body.len() {
        0 => format!("{head}\r\n"),
        length => format!(
            "{head}content-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
        ),
    }
    .into_bytes()
}

impl HttpConnection {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        Ok(Self { socket: Socket::connect(address).await?, last_used: Instant::now() })
    }

    /// The body of a 2xx answer. For a stream it is empty, and [`HttpConnection::follow`] reads the rest.
    pub async fn send(&mut self, request: &[u8]) -> Result<&[u8]> {
        let socket = &mut self.socket;
        if std::mem::replace(&mut self.last_used, Instant::now()).elapsed() > LONGEST_REST {
            *socket = Socket::connect(socket.address).await?;
        }
        socket.buffer.clear();
        socket.stream.write_all(request).await?;
        let (status, length) = loop {
            socket.fill().await?;
            let mut headers = [httparse::EMPTY_HEADER; 32];
            let mut response = httparse::Response::new(&mut headers);
            if let httparse::Status::Complete(head) = response.parse(&socket.buffer)? {
                let mut headers = response.headers.iter();
                let length = headers.find(|each| each.name.eq_ignore_ascii_case("content-length"));
                let length: usize =
                    length.map_or(Ok("0"), |header| str::from_utf8(header.value))?.parse()?;
                let status = response.code.unwrap_or_default();
                socket.buffer.advance(head);
                break (status, length);
            }
        };
        while socket.buffer.len() < length {
            socket.fill().await?;
        }
        let body = &socket.buffer[..length];
        ensure!((200..300).contains(&status), "{status}: {}", String::from_utf8_lossy(body));
        Ok(body)
    }

    /// Passes on a stream's bytes, chunk headers and all, until it fails.
    pub async fn follow(mut self, receive: impl Fn(&[u8])) -> Result<()> {
        loop {
            receive(&self.socket.buffer);
            self.socket.buffer.clear();
            self.socket.fill().await?;
        }
    }
}
