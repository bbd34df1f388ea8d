//! Parses JSON from a deployment, unless it would swell in memory: `[0,0,0,…]` grows fiftyfold.

use serde_json::Value;

/// About what one parsed value takes.
const VALUE_BYTES: usize = 64;
const MAX_WEIGHT: usize = 24 << 20;

/// Roughly the memory that the text takes once it is parsed.
pub(super) fn weight(text: &[u8]) -> usize {
    text.len() + VALUE_BYTES * memchr::memchr3_iter(b',', b'[', b'{', text).count()
}

pub fn parse(text: &[u8]) -> Option<Value> {
    let is_light = text.len() * (VALUE_BYTES + 1) <= MAX_WEIGHT || weight(text) <= MAX_WEIGHT;
    is_light.then(|| serde_json::from_slice(text).ok())?
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_text_is_parsed_and_a_swarm_of_values_is_not() {
        assert!(super::parse(format!("[\"{}\"]", "a".repeat(1 << 20)).as_bytes()).is_some());
        assert!(super::parse(format!("[{}0]", "0,".repeat(1 << 19)).as_bytes()).is_none());
    }
}
