//! Three charts on one axis of time: the tasks, the period's spend against the cap, and each task's against the ceiling.

use chrono::{DateTime, Utc};

use super::Inspection;
use super::board::{Board, Task};
use super::wording::{dollars, joined};
use crate::report::axis::{Axis, Span};
use crate::report::text::clip;

const ACROSS: Span = (190.0, 1120.0);
const TOP: f64 = 22.0;
const UPWARDS: Span = (182.0, TOP);
const ROW_HEIGHT: f64 = 20.0;
/// With more tasks than this, those of one status share a row.
const MAX_ROWS: usize = 24;
const LEAST_BAR_WIDTH: f64 = 4.0;
const MAX_INTERVALS: f64 = 7.0;
const DAY: f64 = 86_400.0;
/// Round steps of time below a day, in seconds.
const STEPS: [u32; 14] = [1, 2, 5, 15, 30, 60, 120, 300, 900, 1_800, 3_600, 7_200, 21_600, 43_200];

pub struct Charts {
    pub time: Axis,
    pub rows: Axis,
    pub bars: Vec<Bar>,
    /// The running total. Its points are the corners of a staircase.
    pub total: MoneyChart,
    pub by_task: MoneyChart,
}

pub struct Bar {
    pub start: Point,
    pub width: f64,
}

pub struct MoneyChart {
    pub money: Axis,
    /// Where it is drawn, and its label.
    pub limit: Option<(f64, String)>,
    pub points: Vec<Point>,
}

pub struct Point {
    pub x: f64,
    pub y: f64,
    pub class: &'static str,
    pub label: String,
}

/// A task with the seconds at which it began and ended. One that is open ends now.
type Dated<'a> = (&'a Task, f64, f64);

impl Charts {
    pub fn of(seen: &Inspection) -> Option<Self> {
        let board = seen.board.as_ref().ok()?;
        let dated = board.tasks.iter().rev().filter_map(|task| {
            let (from, now) = (task.created?, task.is_open().then_some(seen.read_at));
            Some((task, seconds(from), seconds(task.ended.or(now).unwrap_or(from).max(from))))
        });
        let tasks: Vec<Dated> = dated.collect();
        let time =
            time_axis(tasks.first()?.1, tasks.iter().map(|it| it.2).fold(f64::MIN, f64::max));
        let (rows, bars) = timeline(board, &tasks, &time);
        let total = running_total(seen, board, &tasks, &time);
        let spenders = tasks.iter().filter(|(task, ..)| task.spent > 0).map(|&(task, _, end)| {
            let class = if task.is_above(seen.state.ceiling) { "above" } else { "within" };
            (end, task.spent, class, describe(task))
        });
        let by_task = MoneyChart::new(&time, "ceiling", seen.state.ceiling, spenders.collect());
        Some(Self { time, rows, bars, total, by_task })
    }
}

impl MoneyChart {
    /// Each amount has its time, its class and its label.
    fn new(
        time: &Axis,
        name: &str,
        limit: Option<u64>,
        amounts: Vec<(f64, u64, &'static str, String)>,
    ) -> Self {
        let highest = amounts.iter().map(|amount| amount.1).chain(limit).max().unwrap_or(0);
        let money = Axis::linear(UPWARDS, highest.max(5) as f64, |at| dollars(at as u64));
        let place = |micro_usd: u64| money.place(micro_usd as f64);
        let limit = limit.map(|limit| (place(limit), format!("{name} {}", dollars(limit))));
        let points = amounts.into_iter().map(|(at, amount, class, label)| Point {
            x: time.place(at),
            y: place(amount),
            class,
            label,
        });
        Self { limit, points: points.collect(), money }
    }
}

fn timeline(board: &Board, tasks: &[Dated], time: &Axis) -> (Axis, Vec<Bar>) {
    let (counts, is_crowded) = (board.counts(), tasks.len() > MAX_ROWS);
    let names: Vec<_> = match is_crowded {
        true => counts.iter().map(|(status, count)| format!("{count} {status}")).collect(),
        false => tasks.iter().map(|(task, ..)| clip(&task.text, 24)).collect(),
    };
    let last = names.len() as f64 - 0.5;
    let edges = (TOP + (last + 0.5) * ROW_HEIGHT, TOP);
    let rows = Axis::with_ticks(edges, (last, -0.5), (0..).map(f64::from).zip(names));
    let bars = tasks.iter().enumerate().map(|(index, &(task, from, to))| {
        let shared = counts.iter().position(|(status, _)| *status == task.class());
        let row = shared.filter(|_| is_crowded).unwrap_or(index);
        let (x, y) = (time.place(from), rows.place(row as f64));
        let width = (time.place(to) - x).round().max(LEAST_BAR_WIDTH);
        Bar { start: Point { x, y, class: task.class(), label: describe(task) }, width }
    });
    let bars = bars.collect();
    (rows, bars)
}

/// A task's cost is counted at its end. The meter stands in for the tasks that were not read.
fn running_total(seen: &Inspection, board: &Board, tasks: &[Dated], time: &Axis) -> MoneyChart {
    let mut costs: Vec<_> =
        tasks.iter().filter(|(task, ..)| task.created >= seen.period_start()).collect();
    costs.sort_by(|one, other| one.2.total_cmp(&other.2));
    let metered = seen.spend.as_ref().ok().and_then(|spend| spend.micro_usd);
    let unread = metered.filter(|_| board.has_more).unwrap_or(0);
    let mut sum = unread.saturating_sub(seen.spent_on_the_board());
    let start = costs.iter().map(|cost| cost.1).reduce(f64::min);
    let mut corners = Vec::from_iter(start.map(|at| (at, sum)));
    for (task, _, end) in costs {
        corners.push((*end, sum));
        sum = sum.saturating_add(task.spent);
        corners.push((*end, sum));
    }
    let amounts = corners.into_iter().map(|(at, sum)| {
        let class = if seen.state.cap.is_some_and(|cap| sum > cap) { "above" } else { "within" };
        (at, sum, class, dollars(sum))
    });
    MoneyChart::new(time, "cap", seen.state.cap, amounts.collect())
}

fn time_axis(from: f64, to: f64) -> Axis {
    let least = (to - from) / MAX_INTERVALS;
    let step = STEPS.map(f64::from).into_iter().find(|step| *step >= least);
    let step = step.unwrap_or((least / DAY).ceil() * DAY);
    let first = (from / step).floor() * step;
    let intervals = ((to - first) / step).ceil().max(1.0) as u32;
    let format = match step {
        ..60.0 => "%H:%M:%S",
        DAY.. => "%Y-%m-%d",
        _ => "%b %-d %H:%M",
    };
    let ticks = (0..=intervals).map(|tick| first + f64::from(tick) * step).map(|at| {
        let instant = DateTime::from_timestamp(at as i64, 0).unwrap_or_default();
        (at, instant.format(format).to_string())
    });
    Axis::with_ticks(ACROSS, (first, first + f64::from(intervals) * step), ticks)
}

fn seconds(instant: DateTime<Utc>) -> f64 {
    instant.timestamp_millis() as f64 / 1e3
}

fn describe(task: &Task) -> String {
    let parts = [task.status.clone(), task.created_text(), task.took(), dollars(task.spent)];
    format!("{}\n{}", clip(&task.text, 80), joined(parts, " · "))
}
