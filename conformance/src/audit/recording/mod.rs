//! Audits a HAR file: sorts its entries for the agents routes outside memory, and replays those of one deployment.

mod entry;
mod replay;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use entry::ApiAddress;
use replay::Replay;

use super::results::{self, Reading};
use crate::har::{self, Spool};
use crate::outcome::{AuditSource, Run, Stop};

/// For the agents routes. The place of each is kept in memory.
const MAX_ENTRIES: u64 = 1 << 21;
const MAX_DEPLOYMENTS: usize = 100;

struct SortedEntries {
    spool: Spool,
    /// Of the whole file.
    count: u64,
    /// How many entries each deployment has.
    bases: HashMap<String, usize>,
    /// Why the file could not be read to its end.
    flaw: Option<anyhow::Error>,
}

/// An error means that the file is no HAR, or too large.
pub fn run(path: &Path) -> anyhow::Result<Run> {
    let started = Instant::now();
    let mut sorted = sort(path).with_context(|| format!("cannot read {}", path.display()))?;
    let busiest = sorted.bases.iter().max_by_key(|&(base, entries)| (entries, base));
    let url = busiest.map(|(base, _)| base.clone()).unwrap_or_default();
    let mut replay = Replay::new();
    let mut from = 0;
    while let Some((number, entry)) = sorted.spool.next_from(from)? {
        from = number + 1;
        if let Some(address) = ApiAddress::of(&entry).filter(|address| address.base == url) {
            replay.start(&address, entry);
        }
    }
    replay.end_those_before(Duration::MAX);

    let omitted =
        replay.omitted.iter().map(|(omission, number)| format!("entries {omission} ({number})"));
    let mut others: Vec<_> = sorted.bases.iter().filter(|(base, _)| **base != url).collect();
    others.sort();
    let others = others
        .iter()
        .map(|(base, number)| format!("entries for another address, {base} ({number})"));
    let parts = (replay.restarts > 0).then(|| {
        format!(
            "entries that lie far apart, against each other: it was read in {} parts",
            replay.restarts + 1
        )
    });
    let stop = match sorted.flaw {
        Some(flaw) => Some(Stop::error(format!("the file could not be read to its end: {flaw:#}"))),
        None if replay.auditor.oracle.records_seen().agents == 0 => {
            Some(Stop::inconclusive("no entry of the file that can be judged shows an agent"))
        }
        None => None,
    };
    let (path, entries) = (path.display().to_string(), sorted.count);
    let source = AuditSource::Har { path, entries, judged_entries: replay.judged };
    let reading =
        Reading { gaps: omitted.chain(others).chain(parts).collect(), url, started, source, stop };
    Ok(results::run(&mut replay.auditor, reading))
}

fn sort(path: &Path) -> anyhow::Result<SortedEntries> {
    let mut sorted =
        SortedEntries { spool: Spool::new()?, count: 0, bases: HashMap::new(), flaw: None };
    let mut spooled = 0;
    for entry in har::read(File::open(path)?)? {
        let entry = match entry {
            Ok(entry) => entry,
            Err(flaw) if spooled > 0 => return Ok(SortedEntries { flaw: Some(flaw), ..sorted }),
            Err(flaw) => return Err(flaw),
        };
        sorted.count += 1;
        let Some(address) = ApiAddress::of(&entry) else { continue };
        ensure!(
            spooled < MAX_ENTRIES,
            "it has more than {MAX_ENTRIES} entries for the agents routes"
        );
        *sorted.bases.entry(address.base).or_default() += 1;
        ensure!(
            sorted.bases.len() <= MAX_DEPLOYMENTS,
            "it has the agents routes at more than {MAX_DEPLOYMENTS} addresses"
        );
        let millisecond = entry.started.timestamp_millis().clamp(0, i64::MAX / MAX_ENTRIES as i64);
        sorted.spool.put(millisecond as u64 * MAX_ENTRIES + spooled, entry)?;
        spooled += 1;
    }
    Ok(sorted)
}
