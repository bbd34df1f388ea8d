use super::prelude::*;
use crate::support::mutant::Mutant;

/// Reads one expression as if it were another.
fn misreads(cron: &str, other: &str) -> Mutant {
    on("POST /agents").when_sent("schedule.cron", cron).set_sent("schedule.cron", other)
}

pub fn proofs() -> Vec<Proof> {
    let (create, board) = (|| on("POST /agents"), || on("GET /agents/*/tasks"));
    let weekdays = |other| misreads("0 6 * * 1-5", other);
    vec![
        mutant(
            "schedules/next/*-winter schedules/next/*-summer schedules/next/half-hour-zone",
            create().drop_sent("schedule.tz"),
        ),
        mutant("schedules/next/utc-by-default", create().set_sent("schedule.tz", "Europe/Paris")),
        // A fixed offset: right in winter, and an hour out in summer, or the other way round.
        mutant(
            "schedules/next/northern-summer schedules/next/across-the-spring-change",
            create().set_sent("schedule.tz", "Etc/GMT+8"),
        ),
        mutant(
            "schedules/next/across-the-autumn-change",
            create().set_sent("schedule.tz", "Etc/GMT+7"),
        ),
        mutant(
            "schedules/next/weekdays-include-monday schedules/next/weekdays-include-friday",
            weekdays("0 6 * * 0-4"),
        ),
        mutant("schedules/next/weekdays-skip-the-weekend", weekdays("0 6 * * *")),
        mutant("schedules/next/six-is-saturday", misreads("0 17 * * 6", "0 17 * * 5")),
        mutant("schedules/next/step", misreads("*/20 * * * *", "20 * * * *")),
        mutant("schedules/next/list", misreads("0 3,15,21 * * *", "0 3 * * *")),
        mutant("schedules/next/short-months-are-skipped", misreads("0 6 31 * *", "0 6 30 * *")),
        mutant("schedules/next/earliest-entry", create().drop_sent("schedule.2")),
        defect("schedules/fire/task", "source-always-api"),
        mutant("schedules/fire/task", create().set_sent("schedule.text", "Something else.")),
        mutant(
            "schedules/fire/disabled",
            create().drop_sent("schedule.enabled").set("agent.next_wake_at", json!(null)),
        ),
        defect("schedules/window/flex", "schedule-window-dropped"),
        mutant(
            "schedules/window/standard schedules/window/asap",
            create().drop_sent("schedule.window"),
        ),
        mutant("schedules/window/inherited", create().set_sent("schedule.window", "asap")),
        mutant(
            "schedules/fire/collapse",
            board().rows("items", |tasks| tasks.extend(tasks.clone())),
        ),
        mutant(
            "schedules/fire/collapse",
            board().set("items.*.text", "This is a scheduled check."),
        ),
    ]
}
