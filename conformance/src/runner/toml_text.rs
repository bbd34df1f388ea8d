//! Reads the TOML that people write.

use anyhow::anyhow;
use serde::de::DeserializeOwned;

/// The error is one line, where toml's own draws a picture.
pub fn from_toml<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        anyhow!("line {}: {}", before.filter(|byte| *byte == b'\n').count() + 1, error.message())
    })
}
