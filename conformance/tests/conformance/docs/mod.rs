//! The pages of the manual that are generated from the fixtures and the catalogue. To rewrite them:
//!
//! ```sh
//! UPDATE_DOCS=1 cargo test --workspace --test conformance docs::
//! ```

mod checks;
mod contract;
mod defects;

use std::path::Path;

use rstest::rstest;

const COMMAND: &str = "UPDATE_DOCS=1 cargo test --workspace --test conformance docs::";

#[rstest]
#[case::contract("contract.md", contract::page())]
#[case::defects("defects.md", defects::page())]
#[case::checks("checks.md", checks::page())]
fn a_generated_page_is_current(#[case] name: &str, #[case] page: String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name);
    let page = format!("<!-- Generated. To rewrite it: {COMMAND} -->\n\n{page}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap();
    assert!(written.lines().eq(page.lines()), "docs/{name} is stale. Run: {COMMAND}");
}

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows = rows.into_iter().map(|cells| {
        let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', r"\|")).collect();
        format!("| {} |\n", cells.join(" | "))
    });
    format!(
        "| {} |\n|{}\n{}",
        header.join(" | "),
        "---|".repeat(header.len()),
        rows.collect::<String>()
    )
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

fn clause_link(id: &str) -> String {
    format!("[{id}](contract.md#{})", id.to_lowercase())
}

fn defect_link(id: &str) -> String {
    format!("[`{id}`](defects.md#{id})")
}

fn page_link(id: &str) -> String {
    let page = agents_fixtures::page(id).unwrap();
    format!("[{}]({})", page.title, page.url)
}
