//! The figures, as Markdown and as a chart.

use askama::Template;
use clap::ValueEnum;

use crate::figures::{Figure, Figures, Workload};
use crate::reference::Reference;

const BAR_PIXELS: f64 = 420.0;
const ROW_PIXELS: usize = 20;

pub fn rate(per_second: f64) -> String {
    match per_second {
        1e6.. => format!("{:.2}M", per_second / 1e6),
        1e5.. => format!("{:.0}k", per_second / 1e3),
        _ => format!("{:.1}k", per_second / 1e3),
    }
}

/// The last column is the first system's rate over each other's.
pub fn tables(figures: &Figures) -> String {
    let mut table =
        "| workload | system | setting | a second | range | ratio |\n|---|---|---|--:|--:|--:|\n"
            .to_owned();
    for &workload in Workload::value_variants() {
        let best = figures.best(workload);
        for (place, figure) in best.iter().enumerate() {
            let Figure { system, setting, rates, remark, .. } = figure;
            let (title, ratio) = match place {
                0 => (workload.title(), String::new()),
                _ => ("", format!("{:.2}", best[0].median() / figure.median())),
            };
            let remark = remark.as_ref().map_or(String::new(), |remark| format!("; {remark}"));
            let (median, low, high) =
                (rate(figure.median()), rate(rates[0]), rate(rates[rates.len() - 1]));
            table += &format!(
                "| {title} | {system} | {setting}{remark} | {median} | {low}–{high} | {ratio} |\n"
            );
        }
    }
    table
}

#[derive(Template)]
#[template(path = "chart.svg")]
struct Chart<'a> {
    height: usize,
    titles: Vec<(usize, &'static str)>,
    bars: Vec<Bar<'a>>,
}

struct Bar<'a> {
    y: usize,
    width: usize,
    system: &'a str,
    rate: String,
    is_ours: bool,
}

/// Each workload has a scale of its own.
pub fn chart(figures: &Figures) -> askama::Result<String> {
    let mut chart = Chart { height: 0, titles: Vec::new(), bars: Vec::new() };
    for &workload in
        Workload::value_variants().iter().filter(|&&workload| workload != Workload::Filtered)
    {
        let best = figures.best(workload);
        let Some(fastest) = best.iter().map(|figure| figure.median()).reduce(f64::max) else {
            continue;
        };
        chart.height += ROW_PIXELS * 3 / 2;
        chart.titles.push((chart.height, workload.title()));
        for figure in best {
            chart.height += ROW_PIXELS;
            chart.bars.push(Bar {
                y: chart.height,
                width: (BAR_PIXELS * figure.median() / fastest).ceil() as usize,
                system: &figure.system,
                rate: rate(figure.median()),
                is_ours: figure.system == Reference::NAME,
            });
        }
    }
    chart.height += ROW_PIXELS;
    chart.render()
}
