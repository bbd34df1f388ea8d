//! Which signatures verify, and which do not.

use chrono::Utc;

use super::hook::{BODY, Hook, delivering};
use crate::checks::prelude::*;
use crate::client::{hmac_hex, sign_webhook};

/// On either side of five minutes, with room for clocks that differ and for one wait at a rate limit.
const WITHIN_S: i64 = 210;
const BEYOND_S: i64 = 390;
/// Parsing this and writing it again changes its bytes.
const ODD_BODY: &str = "{ \"z\" : 1.0,\r\n\t\"a\": \"na\\u00efve \\/ é\", \"e\": 1e2 }\n";

/// A delivery that starts out right.
struct SignedRequest {
    secret: String,
    timestamp: Option<i64>,
    signature: Option<String>,
    body: &'static str,
}

impl SignedRequest {
    fn sign(&mut self, timestamp: i64) {
        self.timestamp = Some(timestamp);
        self.signature = Some(sign_webhook(&self.secret, timestamp, self.body.as_bytes()));
    }

    fn time(&self) -> i64 {
        self.timestamp.unwrap_or_default()
    }

    fn prefix(&mut self, prefix: &str) {
        self.signature = self.signature.take().map(|signature| format!("{prefix}{signature}"));
    }
}

/// An id, the delivery in words, and the change that makes it.
type Variant = (&'static str, &'static str, fn(&mut SignedRequest));

const VERIFIED: [Variant; 6] = [
    ("bare-hex", "a bare signature", |_| {}),
    ("sha256-prefix", "`sha256=` before the signature", |it| it.prefix("sha256=")),
    ("v1-prefix", "`v1,` before the signature", |it| it.prefix("v1,")),
    ("recent", "a timestamp 3.5 minutes old", |it| it.sign(it.time() - WITHIN_S)),
    ("slightly-ahead", "a timestamp 3.5 minutes ahead", |it| it.sign(it.time() + WITHIN_S)),
    ("exact-bytes", "a body that would change if it were parsed and written again", |it| {
        it.body = ODD_BODY;
        it.sign(it.time());
    }),
];

const REFUSED: [Variant; 12] = [
    ("no-signature", "no signature", |it| it.signature = None),
    ("no-timestamp", "no timestamp", |it| it.timestamp = None),
    ("wrong-secret", "a signature by another secret", |it| {
        it.secret.push('0');
        it.sign(it.time());
    }),
    ("changed-body", "a body that was changed after signing", |it| {
        it.body = r#"{"action":"opened","number":413}"#
    }),
    ("respaced-body", "the signed JSON in other bytes", |it| {
        it.body = r#"{"action": "opened", "number": 412}"#
    }),
    ("changed-timestamp", "a timestamp that was changed after signing", |it| {
        it.timestamp = Some(it.time() - 1)
    }),
    ("body-alone", "a signature of the body alone", |it| {
        it.signature = Some(hmac_hex(&it.secret, it.body.as_bytes()))
    }),
    ("combined-header", "a combined `t=…,v1=…` header", |it| {
        it.prefix(&format!("t={},v1=", it.time()))
    }),
    ("other-prefix", "`sha1=` before the signature", |it| it.prefix("sha1=")),
    ("stale", "a timestamp 6.5 minutes old", |it| it.sign(it.time() - BEYOND_S)),
    ("far-ahead", "a timestamp 6.5 minutes ahead", |it| it.sign(it.time() + BEYOND_S)),
    ("milliseconds", "a timestamp in milliseconds", |it| it.sign(it.time() * 1_000)),
];

pub fn checks() -> Vec<Check> {
    let verified = VERIFIED.map(|(id, words, change)| {
        let (id, title) =
            (format!("hooks/verifies/{id}"), format!("A delivery with {words} verifies"));
        delivering(Check::new(id, title, ["HOOK-3"], move |cx| verified(cx, change)), 1)
    });
    let refused = REFUSED.map(|(id, words, change)| {
        let (id, title) =
            (format!("hooks/refuses/{id}"), format!("A delivery with {words} is refused"));
        delivering(Check::new(id, title, ["HOOK-4"], move |cx| refused(cx, change)), 2)
    });
    verified.into_iter().chain(refused).map(|check| check.agents(1)).collect()
}

async fn send(cx: &Cx, hook: &Hook, change: fn(&mut SignedRequest)) -> Result<Reply, Stop> {
    let mut delivery =
        SignedRequest { secret: hook.secret.clone(), timestamp: None, signature: None, body: BODY };
    delivery.sign(Utc::now().timestamp());
    change(&mut delivery);

    let mut call =
        cx.client().follow(Method::POST, &hook.url)?.bytes("application/json", delivery.body);
    if let Some(timestamp) = delivery.timestamp {
        call = call.header("x-naive-timestamp", timestamp);
    }
    if let Some(signature) = delivery.signature {
        call = call.header("x-naive-signature", signature);
    }
    Ok(call.await?)
}

async fn verified(cx: Cx, change: fn(&mut SignedRequest)) -> Checked {
    let hook = Hook::new(&cx).await?;

    cx.expect_reply(&send(&cx, &hook, change).await?).succeeds().or_stop()?;

    hook.expect_tasks(&cx, 1).await.map(drop)
}

async fn refused(cx: Cx, change: fn(&mut SignedRequest)) -> Checked {
    let hook = Hook::new(&cx).await?;

    cx.expect_reply(&send(&cx, &hook, change).await?).is_refused(Refusal::any()).or_stop()?;

    // The control: a right delivery gets in, and its task is the only one.
    hook.deliver(&cx, r#"{"action":"closed"}"#).await?.success()?;
    hook.expect_tasks(&cx, 1).await.map(drop)
}
