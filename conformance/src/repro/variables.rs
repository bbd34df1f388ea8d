//! The `$variables` in a step.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// Replaces each variable with what `value` gives for its name.
pub fn substitute(text: &str, value: impl Fn(&str) -> String) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$([a-z_]+)").expect("the pattern is well formed"));
    VARIABLE.replace_all(text, |found: &Captures| value(&found[1])).into_owned()
}
