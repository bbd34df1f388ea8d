//! The one way in which an audit reaches a deployment: by `GET`, one request at a time, up to its limit.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::audit::auditor::{Auditor, UnansweredRequest};
use crate::client::{Client, Evidence, Method, Reply, Request, RequestInterceptor};
use crate::oracle::{Answer, Caller, Moment};
use crate::setup::sent_request;

/// After this many attempts in a row that got no answer, the deployment is left alone.
const MAX_LOST_IN_A_ROW: u32 = 16;

pub struct Reader {
    /// For the deployment's time.
    client: Client,
    started: Instant,
    state: Mutex<ReaderState>,
}

struct ReaderState {
    auditor: Auditor,
    requests_left: u64,
    lost_in_a_row: u32,
    unanswered: Option<UnansweredRequest>,
    last_trouble: String,
    has_met_a_404: bool,
}

impl Reader {
    /// With a client like `client`, of which every attempt passes through it.
    pub fn watching(client: &Client, requests: u64) -> (Arc<Self>, Client) {
        let state = Mutex::new(ReaderState {
            auditor: Auditor::new(Arc::clone(client.redactor())),
            requests_left: requests,
            lost_in_a_row: 0,
            unanswered: None,
            last_trouble: String::new(),
            has_met_a_404: false,
        });
        let reader = Arc::new(Self { client: client.clone(), started: Instant::now(), state });
        (Arc::clone(&reader), client.observed_by(Some(reader)))
    }

    pub fn requests_left(&self) -> u64 {
        if self.has_given_up() { 0 } else { self.state.lock().requests_left }
    }

    pub fn has_given_up(&self) -> bool {
        self.state.lock().lost_in_a_row >= MAX_LOST_IN_A_ROW
    }

    /// What became of the last attempt that did not succeed. Unlike the client's errors, it quotes no body.
    pub fn last_trouble(&self) -> String {
        self.state.lock().last_trouble.clone()
    }

    /// Since it was last asked.
    pub fn has_met_a_404(&self) -> bool {
        std::mem::take(&mut self.state.lock().has_met_a_404)
    }

    pub fn auditor(&self) -> MappedMutexGuard<'_, Auditor> {
        MutexGuard::map(self.state.lock(), |state| &mut state.auditor)
    }

    fn now(&self) -> Moment {
        Moment { elapsed: self.started.elapsed(), time: self.client.now() }
    }
}

impl RequestInterceptor for Reader {
    fn permit(&self, request: &Request) -> Result<(), String> {
        if request.method != Method::GET || request.route().is_none() {
            return Err("an audit sends nothing but GET, to the deployment's own routes".to_owned());
        } else if self.requests_left() == 0 {
            return Err("the requests ran out".to_owned());
        }
        let state = &mut *self.state.lock();
        state.requests_left -= 1;
        let (url, request) = (request.url().clone(), sent_request(request, Caller::OurKey));
        state.unanswered = Some(state.auditor.sent(url, request, self.now()));
        Ok(())
    }

    fn observe(&self, _: &Request, evidence: &Arc<Evidence>, reply: Option<&Reply>) {
        let state = &mut *self.state.lock();
        if !reply.is_some_and(Reply::is_success) {
            let status = || format!("answered {}", reply.map_or(0, |reply| reply.status));
            let trouble = reply.map_or_else(|| evidence.exchange().failure, |_| None);
            state.last_trouble =
                format!("{}: {}", evidence.request_line(), trouble.unwrap_or_else(status));
        }
        let reply = reply.filter(|reply| !reply.is_from_gateway());
        state.has_met_a_404 |= reply.is_some_and(|reply| reply.status == 404);
        state.lost_in_a_row = if reply.is_some() { 0 } else { state.lost_in_a_row + 1 };
        let answer = reply.map(|reply| Answer {
            status: reply.status,
            is_stream: false,
            body: &reply.body,
            json: reply.value(),
        });
        if let Some(call) = state.unanswered.take() {
            state.auditor.answered(&call, answer, self.now());
        }
    }
}
