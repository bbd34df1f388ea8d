//! Takes in requests, answers and frames, and hands each to the rules of its route.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde_json::Value;

use super::answers::{self, Case, LogReader};
use super::demand::Demand;
use super::exchange::{ClockRange, Exchange, PendingRequest};
use super::harm::HarmTally;
use super::history::Span;
use super::judge::{Judge, Scope};
use super::requests::demand_of;
use super::state::World;
use super::{Answer, CallId, Caller, Finding, Moment, Rule, SentRequest, StreamFrame};
use crate::outcome::{HarmTotal, RecordCounts};

const NO_ANSWER: Answer = Answer { status: 0, is_stream: false, body: &[], json: &Value::Null };
/// Room before the first call, for what the timestamps in shared traffic show to have happened earlier.
const PREHISTORY: Duration = Duration::from_secs(3_600);

#[derive(Default)]
pub struct Oracle {
    lag: Duration,
    calls: u64,
    /// Of the last thing that it was told. No two things are given the same.
    elapsed: Duration,
    unanswered: HashMap<CallId, (PendingRequest, Demand)>,
    streams: HashMap<CallId, (PendingRequest, Demand, LogReader)>,
    world: World,
    judged: BTreeMap<(Rule, &'static str), u64>,
    harm: HarmTally,
    forgotten: RecordCounts,
}

impl Oracle {
    /// `lag` is how long a copy of some state may trail its source.
    pub fn new(lag: Duration) -> Self {
        Self { lag, ..Self::default() }
    }

    /// For traffic of which it is shown any part: other clients write at any time, and clocks may be moved.
    pub fn for_shared_traffic(lag: Duration) -> Self {
        Self { world: World::shared(), ..Self::new(lag) }
    }

    /// In shared traffic, frees the memory of all that has been established.
    pub fn forget(&mut self) {
        self.forgotten = self.records_seen();
        self.world = World::shared();
        self.unanswered.clear();
    }

    /// For a deployment that serves `standard` and `flex` on another model than the documented one.
    pub fn add_window_model(&mut self, model: &str) {
        self.world.window_models.push(model.to_owned());
    }

    /// Says that our key may use this child project, and that nobody makes an agent in it out of the oracle's sight.
    pub fn add_private_project(&mut self, user_id: &str) {
        let project = self.world.project(user_id);
        (project.is_private, project.is_ours) = (true, true);
        project.served_to.push(Caller::OurKey);
    }

    /// Makes it a finding if a task that is due, or a stream that owes an event, stands still for this long.
    pub fn expect_progress_within(&mut self, patience: Duration) {
        self.world.patience = Some(patience);
    }

    /// Whether waiting longer could show such a standstill.
    pub fn awaits_progress(&self) -> bool {
        let owes_an_event = |(request, _, reader): &(PendingRequest, Demand, LogReader)| {
            let agent = self.world.agents.get(&request.target.agent);
            agent.is_some_and(|agent| reader.first_owed(agent, Duration::MAX).is_some())
        };
        self.world.awaits_a_task || self.streams.values().any(owes_an_event)
    }

    /// Before the request leaves.
    pub fn sent(&mut self, request: SentRequest, now: Moment) -> CallId {
        self.calls += 1;
        let (call, now) = (CallId(self.calls), self.in_order(now));
        let mut request = PendingRequest::new(call, request, now);
        let (route, path) = (request.target.route, request.handed_out_path());
        if let Some(target) =
            self.world.behind_url(route, path, &request.raw.query).filter(|_| !path.is_empty())
        {
            (request.target.agent, request.target.item) =
                (target.agent.clone(), target.item.clone());
        }
        if request.target.named_users.is_empty() && route.is_of_agents() {
            request.target.user = self.world.sealed_keys.get(&request.raw.caller).cloned();
        }
        let mut demand = demand_of(&request);
        // The agents of one child project are not isolated, so each may serve what is another's, or may not know it.
        if let Some(sibling) = self.world.sibling_that_holds(&request.target) {
            (request.target.agent, demand.may_be_denied) = (sibling, true);
        }
        self.try_case(&request, NO_ANSWER, now, Scope::Record, |case| {
            answers::begin(case, &demand)
        });
        self.unanswered.insert(call, (request, demand));
        call
    }

    /// `answer` is None if the call was lost or given up: it may take effect, even later, or never.
    pub fn answered(&mut self, call: CallId, answer: Option<Answer>, now: Moment) -> Vec<Finding> {
        let Some((request, demand)) = self.unanswered.remove(&call) else { return Vec::new() };
        let (answer, now) = (answer.unwrap_or(NO_ANSWER), self.in_order(now));
        self.world.awaits_a_task = false;
        let findings = self
            .try_case(&request, answer, now, Scope::Record, |case| answers::judge(case, &demand));
        if answer.is_stream && answers::has_a_log_stream(&request) {
            let mut reader = LogReader::new(&request);
            reader.last_heard = now.elapsed;
            self.streams.insert(call, (request, demand, reader));
        }
        findings
    }

    pub fn frame(&mut self, call: CallId, frame: StreamFrame, now: Moment) -> Vec<Finding> {
        let Some((request, demand, mut reader)) = self.streams.remove(&call) else {
            return Vec::new();
        };
        let answer = frame.as_answer();
        let now = self.in_order(now);
        let judge = |case: &mut Case| answers::judge_frame(case, &demand, &mut reader, frame);
        let findings = self.try_case(&request, answer, now, Scope::Frame, judge);
        self.streams.insert(call, (request, demand, reader));
        findings
    }

    /// The deployment has ended the stream, and not the reader or a broken connection.
    pub fn stream_ended(&mut self, call: CallId, now: Moment) -> Vec<Finding> {
        self.last_of_a_stream(call, now, answers::judge_end)
    }

    /// No more frames of this stream will be shown.
    pub fn stream_closed(&mut self, call: CallId, now: Moment) -> Vec<Finding> {
        self.last_of_a_stream(call, now, answers::judge_silence)
    }

    /// How many times each clause has been judged under each rule, whether or not it held.
    pub fn judged(&self) -> &BTreeMap<(Rule, &'static str), u64> {
        &self.judged
    }

    /// Whether all that has been shown since bears out what the finding rests on.
    pub fn upholds(&self, finding: &Finding) -> bool {
        finding.rests_on.as_ref().is_none_or(|condition| {
            let agent = self.world.agents.get(&condition.agent);
            agent.is_some_and(|agent| agent.limits.bear_out(condition))
        })
    }

    /// Of all that was found in shared traffic, upheld or not.
    pub fn harm(&self) -> Vec<HarmTotal> {
        self.harm.totals()
    }

    /// How many tasks cost more than today's limits, and cannot be held to those of their time.
    pub fn unexplained_tasks(&self) -> usize {
        self.world.agents.values().map(|agent| agent.unexplained_tasks()).sum()
    }

    pub fn records_seen(&self) -> RecordCounts {
        let served = self.world.agents.values().filter(|agent| agent.first_served.is_some());
        served.fold(self.forgotten, |seen, agent| RecordCounts {
            agents: seen.agents + 1,
            tasks: seen.tasks + agent.board.tasks.len(),
            events: seen.events + agent.log.events.len(),
            deliverables: seen.deliverables + agent.manifests.known.len(),
        })
    }

    fn last_of_a_stream(
        &mut self,
        call: CallId,
        now: Moment,
        rules: fn(&mut Case, &LogReader),
    ) -> Vec<Finding> {
        let Some((request, _, reader)) = self.streams.remove(&call) else { return Vec::new() };
        let (answer, now) =
            (Answer { status: 200, is_stream: true, ..NO_ANSWER }, self.in_order(now));
        self.try_case(&request, answer, now, Scope::Frame, |case| rules(case, &reader))
    }

    fn in_order(&mut self, now: Moment) -> Moment {
        let start = if self.world.is_shared { PREHISTORY } else { Duration::ZERO };
        self.elapsed = now
            .elapsed
            .saturating_add(start)
            .max(self.elapsed.saturating_add(Duration::from_nanos(1)));
        Moment { elapsed: self.elapsed, ..now }
    }

    fn try_case(
        &mut self,
        request: &PendingRequest,
        answer: Answer,
        now: Moment,
        scope: Scope,
        rules: impl FnOnce(&mut Case),
    ) -> Vec<Finding> {
        let target = &request.target;
        let served = (200..300).contains(&answer.status).then_some(now.elapsed);
        let mut agent = self.world.take_agent(&target.agent, target.user.as_deref(), served);
        let exchange = Exchange {
            request,
            status: answer.status,
            is_stream: answer.is_stream,
            bytes: answer.body,
            json: answer.json,
            span: Span { from: request.sent.elapsed, to: now.elapsed },
            time: now.time,
            clock: ClockRange { earliest: now.time, latest: now.time },
            lag: self.lag,
        };
        let exchange = self.world.on_the_clock_of(agent.owner.as_deref(), exchange);
        let mut judge = Judge::new(target.label, scope);
        rules(&mut Case { world: &mut self.world, agent: &mut agent, exchange, judge: &mut judge });
        self.world.put_back(agent);
        if self.world.is_shared {
            judge.harms.drain(..).for_each(|harm| self.harm.add(harm));
        }
        let (findings, judged) = judge.finish();
        judged.for_each(|clause| *self.judged.entry(clause).or_default() += 1);
        findings
    }
}
