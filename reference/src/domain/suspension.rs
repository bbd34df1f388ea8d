//! Suspension stops a child project, and the clock that its tasks are timed by, until it is made active again.

use super::refusal::{Refusal, Result};
use super::string_enum::string_enum;
use super::time::Timestamp;

string_enum! {
    pub enum UserStatus { Active, Suspended }
}

/// Its times are the child project's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Suspension {
    /// None while the child project is active.
    pub since: Option<Timestamp>,
    /// How long the suspensions that have ended lasted in all.
    pub past_ms: i64,
}

impl Suspension {
    pub fn is_in_force(self) -> bool {
        self.since.is_some()
    }

    pub fn status(self) -> UserStatus {
        if self.is_in_force() { UserStatus::Suspended } else { UserStatus::Active }
    }

    pub fn set_status(&mut self, status: UserStatus, now: Timestamp) {
        match status {
            UserStatus::Suspended => self.since = self.since.or(Some(now)),
            UserStatus::Active => {
                self.past_ms += self.since.take().map_or(0, |since| now.ms_since(since).max(0));
            }
        }
    }

    /// What a clock that stands still during every suspension shows at `now`.
    pub fn active_time(self, now: Timestamp) -> Timestamp {
        self.since.unwrap_or(now).plus_ms(-self.past_ms)
    }

    pub fn require_active(self) -> Result<()> {
        if !self.is_in_force() {
            return Ok(());
        }
        Err(Refusal::forbidden("user_suspended", "This child project is suspended")
            .hint("The company's key can PATCH the user with `status: \"active\"`"))
    }
}
