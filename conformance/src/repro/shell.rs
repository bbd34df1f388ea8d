//! A step's text as words of a shell script, in which nothing but its variables expands.

use agents_fixtures::Step;

use crate::steps::variables::{substitute, unquoted};

/// Its method, its target and any body.
pub(super) fn request(step: &Step) -> String {
    let target = match step.path.split_once('?') {
        Some((path, query)) if query.contains('$') => {
            let escaped = |name: &str| format!("'\"$(uri \"${name}\")\"'");
            let query = substitute(&literal(&format!("?{query}")), escaped);
            format!("{}{query}", word(path))
        }
        _ => word(&step.path),
    };
    let body = step.written_body().map(|body| format!(" {}", word(&unquoted(&body))));
    format!("{} {target}{}", step.method, body.unwrap_or_default())
}

/// One shell word, in which nothing expands.
pub(super) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// One shell word, in which only the step's variables expand.
pub(super) fn word(text: &str) -> String {
    let has_another_dollar = substitute(text, |_| String::new()).contains('$');
    if has_another_dollar || text.contains(['"', '\\', '`']) {
        substitute(&literal(text), |name| format!("'\"${name}\"'"))
    } else {
        format!("\"{text}\"")
    }
}

pub(super) fn words(texts: &[String]) -> String {
    texts.iter().map(|text| word(text)).collect::<Vec<_>>().join(" ")
}
