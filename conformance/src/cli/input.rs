//! Reads a file that the command line names. `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, ensure};

use super::destinations::is_standard;

const MAX_MEGABYTES: u64 = 256;

/// Without its byte-order mark.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    static STANDARD_INPUT_IS_READ: AtomicBool = AtomicBool::new(false);
    let source: Box<dyn Read> = if is_standard(path) {
        let is_read = STANDARD_INPUT_IS_READ.swap(true, Ordering::Relaxed);
        ensure!(!is_read, "only one file can come from standard input (-)");
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let (mut source, mut bytes) = (source.take(MAX_MEGABYTES * 1_000_000), Vec::new());
    source.read_to_end(&mut bytes)?;
    ensure!(source.limit() > 0, "it is not under {MAX_MEGABYTES} MB");
    let mut text = String::from_utf8(bytes).ok().context("it is not text in UTF-8")?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
