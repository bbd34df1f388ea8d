//! What checks are written with: a [`Check`] declares, and its body judges through a [`Cx`].

mod answer;
mod check;
mod context;
mod expect;
mod findings;

pub use answer::{Answer, Refusal};
pub use check::Check;
pub use context::Cx;
pub use expect::{Expect, Judged};
pub use findings::Findings;

/// `Ok` means that the body reached its end. Mismatches are collected on the way, not returned.
pub type Checked = Result<(), crate::deployment::Stop>;
