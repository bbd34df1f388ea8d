//! What one event rules out for those that follow it in the same reading.

use std::collections::HashMap;

use super::case::Case;
use super::event::Event;
use crate::oracle::history::Attempts;
use crate::oracle::route::Route;
use crate::oracle::state::KnownTask;

/// What a reader has been given so far.
#[derive(Default)]
pub struct EventOrder {
    /// The known tasks that have started, and how many questions each has asked.
    started: HashMap<String, usize>,
}

impl EventOrder {
    /// `is_from_the_start` if the reader has been given every earlier event that passes its filter.
    pub fn follow(&mut self, case: &mut Case, event: &Event, is_from_the_start: bool) {
        let is_known = |id: &&str| is_from_the_start && case.agent.board.tasks.contains_key(*id);
        match event.kind {
            "task_started" if let Some(id) = event.task.filter(is_known) => {
                self.start(case, event, id)
            }
            "tool_call" if event.data["name"] == "message_user" => {
                event
                    .task
                    .and_then(|id| self.started.get_mut(id))
                    .into_iter()
                    .for_each(|asked| *asked += 1);
            }
            "task_finished"
                if let Some((id, &asked)) =
                    event.task.and_then(|id| self.started.get_key_value(id)) =>
            {
                let replies = case.agent.board.replies.get(id).map_or(0, Attempts::applied);
                let all_were_refused = case.agent.was_made_in_sight
                    && case.agent.board.replies.get(id).is_some_and(|it| it.count() == 0);
                let holds = !(all_were_refused && asked > 0 && event.data["status"] == "done");
                let expected = "a task that still waits, since every reply to it was refused";
                case.judge.field("TASK-13", (event.record, "kind"), holds, expected);
                let expected = format_args!("at most {asked}, one for each question");
                // A reply may also answer a request for approval.
                case.judge.whole(
                    "TASK-13",
                    ("the replies that a task took", replies),
                    asked == 0 || replies <= asked,
                    expected,
                );
            }
            _ => {}
        }
    }

    fn start(&mut self, case: &mut Case, event: &Event, id: &str) {
        let Case { agent, exchange, judge, .. } = case;
        let is_first = !self.started.contains_key(id);
        self.started.entry(id.to_owned()).or_default();
        let has = |task: &KnownTask, priority| {
            task.input("priority").sure(exchange.span).is_some_and(|it| it == priority)
        };
        let Some(low) = agent.board.tasks.get(id).filter(|task| is_first && has(task, "low"))
        else {
            return;
        };
        // One that fails before its first turn may never log a start.
        let was_passed_over = |(id, task): (&String, &KnownTask)| {
            has(task, "normal")
                && task.made.to <= low.held_until
                && task.not_before.is_none()
                && !self.started.contains_key(id)
                && task.ended_before(exchange.span.to) == Some("done")
        };
        let holds = !agent.board.tasks.iter().any(was_passed_over);
        if exchange.target.route == Route::Events && exchange.query("task").is_none() {
            judge.field(
                "TASK-10",
                (event.record, "seq"),
                holds,
                "the start of a `normal` task that was queued beside this `low` one",
            );
        }
    }
}
