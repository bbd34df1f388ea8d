//! JSON as text. A recorded body may be cut short, and parsing one would round its numbers, so this reads tokens.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::{Match, Regex};

/// Deeper nesting is not indented further, or a body of brackets would grow with the square of its length.
const MAX_INDENT: usize = 12;

fn tokens(text: &str) -> impl Iterator<Item = Match<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"?|[{}\[\],:]|[^\s{}\[\],:"][^{}\[\],:"\n]*"#)
            .expect("the pattern is well formed")
    });
    TOKEN.find_iter(text).take(if text.trim_start().starts_with(['{', '[']) {
        usize::MAX
    } else {
        0
    })
}

/// With one member on each line. What is not JSON stays as it is.
pub fn formatted(text: &str) -> String {
    let (mut shown, mut depth, mut previous) = (String::new(), 0_usize, "");
    for token in tokens(text).map(|token| token.as_str()) {
        let (was_opened, closes) = (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = depth.saturating_sub(closes.into());
        if previous == "," || was_opened != closes {
            shown += "\n";
            shown += &"  ".repeat(depth.min(MAX_INDENT));
        }
        shown += if token == ":" { ": " } else { token };
        depth += usize::from(matches!(token, "{" | "["));
        previous = token;
    }
    if shown.is_empty() { text.to_owned() } else { shown }
}

/// Where the member or the item at a dotted path stands: from its name to the end of its value, or of the text.
pub fn locate(text: &str, path: &str) -> Option<Range<usize>> {
    /// The step into each open container, and whether that is an array.
    type Trail = Vec<(String, bool)>;
    let wanted: Vec<_> = path.split('.').collect();
    let is_there = |trail: &Trail| trail.iter().map(|(step, _)| step).eq(&wanted);
    let (mut trail, mut start, mut previous) = (Trail::new(), None, ("", 0));
    for token in tokens(text) {
        let ends_a_member = matches!(token.as_str(), "," | "}" | "]");
        if let Some(start) = start.filter(|_| ends_a_member && trail.len() == wanted.len()) {
            return Some(start..previous.1);
        }
        if let Some((step, is_array)) = trail.last_mut()
            && matches!(previous.0, "{" | "[" | ",")
            && !ends_a_member
        {
            *step = match is_array {
                true => step.parse().map_or(0, |index: usize| index + 1).to_string(),
                false => token.as_str().trim_matches('"').to_owned(),
            };
            start = start.or(is_there(&trail).then_some(token.start()));
        }
        match token.as_str() {
            opening @ ("{" | "[") => trail.push((String::new(), opening == "[")),
            "}" | "]" => _ = trail.pop(),
            _ => {}
        }
        previous = (token.as_str(), token.start() + token.as_str().trim_end().len());
    }
    start.map(|start| start..text.len())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const PAGE: &str =
        r#"{"items":[{"seq":1,"data":{"seq":"a,\"}"}},{"seq":1e400,"data":{}}],"more":tr"#;

    #[rstest]
    #[case("items.0.seq", Some(r#""seq":1"#))]
    #[case("items.0.data.seq", Some(r#""seq":"a,\"}""#))]
    #[case("items.1", Some(r#"{"seq":1e400,"data":{}}"#))]
    #[case("more", Some(r#""more":tr"#))]
    #[case("items.2", None)]
    #[case("seq", None)]
    fn a_field_is_found_in_a_body_that_was_cut(#[case] path: &str, #[case] found: Option<&str>) {
        assert_eq!(locate(PAGE, path).map(|span| &PAGE[span]), found);
    }

    #[test]
    fn formatting_changes_nothing_but_the_spaces() {
        let value = serde_json::json!({"a": [1, {"b": "c: [d]"}], "e": {}, "f": []});
        assert_eq!(formatted(&value.to_string()), format!("{value:#}"));
        assert!(formatted(PAGE).contains("1e400"));
        assert_eq!(formatted("data: {\"a\":1}"), "data: {\"a\":1}");
    }
}
