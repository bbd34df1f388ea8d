//! What checks are written with: a [`Check`] declares, and its body judges through a [`Cx`].

mod attach_steps;
mod check;
mod context;
mod expect;
mod expect_reply;
mod findings;

pub use check::Check;
pub use context::Cx;
pub use expect::{Expect, Judged};
pub use expect_reply::{ExpectReply, Refusal};
pub use findings::{Checked, Findings};
