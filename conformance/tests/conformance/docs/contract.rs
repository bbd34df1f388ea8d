use agents_fixtures::{Area, Clause, areas, rulings};

use super::{list, page_link, table};

const INTRODUCTION: &str = "\
# The contract

What a conforming deployment of the Naive agents API does, restated from the vendor's public documentation. Each clause
links to the main page that it comes from. Where the pages disagree, [the last section](#where-the-pages-disagree) rules.

It follows the edition of those pages that describes August 2026. The vendor's later API differs, and so may the page
that a link leads to today. The [glossary](glossary.md) explains the terms.

A clause is **documented** unless it says otherwise: the reference server does it, and the harness fails a deployment
that does not. Text marked **our choice** fills a gap that the vendor leaves. The reference does that too, but the
harness neither requires it nor relies on it.

- Answers are open. Extra fields, any order of keys, any format of id and unknown kinds of event all conform.
- Routes are written relative to a mount (AUTH-2), unless they start with `/v1`.
- In the reference a KB is 1,024 bytes and an MB 1,024 KB. The harness avoids sizes at which 1,000 would differ.
- Out of scope: the platform's projects (`X-Naive-Project-Id`), keys scoped to a kit, the `Idempotency-Key` header, the
  vault, and approvals.
";

pub fn page() -> String {
    let contents = list(areas(), |area| {
        format!("[{}](#{})", area.title, area.title.to_lowercase().replace(' ', "-"))
    });
    let sections: String = areas().iter().map(section).collect();
    let rows = rulings().iter().map(|each| {
        [&each.subject, &each.pages, &each.reference, &each.harness].map(String::clone).into()
    });
    let rulings = table(&["subject", "the pages", "the reference", "the harness"], rows);
    format!("{INTRODUCTION}\n{contents}\n{sections}\n## Where the pages disagree\n\n{rulings}")
}

fn section(area: &Area) -> String {
    let shapes =
        if area.shapes.is_empty() { String::new() } else { format!("{}\n\n", area.shapes) };
    format!(
        "\n## {}\n\n{shapes}{}",
        area.title,
        table(&["clause", "rule"], area.clauses.iter().map(row))
    )
}

fn row(Clause { id, title, text, our_choice, source, .. }: &Clause) -> Vec<String> {
    let rule = match source {
        Some(page) => format!("**{title}.** {text} ({})", page_link(page)),
        None => format!("**{title}.** *Our choice:* {text}"),
    };
    let choice = our_choice.as_ref().map(|choice| format!("<br>*Our choice:* {choice}"));
    vec![format!("<a id=\"{}\"></a>{id}", id.to_lowercase()), rule + &choice.unwrap_or_default()]
}
