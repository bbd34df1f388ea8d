//! The secrets that are known, in each encoding that a deployment might repeat them in.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;

use super::escapes::readings;

/// A shorter word would match ordinary text. Credential headers are hidden by name, whatever their length.
const MIN_BYTES: usize = 8;
const MAX_SECRET_BYTES: usize = 8 << 10;
/// A long run of letters and digits is known in pieces too, in case it comes back cut short or on several lines.
const PIECE_BYTES: usize = 16;
/// About what the set takes for each spelling, beside its text.
const ENTRY_BYTES: usize = 64;
const START_BITS: u32 = 18;

pub struct Spellings {
    folded: BTreeSet<Vec<u8>>,
    /// By [`start_hash`], whether any spelling may start so. It spares most places in a text a search of the set.
    starts: Vec<bool>,
    pub weight: usize,
}

impl Default for Spellings {
    fn default() -> Self {
        Self { folded: BTreeSet::new(), starts: vec![false; 1 << START_BITS], weight: 0 }
    }
}

impl Spellings {
    pub fn add(&mut self, secret: &str) {
        if !(MIN_BYTES..=MAX_SECRET_BYTES).contains(&secret.len()) {
            return;
        }
        let bytes = secret.as_bytes();
        readings(secret).for_each(|reading| self.insert(reading.text));
        self.insert(url::form_urlencoded::byte_serialize(bytes).collect::<String>());
        self.insert(hex::encode(bytes));
        self.insert(BASE64.encode(bytes));
        // Within a longer text, base64 has three spellings of it, by where it starts.
        for rest in [bytes, &bytes[1..], &bytes[2..]] {
            self.insert(BASE64.encode(&rest[..rest.len() / 3 * 3]));
        }
        if let Ok(digest) = hex::decode(secret) {
            self.insert(BASE64.encode(digest));
        }
        if bytes.len() >= 2 * PIECE_BYTES && bytes.iter().all(u8::is_ascii_alphanumeric) {
            let pieces = bytes.chunks_exact(PIECE_BYTES).chain(bytes.rchunks_exact(PIECE_BYTES));
            pieces.for_each(|piece| self.insert(piece));
        }
    }

    fn insert(&mut self, spelling: impl AsRef<[u8]>) {
        let folded = fold(spelling.as_ref());
        let (Some(start), length) = (start_hash(&folded), folded.len()) else { return };
        self.starts[start] = true;
        if self.folded.insert(folded) {
            self.weight += length + ENTRY_BYTES;
        }
    }

    /// Where they stand in the text. The spans may overlap.
    pub fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let text = fold(text.as_bytes());
        (0..text.len())
            .filter(|&at| start_hash(&text[at..]).is_some_and(|start| self.starts[start]))
            .filter_map(|at| Some(at..at + self.longest_start_of(&text[at..])?))
            .collect()
    }

    /// A spelling that begins the text sorts just before it, or begins the one that does.
    fn longest_start_of(&self, mut text: &[u8]) -> Option<usize> {
        while text.len() >= MIN_BYTES {
            let before = self.folded.range::<[u8], _>((Unbounded, Included(text))).next_back()?;
            if text.starts_with(before) {
                return Some(before.len());
            }
            text = &text[..before.iter().zip(text).take_while(|(a, b)| a == b).count()];
        }
        None
    }
}

/// None if the text is shorter than any spelling.
fn start_hash(text: &[u8]) -> Option<usize> {
    let start = u64::from_le_bytes(*text.first_chunk::<MIN_BYTES>()?);
    Some((start.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - START_BITS)) as usize)
}

/// Makes equal what differs only in case, in the alphabet of base64, or in how a query writes a space.
fn fold(text: &[u8]) -> Vec<u8> {
    let fold = |byte: &u8| match byte {
        b' ' | b'-' => b'+',
        b'_' => b'/',
        other => other.to_ascii_lowercase(),
    };
    text.iter().map(fold).collect()
}
