//! What was measured.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    Bursts,
    Trickle,
    Replay100,
    Replay1000,
    Filtered,
    FanOut,
    Enqueue,
}

impl Workload {
    pub fn title(self) -> &'static str {
        match self {
            Self::Bursts => "Durable events in bursts",
            Self::Trickle => "Durable events, one at a time",
            Self::Replay100 => "Replay, pages of 100",
            Self::Replay1000 => "Replay, pages of 1,000",
            Self::Filtered => "Replay of a kind that is 1% of the log",
            Self::FanOut => "One live log, 1,000 followers",
            Self::Enqueue => "Durable enqueue",
        }
    }
}

pub struct Figure {
    pub workload: Workload,
    pub system: String,
    pub setting: String,
    /// Events or tasks a second, in each round, sorted.
    pub rates: Vec<f64>,
    pub remark: Option<String>,
}

impl Figure {
    pub fn median(&self) -> f64 {
        self.rates[self.rates.len() / 2]
    }
}

#[derive(Default)]
pub struct Figures(Vec<Figure>);

impl Figures {
    pub fn add(
        &mut self,
        workload: Workload,
        system: &str,
        setting: &str,
        mut rates: Vec<f64>,
    ) -> &mut Figure {
        rates.sort_by(f64::total_cmp);
        let figure = Figure {
            workload,
            system: system.to_owned(),
            setting: setting.to_owned(),
            rates,
            remark: None,
        };
        eprintln!("{}: {system}, {setting}: {:.0} a second", workload.title(), figure.median());
        self.0.push_mut(figure)
    }

    /// Each system at its best setting, in the order in which they ran.
    pub fn best(&self, workload: Workload) -> Vec<&Figure> {
        let mut best: Vec<&Figure> = Vec::new();
        for figure in self.0.iter().filter(|figure| figure.workload == workload) {
            match best.iter_mut().find(|held| held.system == figure.system) {
                Some(held) if held.median() < figure.median() => *held = figure,
                Some(_) => {}
                None => best.push(figure),
            }
        }
        best
    }
}
