//! The process's exit status, and how verdicts earn it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Verdict;

/// In JSON it is the number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[serde(into = "u8", try_from = "u8")]
#[repr(u8)]
pub enum ExitStatus {
    Conforms = 0,
    Failed = 1,
    Usage = 2,
    #[default]
    NotEstablished = 3,
}

impl ExitStatus {
    /// A failure outranks a doubt, and skips alone establish nothing.
    pub fn of(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        let seen: BTreeSet<_> = verdicts.into_iter().collect();
        let doubted = seen.contains(&Verdict::Error) || seen.contains(&Verdict::Inconclusive);
        if seen.contains(&Verdict::Fail) {
            Self::Failed
        } else if doubted || !seen.contains(&Verdict::Pass) {
            Self::NotEstablished
        } else {
            Self::Conforms
        }
    }

    /// The verdict whose colour it takes.
    pub fn tone(self) -> Verdict {
        match self {
            Self::Conforms => Verdict::Pass,
            Self::Failed => Verdict::Fail,
            Self::NotEstablished | Self::Usage => Verdict::Inconclusive,
        }
    }
}

impl From<ExitStatus> for u8 {
    fn from(status: ExitStatus) -> Self {
        status as Self
    }
}

impl TryFrom<u8> for ExitStatus {
    type Error = String;

    fn try_from(code: u8) -> Result<Self, String> {
        Self::from_repr(code).ok_or_else(|| format!("{code} is not an exit status of the harness"))
    }
}

impl From<ExitStatus> for std::process::ExitCode {
    fn from(status: ExitStatus) -> Self {
        Self::from(u8::from(status))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Verdict::{Error, Fail, Inconclusive, Pass, Skip};
    use super::*;

    #[rstest]
    #[case(&[Pass, Skip], 0)]
    #[case(&[Pass, Error, Fail, Inconclusive], 1)]
    #[case(&[Pass, Error], 3)]
    #[case(&[Pass, Inconclusive], 3)]
    #[case(&[Skip], 3)]
    #[case(&[], 3)]
    fn the_verdicts_decide_the_exit_status(#[case] verdicts: &[Verdict], #[case] code: u8) {
        assert_eq!(u8::from(ExitStatus::of(verdicts.iter().copied())), code);
    }
}
