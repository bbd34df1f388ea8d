//! The HTML report, in Chromium.

use agents_conformance::outcome::Run;
use agents_conformance::report::{self, Format, Offer, Offers};
use serde_json::{Value, json};

use super::render;
use super::sample::{HOSTILE, failure, hostile, mixed};
use crate::support::browser::evaluate;

const FILTERING: &str = "
    const shown = () => $$('.check .name > code').filter((id) => id.checkVisibility()).map((id) => id.textContent);
    const type = (text) => { $('[name=query]').value = text; $('#filter').dispatchEvent(new Event('input')); };";

fn in_chromium(run: &Run, script: &str) -> Value {
    evaluate(&render(Format::Html, run), &format!("{FILTERING}\n{script}"))
}

#[test]
#[ignore = "second tier: needs chromium"]
fn the_html_report_filters_by_verdict_clause_defect_and_text() {
    let seen = in_chromium(
        &mixed(),
        "const seen = {headline: $('h1').innerText, all: shown().length, drifted: $$('.matrix .broken').length};
         $('[value=pass]').click(); seen.withoutPasses = $('#filter output').value;
         $('.totals [data-verdict=skip]').click(); seen.skips = shown();
         $('[data-query=TASK-1]').click(); seen.clause = shown();
         $('[data-query=kind-filter-ignored]').click(); seen.defect = shown();
         $('.check:not([hidden]) > summary').click(); seen.evidence = $('.check[open] pre').checkVisibility();
         type('TASKS prior'); seen.typed = shown();
         return seen;",
    );
    let expected = json!({
        "headline": "Does not conform", "all": 8, "drifted": 2, "withoutPasses": "5 of 8",
        "skips": ["tasks/priority-late"], "clause": ["tasks/body"], "defect": ["events/kind-filter"], "evidence": true,
        "typed": ["tasks/priority-late", "tasks/priority"],
    });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "second tier: needs chromium"]
fn a_finding_leads_to_the_checks_that_it_hides() {
    let run =
        Run::of(["events/after", "events/paging"].map(|id| failure(id, "EVENT-2", None)).into());
    let seen = in_chromium(
        &run,
        "$('.finding [data-query^=hidden-by]').click();
         return [$$('.finding').length, shown(), $('.check:not([hidden]) .chip:last-child').innerText];",
    );
    assert_eq!(seen, json!([1, ["events/paging"], "hidden by EVENT-2"]));
}

#[test]
#[ignore = "second tier: needs chromium"]
fn the_offending_field_is_marked_and_in_view_far_down_a_formatted_answer() {
    let mut failed = failure("events/after", "EVENT-2", None);
    let rows: Vec<_> = (0..60).map(|seq| json!({"seq": seq, "kind": "usage"})).collect();
    let (mismatch, page) = (&mut failed.mismatches[0], json!({"items": rows}));
    mismatch.field = Some("items.41.seq".into());
    mismatch.exchange.as_mut().unwrap().response.as_mut().unwrap().body = page.to_string();

    let seen = in_chromium(
        &Run::of(vec![failed]),
        "await settle();
         const mark = $('.finding mark'), [inner, outer] = [mark, mark.parentElement].map((it) => it.getBoundingClientRect());
         return [mark.textContent, inner.top >= outer.top && inner.bottom <= outer.bottom, mark.parentElement.textContent];",
    );

    assert_eq!((&seen[0], &seen[1]), (&json!(r#""seq": 41"#), &json!(true)));
    assert!(seen[2].as_str().unwrap().ends_with(&format!("{page:#}")), "{seen}");
}

#[test]
#[ignore = "second tier: needs chromium"]
fn hostile_text_stays_text_in_a_browser() {
    let seen = in_chromium(
        &hostile(),
        "$$('details').forEach((each) => each.open = true);
         const is_text = (selector) => $(selector).textContent.includes('<scr' + 'ipt>') && !$(selector).children.length;
         type('<img src=x>'); const matches = shown().length; type('');
         return [document.title, document.images.length, document.scripts.length, matches, shown().length, is_text('samp'), is_text('mark')];",
    );
    // The scripts are the page's and the test's.
    assert_eq!(seen, json!(["Does not conform · Agents API conformance", 0, 2, 0, 8, true, true]));
}

#[test]
#[ignore = "second tier: needs chromium"]
fn the_buttons_give_the_very_script_and_bug_report() {
    // Neither holds a control character.
    let text = format!("\n</template></code>{}\n", HOSTILE.replace(char::is_control, ""));
    let offer = Offer {
        script: Some((format!("# head{text}"), format!("{text}steps\n"))),
        bug_report: text.clone(),
    };
    let prelude = "\nprelude <&> \"$1\"\n";
    let offers = Offers { prelude, by_mismatch: [(("events/after".into(), 0), offer)].into() };
    let page = report::html(&hostile(), &offers).unwrap();

    let seen = evaluate(
        &page,
        "const taken = [];
         navigator.clipboard.writeText = async (text) => taken.push(text);
         window.Blob = class extends Blob { constructor(parts, options) { super(parts, options); taken.push(parts.join('')); } };
         HTMLAnchorElement.prototype.click = function () { taken.push(this.download); };
         $$('.finding button').filter((button) => button.checkVisibility()).forEach((button) => button.click());
         await settle();
         return [...taken, $('.finding output').value, document.title];",
    );

    let script = format!("# head{text}{prelude}{text}steps\n");
    let title = "Does not conform · Agents API conformance";
    assert_eq!(seen, json!([script, script, "events-after.sh", text, "Copied.", title]));
    assert_eq!(page.matches("\nprelude ").count(), 1);
}
