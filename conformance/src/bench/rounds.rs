//! Has the workloads take turns, a round each, so that a slow spell costs each of them a round and none its figure.

use futures_util::future::LocalBoxFuture;

use super::collector::ResultCollector;
use super::driver::Connections;
use super::interval::MIN_ROUNDS;
use super::series::Series;
use super::verify::Result;
use super::{Workload, machine};
use crate::outcome::Stop;

/// A workload that has been set up.
pub(super) struct ReadyWorkload {
    workload: Workload,
    pool: Box<dyn Connections>,
    pub notes: Vec<String>,
    pub is_log_short: bool,
    /// What can be verified only after the last round. Until then the workload has no figures.
    pub last_check: Option<LocalBoxFuture<'static, Result<()>>>,
}

impl ReadyWorkload {
    pub fn new(workload: Workload, pool: impl Connections + 'static) -> Self {
        let (pool, notes) = (Box::new(pool), Vec::new());
        Self { workload, pool, notes, is_log_short: false, last_check: None }
    }
}

pub(super) async fn measure(results: &ResultCollector<'_>, workloads: Vec<ReadyWorkload>) {
    let mut running = Vec::new();
    for ready in workloads {
        (results.progress)(&format!("Warming up {}", ready.workload));
        let mut workload = RunningWorkload { results, ready, series: Vec::new(), is_over: false };
        let warmed = workload.warm_up().await;
        workload.end_on_error(warmed);
        running.push(workload);
    }
    for round in 1..=results.plan.load.rounds {
        if running.iter().any(|workload| workload.has_round(round)) {
            (results.progress)(&format!("Measuring round {round}"));
        }
        for workload in running.iter_mut().filter(|workload| workload.has_round(round)) {
            let measured = workload.run_round().await;
            workload.end_on_error(measured);
        }
    }
    for mut workload in running.into_iter().filter(|workload| !workload.is_over) {
        let finished = workload.finish().await;
        workload.end_on_error(finished);
    }
}

struct RunningWorkload<'a> {
    results: &'a ResultCollector<'a>,
    ready: ReadyWorkload,
    /// One for each of the plan's counts of connections.
    series: Vec<Series<'a>>,
    is_over: bool,
}

impl RunningWorkload<'_> {
    async fn warm_up(&mut self) -> Result<()> {
        let (plan, ReadyWorkload { workload, pool, .. }) = (self.results.plan, &mut self.ready);
        for connections in plan.connection_counts(*workload) {
            let connections = connections.unwrap_or(pool.count());
            self.series.push(Series::warm_up(plan, *workload, &mut **pool, connections).await?);
        }
        Ok(())
    }

    fn has_round(&self, round: usize) -> bool {
        !self.is_over && self.series.iter().any(|series| round <= series.budget.rounds)
    }

    async fn run_round(&mut self) -> Result<()> {
        for series in &mut self.series {
            // Only a comparison needs to know of the machine.
            if series.run_round(&mut *self.ready.pool).await? && series.budget.rounds >= MIN_ROUNDS
            {
                self.results.note_machine(tokio::task::block_in_place(machine::free_share));
            }
        }
        // So that an interrupt loses only the round that it falls in.
        if self.ready.last_check.is_none() { self.hand_in() } else { Ok(()) }
    }

    async fn finish(&mut self) -> Result<()> {
        let Some(check) = self.ready.last_check.take() else { return Ok(()) };
        check.await?;
        self.hand_in()
    }

    fn hand_in(&self) -> Result<()> {
        let ReadyWorkload { workload, pool, notes, is_log_short, .. } = &self.ready;
        let stop_reason = pool.stop_reason();
        if self.series.iter().any(|series| series.rounds.is_empty()) {
            return Err(Stop::Skip(stop_reason.unwrap_or_default()).into());
        }
        let early_end = stop_reason.map(|why| format!("Ended early: {why}."));
        let notes: Vec<_> = early_end.into_iter().chain(notes.iter().cloned()).collect();
        let measurements =
            self.series.iter().map(|series| series.measurement(*is_log_short, notes.clone()));
        self.results.set(*workload, Ok(measurements.collect()));
        Ok(())
    }

    fn end_on_error(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.results.set(self.ready.workload, Err(error));
            self.is_over = true;
        }
    }
}
