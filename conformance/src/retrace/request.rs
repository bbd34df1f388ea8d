//! One recorded request as a step.

use agents_fixtures::{Generated, Step};
use chrono::TimeDelta;
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use super::history::{Entry, is_a_delivery, reads_a_log};
use super::speller::{Selection, Speller};
use super::wording::say;

/// A step's sender sets these by itself.
const IMPLIED_HEADERS: [&str; 3] = ["accept-encoding", "x-naive-signature", "x-naive-timestamp"];

impl Speller<'_> {
    pub fn step(&mut self, entry: &Entry) -> Step {
        self.at = entry.clone();
        let request = &entry.request;
        let mut step = Step {
            say: say(entry),
            method: request.method.to_string(),
            path: self.path(entry),
            ..Step::default()
        };
        for (name, value) in request.headers() {
            let name = name.to_ascii_lowercase();
            if !IMPLIED_HEADERS.contains(&&*name) && value != "application/json" {
                step.headers.insert(name.clone(), self.parameter(&name, value));
            }
        }
        self.choose_key(&mut step);
        self.write_body(&mut step);
        if is_a_delivery(entry) {
            self.sign(&mut step);
        }
        let advance = step.body.as_ref().and_then(|body| body["advance_ms"].as_i64());
        self.advanced += TimeDelta::milliseconds(advance.unwrap_or_default());
        Step { set: std::mem::take(&mut self.generated), ..step }
    }

    fn path(&mut self, entry: &Entry) -> String {
        let Some(route) = entry.request.route() else {
            // One that no answer gave is that of a hook which does not exist.
            return self
                .handed_out(entry.url())
                .unwrap_or_else(|| "$base/webhooks/hooks/unknown".to_owned());
        };
        let path: String = route.iter().map(|segment| format!("/{}", self.id(segment))).collect();
        let pairs = entry.request.query().into_iter().map(|(name, value)| {
            let spelt = self.parameter(&name, &value);
            let is_plain = spelt == value;
            format!(
                "{name}={}",
                if is_plain { byte_serialize(value.as_bytes()).collect() } else { spelt }
            )
        });
        let query = pairs.collect::<Vec<_>>().join("&");
        let path = path.replacen("/v1/users/$user/agents", "$agents", 1);
        if query.is_empty() { path } else { format!("{path}?{query}") }
    }

    /// The value of a query parameter or a header.
    pub fn parameter(&mut self, name: &str, value: &str) -> String {
        let at = self.at.clone();
        let previous_page =
            at.previous_page.get().and_then(|&it| self.cut.history.journal.entry(it));
        let variable = match (name, previous_page) {
            ("cursor" | "after", Some(entry)) => {
                let cursor = Selection { entry, field: "next_cursor".to_owned(), is_paged: false };
                Some(self.keep(cursor, "cursor", value))
            }
            ("after" | "last-event-id", _) if reads_a_log(&at) => {
                value.parse().ok().and_then(|seq| self.earlier_position(seq))
            }
            ("task" | "x-naive-user-id", _) => return self.id(value),
            _ => None,
        };
        variable.map_or_else(|| self.text(value), |name| format!("${name}"))
    }

    fn choose_key(&mut self, step: &mut Step) {
        let at = self.at.clone();
        match at.request.key() {
            None => step.is_keyless = at.request.route().is_some(),
            Some(_) if self.cut.history.project.client().owns_key_of(&at.request) => {}
            Some(key) if key == self.recorded.get("other_key") => {
                step.key = Some("other_key".to_owned())
            }
            Some(key) => {
                let variable = self.handed_out(key).unwrap_or_else(|| "$wrong_key".to_owned());
                step.key = Some(variable[1..].to_owned());
            }
        }
    }

    fn write_body(&mut self, step: &mut Step) {
        let (sent, bytes) = (self.at.request.sent_json(), self.at.request.body().clone());
        if bytes.is_empty() {
        } else if matches!(sent, Value::Object(_) | Value::Array(_)) && sent.to_string() == bytes {
            step.body = Some(self.json("", &sent));
        } else if let Ok(text) = str::from_utf8(&bytes) {
            step.raw_body = Some(self.text(text));
        } else {
            // No expectation can name a file's bytes, so only their number matters.
            let filler = Generated::Repeat { text: "x".to_owned(), times: bytes.len() as u32 };
            step.raw_body = Some(self.generate("text", filler, ""));
        }
    }
}
