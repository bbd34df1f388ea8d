//! What the table and the page both say. Text that came from outside is made visible here.

use super::numbers::{amount, time};
use crate::bench::{
    BenchReport, Bottleneck, Measurement, Metric, MetricChange, MetricVerdict, Workload,
    WorkloadResult, WorkloadStatus,
};
use crate::outcome::ExitStatus;
use crate::report::text::{count, visible};
use crate::report::view::{deployment, spending};

pub const COLUMNS: [&str; 7] =
    ["throughput", "p50", "p99", "p99.9", "samples", "client busy", "limited by"];
pub const CHANGE_COLUMNS: [&str; 4] = ["metric", "earlier", "now", "change"];
pub const FEW_SAMPLES: &str =
    "* Too few samples for this percentile: it is the slowest that was seen.";

pub fn headline(run: &BenchReport) -> String {
    let measured =
        run.workloads.iter().filter(|result| result.status == WorkloadStatus::Measured).count();
    match run.exit_status {
        _ if run.has(WorkloadStatus::Failed) => "Verification failed".to_owned(),
        _ if run.has_finding(MetricVerdict::Regressed) => "Regressed".to_owned(),
        _ if run.interrupted => "Interrupted".to_owned(),
        ExitStatus::Conforms => format!("{} measured and verified", count(measured, "workload")),
        _ => "Not established".to_owned(),
    }
}

pub fn facts(run: &BenchReport) -> Vec<(&'static str, String)> {
    let load = &run.load;
    let pace = load
        .rate
        .map_or_else(|| "as fast as answered".to_owned(), |rate| format!("{rate} a second"));
    let (connections, threads) =
        (count(load.connections, "connection"), count(load.threads, "thread"));
    let [duration, warm_up, whole] =
        [load.duration_ms, load.warm_up_ms, run.duration_ms].map(|ms| ms as f64 / 1e3);
    let id = run.run_id.as_deref().unwrap_or("read-only");
    let mut facts = vec![
        ("Deployment", deployment(&run.target)),
        ("Load", format!("{connections} on {threads}, {pace}, pages of {}", load.page_size)),
        ("Window", format!("up to {duration} s, after {warm_up} s of warm-up")),
        ("Run", format!("{id}, {}, {whole:.1} s", run.started_at.format("%Y-%m-%d %H:%M UTC"))),
        ("Spent", spending(&run.target, run.spent_micro_usd, run.model_tasks)),
    ];
    if run.debug_build {
        let build = "debug, which is several times slower than a release build";
        facts.push(("Build", build.to_owned()));
    }
    facts.extend(run.leftovers.iter().map(|thing| ("Left behind", thing.clone())));
    facts.into_iter().map(|(label, value)| (label, visible(&value))).collect()
}

/// One for each of [`COLUMNS`].
pub fn cells(result: &WorkloadResult, measured: &Measurement) -> [String; 7] {
    let latency = &measured.latency_us;
    let percentile = |micros: u64, samples: u64| {
        format!("{}{}", if latency.samples < samples { "*" } else { "" }, time(micros as f64))
    };
    [
        throughput(result.workload, measured.items_per_s),
        time(latency.p50 as f64),
        percentile(latency.p99, 100),
        percentile(latency.p99_9, 1_000),
        latency.samples.to_string(),
        format!("{:.0}%", measured.client_busy * 100.0),
        measured.limited_by.to_string(),
    ]
}

pub fn has_few_samples(run: &BenchReport) -> bool {
    let mut measurements = run.workloads.iter().flat_map(|result| &result.measurement);
    measurements.any(|measured| measured.latency_us.samples < 1_000)
}

/// What a reader must know beside the figures, or why there are none.
pub fn remarks(result: &WorkloadResult) -> String {
    let Some(measured) = &result.measurement else {
        let fault = result.fault.as_ref().map(ToString::to_string);
        return visible(fault.as_ref().or(result.reason.as_ref()).map_or("", String::as_str));
    };
    let mut remarks = vec![format!("Latency is that of {}.", result.workload.operation())];
    remarks.extend(measured.notes.iter().cloned());
    if measured.throttled > 0 {
        let refusals = count(measured.throttled as usize, "refusal");
        remarks.push(format!("Waited out {refusals} with status 429."));
    }
    if measured.limited_by == Bottleneck::Client {
        remarks.push("The client was the limit, so the server may do more.".to_owned());
    }
    if measured.unsent > 0 && measured.limited_by != Bottleneck::RequestedRate {
        let unsent = count(measured.unsent as usize, "operation");
        remarks.push(format!(
            "It fell behind --rate by {unsent}, so a longer run would show longer delays."
        ));
    }
    visible(&remarks.join(" "))
}

/// One for each of [`CHANGE_COLUMNS`].
pub fn change_cells(change: &MetricChange) -> [String; 4] {
    let figure = |value| match change.metric {
        Metric::Throughput => throughput(change.workload, value),
        Metric::P50 | Metric::P99 => time(value),
    };
    let percent = change.percent().map(|percent| format!("{percent:+.1}%"));
    [
        change.metric.to_string(),
        figure(change.earlier),
        change.now.map(figure).unwrap_or_default(),
        percent.unwrap_or_default(),
    ]
}

fn throughput(workload: Workload, per_second: f64) -> String {
    format!("{} {}/s", amount(per_second), workload.unit())
}
