//! Works out how a delivery was signed, so that a step can sign its own in the same way.

use agents_fixtures::{Signing, Step};

use super::history::{answer, header};
use super::speller::Speller;
use crate::client::sign_webhook;

/// A smaller difference from the deployment's time is the request's own delay.
const LEAST_SKEW_S: i32 = 100;

impl Speller<'_> {
    /// Has the step sign as its request was signed. Where no step could, it signs with a wrong secret.
    pub fn sign(&mut self, step: &mut Step) {
        let found = self.signing();
        self.is_exact &= found.is_some();
        let (secret, signing) = found.unwrap_or_else(|| ("another".to_owned(), Signing::default()));
        (step.secret, step.signing) = (Some(secret), signing);
    }

    fn signing(&mut self) -> Option<(String, Signing)> {
        let (journal, at) = (self.cut.history.journal, self.at.clone());
        let signature = header(&at, "x-naive-signature")?;
        let timestamp: i64 = header(&at, "x-naive-timestamp")?.parse().ok()?;
        let skew = i32::try_from(timestamp - at.sent_at.timestamp()).ok()?;
        let hook = answer(&*journal.entry(journal.origin(at.url())?.0)?);
        let (secret, parsed) = (hook["secret"].as_str()?, at.request.sent_json());

        let (sent, compact) = (at.request.body().to_vec(), parsed.to_string().into_bytes());
        // The plain way, with a secret that is a digit too long, or over the same JSON in other bytes.
        for (extra, body) in [("", &sent), ("0", &sent), ("", &compact)] {
            let digest = sign_webhook(&format!("{secret}{extra}"), timestamp, body);
            if let Some(prefix) = signature.strip_suffix(&digest).filter(|it| !it.starts_with("t="))
            {
                let signing = Signing {
                    prefix: self.literal(prefix),
                    seconds_ahead: if skew.abs() < LEAST_SKEW_S { 0 } else { skew },
                    other_body: (*body != sent).then(|| self.json("", &parsed)),
                    ..Signing::default()
                };
                let suffix = if extra.is_empty() { "" } else { "-wrong" };
                return Some((self.handed_out(secret)? + suffix, signing));
            }
        }
        None
    }
}
