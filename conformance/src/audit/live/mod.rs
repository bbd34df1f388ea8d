//! Audits a running deployment: decides in which order its requests are spent.

mod gaps;
mod pages;
mod probes;
mod reader;
mod roster;
mod visit;

use std::time::Instant;

use reader::Reader;
use roster::Roster;
use tokio_util::sync::CancellationToken;
use visit::Visit;

use super::auditor::LAG;
use super::results::{self, Reading};
use crate::client::{Client, lists_users};
use crate::outcome::{AuditSource, Run, Stop};

/// Kept for each agent that has tasks: its spend and its deliverables.
const TO_COMPARE: u64 = 2;
/// The first pages of a board and a log, and the page that shows the log to end.
const TO_BEGIN: u64 = 3;

pub struct Scope {
    /// None is all that the key reaches.
    pub user_id: Option<String>,
    /// Empty for all.
    pub agents: Vec<String>,
    /// With repeats.
    pub requests: u64,
}

pub async fn run(client: &Client, scope: &Scope, interrupt: &CancellationToken) -> Run {
    client.leave_half_the_rate_limit();
    let (started, mut roster) = (Instant::now(), Roster::default());
    let (reader, client) = Reader::watching(client, scope.requests);
    let ending = interrupt.run_until_cancelled(read(&reader, &client, scope, &mut roster)).await;
    let stop = match &ending {
        None => Some(Stop::interrupted()),
        Some(Err(error)) => Some(Stop::error(format!("{error:#}"))),
        Some(Ok(_)) if reader.has_given_up() => Some(Stop::error(reader.last_trouble())),
        Some(Ok(_)) => roster.stop.or_else(|| gaps::stop(&roster.visits)),
    };
    let reading = Reading {
        url: client.url().to_owned(),
        started,
        source: AuditSource::Live { request_limit: scope.requests },
        gaps: [roster.gaps, gaps::of(&roster.visits)].concat(),
        stop,
    };
    let mut run = results::run(&mut reader.auditor(), reading);
    run.target.company_key = matches!(ending, Some(Ok(true)));
    Run { requests: client.counts(), interrupted: ending.is_none(), ..run }
}

/// Returns whether the key reaches beyond one child project.
async fn read(
    reader: &Reader,
    client: &Client,
    scope: &Scope,
    roster: &mut Roster,
) -> anyhow::Result<bool> {
    let is_a_company = lists_users(client, scope.user_id.as_deref()).await?;
    let client = &scope.user_id.as_ref().map_or_else(|| client.clone(), |id| client.for_user(id));
    *roster = match &scope.agents[..] {
        [] => Roster::of_all(reader, client, is_a_company).await,
        ids => Roster::of_ids(reader, client, ids).await,
    };

    // First as many agents as can be judged at all, then the rest of their histories.
    let (mut kept, mut begun) = (scope.requests / 5, 0);
    let mut to_end_logs = 0;
    for visit in &mut roster.visits {
        if begun > 0 && reader.requests_left() < kept + to_end_logs + TO_BEGIN + TO_COMPARE {
            break;
        }
        visit.begin(reader).await;
        let has_tasks = u64::from(!visit.tasks.is_empty());
        (kept, to_end_logs, begun) =
            (kept + has_tasks * TO_COMPARE, to_end_logs + has_tasks, begun + 1);
    }
    let mut of_deployment = probes::of_deployment(client, roster, scope.agents.is_empty());
    let visits = &mut roster.visits[..begun];
    in_turns(reader, visits, kept, async |visit| visit.go_deeper(reader).await).await;

    // The meter and the list of deliverables may trail what the boards and the logs have shown.
    let busy = visits.iter().filter(|visit| !visit.tasks.is_empty());
    if let Some(last_read) = busy.map(|visit| visit.last_read).max() {
        tokio::time::sleep_until((last_read + LAG).into()).await;
    }
    in_turns(reader, visits, 0, async |visit| visit.compare(reader).await).await;

    visits.sort_by_key(|visit| visit.tasks.is_empty());
    for (index, visit) in visits.iter_mut().enumerate() {
        visit.probes = probes::of_agent(visit, index);
    }
    let probe = async |visit: &mut Visit| {
        let was_sent = probes::send_next(&mut visit.probes, reader).await;
        probes::send_next(&mut of_deployment, reader).await || was_sent
    };
    in_turns(reader, visits, 0, probe).await;
    Ok(is_a_company)
}

/// Gives each agent one `step` at a time, until none has another or only `kept` requests are left.
async fn in_turns(
    reader: &Reader,
    visits: &mut [Visit],
    kept: u64,
    mut step: impl AsyncFnMut(&mut Visit) -> bool,
) {
    let mut goes_on = true;
    while std::mem::take(&mut goes_on) {
        for visit in visits.iter_mut().filter(|visit| !visit.is_gone) {
            if reader.requests_left() <= kept {
                return;
            }
            goes_on |= step(visit).await;
            visit.explain_a_404(reader).await;
        }
    }
}
