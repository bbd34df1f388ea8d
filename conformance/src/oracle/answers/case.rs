//! What the rules of a route work with.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::oracle::exchange::Exchange;
use crate::oracle::judge::{Judge, Scope};
use crate::oracle::state::{Activity, Holder, KnownAgent, World};

pub struct Case<'a> {
    pub world: &'a mut World,
    /// The one in the path. It is blank if there is none, or if it is not remembered.
    pub agent: &'a mut KnownAgent,
    pub exchange: Exchange<'a>,
    pub judge: &'a mut Judge,
}

impl Case<'_> {
    pub fn activity(&self) -> Activity {
        self.agent.activity(&self.exchange)
    }

    pub fn holder(&self, item: &str) -> Holder {
        self.world.holder(item, self.agent)
    }

    /// Whether the agent was surely deleted before the request.
    pub fn is_deleted(&self) -> bool {
        self.agent.deletion.happened_before(self.exchange.span.from)
    }

    /// Since when something that the answer shows has been so. In shared traffic, its timestamp may put that earlier.
    pub fn known_since(&self, happened: Option<DateTime<Utc>>) -> Duration {
        let (span, asked) = (self.exchange.span, self.exchange.clock.earliest);
        let age =
            happened.filter(|_| self.world.is_shared).and_then(|at| (asked - at).to_std().ok());
        age.map_or(span.to, |age| span.from.saturating_sub(age))
    }

    /// Judges the row of `list` that has this id.
    pub fn in_row(&mut self, list: &'static str, id: &str, rules: impl FnOnce(&mut Case)) {
        self.within(Scope::Row { list, key: "id", value: id.into() }, rules);
    }

    pub fn within(&mut self, scope: Scope, rules: impl FnOnce(&mut Case)) {
        let Self { world, agent, exchange, judge } = self;
        judge.within(scope, |judge| rules(&mut Case { world, agent, exchange: *exchange, judge }));
    }

    /// Judges another agent than the one in the path, on the clock of its child project.
    pub fn about(&mut self, agent: &mut KnownAgent, rules: impl FnOnce(&mut Case)) {
        let exchange = self.world.on_the_clock_of(agent.owner.as_deref(), self.exchange);
        rules(&mut Case { world: self.world, agent, exchange, judge: self.judge });
    }
}
