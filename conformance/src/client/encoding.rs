//! Tells a body that is still compressed from one that can be judged.

use reqwest::header::{CONTENT_ENCODING, HeaderMap};

/// The HTTP client undoes gzip and then removes the header, so an encoding that is still named is one that it cannot undo.
pub(super) fn ensure_decoded(headers: &HeaderMap) -> Result<(), String> {
    let mut encodings = headers.get_all(CONTENT_ENCODING).iter().flat_map(|value| value.to_str());
    match encodings.find(|encoding| is_compression(encoding)) {
        Some(encoding) => Err(format!(
            "the answer came with `Content-Encoding: {encoding}`, and the harness reads only `gzip` or none"
        )),
        None => Ok(()),
    }
}

/// Some servers put a character set here, or a word for no encoding, and send the body as it is.
fn is_compression(encoding: &str) -> bool {
    !matches!(&*encoding.to_ascii_lowercase(), "" | "identity" | "none" | "utf-8" | "utf8")
}
