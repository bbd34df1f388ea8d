//! Plain text: making a stranger's harmless, and fitting it to a page.

use std::sync::LazyLock;

use regex_lite::Regex;

/// Spells out each character that a terminal would obey, that XML forbids, or that reorders the text around it.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders || matches!(character, '\u{fffe}' | '\u{ffff}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    // The runners of GitHub and Azure obey these wherever they stand in a line of the log.
    shown.replace("##[", "#\\u{23}[").replace("##vso[", "#\\u{23}vso[")
}

/// The text on one line of at most `limit` characters and an ellipsis.
pub fn clip(text: &str, limit: usize) -> String {
    let mut characters =
        text.chars().map(|character| if character == '\n' { ' ' } else { character });
    let kept: String = characters.by_ref().take(limit).collect();
    if characters.next().is_some() { kept + "…" } else { kept }
}

/// Cuts each UUID and each long digest to its end. The start of a UUID may be a time, which all of a run's share.
pub fn short_ids(text: &str) -> String {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{8}|[0-9a-f]{28,})([0-9a-f]{4})")
            .expect("the pattern is well formed")
    });
    ID.replace_all(text, "…$1").into_owned()
}

/// Such as "a, b and 7 more", in about `room` characters.
pub fn some_of(names: &[impl AsRef<str>], room: usize) -> String {
    let mut length = " and 999 more".len();
    let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
    let fitting = names.iter().take_while(|name| {
        length += name.len() + 2;
        length <= room
    });
    let (shown, rest) = names.split_at(fitting.count().max(1).min(names.len()));
    match rest.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Breaks the text between words into lines of at most `width` characters, where its words allow.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            // GitHub's runner obeys a line that starts with two colons, however far it is indented.
            Some(line)
                if line.chars().count() + word.chars().count() < width
                    || word.starts_with("::") =>
            {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// Such as "1 check" or "3 checks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_terminal_or_a_runner_would_obey_is_spelled_out() {
        assert_eq!(visible("\x1b[2J\u{9b}\r\n\u{202e}é"), r"\u{1b}[2J\u{9b}\r\n\u{202e}é");
        assert!(!visible("###[error]").contains("##["));
    }

    #[test]
    fn clipping_counts_characters_and_marks_the_cut() {
        assert_eq!(clip("价格\n表", 4), "价格 表");
        assert_eq!(clip("价格\n表", 2), "价格…");
    }

    #[test]
    fn no_wrapped_line_starts_a_workflow_command() {
        assert_eq!(
            wrap("one two three ::error::x four", 7),
            ["one two", "three ::error::x", "four"]
        );
    }
}
