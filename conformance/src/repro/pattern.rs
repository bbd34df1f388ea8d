//! The patterns that judge what a step saw. The script's `matches` reads them in the same way.

use regex_lite::Regex;

/// `*` is any text, `?` any character and `#` any digit.
pub fn fits(pattern: &str, seen: &str) -> bool {
    let pieces = pattern.chars().map(|character| match character {
        '*' => ".*".to_owned(),
        '?' => ".".to_owned(),
        '#' => r"\d".to_owned(),
        other => regex_lite::escape(&other.to_string()),
    });
    Regex::new(&format!("(?s)^{}$", String::from_iter(pieces))).is_ok_and(|it| it.is_match(seen))
}
