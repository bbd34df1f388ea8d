//! Progress on standard error: a bar on a terminal, and plain lines in a log.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

use super::style::{self, paint};
use crate::outcome::{CheckResult, Verdict};

/// In a log, a run says how far it is at each quarter, unless it has just said something.
const QUIET_TIME: Duration = Duration::from_secs(20);
/// Of the checks that no documented defect explains. Which of the rest are news is known only at the end.
const TROUBLES_SHOWN: usize = 3;

/// The bar goes away when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    total: u64,
    announced: Mutex<Announced>,
}

#[derive(Default)]
struct Announced {
    defects: BTreeSet<String>,
    troubles: usize,
    /// How far into the run a check was last named.
    at: Duration,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        // Some CI systems give a job a terminal, and would keep every frame of the bar.
        let in_ci = std::env::var_os("CI").is_some();
        let target =
            if in_ci { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let look = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed}  {wide_msg}");
        let bar = ProgressBar::with_draw_target(Some(total as u64), target)
            .with_style(look.expect("the template is well formed").progress_chars("█░"))
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_secs(1));
        }
        Self { bar, total: total as u64, announced: Mutex::default() }
    }

    /// Prints lines above the bar, and does not keep the bar on the screen.
    pub fn notes(&self) -> impl Fn(&str) + use<> {
        let bar = self.bar.downgrade();
        // A closed log must not end a run that still has to clean up.
        move |line| {
            bar.upgrade()
                .unwrap_or_else(ProgressBar::hidden)
                .suspend(|| _ = writeln!(anstream::stderr(), "{line}"))
        }
    }

    pub fn finished(&self, check: &CheckResult) {
        let mut announced = self.announced.lock();
        let is_new = |id: &&String| announced.defects.insert(id.to_string());
        for defect in
            check.defects.iter().filter(is_new).filter_map(|id| agents_fixtures::defect(id))
        {
            self.notes()(&format!(
                "{} {}  {}",
                paint(style::BAD, "DEFECT"),
                defect.id,
                defect.title
            ));
        }
        self.bar.inc(1);
        let done = self.bar.position();
        let is_a_trouble =
            !matches!(check.verdict, Verdict::Pass | Verdict::Skip) && check.defects.is_empty();
        announced.troubles += usize::from(is_a_trouble);
        let ends_a_quarter = (1..4).any(|quarter| done == self.total * quarter / 4);
        let is_due = ends_a_quarter && self.bar.elapsed() >= announced.at + QUIET_TIME;
        if !self.bar.is_hidden() {
            self.bar.set_message(check.id.clone());
        } else if is_due || is_a_trouble && announced.troubles <= TROUBLES_SHOWN {
            announced.at = self.bar.elapsed();
            let verdict = paint(style::of_verdict(check.verdict), check.verdict);
            self.notes()(&format!("[{done}/{}] {verdict} {}", self.total, check.id));
        }
    }
}
