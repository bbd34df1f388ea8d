//! Seeded random sequences over all the routes, judged by the oracle. See `docs/explore.md`.

mod assertion;
mod generate;
mod routes;
mod search;
mod sequence;
mod tally;
mod witness;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use search::Search;
pub use search::{Limit, Options};
use sequence::Site;
use serde_json::json;
use tally::Tally;

use crate::oracle::Finding;
use crate::outcome::{Exploration, Run, Stop};
use crate::runner;
use crate::setup::{Deployment, EndedWork, Need, Project, Requirements};

/// How many sequences run at once on a simulated model, where they mostly wait, given requests enough for several each.
const MAX_SITES: u64 = 24;
const REQUESTS_FOR_EACH_SITE: u64 = 500;
/// No page promises any speed, but a simulated turn takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(10);

/// What a run tells while it goes.
pub enum ExploreEvent<'a> {
    Found(&'a Finding),
    /// The run as it stands when it starts and when it is interrupted: the process may not live to see its end.
    Unfinished(&'a Run),
}

/// Explores, and closes the deployment.
pub async fn run(
    deployment: &Arc<Deployment>,
    options: Options,
    tell: impl Fn(ExploreEvent),
) -> Run {
    let (started, offers) = (Instant::now(), &deployment.capabilities);
    // The steps raise caps and turn limits at will, so no guard could bound what they cost on a real model.
    let ran_tasks = offers.simulated_model && offers.max_spend_micro_usd != Some(0);
    let tally =
        Mutex::new(Tally::new(Exploration { seed: options.seed, ran_tasks, ..Default::default() }));
    let working = async {
        let (sites, projects) = sites(deployment, options.limit, ran_tasks).await;
        match sites {
            Ok(sites) => {
                let search = Search { sites, options, started, tally: &tally };
                search.explore(&|seen| tell(ExploreEvent::Found(&seen.found.finding))).await;
                search.shrink().await;
            }
            Err(stop) => tally.lock().stop = Some(stop),
        }
        if let Some(projects) = projects {
            deployment.release(&projects, false).await;
        }
        deployment.close().await
    };
    let report = |leftovers| {
        let tally = tally.lock();
        let results = tally.results(deployment.client().redactor());
        let run = runner::summary(deployment, results, started, leftovers);
        Run { exploration: Some(tally.covered.clone()), ..run }
    };
    runner::reported(deployment, working, report, |run| tell(ExploreEvent::Unfinished(run))).await
}

/// Also returns the work that holds their child projects, if it made any.
async fn sites(
    deployment: &Arc<Deployment>,
    limit: Limit,
    runs_tasks: bool,
) -> (Result<Vec<Site>, Stop>, Option<EndedWork>) {
    let site = |user_id: String, second_user_id| Site {
        deployment: Arc::clone(deployment),
        user_id,
        second_user_id,
        runs_tasks,
        patience: PATIENCE,
    };
    let shared = deployment.shared_user_id().to_owned();
    if !deployment.capabilities.company_key {
        return (Ok(vec![site(shared, None)]), None);
    }
    // A deleted child project stays on the deployment for ever, so a real one is given only one more.
    let count = match limit {
        _ if !runs_tasks => 1,
        Limit::Requests(most) => (most / REQUESTS_FOR_EACH_SITE).clamp(1, MAX_SITES),
        Limit::Time(_) => MAX_SITES,
    };
    let make = async |project: Project| {
        let new_user = async || {
            let user = project.client().create_user(project.user_body(json!({}))?).read().await?;
            Ok::<_, Stop>(user.id()?.to_owned())
        };
        let mut sites = vec![site(shared.clone(), Some(new_user().await?))];
        for _ in 1..count {
            sites.push(site(new_user().await?, Some(new_user().await?)));
        }
        Ok(sites)
    };
    loop {
        let requirements = Requirements::LIGHT.agents(0).needing(Need::CompanyKey);
        match deployment.run_tracked(requirements, &make).await {
            (Err(Stop::Error(error)), work)
                if deployment.try_again("the child projects", &error).await =>
            {
                deployment.release(&work, false).await;
            }
            (sites, work) => return (sites, Some(work)),
        }
    }
}
