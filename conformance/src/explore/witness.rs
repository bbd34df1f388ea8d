//! Turns a finding into the fewest steps that show it, the last of which judges the deployment by itself.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use agents_fixtures::{Assertion, Step};
use serde_json::json;

use super::assertion;
use super::generate::SECOND_USER;
use super::sequence::{PlayedSequence, Sighting, Site};
use crate::repro::{Trial, shrink};
use crate::steps::sets_work_going;
use crate::steps::variables::mentioned_by;

/// A race is not lost every time.
const TRIES_OF_A_RACE: usize = 3;
/// Where tasks run, a play may wait for seconds and send little.
const LONGEST_SHRINKING: Duration = Duration::from_secs(60);
/// For a task or a stream that is known to stand still.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);
/// From more steps than this, another sighting is tried too.
const FEW_STEPS: usize = 8;
/// What is kept back for the two last plays.
const MOST_TO_CONFIRM: u64 = 80;

struct Replays<'a> {
    site: &'a Site,
    /// The latest play that showed the fault.
    best: Sighting,
    requests_left: u64,
    started: Instant,
}

pub struct Witness {
    pub sighting: Sighting,
    /// As a report has them.
    pub steps: Vec<Step>,
    /// Whether they show the fault however slowly they are sent.
    is_repeatable: bool,
}

impl Witness {
    /// The lower, the better.
    fn rank(&self) -> (bool, usize) {
        (!self.is_repeatable, self.steps.len())
    }
}

impl Replays<'_> {
    async fn show(&mut self, steps: &[Step]) -> Option<Sighting> {
        let identity = self.best.identity();
        let find = |played: &PlayedSequence| {
            played.sightings.iter().find(|seen| seen.identity() == identity).cloned()
        };
        let tries = if steps.iter().any(|step| step.races) { TRIES_OF_A_RACE } else { 1 };
        for _ in 0..tries {
            // Setting out on more than is left would overrun it.
            if steps.len() as u64 > self.requests_left {
                self.requests_left /= 2;
                return None;
            }
            let played = self.site.play(steps, &|played| find(played).is_none()).await;
            let agents = played.sent.iter().filter(|(step, _)| step.creates_an_agent()).count();
            let sent = played.sent.len() + agents * self.site.requests_to_delete_an_agent();
            self.requests_left = self.requests_left.saturating_sub(sent.max(1) as u64);
            if let Some(seen) = find(&played) {
                return Some(seen);
            }
        }
        None
    }

    async fn witness(&mut self) -> Witness {
        let kept_back = (self.requests_left / 4).min(MOST_TO_CONFIRM);
        self.requests_left -= kept_back;
        let steps = shrink(plain_steps(&self.best), self).await;
        self.requests_left += kept_back;
        let steps = if self.site.runs_tasks { unhurried(steps) } else { steps };
        let Some(sighting) = self.show(&steps).await else {
            let steps = for_a_report(&self.best, None);
            return Witness { sighting: self.best.clone(), steps, is_repeatable: false };
        };
        let again = self.show(&plain_steps(&sighting)).await;
        let steps = for_a_report(&sighting, assertion::of_both(&sighting, again.as_ref()));
        Witness { sighting, steps, is_repeatable: again.is_some() }
    }
}

impl Trial for Replays<'_> {
    async fn shows(&mut self, steps: &[Step]) -> Option<Vec<Step>> {
        self.best = self.show(steps).await?;
        Some(plain_steps(&self.best))
    }

    fn is_spent(&self) -> bool {
        let is_late = self.site.runs_tasks && self.started.elapsed() > LONGEST_SHRINKING;
        self.requests_left == 0 || is_late || self.site.deployment.is_interrupted()
    }
}

fn plain_steps(sighting: &Sighting) -> Vec<Step> {
    sighting.steps.iter().map(|(step, _)| step.clone()).collect()
}

/// The best that comes of some sightings of one fault, and how many of the `requests` are left.
pub async fn shortest(
    site: &Site,
    sightings: Vec<Sighting>,
    requests: u64,
) -> (Option<Witness>, u64) {
    let site = &Site { patience: SHORT_PATIENCE, ..site.clone() };
    let (started, mut requests_left, mut best) = (Instant::now(), requests, None::<Witness>);
    for sighting in sightings {
        let mut replays = Replays { site, best: sighting, requests_left, started };
        if best.as_ref().is_some_and(|it| it.rank() <= (false, FEW_STEPS) || replays.is_spent()) {
            break;
        }
        let witness = replays.witness().await;
        requests_left = replays.requests_left;
        best = best.into_iter().chain([witness]).min_by_key(Witness::rank);
    }
    (best, requests_left)
}

/// A script is slower than the explorer. With a wait after all that may set a task going, speed makes no difference.
fn unhurried(mut steps: Vec<Step>) -> Vec<Step> {
    let mut may_be_working = false;
    for batch in steps.chunk_by_mut(|_, next| next.races) {
        batch[0].waits_out_lag |= may_be_working;
        may_be_working = batch.iter().any(sets_work_going);
    }
    steps
}

/// Each step must go as it went, and keeps only what is used. The steps make the second child project themselves.
fn for_a_report(sighting: &Sighting, assertion: Option<Assertion>) -> Vec<Step> {
    let as_it_went = |(step, status): &(Step, Option<u16>)| {
        let class = status.filter(|_| !step.races).map(|status| (status / 100).to_string());
        Step { require: vec![format!("{}*", class.unwrap_or_default())], ..step.clone() }
    };
    let mut steps: Vec<_> = sighting.steps.iter().map(as_it_went).collect();
    for index in 1..steps.len() {
        if steps[index].races {
            steps[index - 1].require = vec!["*".to_owned()];
        }
    }
    if let Some(last) = steps.last_mut() {
        if assertion.as_ref().is_some_and(|assertion| assertion.field.is_none()) {
            last.require = Vec::new();
        }
        // The patterns of a wait are written for the fields that it looks at.
        if last.until.is_empty() {
            last.look.extend(assertion::field(sighting).filter(|_| assertion.is_some()));
        }
        last.expect = assertion;
    }
    let used: BTreeSet<_> = steps.iter().flat_map(mentioned_by).collect();
    steps.iter_mut().for_each(|step| step.keep.retain(|name, _| used.contains(name)));
    used.contains(SECOND_USER).then(second_project).into_iter().chain(steps).collect()
}

fn second_project() -> Step {
    Step {
        say: "Create a second child project.".to_owned(),
        method: "POST".to_owned(),
        path: "/v1/users".to_owned(),
        body: Some(json!({"external_id": "$name-other", "account_kit_id": "$kit"})),
        keep: [(SECOND_USER.to_owned(), "id".to_owned())].into(),
        ..Step::default()
    }
}
