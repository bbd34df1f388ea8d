//! Which signatures verify, and which do not.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::hook::{Board, Hook, delivering, hook_task, numbered_body};
use crate::checks::prelude::*;
use crate::client::{hmac_hex, sign_webhook};

/// On either side of five minutes, with room for one wait at a rate limit.
const WITHIN_S: i64 = 210;
const BEYOND_S: i64 = 390;
const LONGEST_DELAY: Duration = Duration::from_secs(80);
/// Parsing this and writing it again changes its bytes.
const ODD_START: &str = "{ \"z\" : 1.0,\r\n\t\"a\": \"na\\u00efve \\/ é\", \"e\": 1e2 ,";

/// A delivery that starts out right.
struct SignedRequest {
    secret: String,
    timestamp: Option<i64>,
    signature: Option<String>,
    body: String,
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
        it.body = it.body.replacen('{', ODD_START, 1) + "\n";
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
        it.body = it.body.replace("opened", "closed")
    }),
    ("respaced-body", "the signed JSON in other bytes", |it| it.body = it.body.replace(':', ": ")),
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
    let verified = VERIFIED.map(|(name, words, _)| {
        let (id, title) =
            (format!("hooks/verifies/{name}"), format!("A delivery with {words} verifies"));
        delivering(Check::new(id, title, ["HOOK-3"], move |cx| verified(cx, name)), 1)
    });
    let refused = REFUSED.map(|(name, words, _)| {
        let (id, title) =
            (format!("hooks/refuses/{name}"), format!("A delivery with {words} is refused"));
        delivering(Check::new(id, title, ["HOOK-4"], move |cx| refused(cx, name)), 2)
    });
    verified.into_iter().chain(refused).map(|check| check.requests(1)).collect()
}

async fn send(
    cx: &Cx,
    hook: &Hook,
    body: String,
    change: fn(&mut SignedRequest),
) -> Result<Reply, Stop> {
    let mut delivery =
        SignedRequest { secret: hook.secret.clone(), timestamp: None, signature: None, body };
    delivery.sign(cx.client().now().timestamp());
    change(&mut delivery);

    let mut call =
        cx.client().follow(Method::POST, &hook.url)?.bytes("application/json", delivery.body);
    if let Some(timestamp) = delivery.timestamp {
        call = call.header("x-naive-timestamp", timestamp);
    }
    if let Some(signature) = delivery.signature {
        call = call.header("x-naive-signature", signature);
    }
    let (signed, reply) = (Instant::now(), call.await?);
    if signed.elapsed() > LONGEST_DELAY {
        return Err(Stop::error(
            "a rate limit held the delivery up until its timestamp meant something else",
        ));
    }
    Ok(reply)
}

/// The answer to each variant and the number in its body, by its id; and the board after all of them.
type Deliveries = (HashMap<&'static str, (Reply, String)>, Board);

async fn deliver_all(cx: &Cx, variants: &[Variant]) -> Result<Deliveries, Stop> {
    const TRIES: usize = 3;
    let hook = Hook::shared(cx).await?;
    let delivering = async {
        let mut answers = HashMap::new();
        for &(name, _, change) in variants {
            // After a lost answer it goes again with another number, so that one loss does not undo the series.
            for tries in 1.. {
                let (body, number) = numbered_body();
                match send(cx, &hook, body, change).await {
                    Err(Stop::Error(_)) if tries < TRIES => continue,
                    reply => answers.insert(name, (reply?, number)),
                };
                break;
            }
        }
        Ok((answers, Board::of(&hook.agent).await?))
    };
    cx.once(&format!("deliveries from {} on", variants[0].0), delivering).await
}

async fn verified(cx: Cx, name: &'static str) -> Checked {
    let (answers, board) = deliver_all(&cx, &VERIFIED).await?;
    let (reply, number) = &answers[name];

    cx.expect_reply(reply).succeeds().or_stop()?;
    board.expect_tasks(&cx, number, 1);
    Ok(())
}

async fn refused(cx: Cx, name: &'static str) -> Checked {
    let (answers, board) = deliver_all(&cx, &REFUSED).await?;
    let (reply, number) = &answers[name];

    cx.expect_reply(reply).is_refused(Refusal::any()).or_stop()?;
    // The control: a right delivery gets in.
    hook_task(&cx).await?;
    board.expect_tasks(&cx, number, 0);
    Ok(())
}
