use futures_util::FutureExt;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::client::{Method, Observed};

const MODEL: &str = "vendor/model";

fn guard(limit: u64) -> Arc<SpendGuard> {
    Arc::new(SpendGuard::new(Some(limit)))
}

fn observed(value: Value) -> Observed {
    let url = "http://deployment.example".parse().unwrap();
    Observed::new(
        "",
        value,
        Evidence::new(Arc::default(), Method::GET, url, Default::default(), &[]),
    )
}

fn try_reserve(guard: &Arc<SpendGuard>, model: &str) -> Option<Result<Reservation, String>> {
    guard
        .reserve(Exposure { model: model.into(), tasks_at_once: 1, turns_per_task: 6 })
        .now_or_never()
}

fn finish(guard: &SpendGuard, agent: &str, turns: u64, spent: u64) {
    let task = json!({"id": "task", "status": "done", "turns": turns, "spent_micro_usd": spent});
    guard.account(agent, |account| {
        account.model = Some(MODEL.into());
        account.note_record(&observed(task));
    });
}

#[test]
fn a_model_runs_one_task_at_a_time_until_its_own_price_is_known() {
    let guard = guard(2_000_000);
    let _first = try_reserve(&guard, MODEL).unwrap().unwrap();
    assert!(try_reserve(&guard, MODEL).is_none());

    finish(&guard, "a", 1, 12_000);
    let _unpriced = try_reserve(&guard, "vendor/other").unwrap().unwrap();
    assert!(try_reserve(&guard, "vendor/other").is_none());
    assert!(try_reserve(&guard, MODEL).unwrap().is_ok());
}

#[test]
fn a_call_is_presumed_dear_until_any_source_prices_it_and_then_the_highest_counts() {
    let guard = guard(400_000);
    let totals = || (guard.spent_micro_usd(), guard.presumed_micro_usd());
    finish(&guard, "a", 1, 0);
    assert_eq!(totals(), (0, TASK_CEILING_MICRO_USD));
    assert!(guard.permit_task().unwrap_err().contains("presumed"));

    for _ in 0..2 {
        guard.account("a", |account| account.note_usage(7, &observed(json!({"costMicroUsd": 90}))));
    }
    assert_eq!(totals(), (90, 0));
    finish(&guard, "a", 1, 40);
    let meter = json!({"spent_micro_usd": 120, "metered": {"calls": 1}});
    guard.account("a", |account| account.note_meter(&observed(meter)));
    assert_eq!((totals(), guard.model_tasks()), ((120, 0), 1));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    /// Each step starts as many tasks as the guard admits, and ends the oldest.
    #[test]
    fn the_limit_is_passed_by_one_task_at_most(
        limit in 1..5_000_000_u64,
        brief_call in 1_000..3_000_000_u64,
        tasks in prop::collection::vec((1..=6_u64, 1..=WORST_CALL_FACTOR), 1..60),
    ) {
        let (guard, mut running) = (guard(limit), std::collections::VecDeque::new());
        let (mut spent, mut dearest) = (0, 0);
        for (index, (turns, factor)) in tasks.into_iter().enumerate() {
            while running.len() < 16 && let Some(Ok(reservation)) = try_reserve(&guard, MODEL) {
                running.push_back(reservation);
            }
            let Some(_ended) = running.pop_front() else { break };
            let cost = turns * factor * brief_call;
            finish(&guard, &index.to_string(), turns, cost);
            (spent, dearest) = (spent + cost, dearest.max(cost));
            prop_assert!(spent < limit + dearest);
        }
    }
}
