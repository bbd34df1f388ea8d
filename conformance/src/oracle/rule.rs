//! The subjects that the oracle judges. Each is one `traffic/…` check.

use strum::IntoEnumIterator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumIter)]
pub enum Rule {
    ErrorEnvelope,
    Validation,
    NoServerError,
    Tenancy,
    Agents,
    Tasks,
    Idempotency,
    Listings,
    Events,
    Deliverables,
    Hooks,
    SecretsShownOnce,
    Money,
}

impl Rule {
    /// The id of its check.
    pub fn id(self) -> &'static str {
        match self {
            Self::ErrorEnvelope => "traffic/error-envelope",
            Self::Validation => "traffic/validation",
            Self::NoServerError => "traffic/no-server-error",
            Self::Tenancy => "traffic/tenancy",
            Self::Agents => "traffic/agents",
            Self::Tasks => "traffic/tasks",
            Self::Idempotency => "traffic/idempotency",
            Self::Listings => "traffic/listings",
            Self::Events => "traffic/events",
            Self::Deliverables => "traffic/deliverables",
            Self::Hooks => "traffic/hooks",
            Self::SecretsShownOnce => "traffic/secrets-shown-once",
            Self::Money => "traffic/money",
        }
    }

    /// What holds on a conforming deployment.
    pub fn title(self) -> &'static str {
        match self {
            Self::ErrorEnvelope => "Every refusal comes in the error envelope",
            Self::Validation => "Every invalid value is refused, for its own reason",
            Self::NoServerError => "No request is answered with an undocumented 5xx",
            Self::Tenancy => {
                "No answer crosses to another tenant, and child projects and kits are as written"
            }
            Self::Agents => "Every answer shows an agent as the accepted writes left it",
            Self::Tasks => "Every answer shows a task as it was sent, in a state that it can be in",
            Self::Idempotency => "Each idempotency key gives one task, for one body",
            Self::Listings => "Every list holds just the rows that pass its filters",
            Self::Events => "Every page and stream shows the same log, with nothing skipped",
            Self::Deliverables => "Every answer shows a deliverable as it was recorded",
            Self::Hooks => "Hooks are listed as made, and each verified delivery makes one task",
            Self::SecretsShownOnce => "No answer repeats a secret",
            Self::Money => "Spend adds up, never falls, and stays within the budget",
        }
    }

    /// Every clause that its findings can name.
    #[rustfmt::skip]
    pub fn clauses(self) -> &'static [&'static str] {
        match self {
            Self::ErrorEnvelope => &["ERR-1"],
            Self::Validation => &[
                "ERR-2", "ERR-3", "AGENT-2", "AGENT-3", "AGENT-4", "AGENT-5", "AGENT-7", "SCHED-1", "WINDOW-1",
            ],
            Self::NoServerError => &["ERR-3"],
            Self::Tenancy => &["AUTH-4", "AUTH-1", "AUTH-2", "AUTH-6", "AUTH-7", "AUTH-8", "AUTH-9", "AUTH-10"],
            Self::Agents => &[
                "AGENT-1", "AGENT-6", "AGENT-8", "AGENT-9", "AGENT-10", "AGENT-11", "AGENT-12", "AGENT-13",
                "AGENT-14", "AGENT-15", "AGENT-16", "AGENT-17", "SCHED-2",
            ],
            Self::Tasks => &[
                "TASK-1", "TASK-2", "TASK-4", "TASK-5", "TASK-6", "TASK-9", "TASK-10", "TASK-12", "TASK-13",
                "TASK-14", "TASK-15", "TASK-3", "TASK-17", "TASK-18", "WINDOW-2", "WINDOW-3", "WINDOW-4", "SCHED-3",
                "SCHED-4", "SCHED-5", "ERR-6", "ERR-7", "ERR-8",
            ],
            Self::Idempotency => &["TASK-7", "TASK-8"],
            Self::Listings => &["AGENT-18", "TASK-11", "ERR-5"],
            Self::Events => &[
                "EVENT-1", "EVENT-2", "EVENT-3", "EVENT-4", "EVENT-5", "EVENT-6", "EVENT-7", "EVENT-8",
            ],
            Self::Deliverables => &[
                "DELIV-1", "DELIV-2", "DELIV-3", "DELIV-4", "DELIV-5", "DELIV-6", "DELIV-8", "DELIV-9",
            ],
            Self::Hooks => &["HOOK-1", "HOOK-2", "HOOK-3", "HOOK-4", "HOOK-5", "HOOK-6"],
            Self::SecretsShownOnce => &["HOOK-2", "NOTIFY-1"],
            Self::Money => &[
                "SPEND-3", "SPEND-1", "SPEND-2", "SPEND-4", "SPEND-5", "SPEND-7", "BUDGET-1", "BUDGET-2",
                "BUDGET-3", "BUDGET-4", "BUDGET-6", "BUDGET-7", "BUDGET-9", "BUDGET-11",
            ],
        }
    }

    /// The first rule that lists the clause.
    pub(super) fn of(clause: &str) -> Self {
        let rule = Self::iter().find(|rule| rule.clauses().contains(&clause));
        debug_assert!(rule.is_some(), "no rule lists {clause}");
        rule.unwrap_or(Self::Validation)
    }
}
