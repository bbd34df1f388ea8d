//! Redis's protocol, version 2.

use std::net::SocketAddr;

use anyhow::{Result, bail};
use tokio::io::AsyncWriteExt;

use super::Socket;

pub struct Resp(Socket);

pub fn command(words: &[&str]) -> Vec<u8> {
    let head = format!("*{}\r\n", words.len());
    words
        .iter()
        .fold(head, |text, word| text + &format!("${}\r\n{word}\r\n", word.len()))
        .into_bytes()
}

impl Resp {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        Socket::connect(address).await.map(Self)
    }

    /// Sends pipelined commands, and returns their replies undecoded. It only finds where they end.
    pub async fn send(&mut self, commands: &[u8], replies: usize) -> Result<&[u8]> {
        let socket = &mut self.0;
        socket.buffer.clear();
        socket.stream.write_all(commands).await?;
        let (mut position, mut values_left) = (0, replies);
        while values_left > 0 || position > socket.buffer.len() {
            let rest = socket.buffer.get(position..).unwrap_or_default();
            let Some(end) = rest.iter().position(|&byte| byte == b'\n') else {
                socket.fill().await?;
                continue;
            };
            let number = || {
                rest[1..end - 1]
                    .iter()
                    .fold(0, |number, digit| number * 10 + usize::from(digit - b'0'))
            };
            match &rest[..2] {
                [b'-', _] => bail!("{}", String::from_utf8_lossy(&rest[..end])),
                [_, b'-'] => {}
                [b'*', _] => values_left += number(),
                [b'$', _] => position += number() + 2,
                _ => {}
            }
            position += end + 1;
            values_left -= 1;
        }
        Ok(&socket.buffer)
    }
}
