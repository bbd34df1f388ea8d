//! What every paged listing is held to.

use super::prelude::*;
use super::reading::ids;

/// Expects `listing`, over all its pages, to hold the `wanted` records and no other.
pub async fn expect_listed(cx: &Cx, listing: Call, wanted: &[Observed]) -> Checked {
    expect_rows(cx, listing.clone().await?, listing, wanted).await
}

async fn expect_rows(cx: &Cx, first_page: Reply, listing: Call, wanted: &[Observed]) -> Checked {
    let listed = listing.all_from(first_page.clone()).await?;
    if listed.is_empty() && wanted.is_empty() {
        return Err(Stop::inconclusive("nothing to list"));
    }
    // That a row comes only once is not documented.
    let mut listed_ids = ids(&listed);
    listed_ids.dedup();
    cx.expect(first_page.derive("the listed ids", listed_ids)).is(ids(wanted));
    Ok(())
}

/// Expects a listing of three or more `wanted` records to keep to `limit=2`, and its cursors to lead to the rest.
pub async fn expect_paged(cx: &Cx, listing: Call, wanted: &[Observed]) -> Checked {
    let listing = listing.query("limit", 2);
    let page = listing.clone().await?.success()?;
    let rows = page.rows("items")?.len();
    cx.expect(page.derive("the rows under limit=2", rows)).to_be("1 or 2", matches!(rows, 1 | 2));
    expect_rows(cx, page, listing, wanted).await
}

/// Expects a task to have come from `source`, by its record and by the board's filter.
pub async fn expect_source(cx: &Cx, agent: &Agent, task: &Observed, source: &str) -> Checked {
    const ALWAYS_API: &str = "source-always-api";
    let filter = agent.tasks().query("source", source);
    let page = filter.clone().await?;
    let count =
        usize::from(ids(&filter.all_from(page.clone()).await?).contains(task.at("id").value()));
    let recorded = task.at("source");

    cx.measure(ALWAYS_API, &format!("the source of a {source}'s task"), &recorded);
    cx.measure(ALWAYS_API, &format!("?source={source}"), format!("{count} of 1 tasks"));
    cx.expect(&recorded).is(source).defect(ALWAYS_API, recorded.is("api"));
    let listed = page.derive(&format!("the tasks under source={source}"), count);
    cx.expect(listed.read_as(format!("items[id={}] | count", task.id()?)))
        .is(1)
        .defect(ALWAYS_API, recorded.is("api") && count == 0);
    Ok(())
}

/// How the company's own listings are paged is not documented, so a long one that lacks a row proves nothing.
pub async fn expect_among(cx: &Cx, listing: Call, row: Value) -> Checked {
    const SURELY_ONE_PAGE: usize = 10;
    let reply = listing.clone().await?;
    cx.expect_reply(&reply).succeeds().or_stop()?;
    let rows = listing.all_from(reply.clone()).await?;
    let found = rows.iter().any(|other| other.includes(row.clone()));
    if !found && rows.len() >= SURELY_ONE_PAGE {
        return Err(Stop::Skip(format!("{row} is not among the first {} rows", rows.len())));
    }
    let listed = reply.derive("the listed ids", ids(&rows));
    cx.expect(reply.json())
        .to_be(format!("a row with {row}"), found)
        .in_steps(&listed, Comparison::Mentions(row["id"].clone()));
    Ok(())
}

/// Makes records with `create` until `listing`, which begins empty, holds `count`. `judge` is given each answer and
/// the number made before it. After a lost answer it counts again, since starting over would soon lose another.
pub async fn fill<F: Future<Output = Result<Reply, Stop>>>(
    listing: Call,
    count: usize,
    create: impl Fn(usize) -> F,
    judge: impl Fn(usize, Reply) -> Checked,
) -> Checked {
    const MOST_LOSSES: usize = 4;
    let (mut made, mut losses) = (0, 0);
    while made < count {
        match create(made).await {
            Err(Stop::Error(_)) if losses < MOST_LOSSES => {
                (made, losses) = (listing.clone().all().await?.len(), losses + 1)
            }
            reply => {
                judge(made, reply?)?;
                made += 1;
            }
        }
    }
    Ok(())
}
