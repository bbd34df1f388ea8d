//! What a reader must know beside a workload's figures, or why it has none.

use super::numbers::time;
use crate::bench::{BenchReport, Bottleneck, Measurement, Shortfall, Workload, WorkloadResult};
use crate::report::text::{count, visible};

/// `results` are those of one workload. What holds for only some of them names their counts of connections.
pub fn of(run: &BenchReport, results: &[WorkloadResult]) -> String {
    let mut sentences: Vec<(String, Vec<String>)> = Vec::new();
    for result in results {
        let connections = result.connections.map(|count| format!("×{count}"));
        for sentence in of_one(run, result) {
            match sentences.iter_mut().find(|(known, _)| *known == sentence) {
                Some((_, counts)) => counts.extend(connections.clone()),
                None => sentences.push((sentence, Vec::from_iter(connections.clone()))),
            }
        }
    }
    let sentences = sentences.into_iter().map(|(sentence, counts)| match counts.len() {
        some if some == 0 || some == results.len() => sentence,
        _ => format!("{}: {sentence}", counts.join(", ")),
    });
    visible(&sentences.collect::<Vec<_>>().join(" "))
}

fn of_one(run: &BenchReport, result: &WorkloadResult) -> Vec<String> {
    let Some(measured) = &result.measurement else {
        let fault = result.fault.as_ref().map(ToString::to_string);
        return Vec::from_iter(fault.or_else(|| result.reason.clone()));
    };
    let workload = result.workload;
    let mut remarks = Vec::from_iter(too_small(workload, measured));
    remarks.extend(
        measured.latency().map(|_| format!("Latency is that of {}.", workload.operation())),
    );
    remarks.extend(measured.notes.iter().cloned());
    if measured.throttled > 0 {
        let refusals = count(measured.throttled as usize, "refusal");
        remarks.push(format!("Waited out {refusals} with status 429."));
    }
    let calls_per_minute = measured.operations as f64 / measured.elapsed_s * 60.0;
    let is_burst = run.calls_per_minute.is_some_and(|limit| calls_per_minute > limit.into());
    if is_burst && measured.items_per_s.is_some() {
        remarks.push("It includes a burst: the rate limit allows less in the long run.".to_owned());
    }
    if measured.limited_by == Some(Bottleneck::Client) {
        remarks.push("The client was the limit, so the server may do more.".to_owned());
    }
    if measured.unsent > 0
        && matches!(measured.limited_by, Some(Bottleneck::Server | Bottleneck::Client))
    {
        let unsent = count(measured.unsent as usize, "operation");
        remarks.push(format!(
            "It fell behind --rate by {unsent}, so longer rounds would show longer delays."
        ));
    }
    remarks
}

fn too_small(workload: Workload, measured: &Measurement) -> Option<String> {
    let shortfall = measured.too_small?;
    let operations = count(measured.operations as usize, "operation");
    let had = format!(", and it had {operations} in {}", time(measured.elapsed_s * 1e6));
    let (had, advice) = match shortfall {
        Shortfall::Log => ("", "--tasks or --events, or name a longer log with --agent"),
        _ if workload.runs_tasks() => (had.as_str(), "--tasks or --duration"),
        _ => (had.as_str(), "--requests or --duration"),
    };
    let needed = shortfall.needed();
    Some(format!("Too small a sample: a throughput needs {needed}{had}. Raise {advice}."))
}
