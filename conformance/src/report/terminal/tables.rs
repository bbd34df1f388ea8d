//! The tables that `-v` adds: the window matrix, and the areas or the routes that the run covered.

use crate::outcome::{Exploration, RouteCoverage, Verdict, WINDOWS, WindowMatrix};
use crate::report::coverage::ClauseStatus;
use crate::report::style::{BAD, BOLD, DIM, DOUBT, GOOD, TerminalText, paint};
use crate::report::text::clip;
use crate::report::{RunView, compliance};

pub fn write(screen: &mut TerminalText, view: &RunView) {
    if let Some(matrix) = &view.run.window_matrix {
        window_matrix(screen, matrix);
    }
    match &view.run.exploration {
        Some(covered) => routes(screen, covered),
        None => areas(screen, view),
    }
}

fn window_matrix(screen: &mut TerminalText, matrix: &WindowMatrix) {
    screen.heading(format!("{}  What each task's window read back as.", paint(BOLD, "WINDOWS")));
    screen.line(paint(
        DIM,
        format!("  {:16}{}", "", WINDOWS.map(|sent| format!("sent {sent:11}")).concat().trim_end()),
    ));
    for agent in WINDOWS {
        let cells = WINDOWS.map(|sent| match matrix.cell(agent, sent) {
            Some(cell) if cell.drifted() => paint(BAD, format!("✗ {:14}", clip(&cell.stored, 12))),
            Some(cell) => format!("✓ {:14}", cell.stored),
            None => format!("{:16}", "not measured"),
        });
        screen.line(format!(
            "  {}{}",
            paint(DIM, format!("{:16}", format!("{agent} agent"))),
            cells.concat()
        ));
    }
}

fn areas(screen: &mut TerminalText, view: &RunView) {
    screen.heading(format!("{}  Checks passed, and clauses verified.", paint(BOLD, "AREAS")));
    for area in compliance::by_area(view) {
        let broken = match area.ids(ClauseStatus::Broken) {
            ids if ids.is_empty() => ids,
            ids => format!("  {} {ids}", paint(BAD, ClauseStatus::Broken)),
        };
        let style = if area.count(Verdict::Pass) == area.checks.len() { GOOD } else { BOLD };
        let passed = paint(style, format!("{:>7}", area.passed()));
        screen.line(format!("  {:23}{passed}{:>8}{broken}", area.area.title, area.verified()));
    }
}

fn routes(screen: &mut TerminalText, covered: &Exploration) {
    screen.heading(format!("{}  Requests accepted, and refused.", paint(BOLD, "ROUTES")));
    let mut routes: Vec<_> = covered.routes.iter().collect();
    routes.sort_by_key(|(route, _)| route.split_once(' ').map(|(_, path)| path));
    for (route, RouteCoverage { accepted, refused }) in routes {
        let style = if *accepted == 0 { DOUBT } else { DIM };
        screen.line(format!("  {route:46}{}", paint(style, format!("{accepted:>8}{refused:>8}"))));
    }
}
