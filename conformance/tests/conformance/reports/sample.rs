//! Made-up runs, small enough that their reports can be read as snapshots.

use agents_conformance::outcome::{
    CheckResult, Exchange, Figure, Header, Mismatch, RecordedRequest, RecordedResponse, Run,
    TargetInfo, Verdict, WINDOWS, WindowCell, WindowMatrix,
};

/// Tries to break out of a terminal, a CI log, XML, HTML and Markdown.
pub const HOSTILE: &str = "</pre></details><script>document.title='owned'</script><img src=x onerror=\"document.title='owned'\">\
    \x1b]0;owned\x07\x1b[2J\u{9b}\0\u{ffff}\u{202e}]]>&amp; \\| ``` `a` **b** [c](http://d.invalid) www.d.invalid @e\r\n::error::f\n# g ##[h]";

const PAGE: &str =
    r#"{"items":[{"seq":1,"kind":"declared"},{"seq":2,"kind":"usage"}],"next_cursor":"2"}"#;

pub fn check(id: &str, clause: &str, verdict: Verdict) -> CheckResult {
    let is_unsettled = !matches!(verdict, Verdict::Pass | Verdict::Fail);
    CheckResult {
        id: id.into(),
        title: format!("`{id}` holds"),
        clauses: vec![clause.into()],
        verdict,
        reason: is_unsettled.then(|| format!("what led to this {verdict}")),
        duration_ms: 12,
        ..CheckResult::default()
    }
}

pub fn failure(id: &str, clause: &str, defect: Option<&str>) -> CheckResult {
    let exchange = exchange("http://deployment.invalid/v1/agents/a1/events?kind=declared", PAGE);
    let defects: Vec<_> = defect.iter().map(|id| (*id).to_owned()).collect();
    CheckResult {
        mismatches: vec![Mismatch {
            field: Some("items.1.kind".into()),
            excerpt: None,
            provoked_by: None,
            steps: Vec::new(),
            clause: clause.into(),
            subject: "the kinds in the page".into(),
            expected: r#"["declared"]"#.into(),
            actual: r#"["declared","usage"]"#.into(),
            defect: defect.map(Into::into),
            exchange: Some(exchange.clone()),
        }],
        looks_for: defects.clone(),
        defects,
        exchanges: vec![exchange],
        ..check(id, clause, Verdict::Fail)
    }
}

fn exchange(url: &str, answer: &str) -> Exchange {
    let headers = vec![Header { name: "accept".into(), value: "application/json".into() }];
    Exchange {
        request: RecordedRequest {
            method: "GET".into(),
            url: url.into(),
            headers,
            body: String::new(),
        },
        response: Some(RecordedResponse { status: 200, headers: Vec::new(), body: answer.into() }),
        duration_ms: 3,
        ..Exchange::default()
    }
}

/// Every verdict, a documented defect, a new deviation, a warning and a drifted window.
pub fn mixed() -> Run {
    let defect = Some("kind-filter-ignored");
    let figure = Figure {
        label: "?kind=declared".into(),
        value: "9 events".into(),
        defect: defect.map(Into::into),
    };
    let cells = WINDOWS.into_iter().flat_map(|agent| {
        WINDOWS.map(|sent| {
            let stored = if sent == "standard" { agent } else { sent };
            WindowCell { agent: agent.into(), sent: sent.into(), stored: stored.into() }
        })
    });
    Run {
        harness_version: "1.2.3".into(),
        run_id: "r1".into(),
        // Any check could run on it, so what a full run would add does not change with the catalogue.
        target: TargetInfo {
            url: "http://deployment.invalid".into(),
            control_routes: true,
            simulated_model: true,
            ..TargetInfo::default()
        },
        duration_ms: 1500,
        spent_micro_usd: 24_100,
        model_tasks: 2,
        window_matrix: Some(WindowMatrix { cells: cells.skip(1).collect() }),
        ..Run::of(vec![
            CheckResult {
                looks_for: vec!["mode-coerced".into()],
                ..check("tasks/mode", "TASK-2", Verdict::Pass)
            },
            CheckResult {
                warnings: vec!["a long wait".into()],
                ..check("tasks/body", "TASK-1", Verdict::Pass)
            },
            check("tasks/priority", "TASK-10", Verdict::Pass),
            check("tasks/priority-late", "TASK-10", Verdict::Skip),
            check("tasks/reply", "TASK-13", Verdict::Inconclusive),
            failure("events/after", "EVENT-2", None),
            CheckResult {
                figures: vec![figure],
                ..failure("events/kind-filter", "EVENT-3", defect)
            },
            check("spend/components", "SPEND-1", Verdict::Error),
        ])
    }
}

/// The mixed run, with [`HOSTILE`] wherever a deployment or a user has a say.
pub fn hostile() -> Run {
    let mut run = mixed();
    let text = || HOSTILE.to_owned();
    let mut exchange = exchange(HOSTILE, HOSTILE);
    exchange.request.headers.push(Header { name: text(), value: text() });
    exchange.request.body = text();
    exchange.failure = Some(text());
    (run.target.url, run.options.only, run.leftovers) = (text(), vec![text()], vec![text()]);
    run.window_matrix.as_mut().unwrap().cells[0].stored = text();
    for check in &mut run.checks {
        check.reason.iter_mut().chain(&mut check.warnings).for_each(|words| *words = text());
        check.figures.iter_mut().for_each(|figure| figure.value = text());
        check.exchanges.fill(exchange.clone());
        for mismatch in &mut check.mismatches {
            (mismatch.subject, mismatch.expected, mismatch.actual) = (text(), text(), text());
            mismatch.exchange = Some(exchange.clone());
            mismatch.field = Some(format!("{HOSTILE}.<b>"));
            mismatch.excerpt = Some(serde_json::json!({"a": HOSTILE, "<b>": HOSTILE}).to_string());
        }
    }
    run
}
