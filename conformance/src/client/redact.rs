//! Keeps keys, hook secrets and signed URLs out of everything that is shown.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use memchr::memmem;
use parking_lot::RwLock;
use regex_lite::Regex;
use serde_json::Value;
use url::{Position, Url};

/// The response fields whose values grant access.
const SECRET_FIELDS: [&str; 3] = ["secret", "upload_url", "download_url"];
/// A shorter word would match ordinary text. Credential headers are hidden by name, whatever their length.
const MIN_SECRET_BYTES: usize = 8;
/// Bounds on what a deployment can make the redactor remember. Past them, fields and prefixes still hide a secret.
const MAX_SECRET_BYTES: usize = 8 << 10;
const MAX_SECRETS: usize = 4_096;
const LINE_CHARS: usize = 400;

/// Secrets known by their field or their prefix, even where the value was never learnt.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let fields = SECRET_FIELDS.join("|");
    let pattern =
        format!(r#"("(?:{fields})"\s*:\s*")(?:[^"\\]|\\.)+|(?:nv_sk|whsec|hksec)_[\w+/=-]+"#);
    Regex::new(&pattern).expect("the pattern is fixed and valid")
});

#[derive(Default)]
pub struct Redactor {
    secrets: RwLock<BTreeSet<String>>,
}

impl Redactor {
    pub const MASK: &str = "[redacted]";

    /// Hides this from now on: as it is, and as it would stand in JSON or in a query.
    pub fn learn(&self, secret: &str) {
        if (MIN_SECRET_BYTES..=MAX_SECRET_BYTES).contains(&secret.len())
            && self.secrets.read().len() < MAX_SECRETS
        {
            let in_json = Value::from(secret).to_string().trim_matches('"').to_owned();
            let in_query = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            self.secrets.write().extend([secret.to_owned(), in_json, in_query]);
        }
    }

    /// Learns the secrets that an answer hands out.
    pub(super) fn learn_from(&self, body: &[u8]) {
        if SECRET_FIELDS.iter().any(|field| memmem::find(body, field.as_bytes()).is_some()) {
            self.learn_within(&super::json::parse(body).unwrap_or_default());
        }
    }

    fn learn_within(&self, value: &Value) {
        for (field, value) in value.as_object().into_iter().flatten() {
            match value.as_str().filter(|_| SECRET_FIELDS.contains(&field.as_str())) {
                Some(secret) => self.learn_handed_out(secret),
                None => self.learn_within(value),
            }
        }
    }

    /// Of a signed URL, the origin is worth showing and grants nothing.
    fn learn_handed_out(&self, secret: &str) {
        self.learn(secret);
        if let Ok(url) = Url::parse(secret) {
            self.learn(&url[Position::BeforePath..]);
            self.learn(url.query().unwrap_or_default());
        }
    }

    pub fn redact(&self, text: &str) -> String {
        let secrets = self.secrets.read();
        let mut present: Vec<_> = secrets.iter().filter(|secret| text.contains(*secret)).collect();
        // Longest first, or a secret that begins with another would keep its tail.
        present.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let text =
            present.iter().fold(text.to_owned(), |text, secret| text.replace(*secret, Self::MASK));
        SHAPES.replace_all(&text, format!("${{1}}{}", Self::MASK)).into_owned()
    }

    /// Redacted, without control characters, and cut to a length that fits in a message.
    pub fn line(&self, text: &str) -> String {
        let text = self.redact(&text[..text.floor_char_boundary(16 << 10)]);
        let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
        let mut line: String = characters.by_ref().take(LINE_CHARS).collect();
        line.extend(characters.next().map(|_| '…'));
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_was_handed_out_is_hidden_wherever_it_returns() {
        let redactor = Redactor::default();
        redactor.learn_from(br#"{"hook": {"secret": "open sesame"}, "upload_url": "https://s3.example/o?sig=abcdef"}"#);
        let shown = redactor.redact("open sesame, ?s=open+sesame, PUT /o?sig=abcdef");
        assert_eq!(shown, "[redacted], ?s=[redacted], PUT [redacted]");
    }

    #[test]
    fn secrets_are_hidden_by_field_and_by_prefix_without_being_learnt() {
        let shown =
            Redactor::default().redact(r#"{"download_url": "https:\/\/a\/b", "hint": "nv_sk_a1"}"#);
        assert_eq!(shown, r#"{"download_url": "[redacted]", "hint": "[redacted]"}"#);
    }

    #[test]
    fn a_line_is_redacted_before_it_is_cut_and_holds_no_escape() {
        let redactor = Redactor::default();
        redactor.learn("hunter2hunter2");
        let line = redactor.line(&format!("\x1b[2J{}hunter2hunter2", "a".repeat(LINE_CHARS - 11)));
        assert!(line.starts_with(" [2J") && line.ends_with("[redact…"), "{line}");
    }
}
