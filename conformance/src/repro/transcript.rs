//! A defect's steps on a terminal, each with what the server under test answered and what a conforming one does.

use agents_fixtures::{Defect, Repro};

use super::{Observation, ReproResult, ReproVerdict};
use crate::report::describe;
use crate::report::style::{BAD, BOLD, DOUBT, GOOD, paint};
use crate::report::text::{clip, visible};

const LINE_LIMIT: usize = 300;

/// `tested` comes with the word that labels it. A build with no reference server has no `conforming`.
pub fn transcript(
    defect: &Defect,
    repro: &Repro,
    (name, tested): (&str, &ReproResult),
    conforming: Option<&ReproResult>,
) -> String {
    let mut screen = describe::introduce(defect);
    for (index, seen) in &tested.observations {
        let step = &repro.steps[*index];
        screen.heading(paint(BOLD, format!("{}. {}", index + 1, step.say)));
        screen.field("request", format!("{} {}", step.method, step.path));
        if let Some(body) = &step.body {
            screen.field("", body);
        }
        match conforming.and_then(|played| played.observations.get(index)) {
            Some(expected) if expected.line == seen.line && seen.verdict.is_none() => {
                screen.field("both", answer(seen))
            }
            Some(expected) => {
                screen.field("conforming", answer(expected));
                screen.field(name, answer(seen));
            }
            None => {
                screen.prose("conforming", &step.conforming.join(" or "));
                screen.field(name, answer(seen));
            }
        }
    }
    screen.heading(match &tested.verdict {
        ReproVerdict::Present => {
            format!("{}  The server under test has this defect.", paint(BAD, "PRESENT"))
        }
        ReproVerdict::Fixed => {
            format!("{}  The server under test does not have this defect.", paint(GOOD, "ABSENT"))
        }
        ReproVerdict::CannotTell(reason) => {
            format!("{}  Because {}.", paint(DOUBT, "CANNOT TELL"), visible(reason))
        }
    });
    screen.field("as a script", format!("agents-conformance repro {} --script", defect.id));
    screen.finish()
}

fn answer(observation: &Observation) -> String {
    let line = visible(&clip(&observation.line, LINE_LIMIT));
    match observation.verdict {
        Some(ReproVerdict::Present) => paint(BAD, format!("{line}  ← the defect")),
        Some(ReproVerdict::Fixed) => paint(GOOD, line),
        Some(ReproVerdict::CannotTell(_)) => paint(DOUBT, format!("{line}  ← neither")),
        None => line,
    }
}
