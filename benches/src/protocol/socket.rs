//! A TCP connection with a read buffer.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::BytesMut;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

const READ_BYTES: usize = 128 * 1024;

pub struct Socket {
    pub address: SocketAddr,
    pub stream: TcpStream,
    pub buffer: BytesMut,
}

impl Socket {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { address, stream, buffer: BytesMut::new() })
    }

    pub async fn fill(&mut self) -> Result<()> {
        self.buffer.reserve(READ_BYTES);
        let read = self.stream.read_buf(&mut self.buffer).await?;
        ensure!(read > 0, "the server closed the connection");
        Ok(())
    }
}
