//! Sending a task and reading its events in one request.

use crate::checks::prelude::*;
use crate::checks::reading::{carrying, positions, seqs};
use crate::checks::scenarios::{FOLLOWED_AGENT, StreamedTask, TASK_PER_WINDOW, idle_turns};
use crate::checks::windows::relying_on;
use crate::outcome::WINDOWS;

pub fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new(
            "tasks/stream/frame-zero",
            "The stream opens with `task_created` and the task's id",
            ["TASK-14"],
            frame_zero,
        )
        .uses(&FOLLOWED_AGENT),
        Check::new(
            "tasks/stream/complete",
            "The stream has every event of the task, through `task_finished`",
            ["TASK-14"],
            complete,
        )
        .uses(&FOLLOWED_AGENT),
        Check::new(
            "tasks/stream/own-events",
            "The stream has no event of an earlier task",
            ["TASK-14"],
            own_events,
        )
        .uses(&FOLLOWED_AGENT),
        Check::new(
            "tasks/stream/closing",
            "Closing the stream does not cancel the task",
            ["TASK-14"],
            closing,
        )
        .model_tasks(1),
    ];
    checks.extend(WINDOWS.into_iter().enumerate().map(|(index, window)| {
        let check = Check::new(
            format!("tasks/stream/window-{window}"),
            format!("A task in the window `{window}` streams"),
            ["TASK-14"],
            move |cx| in_window(cx, index),
        );
        relying_on(window, check.uses(&TASK_PER_WINDOW))
    }));
    checks
}

fn expect_a_stream(cx: &Cx, reply: &Reply) -> Checked {
    let content_type = reply.derive("the content type", reply.header("content-type"));
    cx.expect(content_type).mentions("text/event-stream").or_stop()
}

/// The stream may also carry events of the run that belong to no task.
fn expect_complete(cx: &Cx, StreamedTask { reply, frames, job }: &StreamedTask) -> Checked {
    expect_a_stream(cx, reply)?;
    job.first("task_finished")?;
    let (wanted, mut sent) = (seqs(&job.log), positions(frames, &job.log));
    sent.retain(|position| wanted.contains(position));
    cx.expect(reply.derive("the positions of the task's frames", sent)).is(wanted);
    Ok(())
}

async fn frame_zero(cx: Cx) -> Checked {
    let StreamedTask { reply, frames, job } = &cx.shared(&FOLLOWED_AGENT)?.streamed;

    expect_a_stream(&cx, reply)?;
    let first = frames.first();
    cx.expect(reply.derive("the first frame's name", first.map(|frame| frame.event.as_str())))
        .is("task_created");
    if let Some(first) = first {
        cx.expect(first.data.at("task_id")).is(job.task.id()?);
    }
    Ok(())
}

async fn complete(cx: Cx) -> Checked {
    expect_complete(&cx, &cx.shared(&FOLLOWED_AGENT)?.streamed)
}

async fn own_events(cx: Cx) -> Checked {
    let followed = cx.shared(&FOLLOWED_AGENT)?;
    let StreamedTask { reply, frames, .. } = &followed.streamed;

    let frames = carrying(frames, &followed.logs[1]);
    for kind in ["task_started", "task_finished"] {
        let count = frames.iter().filter(|frame| frame.kind() == kind).count();
        cx.expect(reply.derive(&format!("the number of {kind} frames"), count)).is(1);
    }
    Ok(())
}

async fn closing(cx: Cx) -> Checked {
    let agent = cx.agent(json!({})).await?;
    // A second turn, since a cancel takes effect only between turns.
    let script = idle_turns(2, json!({"delay_ms": 100}));
    let mut stream =
        agent.send_message(brief(json!({"payload": {"script": script}}))).stream().await?;
    stream.next().await?;

    drop(stream);

    let task = agent
        .tasks()
        .page()
        .await?
        .pop()
        .ok_or(Stop::inconclusive("the task is not on the board"))?;
    let task = agent.rested(&task).await?;
    cx.expect(task.at("status")).is_not("cancelled");
    cx.expect(task.at("cancel_requested_at")).is_null();
    Ok(())
}

async fn in_window(cx: Cx, index: usize) -> Checked {
    let streamed = &cx.shared(&TASK_PER_WINDOW)?.tasks[index];

    let error = streamed.job.task.at("error");
    cx.expect(&error).omits("no window_cannot_stream", "window_cannot_stream").or_stop()?;
    streamed.job.first("text_delta")?;
    expect_complete(&cx, streamed)
}
