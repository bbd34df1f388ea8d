//! Reading, listing, cancelling and replying to tasks.

use chrono::{DateTime, TimeDelta, Utc};

use super::case::Case;
use super::listing::{self, WholeList};
use super::{access, fires, meter, standstill, task_record};
use crate::oracle::demand::{Demand, Form};
use crate::oracle::history::Attempts;
use crate::oracle::json::{instant, unwrapped};
use crate::oracle::requests::task::plain_instant;
use crate::oracle::route::Route;
use crate::oracle::state::{KnownTask, Standing};
use crate::oracle::vocabulary::{SOURCES, TASK_STATUSES};

/// A record may show a coarser time than a filter compares.
const ROUNDING: TimeDelta = TimeDelta::milliseconds(1);

pub fn read_task(case: &mut Case) {
    let (record, id) = (unwrapped(case.exchange.json, "task"), &case.exchange.request.target.item);
    if access::is_readable(case)
        && case.judge.is("TASK-5", (record, "id"), id.as_str(), "as in the path").held()
    {
        task_record::read(case, id, record);
    }
}

/// The cancels of, or the replies to, the task in the path.
pub fn attempts<'a>(case: &'a mut Case) -> &'a mut Attempts {
    let (target, board) = (&case.exchange.target, &mut case.agent.board);
    let attempts =
        if target.route == Route::CancelTask { &mut board.cancels } else { &mut board.replies };
    attempts.entry(target.item.clone()).or_default()
}

pub fn review_attempt(case: &mut Case, demand: &mut Demand) {
    let (agent, exchange) = (&*case.agent, &case.exchange);
    let id = &exchange.target.item;
    let Some(task) = agent.board.tasks.get(id) else {
        return demand.open_if(demand.refusals.is_empty());
    };
    match (
        exchange.target.route,
        agent.standing(id, task, exchange.span.from, exchange, case.activity()),
    ) {
        (Route::ReplyToTask, Standing::Waiting) => {}
        (Route::ReplyToTask, Standing::Ended(_) | Standing::Held) => {
            demand.refuse(
                "TASK-13",
                Form::Coded(409, &["task_not_replyable"]),
                "the task is not waiting",
            );
        }
        (Route::CancelTask, Standing::Held) if agent.board.cancels_of(id) == 1 => {}
        // What a cancel of an ended task answers is not documented.
        _ => demand.open_if(demand.refusals.is_empty() && exchange.status != 404),
    }
}

pub fn end_attempt(case: &mut Case) {
    let exchange = case.exchange;
    // Its own answer shows it as done. Any other may not, until now.
    attempts(case).end(exchange.effect(), exchange.span.from);
    let (id, activity) = (&exchange.target.item, case.activity());
    let standing = |task| case.agent.standing(id, task, exchange.span.from, &exchange, activity);
    let standing = case.agent.board.tasks.get(id).map(standing);
    let was_waiting = case.agent.was_made_in_sight
        && case.agent.board.replies_to(id) == 0
        && case.agent.board.tasks.get(id).is_some_and(|task| task.asked.is_some());
    let is_still = case.agent.setting("paused").sure(exchange.span).is_some_and(|it| it == true)
        && case.agent.is_at_rest(exchange.settled(), &exchange, activity);
    match case.agent.board.tasks.get_mut(id).filter(|_| exchange.is_success()) {
        Some(task) if exchange.target.route == Route::ReplyToTask => {
            task.turns_when_answered = task.asked.take().map(|_| task.turns.highest());
            task.replied_while_paused =
                is_still.then(|| (exchange.span.from, task.turns.highest()));
        }
        Some(task) if standing == Some(Standing::Held) || was_waiting => {
            task.turns_when_cancelled.get_or_insert(task.turns.highest());
        }
        _ => {}
    }
    read_task(case);
    attempts(case).postpone(exchange.span);
}

struct TaskFilter<'a> {
    status: Option<&'a str>,
    source: Option<&'a str>,
    since: Option<DateTime<Utc>>,
}

pub fn read_list(case: &mut Case) {
    let exchange = case.exchange;
    if !access::is_readable(case) {
        return;
    }
    let filter = TaskFilter {
        status: listing::filter(&exchange, "status", &TASK_STATUSES),
        source: listing::filter(&exchange, "source", &SOURCES),
        since: exchange
            .query("since")
            .filter(|_| exchange.has_plain_query())
            .and_then(plain_instant),
    };
    let page = listing::read(case);
    for &(id, row) in &page.rows {
        case.in_row("items", id, |case| {
            if !access::is_own_row(case, id, row) {
                return;
            }
            task_record::read(case, id, row);
            for (name, word) in [("status", filter.status), ("source", filter.source)] {
                word.map(|word| case.judge.is("TASK-11", (row, name), word, "as the filter asks"));
            }
            if let Some((since, created)) = filter.since.zip(instant(&row["created_at"])) {
                let expected = format_args!("{} or later, as the filter asks", since.to_rfc3339());
                case.judge.field(
                    "TASK-11",
                    (row, "created_at"),
                    since - created <= ROUNDING,
                    expected,
                );
            }
        });
    }
    // Between two pages a row may be lost to a tie, and the sum with it.
    let is_in_one_page =
        |whole: &&WholeList| listing::has_only(&exchange, &[]) && whole.count() == page.rows.len();
    meter::hold_last_reading_to_the_board(
        case,
        page.whole.as_ref().filter(is_in_one_page).map(|whole| whole.began),
    );
    let filters = [
        ("status", filter.status.is_some()),
        ("source", filter.source.is_some()),
        ("since", filter.since.is_some()),
    ];
    if let Some(whole) = page.whole.filter(|_| {
        listing::has_only(&exchange, &filters) && !case.agent.deletion.may_have_happened()
    }) {
        let is_unfiltered = listing::has_only(&exchange, &[]);
        expect_all(case, &whole, &filter, is_unfiltered);
        if is_unfiltered && whole.count() == page.rows.len() {
            standstill::read(case, &page.rows);
            fires::read_board(case, &page.rows);
        }
    }
}

fn expect_all(case: &mut Case, whole: &WholeList, filter: &TaskFilter, is_unfiltered: bool) {
    let (agent, exchange, activity) = (&*case.agent, &case.exchange, case.activity());
    let passes = |id: &str, task: &KnownTask| {
        let status = match agent.standing(id, task, whole.began, exchange, activity) {
            Standing::Ended(status) => Some(status),
            Standing::Held if !agent.may_have_cancelled(id) => Some("queued"),
            Standing::Waiting => Some("waiting"),
            _ => None,
        };
        task.made.to <= whole.began
            && whole.owes(task.created_at)
            && (filter.status.is_none() || filter.status == status)
            && filter.source.is_none_or(|source| {
                task.input("source").sure(exchange.span).is_some_and(|it| it == source)
            })
            && filter.since.is_none_or(|since| {
                task.created_at.is_some_and(|created| created - since >= ROUNDING)
            })
    };
    let missing = agent.board.tasks.iter().find(|(id, task)| whole.lacks(id) && passes(id, task));
    if let Some(id) = missing.map(|(id, _)| id.clone()) {
        listing::report_missing(
            case,
            if is_unfiltered { "AGENT-18" } else { "TASK-11" },
            &id,
            None,
        );
    } else if is_unfiltered && !case.agent.hooks.deliveries.is_empty() {
        let deliveries = &mut case.agent.hooks.deliveries;
        let lost =
            deliveries.extract_if(.., |it| it.accepted.is_some_and(|at| at <= whole.began)).count();
        case.judge.whole(
            "HOOK-5",
            ("the deliveries with no task", lost),
            lost == 0,
            "0, since a 2xx means a durable task",
        );
    }
}
