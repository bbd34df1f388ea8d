//! Follows a log, and resumes from its position whenever the stream is lost.

use std::time::{Duration, Instant};

use super::log_lines::Event;
use super::wording::words;
use crate::client::{AgentClient, Error};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A stream that is idle and one that is dead look alike, and opening another loses nothing.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub enum Followed {
    /// Each once, in order.
    Event(Box<Event>),
    Remark(String),
}

/// Returns when the agent is gone, or with the refusal that waiting will not mend.
pub async fn follow(
    agent: &AgentClient,
    mut position: Option<i64>,
    mut tell: impl FnMut(Followed),
) -> Result<(), Error> {
    let (mut pause, mut is_down) = (FIRST_PAUSE, false);
    loop {
        let (opened, before) = (Instant::now(), position);
        let outcome = read_stream(agent, &mut position, &mut tell).await;
        let has_served = position != before || opened.elapsed() > LONGEST_PAUSE;
        match &outcome {
            Err(error) if error.status() == Some(404) => return Ok(()),
            Err(error) if matches!(error.status(), Some(400..=403)) => return outcome,
            Err(error) if !has_served && !is_down => {
                tell(Followed::Remark(format!("Trying again until this passes: {error}")));
            }
            _ => {}
        }
        is_down = outcome.is_err() && !has_served;
        pause = if has_served { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
        tokio::time::sleep(pause).await;
    }
}

async fn read_stream(
    agent: &AgentClient,
    position: &mut Option<i64>,
    tell: &mut impl FnMut(Followed),
) -> Result<(), Error> {
    let call = position.iter().fold(agent.watch(), |call, after| call.query("after", after));
    let mut stream = call.stream().await?.within(LONGEST_SILENCE);
    let mut pass_on = |news: Followed| match &news {
        Followed::Event(event) if Some(event.seq) <= *position => {}
        Followed::Event(event) => {
            *position = Some(event.seq);
            tell(news);
        }
        Followed::Remark(_) => tell(news),
    };
    // Behind a gateway that drops `Accept` the answer is a page, and following becomes polling.
    if !stream.reply().is_event_stream() {
        for row in stream.reply().rows("items")? {
            pass_on(Followed::Event(Event::of_row(&row)?.into()));
        }
    }
    while let Some(frame) = stream.next().await? {
        if frame.kind() == "truncated" {
            let earliest = words(&frame.payload().at("earliest_seq"));
            pass_on(Followed::Remark(format!(
                "The log no longer holds the events before {earliest}."
            )));
        } else if let Some(event) = Event::of_frame(&frame) {
            pass_on(Followed::Event(event.into()));
        }
    }
    Ok(())
}
