//! A run, written out for people and for pipelines.
//!
//! Every format but JSON renders a `RunView`, in which control characters have already been made visible. What is left
//! for a format to escape is its own syntax.

pub mod audit;
pub(crate) mod axis;
pub mod bench;
pub mod changes;
mod compliance;
mod conversation;
mod coverage;
mod defects;
pub mod describe;
pub mod diff;
mod evidence;
mod html;
pub(crate) mod invocation;
mod json;
mod json_text;
mod junit;
pub(crate) mod kept;
pub(crate) mod markdown;
mod marked;
mod progress;
mod remedy;
pub(crate) mod style;
mod terminal;
pub(crate) mod text;
mod view;

pub use html::{Offer, Offers};
pub use invocation::Invocation;
pub use progress::Progress;

use crate::outcome::Run;
use view::RunView;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Format {
    /// Has ANSI styles. Print it through `anstream`, which drops them where they are not wanted.
    Terminal,
    Json,
    Junit,
    Markdown,
    Html,
}

impl Format {
    pub fn render(self, run: &Run) -> anyhow::Result<String> {
        Ok(match self {
            Self::Terminal => terminal(run, &Invocation::of(run))?,
            Self::Json => json::render(run)?,
            Self::Junit => junit::render(&RunView::of(run)?)?,
            Self::Markdown => markdown::render(&RunView::of(run)?)?,
            Self::Html => html(run, &Offers::default())?,
        })
    }
}

/// [`Format::Terminal`], with commands that repeat the options of the run.
pub fn terminal(run: &Run, invocation: &Invocation) -> anyhow::Result<String> {
    Ok(terminal::render(&RunView::of(run)?, invocation))
}

/// [`Format::Html`], with scripts and bug reports to take away.
pub fn html(run: &Run, offers: &Offers) -> anyhow::Result<String> {
    Ok(html::render(&RunView::of(run)?, offers)?)
}
