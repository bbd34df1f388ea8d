//! The meter against the board, and against its own earlier readings.

use std::time::Duration;

use serde_json::Value;

use super::case::Case;
use crate::oracle::json::{compact, hash, instant, integer};
use crate::oracle::judge::Scope;
use crate::oracle::state::{Activity, Holder, KnownPeriod, KnownTask, MeterReading, Standing};
use crate::outcome::HarmKind;

const SUBJECT: &str = "the micro_usd of the meter's groups";
const LEDGER_ONLY: &str = "spend-reads-ledger-only";

/// The least that was spent, and the most if that is known.
#[derive(Clone, Copy)]
struct Cost {
    least: i64,
    most: Option<i64>,
}

pub fn read(case: &mut Case, groups: &[Value]) {
    let (exchange, activity) = (case.exchange, case.activity());
    let metered = || groups.iter().filter(|group| group["source"] == "meter");
    let sum =
        |name| metered().filter_map(|group| integer(&group[name])).fold(0, i64::saturating_add);
    let (amount, calls) = (sum("micro_usd"), sum("calls"));
    let reads_zero = (amount, calls) == (0, 0) && case.agent.period.meter.highest() == 0;
    let subject = (SUBJECT, amount);

    if let Some(id) = exchange.request.query("task") {
        let clause = if case.holder(id) == Holder::OtherTenant { "AUTH-4" } else { "SPEND-4" };
        let cost = cost_of_task(case, id, activity);
        case.judge
            .whole(
                clause,
                subject,
                cost.allows(amount),
                format_args!("{cost}, the share of that task"),
            )
            .defect(LEDGER_ONLY, reads_zero);
        return;
    }
    if case.agent.is_in_known_period(&exchange) {
        let Case { agent, judge, .. } = case;
        for (name, counter, shown) in [
            ("spent_micro_usd", &mut agent.period.meter, amount),
            ("metered.calls", &mut agent.period.metered_calls, calls),
        ] {
            let floor = counter.floor(exchange.span.from);
            let expected = format_args!("at least {floor}, as before in this period");
            if !judge.field("SPEND-3", (exchange.json, name), shown >= floor, expected).held() {
                return;
            }
            counter.raise(exchange.span.to, shown);
        }
    }
    let board = cost_of_the_period(case);
    let clause = match (activity.may_have_run, case.agent.period.start) {
        (false, _) => "SPEND-7",
        (true, Some(_)) if amount >= board.least && exchange.query("by") != Some("task") => {
            "BUDGET-11"
        }
        (true, _) => "SPEND-4",
    };
    hold_to_the_board(case, clause, (amount, reads_zero), board);
    case.agent.meter_reading = shown_period(case).map(|period| MeterReading {
        period,
        micro_usd: amount,
        reads_zero,
        span: exchange.span,
    });
    // What a group is keyed by is not documented, but a task's id can only mean that task.
    for group in metered().filter(|_| exchange.query("by") == Some("task")) {
        let (id, shown) = (
            group["key"].as_str().unwrap_or_default(),
            integer(&group["micro_usd"]).unwrap_or_default(),
        );
        if case.holder(id) != Holder::Unknown {
            let cost = cost_of_task(case, id, activity);
            case.within(
                Scope::Row { list: "groups", key: "key", value: compact(&group["key"]) },
                |case| {
                    let ruling = case.judge.field(
                        "SPEND-4",
                        (group, "micro_usd"),
                        cost.allows(shown),
                        format_args!("{cost}, as on the board"),
                    );
                    ruling.defect(LEDGER_ONLY, reads_zero);
                },
            );
        }
    }
}

/// For a page of the board. `whole_since` is when it was asked for, if it holds every task.
pub fn hold_last_reading_to_the_board(case: &mut Case, whole_since: Option<Duration>) {
    let Some(reading) = &case.agent.meter_reading else { return };
    let (period, settled) = (&reading.period, reading.span.trailing(case.exchange.lag).from);
    let cost = |task: &KnownTask| Cost {
        least: if period.holds(task) { task.spent.floor(settled) } else { 0 },
        most: task
            .has_its_final_cost
            .then(|| if period.began_after(task) { 0 } else { task.spent.highest() }),
    };
    let has_all = whole_since.is_some_and(|since| reading.span.to <= since);
    let none = Cost { least: 0, most: has_all.then_some(0) };
    let board = case.agent.board.tasks.values().map(cost).fold(none, Cost::plus);
    hold_to_the_board(case, "SPEND-4", (reading.micro_usd, reading.reads_zero), board);
}

fn hold_to_the_board(
    case: &mut Case,
    clause: &'static str,
    (amount, reads_zero): (i64, bool),
    board: Cost,
) {
    let expected = format_args!("{board}, as on the board");
    case.judge
        .whole(clause, (SUBJECT, amount), board.allows(amount), expected)
        .defect(LEDGER_ONLY, reads_zero);
    if amount < board.least {
        case.judge.harm(HarmKind::SpendNotShown, hash(&case.agent.id), board.least - amount);
    }
}

/// In shared traffic, the period that an answer of the spend route says that it covers.
fn shown_period(case: &Case) -> Option<KnownPeriod> {
    let answer = case.exchange.json;
    let start = instant(&answer["period_start"]).filter(|_| answer["period"] != "total");
    let is_known = case.world.is_shared && (start.is_some() || answer["period"] == "total");
    is_known.then(|| KnownPeriod { start, ..KnownPeriod::default() })
}

/// The most that the tasks on the board can have spent in the period that is under way.
pub fn most_spent(case: &Case) -> Option<i64> {
    cost_of_the_period(case).most
}

fn cost_of_the_period(case: &Case) -> Cost {
    let (agent, activity) = (&*case.agent, case.activity());
    let knows_all = !activity.may_have_run || agent.knows_all_tasks(activity);
    let is_earlier =
        |task| agent.is_in_known_period(&case.exchange) && agent.period.began_after(task);
    (agent.board.tasks.iter().filter(|(_, task)| !is_earlier(task)))
        .map(|(id, _)| cost_of_task(case, id, activity))
        .fold(Cost { least: 0, most: knows_all.then_some(0) }, Cost::plus)
}

fn cost_of_task(case: &Case, id: &str, activity: Activity) -> Cost {
    let (agent, exchange) = (&*case.agent, &case.exchange);
    let Some(task): Option<&KnownTask> = agent.board.tasks.get(id) else {
        let is_no_task = case.holder(id).is_another()
            || !activity.may_have_run
            || agent.knows_all_tasks(activity);
        return Cost { least: 0, most: is_no_task.then_some(0) };
    };
    let most = match agent.standing(id, task, exchange.span.to, exchange, activity) {
        Standing::Held => Some(0),
        Standing::Ended(_) if task.has_its_final_cost || !activity.may_have_run => {
            Some(task.spent.highest())
        }
        _ => None,
    };
    Cost {
        least: if agent.has_one_period_for(task, exchange)
            || shown_period(case).is_some_and(|it| it.holds(task))
        {
            task.spent.floor(exchange.settled())
        } else {
            0
        },
        most,
    }
}

impl Cost {
    fn plus(self, other: Self) -> Self {
        let most = self.most.zip(other.most).map(|(a, b)| a.saturating_add(b));
        Self { least: self.least.saturating_add(other.least), most }
    }

    fn allows(self, amount: i64) -> bool {
        self.least <= amount && self.most.is_none_or(|most| amount <= most)
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.most {
            Some(most) if most == self.least => write!(formatter, "{most}"),
            Some(most) => write!(formatter, "{} to {most}", self.least),
            None => write!(formatter, "at least {}", self.least),
        }
    }
}
