//! Tells an oracle of requests and answers, in any order, and keeps what it finds.

use std::time::Duration;

use agents_conformance::oracle::{
    Address, Answer, CallId, Caller, Finding, Moment, Oracle, SentRequest, StreamFrame,
};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::records::{NOW, agent, budget};

pub const LAG: Duration = Duration::from_secs(5);

pub struct Dialogue {
    oracle: Oracle,
    elapsed: Duration,
    findings: Vec<Finding>,
    pub caller: Caller,
}

impl Dialogue {
    pub fn new() -> Self {
        Self {
            oracle: Oracle::new(LAG),
            elapsed: Duration::ZERO,
            findings: Vec::new(),
            caller: Caller::OurKey,
        }
    }

    pub fn in_shared_traffic() -> Self {
        Self { oracle: Oracle::for_shared_traffic(LAG), ..Self::new() }
    }

    /// With the agent `a` in the child project `u`.
    pub fn with_an_agent() -> Self {
        let mut dialogue = Self::new();
        let body = json!({"name": "first", "model": "example/model-1", "budget": budget()});
        dialogue.call("POST /agents", body, 201, agent(json!({})));
        dialogue
    }

    pub fn make_the_project_private(&mut self) {
        self.oracle.add_private_project("u");
    }

    pub fn expect_progress_within(&mut self, patience: Duration) {
        self.oracle.expect_progress_within(patience);
    }

    pub fn awaits_progress(&self) -> bool {
        self.oracle.awaits_progress()
    }

    pub fn wait(&mut self, time: Duration) {
        self.elapsed += time;
    }

    fn now(&mut self) -> Moment {
        self.wait(Duration::from_millis(1));
        Moment { elapsed: self.elapsed, time: NOW.parse::<DateTime<Utc>>().unwrap() + self.elapsed }
    }

    /// A path that begins with none of `/agents`, `/v1` and `/_control` is that of a handed-out URL.
    pub fn send(&mut self, line: &str, body: Value) -> CallId {
        let (method, target) = line.split_once(' ').unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let whole = if path.starts_with("/agents") { &format!("/v1/users/u{path}") } else { path };
        let request = SentRequest {
            method: method.to_owned(),
            address: match whole
                .strip_prefix('/')
                .filter(|route| route.starts_with("v1/") || route.starts_with("_control/"))
            {
                Some(route) => Address::Route(route.split('/').map(str::to_owned).collect()),
                None => Address::HandedOut(path.to_owned()),
            },
            query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: Vec::new(),
            caller: self.caller,
            body: body.to_string().into(),
        };
        let now = self.now();
        self.oracle.sent(request, now)
    }

    pub fn answer(&mut self, call: CallId, status: u16, json: Value) {
        let body = json.to_string();
        self.end(
            call,
            Some(Answer { status, is_stream: false, body: body.as_bytes(), json: &json }),
        );
    }

    pub fn lose(&mut self, line: &str, body: Value) {
        let call = self.send(line, body);
        self.end(call, None);
    }

    fn end(&mut self, call: CallId, answer: Option<Answer>) {
        let now = self.now();
        self.findings.extend(self.oracle.answered(call, answer, now));
    }

    pub fn call(&mut self, line: &str, body: Value, status: u16, answer: Value) {
        let call = self.send(line, body);
        self.answer(call, status, answer);
    }

    pub fn read(&mut self, path: &str, answer: Value) {
        self.call(&format!("GET {path}"), Value::Null, 200, answer);
    }

    pub fn stream(&mut self, line: &str, body: Value, frames: &[(&str, Value)]) {
        let call = self.open_stream(line, body, frames);
        self.close_stream(call);
    }

    /// Each frame has its name and its data, and the `seq` of that as its id.
    pub fn open_stream(&mut self, line: &str, body: Value, frames: &[(&str, Value)]) -> CallId {
        let call = self.send(line, body);
        self.end(
            call,
            Some(Answer { status: 200, is_stream: true, body: &[], json: &Value::Null }),
        );
        for (event, data) in frames {
            let (id, now) = (data.get("seq").map(Value::to_string), self.now());
            self.findings.extend(self.oracle.frame(
                call,
                StreamFrame { event, id: id.as_deref(), data },
                now,
            ));
        }
        call
    }

    pub fn close_stream(&mut self, call: CallId) {
        let now = self.now();
        self.findings.extend(self.oracle.stream_closed(call, now));
    }

    /// The findings since it was last asked, each as its clause, its field and any defect.
    pub fn found(&mut self) -> Vec<String> {
        let describe = |Finding { cause, defect, .. }| {
            format!("{} {} {}", cause.clause, cause.field, defect.unwrap_or_default())
                .trim_end()
                .to_owned()
        };
        self.findings
            .drain(..)
            .filter(|finding| self.oracle.upholds(finding))
            .map(describe)
            .collect()
    }

    #[track_caller]
    pub fn expect(&mut self, findings: &[&str]) {
        assert_eq!(self.found(), findings);
    }
}
