//! `--rerun`: chooses what to repeat of an earlier run, and merges the two runs.

mod merge;

use std::collections::HashSet;
use std::iter::once;

use parking_lot::Mutex;

use super::Selection;
use super::repetition::is_the_oracles;
use crate::checks::{self, catalogue};
use crate::client::{Client, lists_users};
use crate::outcome::{CheckResult, Run, Verdict};
use crate::safety::SweepScope;

pub struct Rerun {
    pub earlier: Run,
    /// It may be empty.
    pub selection: Selection,
    /// Of the earlier run, as far as is known now.
    leftovers: Mutex<Vec<String>>,
}

impl Rerun {
    /// Repeats what did not pass, as far as it is `wanted`.
    pub fn new(earlier: Run, wanted: &Selection) -> Self {
        let is_wanted =
            |it: &&CheckResult| checks::check(&it.id).is_some_and(|it| wanted.contains(it));
        let unpassed: Vec<_> = earlier
            .checks
            .iter()
            .filter(|it| it.verdict != Verdict::Pass)
            .filter(is_wanted)
            .collect();
        let mut repeated: HashSet<_> = unpassed.iter().map(|check| check.id.as_str()).collect();
        // To repeat one of the oracle's checks is to send again what it judged, or was to judge.
        let mut repeats_all = false;
        for check in unpassed.iter().filter(|it| is_the_oracles(it) && it.verdict != Verdict::Skip)
        {
            let senders = || check.mismatches.iter().map(|it| it.provoked_by.as_deref());
            repeats_all |= check.verdict != Verdict::Fail || senders().any(|it| it.is_none());
            repeated.extend(senders().flatten());
        }
        // The oracle also judges the new traffic.
        let has_traffic = !repeated.is_empty();
        let is_repeated = |check: &CheckResult| {
            repeats_all || repeated.contains(&*check.id) || (has_traffic && is_the_oracles(check))
        };
        let checks = catalogue().iter().filter(|check| {
            !wanted.forbids(check) && earlier.check(&check.id).is_some_and(is_repeated)
        });
        // By the globs of the two runs, and not by id, which would opt in to each extended check.
        let selection = Selection {
            checks: checks.collect(),
            only: [earlier.options.only.clone(), wanted.only.clone()].concat(),
            skip: [earlier.options.skip.clone(), wanted.skip.clone()].concat(),
            extended: earlier.options.extended || wanted.extended,
        };
        Self { leftovers: Mutex::new(earlier.leftovers.clone()), earlier, selection }
    }

    /// The later run, where the selection is empty.
    pub fn without_checks(&self, client: &Client) -> Run {
        let (started_at, requests) = (chrono::Utc::now(), client.counts());
        Run { options: self.earlier.options.clone(), started_at, requests, ..Run::of(Vec::new()) }
    }

    /// Deletes what the earlier runs meant to delete and could not. Whatever fails here stays in the report.
    pub async fn finish_clean_up(&self, client: &Client, user_id: Option<&str>) {
        let Run { leftovers, options, run_id, earlier_runs, target, .. } = &self.earlier;
        if leftovers.is_empty() || options.keep {
            return;
        }
        // A key that sees less than theirs did would find nothing, and that would prove nothing.
        if target.company_key && !lists_users(client, user_id).await.unwrap_or_default() {
            return;
        }
        let ids = earlier_runs.iter().map(|run| &run.run_id).chain(once(run_id));
        let ids: Result<_, _> = ids.filter(|id| !id.is_empty()).map(|id| id.parse()).collect();
        if let Ok(ids) = ids
            && let Ok(swept) = SweepScope::Runs(ids).run(client, user_id).await
        {
            *self.leftovers.lock() = swept.left;
        }
    }
}
