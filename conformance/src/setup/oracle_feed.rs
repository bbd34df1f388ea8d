//! Shows a client's traffic to an oracle, and keeps what it finds beside the evidence.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use serde_json::Value;

use crate::client::{
    AnswerListener, Client, Evidence, Frame, Reply, Request, TrafficListener, excerpt,
};
use crate::oracle::{
    Address, Answer, CallId, Caller, FaultKey, Finding, Moment, Oracle, Rule, SentRequest,
    StreamFrame,
};
use crate::outcome::Flaw;

/// A cause is shown once. The others stand by, in case a check turns out to explain the first.
const KEPT_FOR_EACH_CAUSE: usize = 4;
/// A deployment can make up field names for ever.
const MAX_CAUSES: usize = 500;

pub struct OracleFeed {
    /// Tells the run's own key from others.
    client: Client,
    key_hasher: RandomState,
    started: Instant,
    state: Mutex<FeedState>,
}

struct FeedState {
    oracle: Oracle,
    findings: BTreeMap<FaultKey, Vec<FindingWithEvidence>>,
}

#[derive(Clone)]
pub struct FindingWithEvidence {
    pub finding: Finding,
    pub evidence: Arc<Evidence>,
    /// The finding's place in the answer's body, as a dotted path.
    pub field: Option<String>,
    /// What lies around that place. It is not redacted.
    pub excerpt: Option<String>,
}

impl OracleFeed {
    /// With a new oracle, and a client like `client` whose traffic it hears.
    pub fn listening_to(client: &Client, lag: Duration) -> (Arc<Self>, Client) {
        let state = Mutex::new(FeedState { oracle: Oracle::new(lag), findings: BTreeMap::new() });
        let (key_hasher, started) = (RandomState::new(), Instant::now());
        let feed = Arc::new(Self { client: client.clone(), key_hasher, started, state });
        (Arc::clone(&feed), client.heard_by(feed))
    }

    /// For a deployment that serves `standard` and `flex` on another model than the documented one.
    pub fn add_window_model(&self, model: &str) {
        self.state.lock().oracle.add_window_model(model);
    }

    /// Says that no other client makes an agent in this child project meanwhile.
    pub fn add_private_project(&self, user_id: &str) {
        self.state.lock().oracle.add_private_project(user_id);
    }

    /// Makes it a finding if a task or a stream stands still for this long.
    pub fn expect_progress_within(&self, patience: Duration) {
        self.state.lock().oracle.expect_progress_within(patience);
    }

    pub fn awaits_progress(&self) -> bool {
        self.state.lock().oracle.awaits_progress()
    }

    /// One for each cause, but none that a check has put down to a documented defect.
    pub fn findings(&self) -> Vec<FindingWithEvidence> {
        let state = self.state.lock();
        let is_open = |found: &&FindingWithEvidence| !found.evidence.is_explained();
        state.findings.values().filter_map(|alike| alike.iter().find(is_open)).cloned().collect()
    }

    /// How many times each clause has been judged under each rule.
    pub fn judged(&self) -> BTreeMap<(Rule, &'static str), u64> {
        self.state.lock().oracle.judged().clone()
    }

    fn caller_of(&self, request: &Request) -> Caller {
        match request.key() {
            None => Caller::Nobody,
            Some(_) if self.client.owns_key_of(request) => Caller::OurKey,
            Some(key) => Caller::OtherKey(self.key_hasher.hash_one(key)),
        }
    }
}

impl TrafficListener for OracleFeed {
    fn sent(
        self: Arc<Self>,
        request: &Request,
        evidence: &Arc<Evidence>,
        time: DateTime<Utc>,
    ) -> Box<dyn AnswerListener> {
        let request = sent_request(request, self.caller_of(request));
        let mut state = self.state.lock();
        let call = state.oracle.sent(request, Moment { elapsed: self.started.elapsed(), time });
        drop(state);
        let evidence = Arc::clone(evidence);
        Box::new(OpenCall { feed: self, call, evidence, stage: Stage::Unanswered })
    }
}

struct OpenCall {
    feed: Arc<OracleFeed>,
    call: CallId,
    evidence: Arc<Evidence>,
    stage: Stage,
}

enum Stage {
    Unanswered,
    Streaming,
    Ended,
}

impl OpenCall {
    fn tell(&self, body: &Value, news: impl FnOnce(&mut Oracle, Moment) -> Vec<Finding>) {
        let FeedState { oracle, findings } = &mut *self.feed.state.lock();
        let now = Moment { elapsed: self.feed.started.elapsed(), time: self.feed.client.now() };
        for finding in news(oracle, now) {
            let (group, field) = (finding.fault(), finding.place.path_in(body));
            self.evidence.note_flaw(Flaw {
                clause: finding.cause.clause.to_owned(),
                subject: finding.cause.on_any_route().field,
                expected: finding.expected.clone(),
                actual: finding.actual_in_words(),
                field: field.clone(),
            });
            if findings.len() < MAX_CAUSES || findings.contains_key(&group) {
                let alike = findings.entry(group).or_default();
                alike.retain(|found| !found.evidence.is_explained());
                if alike.len() < KEPT_FOR_EACH_CAUSE {
                    let excerpt = field.as_deref().and_then(|field| excerpt(body, field));
                    let evidence = self.evidence.clone();
                    alike.push(FindingWithEvidence { finding, evidence, field, excerpt });
                }
            }
        }
    }
}

impl AnswerListener for OpenCall {
    fn answered(&mut self, reply: &Reply) {
        let is_stream = reply.is_success() && reply.is_event_stream() && reply.body.is_empty();
        let answer =
            Answer { status: reply.status, is_stream, body: &reply.body, json: reply.value() };
        self.tell(reply.value(), |oracle, now| oracle.answered(self.call, Some(answer), now));
        self.stage = if is_stream { Stage::Streaming } else { Stage::Ended };
    }

    fn frame(&mut self, frame: &Frame) {
        let frame =
            StreamFrame { event: &frame.event, id: frame.id.as_deref(), data: frame.data.value() };
        self.tell(&Value::Null, |oracle, now| oracle.frame(self.call, frame, now));
    }

    fn ended(&mut self) {
        self.tell(&Value::Null, |oracle, now| oracle.stream_ended(self.call, now));
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        match self.stage {
            Stage::Unanswered => {
                self.tell(&Value::Null, |oracle, now| oracle.answered(self.call, None, now))
            }
            Stage::Streaming => {
                self.tell(&Value::Null, |oracle, now| oracle.stream_closed(self.call, now))
            }
            Stage::Ended => {}
        }
    }
}

/// A request in the oracle's terms.
pub fn sent_request(request: &Request, caller: Caller) -> SentRequest {
    let handed_out = || Address::HandedOut(request.path().to_owned());
    let in_lower_case = |(name, value): &(String, String)| (name.to_lowercase(), value.clone());
    SentRequest {
        method: request.method.to_string(),
        address: request.route().map_or_else(handed_out, |route| Address::Route(route.into())),
        query: request.query(),
        headers: request.headers().iter().map(in_lower_case).collect(),
        caller,
        body: request.body().clone(),
    }
}
