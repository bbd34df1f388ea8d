//! Progress on standard error: a bar on a terminal, and plain lines in a log.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

use super::style::{self, paint};
use crate::outcome::{CheckResult, Verdict};

/// In a log, a run in which everything passes still writes a line this often.
const CHECKS_PER_LINE: u64 = 50;

/// The bar goes away when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    total: u64,
    /// The documented defects that have been announced.
    found: Mutex<BTreeSet<String>>,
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
        Self { bar, total: total as u64, found: Mutex::default() }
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
        let is_new = |id: &&String| self.found.lock().insert(id.to_string());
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
        let is_notable = !matches!(check.verdict, Verdict::Pass | Verdict::Skip);
        if !self.bar.is_hidden() {
            self.bar.set_message(check.id.clone());
        } else if is_notable || done.is_multiple_of(CHECKS_PER_LINE) || done == self.total {
            let verdict = paint(style::of_verdict(check.verdict), check.verdict);
            self.notes()(&format!("[{done}/{}] {verdict} {}", self.total, check.id));
        }
    }
}
