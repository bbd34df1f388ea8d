//! How an expression is read, as `next_wake_at` shows it.
//!
//! The `cron` crate works out each expected fire. It counts weekdays otherwise than crontab does and takes seconds
//! first, so each case says the same thing twice, and names days and months for the crate.

use chrono::{DateTime, Datelike, TimeDelta, Utc};
use chrono_tz::{America::Los_Angeles, Asia::Kolkata, Australia::Sydney, Tz, UTC};

use crate::checks::prelude::*;
use crate::checks::timing::{SCHEDULED_TEXT, days_ahead, entry_at, expect_next_wake};

/// One date and minute: an id, a zone to send, and the month.
const DATES: [(&str, Option<Tz>, u32); 6] = [
    ("utc-by-default", None, 7),
    ("northern-winter", Some(Los_Angeles), 1),
    ("northern-summer", Some(Los_Angeles), 7),
    ("southern-summer", Some(Sydney), 1),
    ("southern-winter", Some(Sydney), 7),
    ("half-hour-zone", Some(Kolkata), 7),
];

/// An expression that recurs: an id, the crontab, the same for the crate, and the time from which both are read.
const RECURRING: [(&str, &str, &str, &str); 9] = [
    ("weekdays-include-monday", "0 6 * * 1-5", "0 0 6 * * Mon-Fri", "0 0 12 * * Sat"),
    ("weekdays-include-friday", "0 6 * * 1-5", "0 0 6 * * Mon-Fri", "0 0 12 * * Thu"),
    ("weekdays-skip-the-weekend", "0 6 * * 1-5", "0 0 6 * * Mon-Fri", "0 0 12 * * Fri"),
    ("six-is-saturday", "0 17 * * 6", "0 0 17 * * Sat", "0 0 12 * * Tue"),
    ("step", "*/20 * * * *", "0 0,20,40 * * * *", "0 21 12 * * *"),
    ("list", "0 3,15,21 * * *", "0 0 3,15,21 * * *", "0 0 12 * * *"),
    ("short-months-are-skipped", "0 6 31 * *", "0 0 6 31 * *", "0 0 12 2 Apr *"),
    ("across-the-spring-change", "0 6 20 * *", "0 0 6 20 * *", "0 0 12 1 Mar *"),
    ("across-the-autumn-change", "0 6 10 * *", "0 0 6 10 * *", "0 0 12 20 Oct *"),
];

pub fn checks() -> Vec<Check> {
    let dates = DATES.map(|(id, zone, month)| {
        let place = zone.map_or("UTC when no zone is given", |zone| zone.name());
        let title = format!("06:30 on a day of month {month} is read in {place}");
        Check::new(format!("schedules/next/{id}"), title, ["SCHED-2"], move |cx| {
            date(cx, zone, month)
        })
    });
    // One that is left behind goes on firing, so these keep to deployments made for testing.
    let recurring = RECURRING.map(|(id, crontab, meaning, from)| {
        let title = format!("`{crontab}` is read as crontab reads it: {}", id.replace('-', " "));
        let body = move |cx| recurs(cx, crontab, meaning, from);
        Check::new(format!("schedules/next/{id}"), title, ["SCHED-2"], body)
            .needs(Need::Control)
            .extended()
    });
    let title = "`next_wake_at` is the earliest fire of the entries that are enabled";
    let earliest = Check::new("schedules/next/earliest-entry", title, ["SCHED-2"], earliest);
    let checks = dates.into_iter().chain(recurring).chain([earliest]);
    checks.map(|check| check.agents(1).hidden_by("wake-fields-frozen")).collect()
}

fn first_after(meaning: &str, zone: Tz, instant: DateTime<Utc>) -> Result<DateTime<Utc>, Stop> {
    let schedule = meaning.parse::<cron::Schedule>().ok();
    let fire = schedule.and_then(|schedule| schedule.after(&instant.with_timezone(&zone)).next());
    fire.map(|fire| fire.to_utc())
        .ok_or_else(|| Stop::Error(format!("the check is faulty: {meaning} never fires")))
}

async fn date(cx: Cx, zone: Option<Tz>, month: u32) -> Checked {
    // Days away from today, so that it cannot fire during the run.
    let day = if cx.client().now().day() < 15 { 25 } else { 5 };
    let mut entry = json!({"cron": format!("30 6 {day} {month} *"), "text": SCHEDULED_TEXT});
    if let Some(zone) = zone {
        entry["tz"] = zone.name().into();
    }

    let agent = cx.agent(json!({"schedule": entry})).await?;

    let fire =
        first_after(&format!("0 30 6 {day} {month} *"), zone.unwrap_or(UTC), cx.client().now())?;
    expect_next_wake(&cx, &agent.created, fire);
    Ok(())
}

async fn recurs(
    cx: Cx,
    crontab: &'static str,
    meaning: &'static str,
    from: &'static str,
) -> Checked {
    let now = cx.now().await?;
    let start = first_after(from, Los_Angeles, now + TimeDelta::hours(1))?;
    cx.advance(start - now).await?;

    let entry = json!({"cron": crontab, "tz": Los_Angeles.name(), "text": SCHEDULED_TEXT});
    let agent = cx.agent(json!({"schedule": entry})).await?;

    expect_next_wake(&cx, &agent.created, first_after(meaning, Los_Angeles, start)?);
    Ok(())
}

async fn earliest(cx: Cx) -> Checked {
    let earliest = days_ahead(20);
    let schedule = [
        entry_at(days_ahead(30), json!({})),
        entry_at(days_ahead(10), json!({"enabled": false})),
        entry_at(earliest, json!({})),
        entry_at(days_ahead(40), json!({})),
    ];
    let agent = cx.agent(json!({"schedule": schedule})).await?;
    expect_next_wake(&cx, &agent.created, earliest);
    Ok(())
}
