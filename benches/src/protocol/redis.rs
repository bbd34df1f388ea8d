//! Redis's protocol, version 2.

use std::net::SocketAddr;

use anyhow::{Result, bail};
use tokio::io::AsyncWriteExt;

use super::socket::Socket;

pub struct RedisConnection(Socket);

pub fn command(words: &[&str]) -> Vec<u8> {
    let head = format!("*{}\r\n", words.len());
    let append = |text: String, word: &&str| text + &format!("${}\r\n{word}\r\n", word.len());
    words.iter().fold(head, append).into_bytes()
}

impl RedisConnection {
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
            let push_digit = |number: usize, digit: &u8| number * 10 + usize::from(digit - b'0');
            let number = || rest[1..end - 1].iter().fold(0, push_digit);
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
