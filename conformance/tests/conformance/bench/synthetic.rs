//! Reports whose rounds are made up, so that no test of a figure depends on the machine's speed.

use agents_conformance::bench::{
    BenchReport, Bottleneck, EarlierReport, Latency, Measurement, Round,
};
use serde_json::json;

/// Two rounds in ten are a little off, as on a quiet machine.
pub const STEADY: [f64; 10] = [1.0, 1.02, 0.98, 1.01, 0.9, 1.0, 0.99, 1.03, 1.08, 0.97];

pub fn without_rounds() -> BenchReport {
    serde_json::from_str(include_str!("../format_1/bench.json")).unwrap()
}

/// A round of speed 1 reads 1,000 pages of 100 events in a second.
pub fn measurement(speeds: &[f64]) -> Measurement {
    let round = |speed: &f64| {
        let (operations, p50_us) = ((1_000.0 * speed) as u64, (1_000.0 / speed) as u64);
        Round { elapsed_s: 1.0, operations, items: operations * 100, p50_us, p99_us: p50_us * 3 }
    };
    let mut rounds: Vec<_> = speeds.iter().map(round).collect();
    let timeline = (1..).map(f64::from).zip(speeds.iter().map(|speed| speed * 1e5)).collect();
    let operations = rounds.iter().map(|round| round.operations).sum();
    rounds.sort_by_key(|round| round.p50_us);
    let Round { p50_us: p50, p99_us: p99, .. } = rounds[rounds.len() / 2];
    Measurement {
        elapsed_s: speeds.len() as f64,
        operations,
        items: operations * 100,
        items_per_s: Some((operations * 100) as f64 / speeds.len() as f64),
        latency_us: Latency { samples: operations, p50, p99, p99_9: p99, ..Latency::default() },
        limited_by: Some(Bottleneck::Server),
        rounds,
        timeline,
        ..Measurement::default()
    }
}

/// Of `replay` alone, on a quiet machine.
pub fn run_at(speeds: &[f64]) -> BenchReport {
    let mut run = BenchReport { machine_free: Some(1.0), ..without_rounds() };
    run.workloads.truncate(1);
    run.workloads[0].measurement = Some(measurement(speeds));
    run
}

pub fn steady_run(speed: f64) -> BenchReport {
    run_at(&STEADY.map(|round| round * speed))
}

pub fn edited(mut run: BenchReport, edit: impl FnOnce(&mut Measurement)) -> BenchReport {
    edit(run.workloads[0].measurement.as_mut().unwrap());
    run
}

pub fn compared(earlier: &BenchReport, mut run: BenchReport, threshold: f64) -> BenchReport {
    let earlier: EarlierReport = json!(earlier).to_string().parse().unwrap();
    earlier.add_comparison(&mut run, threshold);
    run
}
