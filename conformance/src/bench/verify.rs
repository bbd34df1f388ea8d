//! Judges what was read by its positions. A gap in `seq` proves nothing: only another reading shows a loss.

use super::{Fault, FaultKind};
use crate::client::Error;
use crate::outcome::Stop;

pub(super) type Result<T, E = WorkloadError> = std::result::Result<T, E>;

/// Why a workload has no figures.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub(super) enum WorkloadError {
    Fault(#[from] Fault),
    Stop(#[from] Stop),
}

impl From<Error> for WorkloadError {
    fn from(error: Error) -> Self {
        Self::Stop(Stop::Error(error.to_string()))
    }
}

/// Positions that were read in one go, by a reader that had reached `after`.
pub(super) struct ReadBatch {
    /// "a page" or "a stream", for the message of a fault.
    pub source: &'static str,
    pub after: Option<i64>,
    pub seqs: Vec<i64>,
    /// Whether the deployment had no more to give.
    pub exhausted: bool,
}

impl ReadBatch {
    pub fn check_order(&self) -> Result<(), Fault> {
        let mut last = self.after;
        for (index, &seq) in self.seqs.iter().enumerate() {
            if let Some(last) = last.filter(|&last| seq <= last) {
                let again = Some(seq) <= self.after || self.seqs[..index].contains(&seq);
                let (kind, how) = if again {
                    (FaultKind::Repeated, " again,")
                } else {
                    (FaultKind::Reordered, "")
                };
                let detail = format!("{} gave event {seq}{how} after event {last}", self.source);
                return Err(Fault { kind, seq: Some(seq), detail });
            }
            last = Some(seq);
        }
        Ok(())
    }

    /// Whether there is no room in it for a lost event.
    pub fn is_gapless(&self) -> bool {
        let mut steps = self.seqs.iter().zip(1..);
        !self.exhausted
            && self
                .after
                .is_some_and(|after| steps.all(|(&seq, step)| after.checked_add(step) == Some(seq)))
    }

    /// Compares an ordered reading with the `log` as its pages listed it. Events below `floor` have been trimmed since,
    /// and those past the log's end have been written since.
    pub fn check_against(&self, log: &[i64], floor: i64) -> Result<(), Fault> {
        let is_behind = |seq: &i64| *seq < floor || Some(*seq) <= self.after;
        let (log, seqs) = (&log[log.partition_point(is_behind)..], &self.seqs);
        let seqs = &seqs[seqs.partition_point(is_behind)..];
        let source = self.source;
        let (seq, detail) = match log.iter().zip(seqs).find(|(listed, seen)| listed != seen) {
            Some((&listed, &seen)) if listed < seen => {
                (listed, format!("{source} passed over event {listed}, which the log holds"))
            }
            Some((_, &seen)) => {
                (seen, format!("{source} gave event {seen}, which the log's pages had left out"))
            }
            None => match log.get(seqs.len()).filter(|_| self.exhausted) {
                Some(&next) => {
                    (next, format!("{source} never gave event {next}, which the log holds"))
                }
                None => return Ok(()),
            },
        };
        Err(Fault { kind: FaultKind::Lost, seq: Some(seq), detail })
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::FaultKind::{Lost, Reordered, Repeated};
    use super::*;

    const LOG: [i64; 5] = [10, 20, 21, 40, 50];

    #[rstest]
    #[case::gaps_that_the_log_has(&[20, 21, 40], false, 0, None)]
    #[case::written_since(&[20, 21, 40, 50, 51], true, 0, None)]
    #[case::trimmed_since(&[40, 50], false, 22, None)]
    #[case::passed_over(&[20, 40], false, 0, Some((Lost, 21)))]
    #[case::passed_over_at_the_floor(&[40], false, 21, Some((Lost, 21)))]
    #[case::missing_from_the_listing(&[20, 21, 30], false, 0, Some((Lost, 30)))]
    #[case::cut_short(&[20, 21], true, 0, Some((Lost, 40)))]
    #[case::twice(&[20, 21, 20], false, 0, Some((Repeated, 20)))]
    #[case::from_before_the_position(&[10, 20], false, 0, Some((Repeated, 10)))]
    #[case::swapped(&[21, 20], false, 0, Some((Reordered, 20)))]
    fn a_reading_is_judged_against_the_log(
        #[case] seqs: &[i64],
        #[case] exhausted: bool,
        #[case] floor: i64,
        #[case] expected: Option<(FaultKind, i64)>,
    ) {
        let reading =
            ReadBatch { source: "a page", after: Some(10), seqs: seqs.to_vec(), exhausted };
        let fault = reading.check_order().and_then(|()| reading.check_against(&LOG, floor)).err();
        assert_eq!(fault.map(|fault| (fault.kind, fault.seq.unwrap())), expected);
    }
}
