//! How a run was asked for, so that a command which its report suggests reaches the same deployment on the same terms.

use crate::checks;
use crate::outcome::{Options, Run};

/// Each part is shell words, already quoted. None holds a secret.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The subcommand, such as `explore --seed 7`. What `check` selected is in the run.
    pub command: String,
    /// The options that reach the deployment, whether it is at a URL, in an image or built in.
    pub target: String,
    /// The options that bound the cost of tasks, for the commands that run any.
    pub limits: String,
    /// The options without which `check` would skip a check that it ran.
    pub opt_ins: String,
    /// Whether the deployment outlives the run.
    pub has_a_url: bool,
    /// The path of the JSON report, if that is a file. It is not quoted.
    pub json_report: Option<String>,
    pub is_verbose: bool,
}

impl Invocation {
    /// As far as a run tells by itself.
    pub(super) fn of(run: &Run) -> Self {
        let has_a_url = !run.target.embedded && run.target.image.is_none();
        let url = option("url", has_a_url.then_some(&run.target.url));
        let target = words(&[&url, &option("image", &run.target.image)]);
        Self { command: "check".to_owned(), target, has_a_url, ..Self::default() }
    }

    /// The whole command line for these arguments, aimed at the run's deployment.
    pub fn on_deployment(&self, arguments: &str) -> String {
        words(&["agents-conformance", arguments, &self.target])
    }

    /// The same, for a command that may run tasks.
    pub(super) fn spending(&self, arguments: &str, last: &str) -> String {
        words(&[&self.on_deployment(arguments), &self.limits, last])
    }

    /// Runs one check again, or the whole selection if it does not [run alone](runs_alone).
    pub(super) fn again(&self, run: &Run, check: &str, last: &str) -> String {
        let Options { only, skip, extended, .. } = &run.options;
        let extended = if *extended { "--extended" } else { "" };
        let selection = match runs_alone(check) {
            _ if self.command != "check" => String::new(),
            true => words(&[&option("only", [check]), &option("skip", skip)]),
            false => words(&[&option("only", only), &option("skip", skip), extended]),
        };
        self.spending(&words(&[&self.command, &selection]), &words(&[&self.opt_ins, last]))
    }
}

/// False for a check that has only the other checks' traffic to judge.
pub(super) fn runs_alone(id: &str) -> bool {
    checks::check(id).is_none_or(|check| !check.runs_last)
}

/// `--name VALUE` for each of the values, if there are any.
pub fn option(name: &str, values: impl IntoIterator<Item = impl ToString>) -> String {
    let each = values.into_iter().map(|value| match value.to_string() {
        value if value.starts_with('-') => format!("--{name}={}", quoted(&value)),
        value => format!("--{name} {}", quoted(&value)),
    });
    each.collect::<Vec<_>>().join(" ")
}

/// One word for a POSIX shell.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@%+,".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// Those that are not empty, with spaces between them.
pub fn words(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}
