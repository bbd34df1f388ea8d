//! What it means for a mismatch to be the same in two runs.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::outcome::Mismatch;

/// Its defect, or else its clause, subject and status. Ids and values are left out, because they differ from run to run.
pub fn signature(mismatch: &Mismatch) -> String {
    static LONG_WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\w-]{8,}").expect("the pattern is well formed"));
    if let Some(defect) = &mismatch.defect {
        return defect.clone();
    }
    let subject = LONG_WORD.replace_all(&mismatch.subject, |word: &Captures| {
        if word[0].contains(|character: char| character.is_ascii_digit()) {
            "*".to_owned()
        } else {
            word[0].to_owned()
        }
    });
    match mismatch.exchange.as_ref().and_then(|exchange| exchange.response.as_ref()) {
        Some(response) => format!("{}: {subject} (HTTP {})", mismatch.clause, response.status),
        None => format!("{}: {subject}", mismatch.clause),
    }
}
