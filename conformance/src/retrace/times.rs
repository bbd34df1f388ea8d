//! Instants and schedules that a run aimed at its own time, written so that they follow the time of the steps.

use agents_fixtures::{Generated, InstantFormat};
use chrono::{DateTime, Datelike, TimeDelta, TimeZone, Utc};

use super::history::{Entry, answer};
use super::speller::Speller;
use crate::steps::variables::escape;

/// An instant that is further from the request is a constant of the check.
const NEAR: TimeDelta = TimeDelta::days(2);
const NEAR_FIRE: TimeDelta = TimeDelta::hours(3);
/// A fire within this is one that the run waited for.
const NEXT_MINUTE: TimeDelta = TimeDelta::seconds(150);
const DIGITS_OF_MILLISECONDS: usize = 13;

impl Speller<'_> {
    /// The variable for it, if it is an instant that an answer showed or that is near.
    pub fn instant(&mut self, text: &str) -> Option<String> {
        let (instant, format) = match text.parse::<i64>() {
            Ok(_) if text.len() != DIGITS_OF_MILLISECONDS => return None,
            Ok(counted) => (DateTime::from_timestamp_millis(counted)?, InstantFormat::Milliseconds),
            Err(_) => (text.parse::<DateTime<Utc>>().ok()?, InstantFormat::Iso),
        };
        let ahead = instant - self.at.sent_at;
        if let Some(shown) = self.shown_earlier(&text.into(), &["period_start", "created_at"]) {
            return Some(format!("${}", self.keep(shown, "instant", text)));
        } else if (ahead - self.advanced).abs() > NEAR {
            return None;
        }
        let relative =
            Generated::Instant { seconds_ahead: ahead.num_seconds().try_into().ok()?, format };
        let between = self.at.is_a_read().then(|| self.next_creation(instant)).flatten();
        Some(between.unwrap_or_else(|| self.generate("instant", relative, text)))
    }

    /// A filter's bound that lay between two records is when the later one was made.
    fn next_creation(&mut self, bound: DateTime<Utc>) -> Option<String> {
        let (cut, at) = (self.cut, self.at.clone());
        let made_later = |entry: &Entry| {
            let record = answer(entry);
            let created = record["created_at"].as_str()?.to_owned();
            (created.parse::<DateTime<Utc>>().ok()? >= bound)
                .then(|| (entry.clone(), created, record))
        };
        let creations =
            cut.entries().filter(|it| !it.is_a_read() && it.request.path() == at.request.path());
        let (entry, created, record) = creations.into_iter().find_map(made_later)?;
        self.borderline.push(record["id"].clone());
        let selection = self.select(&entry, "created_at");
        Some(format!("${}", self.keep(selection, "instant", &created)))
    }

    pub fn cron(&mut self, cron: &str) -> String {
        let now = self.at.sent_at + self.advanced;
        let Some(fire) = first_fire(cron, now).filter(|&fire| fire - now < NEAR_FIRE) else {
            return escape(cron);
        };
        let ahead = fire - self.at.sent_at;
        if cron.contains('-') {
            self.is_exact = false;
            "* * * * *".to_owned()
        } else if ahead < NEXT_MINUTE {
            "$next_minute".to_owned()
        } else {
            // A minute early, so that the same move of the clock passes it however fast the steps go.
            let seconds_ahead = (ahead.num_seconds() - 60) as i32;
            self.generate(
                "cron",
                Generated::Instant { seconds_ahead, format: InstantFormat::Cron },
                cron,
            )
        }
    }
}

/// Of an expression for one date and one minute, or one range of minutes.
fn first_fire(cron: &str, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let [minutes, hour, day, month, "*"] = cron.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let [minute, hour, day, month] =
        [minutes.split('-').next()?, hour, day, month].map(|it| it.parse().ok());
    let in_year = |year| Utc.with_ymd_and_hms(year, month?, day?, hour?, minute?, 0).single();
    [now.year(), now.year() + 1].into_iter().filter_map(in_year).find(|&fire| fire > now)
}
