//! Picks the secrets out of a body, a header or a signed URL, so that each is known when it comes back alone.

use serde_json::Value;
use url::{Position, Url};

use super::escapes::readings;
use super::shapes::{self, PREFIXES, is_opaque, is_prose, is_secret_field, is_secret_parameter};
use crate::client::json;

/// Past this much of one text, a secret is hidden by its shape alone.
const SEARCHED_BYTES: usize = 16 << 10;

/// What the place of a value says about it.
#[derive(Clone, Copy)]
enum Place {
    Open,
    /// The value of a secret field, or a member of its array.
    Secret,
    /// In an object under a secret field, or in a list of `secrets`, where dates and names stand too.
    BesideSecret,
}

#[derive(Default)]
pub struct Harvest {
    certain: Vec<String>,
    /// The parts of signed URLs that look random.
    suspected: Vec<String>,
    /// Ids and digests, which look random too and which the reader of a report needs.
    public: Vec<String>,
}

impl Harvest {
    pub fn into_secrets(mut self) -> impl Iterator<Item = String> {
        self.public.sort();
        self.suspected.retain(|part| self.public.binary_search(part).is_err());
        self.certain.into_iter().chain(self.suspected)
    }

    /// With what grants access within it, as the digest in `sha256=…`.
    pub fn secret(&mut self, secret: &str) {
        self.certain.push(secret.to_owned());
        self.certain.extend(opaque_words(secret));
    }

    pub fn body(&mut self, body: &[u8]) {
        match json::parse(body) {
            Some(value) => self.value(&value, Place::Open),
            None => self.text(&String::from_utf8_lossy(&body[..body.len().min(SEARCHED_BYTES)])),
        }
    }

    pub fn header(&mut self, name: &str, value: &str) {
        if (is_secret_parameter(name) || name.contains("signature")) && !is_prose(value) {
            self.secret(value);
        } else {
            self.text(value);
        }
    }

    /// Where a signed URL leads is signed as well, whatever it looks like.
    pub fn redirect(&mut self, target: &Url, is_from_signed_url: bool) {
        let looks_signed = target.query_pairs().any(|(_, value)| opaque_words(&value).count() > 0);
        if is_from_signed_url || looks_signed {
            self.signed_url(target);
        }
    }

    fn value(&mut self, value: &Value, place: Place) {
        match (value, place) {
            (Value::Array(items), _) => items.iter().for_each(|item| self.value(item, place)),
            (Value::Object(fields), _) => {
                fields.iter().for_each(|(name, value)| self.field(name, value, place));
            }
            (Value::String(text), Place::Open) => self.text(text),
            (Value::String(text), _) if let Some(url) = http_url(text) => self.signed_url(&url),
            (Value::String(text), Place::Secret) => self.secret(text),
            (Value::String(text), Place::BesideSecret) => self.suspected.extend(opaque_words(text)),
            _ => {}
        }
    }

    fn field(&mut self, name: &str, value: &Value, around: Place) {
        if matches!(name, "id" | "sha256") || name.ends_with("_id") {
            self.public.extend(value.as_str().map(str::to_owned));
        }
        let is_a_remark = name != "secret" && value.as_str().is_some_and(is_prose);
        let place = match around {
            _ if is_secret_field(name) && !is_a_remark => Place::Secret,
            Place::Open if !name.to_ascii_lowercase().ends_with("secrets") => Place::Open,
            _ => Place::BesideSecret,
        };
        self.value(value, place);
    }

    fn text(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
        if !shapes::may_hold_a_secret(text.as_bytes()) {
            return;
        }
        for reading in readings(text) {
            let found = shapes::spans(&reading.text).map(|span| &reading.text[span]);
            for secret in found.flat_map(|list| list.split('"')).filter(|it| !is_prose(it)) {
                self.value(&secret.into(), Place::Secret);
            }
        }
    }

    /// Its origin is worth showing, and grants nothing.
    fn signed_url(&mut self, url: &Url) {
        let whole = [Some(&url[Position::BeforePath..]), url.query(), url.password()];
        self.certain.extend(whole.into_iter().flatten().map(str::to_owned));
        let mut is_signed_in_query = false;
        for (name, value) in url.query_pairs() {
            if is_secret_parameter(&name) {
                is_signed_in_query = true;
                self.secret(&value);
            } else {
                // A `+` that was not escaped has been read as a space.
                self.suspected.extend(opaque_words(&value.replace(' ', "+")));
            }
        }
        if !is_signed_in_query {
            self.suspected.extend(url.path().split('/').flat_map(opaque_words));
        }
    }
}

/// A path alone counts too.
fn http_url(text: &str) -> Option<Url> {
    let origin = if text.starts_with('/') && text.contains('?') { "http://host" } else { "" };
    Url::parse(&format!("{origin}{text}")).ok().filter(|url| url.scheme().starts_with("http"))
}

fn opaque_words(text: &str) -> impl Iterator<Item = String> {
    let words = text
        .split([' ', ',', ';', ':', '.', '=', '&', '~'])
        .map(|word| PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix)).unwrap_or(word));
    words.filter(|word| is_opaque(word)).map(str::to_owned)
}
