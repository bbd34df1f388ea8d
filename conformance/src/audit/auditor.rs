//! Shows exchanges to the oracle, and keeps one finding for each fault.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::evidence::AnsweredRequest;
use crate::client::Redactor;
use crate::oracle::{
    Address, Answer, CallId, FaultKey, Finding, Moment, Oracle, SentRequest, StreamFrame,
};
use crate::setup::FindingWithEvidence;

/// How long a copy of some state may trail its source. Nothing tells an audit that the model is simulated.
pub const LAG: Duration = Duration::from_secs(5);
/// Of each collection of findings. A deployment can be wrong in ever new ways.
const MAX_FINDINGS: usize = 500;

pub struct Auditor {
    pub oracle: Oracle,
    pub redactor: Arc<Redactor>,
    standing: BTreeMap<FaultKey, FindingWithEvidence>,
    /// An agent that is being deleted may answer with half of its rows. So what is found waits for its next answer.
    waiting: HashMap<String, Vec<WaitingFinding>>,
    /// Those that rest on a limit not having changed, which later answers may call into doubt.
    conditional: Vec<FindingWithEvidence>,
    /// The clauses of those that were not borne out.
    doubted: BTreeSet<&'static str>,
}

struct WaitingFinding {
    found: FindingWithEvidence,
    since: Duration,
    agent_seems_gone: bool,
}

pub struct UnansweredRequest {
    id: CallId,
    url: Url,
    request: SentRequest,
    sent: Duration,
}

impl UnansweredRequest {
    /// The steps of its path from an agent's id on. Empty if it names no agent.
    fn below_agents(&self) -> &[String] {
        let Address::Route(route) = &self.request.address else { return &[] };
        let steps = route.splitn(2, |step| step == "agents").nth(1).unwrap_or_default();
        if steps == ["status"] { &[] } else { steps }
    }
}

impl Auditor {
    pub fn new(redactor: Arc<Redactor>) -> Self {
        Self {
            oracle: Oracle::for_shared_traffic(LAG),
            redactor,
            standing: BTreeMap::new(),
            waiting: HashMap::new(),
            conditional: Vec::new(),
            doubted: BTreeSet::new(),
        }
    }

    pub fn sent(&mut self, url: Url, request: SentRequest, now: Moment) -> UnansweredRequest {
        let id = self.oracle.sent(request.clone(), now);
        UnansweredRequest { id, url, request, sent: now.elapsed }
    }

    /// `answer` is None if the call was lost. A stream's frames follow in [`frame`](Self::frame).
    pub fn answered(&mut self, call: &UnansweredRequest, answer: Option<Answer>, now: Moment) {
        let findings = self.oracle.answered(call.id, answer, now);
        if let Some(answer) = answer {
            self.note_sign_of_life(call, answer.status);
            self.keep(call, findings, answer, now);
        }
    }

    pub fn frame(&mut self, call: &UnansweredRequest, frame: StreamFrame, now: Moment) {
        let findings = self.oracle.frame(call.id, frame, now);
        let answer = frame.as_answer();
        self.keep(call, findings, answer, now);
    }

    /// Call it for every request, since it may have been answered with a stream.
    pub fn close(&mut self, call: UnansweredRequest, now: Moment) {
        self.oracle.stream_closed(call.id, now);
    }

    /// Decides on all findings that wait. Call it last, and before the oracle forgets what it knows.
    pub fn settle(&mut self) {
        let waiting = std::mem::take(&mut self.waiting).into_values().flatten();
        waiting.filter(|it| !it.agent_seems_gone).for_each(|it| self.admit(it.found));
        for found in std::mem::take(&mut self.conditional) {
            if self.oracle.upholds(&found.finding) {
                self.stand(found);
            } else {
                self.doubted.insert(found.finding.cause.clause);
            }
        }
    }

    /// The clauses that some task may have broken, and that no finding shows to be broken.
    pub fn doubted_clauses(&self) -> Vec<&'static str> {
        let is_broken = |clause| self.findings().any(|found| found.finding.cause.clause == clause);
        self.doubted.iter().copied().filter(|clause| !is_broken(*clause)).collect()
    }

    pub fn findings(&self) -> impl Iterator<Item = &FindingWithEvidence> {
        self.standing.values()
    }

    fn note_sign_of_life(&mut self, call: &UnansweredRequest, status: u16) {
        let steps = call.below_agents();
        let Some(mut waiting) = steps.first().and_then(|agent| self.waiting.remove(agent)) else {
            return;
        };
        if (200..300).contains(&status) {
            let confirmed = waiting.extract_if(.., |it| it.since <= call.sent);
            confirmed.for_each(|it| self.admit(it.found));
        } else if status == 404 && steps.len() <= 2 {
            waiting.iter_mut().for_each(|it| it.agent_seems_gone = true);
        }
        if !waiting.is_empty() {
            self.waiting.insert(steps[0].clone(), waiting);
        }
    }

    fn keep(
        &mut self,
        call: &UnansweredRequest,
        findings: Vec<Finding>,
        answer: Answer,
        now: Moment,
    ) {
        let exchange = AnsweredRequest {
            url: &call.url,
            request: &call.request,
            status: answer.status,
            answer: answer.json,
            duration: now.elapsed.saturating_sub(call.sent),
        };
        let agent = call.below_agents().first().filter(|_| call.request.method == "GET");
        for finding in findings {
            let waiting = self.waiting.values().map(Vec::len).sum::<usize>();
            let is_alike = |other: &WaitingFinding| {
                fault(&other.found.finding) == fault(&finding)
                    && other.found.finding.rests_on.is_none()
            };
            let alike =
                agent.and_then(|agent| self.waiting.get(agent)?.iter().find(|it| is_alike(it)));
            if alike.is_some()
                || self.standing.contains_key(&fault(&finding))
                || waiting >= MAX_FINDINGS
            {
                continue;
            }
            let agent_seems_gone = answer.status == 404;
            let found = exchange.behind(finding, &self.redactor);
            // Any other fault of a refusal is one whether or not the agent exists.
            match agent.filter(|_| answer.status < 400 || found.finding.actual == Some(404.into()))
            {
                Some(agent) => {
                    let waiting = WaitingFinding { found, since: now.elapsed, agent_seems_gone };
                    self.waiting.entry(agent.clone()).or_default().push(waiting);
                }
                None => self.admit(found),
            }
        }
    }

    fn admit(&mut self, found: FindingWithEvidence) {
        if found.finding.rests_on.is_none() {
            self.stand(found);
        } else if self.conditional.len() < MAX_FINDINGS
            && self.conditional.iter().all(|other| other.finding.rests_on != found.finding.rests_on)
        {
            self.conditional.push(found);
        }
    }

    fn stand(&mut self, found: FindingWithEvidence) {
        if self.standing.len() < MAX_FINDINGS {
            self.standing.entry(fault(&found.finding)).or_insert(found);
        }
    }
}

/// One documented defect is one fault, on whichever field it shows.
fn fault(finding: &Finding) -> FaultKey {
    let mut cause = finding.cause.on_any_route();
    if finding.defect.is_some() {
        cause.field.clear();
    }
    (cause, finding.defect)
}
