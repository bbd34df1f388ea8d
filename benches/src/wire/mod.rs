//! Clients that do as little as their protocols allow, since they share the processor with the server.

mod http;
mod resp;

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::BytesMut;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

pub use self::http::{Http, request};
pub use self::resp::{Resp, command};

const READ_BYTES: usize = 128 * 1024;

struct Socket {
    stream: TcpStream,
    buffer: BytesMut,
}

impl Socket {
    async fn connect(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: BytesMut::new() })
    }

    async fn fill(&mut self) -> Result<()> {
        self.buffer.reserve(READ_BYTES);
        ensure!(
            self.stream.read_buf(&mut self.buffer).await? > 0,
            "the server closed the connection"
        );
        Ok(())
    }
}
