//! What every format says of the run as a whole. Text that came from outside is made visible here.

use crate::bench::{BenchReport, Bottleneck, Comparison, MetricVerdict, WorkloadStatus};
use crate::outcome::ExitStatus;
use crate::report::text::{count, visible};
use crate::report::view::{deployment, spending};

pub fn headline(run: &BenchReport) -> String {
    let verified = run.by_workload().filter(|results| results[0].measurement.is_some()).count();
    let verified = count(verified, "workload");
    let small = run.measurements().filter(|measured| measured.too_small.is_some()).count();
    match run.exit_status {
        _ if run.has(WorkloadStatus::Failed) => "Verification failed".to_owned(),
        _ if run.has_finding(MetricVerdict::Regressed) => "Regressed".to_owned(),
        _ if run.interrupted => "Interrupted".to_owned(),
        _ if run.is_comparison_open() => "Cannot tell whether it regressed".to_owned(),
        ExitStatus::Conforms if was_rate_limited(run) => {
            format!("{verified} verified; it measured the rate limit")
        }
        ExitStatus::Conforms if small > 0 => {
            format!("{verified} verified; {} too small", count(small, "sample"))
        }
        ExitStatus::Conforms => format!("{verified} measured and verified"),
        _ => "Not established".to_owned(),
    }
}

pub fn facts(run: &BenchReport) -> Vec<(&'static str, String)> {
    let load = &run.load;
    let pace = load
        .rate
        .map_or_else(|| "as fast as answered".to_owned(), |rate| format!("{rate} a second"));
    let connections = match load.connection_counts.first() {
        Some(least) => format!("{least} to {} connections", load.connections),
        None => count(load.connections, "connection"),
    };
    let (threads, rounds) = (count(load.threads, "thread"), count(load.rounds.max(1), "round"));
    let [duration, warm_up, whole] =
        [load.duration_ms, load.warm_up_ms, run.duration_ms].map(|ms| ms as f64 / 1e3);
    let id = run.run_id.as_deref().unwrap_or("read-only");
    let mut facts = vec![
        ("Deployment", deployment(&run.target)),
        ("Load", format!("{connections} on {threads}, {pace}, pages of {}", load.page_size)),
        ("Window", format!("up to {duration} s in {rounds}, after {warm_up} s of warm-up")),
        ("Run", format!("{id}, {}, {whole:.1} s", run.started_at.format("%Y-%m-%d %H:%M UTC"))),
        ("Spent", spending(&run.target, run.spent_micro_usd, run.model_tasks)),
    ];
    facts.extend(
        run.calls_per_minute.map(|limit| ("Rate limit", format!("about {limit} calls a minute"))),
    );
    facts.extend(run.machine_free.map(|share| ("Machine", free(share))));
    if run.debug_build {
        let build = "debug, which is several times slower than a release build";
        facts.push(("Build", build.to_owned()));
    }
    facts.extend(run.leftovers.iter().map(|thing| ("Left behind", thing.clone())));
    facts.into_iter().map(|(label, value)| (label, visible(&value))).collect()
}

/// Those that the table of figures needs.
pub fn footnotes(run: &BenchReport) -> Vec<&'static str> {
    let mut latencies = run.measurements().filter_map(|measured| measured.latency());
    let all = [
        (
            was_rate_limited(run),
            "A throughput that the rate limit set says nothing of the server. Latency leaves its waits out.",
        ),
        (
            run.workloads.iter().any(|result| result.connections.is_some()),
            "× gives the number of connections.",
        ),
        (
            run.measurements().any(|measured| measured.spread().is_some()),
            "± is how far the slowest round and the fastest are from their midpoint.",
        ),
        (
            latencies.any(|latency| latency.samples < 1_000),
            "* Too few samples for this percentile: it is the slowest that was seen.",
        ),
    ];
    all.into_iter().filter_map(|(is_needed, footnote)| is_needed.then_some(footnote)).collect()
}

pub fn comparison_note(comparison: &Comparison) -> String {
    let machine = comparison.earlier_machine_free.map_or_else(
        || "is taken to have had a quiet machine".to_owned(),
        |share| format!("had a machine that was {}", free(share)),
    );
    format!(
        "Compared at a threshold of {}% with the run of {}, which {machine}.",
        comparison.threshold_percent,
        comparison.earlier_started_at.format("%Y-%m-%d %H:%M UTC")
    )
}

fn free(share: f64) -> String {
    format!("{:.0}% free of other work", share * 100.0)
}

fn was_rate_limited(run: &BenchReport) -> bool {
    run.measurements().any(|measured| measured.limited_by == Some(Bottleneck::RateLimit))
}
