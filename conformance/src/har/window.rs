//! Takes JSON values and the marks between them from a source of any length, holding one value at a time.

use std::io::Read;

use anyhow::{bail, ensure};
use serde::de::DeserializeOwned;

/// Room for the largest deliverable in base64.
pub const MAX_ENTRY_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 1 << 20;
const CUT_SHORT: &str = "the file ends early, as if it had been saved or copied in part";

pub struct Window<R> {
    source: R,
    buffer: Vec<u8>,
    /// How much of the buffer has been taken.
    taken: usize,
}

impl<R: Read> Window<R> {
    /// Passes over a byte-order mark.
    pub fn new(source: R) -> anyhow::Result<Self> {
        let mut window = Self { source, buffer: Vec::new(), taken: 0 };
        ensure!(window.widen()?, "the file is empty");
        match window.buffer[..] {
            [0xef, 0xbb, 0xbf, ..] => window.taken = 3,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!("the file is in UTF-16: save it as UTF-8"),
            [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x78, 0x9c | 0xda, ..] => {
                bail!("the file is compressed: unpack it first")
            }
            _ => {}
        }
        Ok(window)
    }

    /// The next byte that is not white space. None at the end of the source.
    pub fn peek(&mut self) -> anyhow::Result<Option<u8>> {
        loop {
            self.taken = self.buffer.len() - self.rest().trim_ascii_start().len();
            if !self.rest().is_empty() || !self.widen()? {
                return Ok(self.rest().first().copied());
            }
        }
    }

    /// Takes the mark if it is next. Something must be.
    pub fn take(&mut self, mark: u8) -> anyhow::Result<bool> {
        let Some(next) = self.peek()? else { bail!(CUT_SHORT) };
        self.taken += usize::from(next == mark);
        Ok(next == mark)
    }

    pub fn expect(&mut self, mark: u8) -> anyhow::Result<()> {
        ensure!(self.take(mark)?, "a `{}` is missing", char::from(mark));
        Ok(())
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> anyhow::Result<T> {
        loop {
            let mut values = serde_json::Deserializer::from_slice(self.rest()).into_iter();
            match values.next() {
                // A number that ends with the buffer may go on after it.
                Some(Ok(value)) if values.byte_offset() < self.rest().len() => {
                    self.taken += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(error)) if !error.is_eof() => bail!(without_place(&error)),
                _ => ensure!(self.widen()?, CUT_SHORT),
            }
        }
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.taken..]
    }

    /// Doubles what is held, so that parsing a long value again and again takes linear time. False at the end.
    fn widen(&mut self) -> anyhow::Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.taken));
        let held = self.buffer.len();
        ensure!(held < MAX_ENTRY_BYTES, "it is longer than {} MB", MAX_ENTRY_BYTES >> 20);
        let more = held.clamp(READ_BYTES, MAX_ENTRY_BYTES).min(MAX_ENTRY_BYTES - held);
        self.buffer.reserve_exact(more);
        Ok(self.source.by_ref().take(more as u64).read_to_end(&mut self.buffer)? > 0)
    }
}

/// Its line counts from the value's start, and a string that it quotes may be a secret.
fn without_place(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let text = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    match (text.split_once('"'), text.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{}{after}", before.trim_end()),
        _ => text.to_owned(),
    }
}
