//! The log as a stream: replaying, following and resuming.

use crate::checks::prelude::*;
use crate::checks::reading::{carrying, essence, frames_through, positions, seqs};
use crate::checks::scenarios::{AGENT_WITH_HISTORY, FOLLOWED_AGENT};

pub fn checks() -> Vec<Check> {
    let of_history = [
        Check::new(
            "events/stream/replays",
            "A stream replays the events that a page has",
            ["EVENT-6"],
            replays,
        ),
        Check::new(
            "events/stream/frame-ids",
            "Each frame's `id` is its event's `seq`",
            ["EVENT-7"],
            frame_ids,
        ),
        Check::new("events/stream/after", "A stream starts past `after`", ["EVENT-7"], |cx| {
            resumes(cx, Some(2), None)
        }),
        Check::new(
            "events/stream/last-event-id",
            "Without `after`, a stream starts past `Last-Event-ID`",
            ["EVENT-7"],
            |cx| resumes(cx, None, Some(2)),
        ),
        Check::new(
            "events/stream/after-outranks-earlier",
            "`after` outranks an earlier `Last-Event-ID`",
            ["EVENT-7"],
            |cx| resumes(cx, Some(3), Some(1)),
        ),
        Check::new(
            "events/stream/after-outranks-later",
            "`after` outranks a later `Last-Event-ID`",
            ["EVENT-7"],
            |cx| resumes(cx, Some(1), Some(3)),
        ),
    ];
    let follows = Check::new(
        "events/stream/follows",
        "After its replay, a stream sends each new event once",
        ["EVENT-6"],
        follows,
    );
    of_history
        .map(|check| check.uses(&AGENT_WITH_HISTORY))
        .into_iter()
        .chain([follows.uses(&FOLLOWED_AGENT)])
        .collect()
}

async fn replays(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;

    let mut stream = history.agent.watch().stream().await?;
    let frames = frames_through(&cx, &mut stream, &history.log).await?;

    let reply = stream.reply();
    cx.expect(reply.derive("the content type", reply.header("content-type")))
        .mentions("text/event-stream")
        .or_stop()?;
    cx.expect(reply.derive("the positions", positions(&frames, &history.log)))
        .is(seqs(&history.log))
        .or_stop()?;
    for (frame, event) in carrying(&frames, &history.log).into_iter().zip(&history.log) {
        let sent =
            json!({"seq": frame.seq(), "kind": frame.kind(), "data": frame.payload().value()});
        cx.expect(frame.data.derive("the frame", sent)).includes(essence(event));
    }
    Ok(())
}

async fn follows(cx: Cx) -> Checked {
    let followed = cx.shared(&FOLLOWED_AGENT)?;
    let ((reply, frames), log) = (&followed.follower, &followed.logs[1]);

    cx.expect(reply.derive("the positions", positions(frames, log))).is(seqs(log));
    Ok(())
}

async fn frame_ids(cx: Cx) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;

    let mut stream = history.agent.watch().stream().await?;
    let frames = frames_through(&cx, &mut stream, &history.log).await?;

    let ids: Vec<_> =
        carrying(&frames, &history.log).into_iter().map(|frame| frame.id.clone()).collect();
    let wanted: Vec<_> = seqs(&history.log).iter().map(Value::to_string).collect();
    cx.expect(stream.reply().derive("the frames' ids", ids)).is(wanted);
    Ok(())
}

/// The two positions are given in quarters of the log.
async fn resumes(cx: Cx, after: Option<usize>, last_event_id: Option<usize>) -> Checked {
    let history = cx.shared(&AGENT_WITH_HISTORY)?;
    if history.log.len() < 5 {
        return Err(Stop::inconclusive("the log is too short to resume in"));
    }
    let index = |quarters: usize| (history.log.len() - 1) * quarters / 4;
    let mut call = history.agent.watch();
    if let Some(quarters) = after {
        call = call.query("after", history.log[index(quarters)].at("seq").int()?);
    }
    if let Some(quarters) = last_event_id {
        call = call.header("last-event-id", history.log[index(quarters)].at("seq").int()?);
    }
    let wanted = &history.log[after.or(last_event_id).map_or(0, |quarters| index(quarters) + 1)..];

    let mut stream = call.stream().await?;
    let frames = frames_through(&cx, &mut stream, wanted).await?;

    cx.expect(stream.reply().derive("the positions", positions(&frames, &history.log)))
        .is(seqs(wanted));
    Ok(())
}
