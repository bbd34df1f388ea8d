//! How a secret is known by its looks alone: by its field, its query parameter or its prefix.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use regex_lite::Regex;

pub const PREFIXES: [&str; 3] = ["nv_sk_", "whsec_", "hksec_"];
/// How the name of a field ends if its value grants access, with or without the underscore. An agent's `secrets` are
/// only names, so that plural is missing.
const FIELDS: [&str; 9] = [
    "secret",
    "signature",
    "signatures",
    "upload_url",
    "upload_urls",
    "download_url",
    "download_urls",
    "signed_url",
    "signed_urls",
];
/// The same, for a query parameter or a header.
const PARAMETERS: [&str; 6] = ["sig", "signature", "token", "credential", "secret", "hmac"];
/// A text without one of these is not worth searching. They leave out the letter that may be a capital.
const HINTS: [&str; 8] = ["ecret", "ignature", "ig=", "oken=", "_url", "Url", "sec_", "nv_sk_"];

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let fields = FIELDS.join("|").replace('_', "_?");
    let (parameters, prefixes) = (PARAMETERS.join("|"), PREFIXES.join("|"));
    let shapes = [
        format!(r#"(?:{fields})"\s*:\s*(?:"((?:[^"\\]|\\.)+)|\[[\s\[]*("[^\]]*))"#),
        format!(r#"[?&][\w.-]*(?:{parameters})=([^&\s"'<>\\\[]+)"#),
        format!(r"((?:{prefixes})[\w+/=-]+)"),
    ];
    Regex::new(&format!("(?i){}", shapes.join("|"))).expect("the pattern is fixed and valid")
});

pub fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    // The pattern is slow, and most texts lack every word that it needs.
    static NEEDED: LazyLock<Vec<String>> = LazyLock::new(|| {
        let fields = FIELDS.map(|field| format!("{}\"", field.rsplit('_').next().unwrap_or(field)));
        let parameters = PARAMETERS.map(|parameter| format!("{parameter}="));
        fields.into_iter().chain(parameters).chain(PREFIXES.map(str::to_owned)).collect()
    });
    let folded = text.to_ascii_lowercase();
    let may_match =
        NEEDED.iter().any(|word| memmem::find(folded.as_bytes(), word.as_bytes()).is_some());
    let searched = if may_match { text } else { "" };
    SHAPES.captures_iter(searched).filter_map(|found| Some(found.iter().flatten().last()?.range()))
}

pub fn may_hold_a_secret(text: &[u8]) -> bool {
    static FINDERS: LazyLock<[Finder; HINTS.len()]> = LazyLock::new(|| HINTS.map(Finder::new));
    FINDERS.iter().any(|hint| hint.find(text).is_some())
}

pub fn is_secret_field(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('_', "");
    FIELDS.iter().any(|field| name.ends_with(&field.replace('_', "")))
}

pub fn is_secret_parameter(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    PARAMETERS.iter().any(|parameter| name.ends_with(parameter))
}

/// Whether it looks made by a machine, and is no id of the usual kind, no date, and no name of a file or variable.
pub fn is_opaque(word: &str) -> bool {
    let has = |class: fn(&u8) -> bool| word.as_bytes().iter().any(class);
    let classes = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
    word.len() >= 16
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte))
        && classes.into_iter().filter(|&class| has(class)).count() >= 2
        && (has(u8::is_ascii_lowercase) || !word.contains('_'))
        && !(word.contains('-') && uuid::Uuid::try_parse(word).is_ok())
        && chrono::NaiveDateTime::parse_from_str(word, "%Y%m%dT%H%M%SZ").is_err()
}

/// Such as `mismatch` or `not a signature`, which other text may well hold too.
pub fn is_prose(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || b" _-".contains(&byte))
        && !text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
