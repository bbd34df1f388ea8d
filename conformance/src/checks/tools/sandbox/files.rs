//! How long a sandbox's files last, what delivering one leaves, and what a sandbox costs.

use super::setup::{bash, content, deliver_copy, listed, sandboxed_agent, step_by_step};
use crate::checks::prelude::*;
use crate::checks::reading::{arguments, group};
use crate::checks::scenarios::{TaskWithDeliveries, TaskWithEvents, call};
use crate::checks::tools::deliver::{KIND_DROPPED, UNRECORDED, expect_chosen_kinds, recorded};

/// Works out 42, so that the number is in no prompt and can only come from the file.
const WRITE: &str = "echo $((6 * 7)) > note.txt";
const COPY: &str = "(cat note.txt; echo end) > copy.txt";

/// A task writes a file, parks, and delivers a copy in its next wake. A second task then looks for the file.
struct SandboxedTasks {
    first: TaskWithDeliveries,
    /// What each task's copy held.
    copies: [Option<Observed>; 2],
    board_sum: i64,
    spend: Reply,
}

static SANDBOXED_TASKS: Scenario<SandboxedTasks> = Scenario::recording(
    "sandboxed-tasks",
    Requirements::LIGHT.agents(1).model_tasks(2),
    |project| Box::pin(use_a_sandbox(project)),
);

pub fn checks() -> Vec<Check> {
    let checks = [
        Check::new(
            "tools/sandbox/across-wakes",
            "A sandbox lasts from one wake of a task to the next",
            ["TASK-18"],
            across_wakes,
        ),
        Check::new(
            "tools/sandbox/not-across-tasks",
            "A task does not find the files of the one before",
            ["TASK-18"],
            not_across_tasks,
        ),
        Check::new(
            "deliverables/file/listed",
            "A delivered file is logged, and listed with its `final`",
            ["DELIV-8"],
            file_listed,
        )
        .recognises(UNRECORDED),
        Check::new(
            "deliverables/file/kind",
            "A delivered file has the kind that the model chose",
            ["DELIV-9"],
            file_kind,
        )
        .recognises(KIND_DROPPED)
        .hidden_by(UNRECORDED),
        Check::new(
            "spend/sandbox",
            "A sandbox is charged in the ledger, apart from the meter",
            ["SPEND-3"],
            ledger,
        )
        .hidden_by("spend-reads-ledger-only"),
    ];
    checks.map(|check| check.uses(&SANDBOXED_TASKS)).into()
}

async fn use_a_sandbox(project: Project) -> Result<SandboxedTasks, Stop> {
    let agent = sandboxed_agent(&project).await?;
    let ask = call("message_user", json!({"text": "Go on?"}));
    let parked = agent.run(step_by_step(&[bash(WRITE), ask, bash(COPY), deliver_copy()])).await?;
    if !parked.at("status").is("waiting") {
        return Err(Stop::inconclusive("the model did not stop to ask"));
    }
    agent.reply_task(parked.id()?, "Yes, go on.").read().await?;
    let first = TaskWithEvents::of(
        &agent,
        project.poll("a task to end", agent.task(parked.id()?), has_ended).await?,
    )
    .await?;
    let second = TaskWithEvents::on(&agent, step_by_step(&[bash(COPY), deliver_copy()])).await?;

    for (job, wanted) in [(&first, &[WRITE, COPY][..]), (&second, &[COPY])] {
        let commands =
            job.calls("bash")?.into_iter().filter_map(|call| arguments(&call, "command"));
        if !job
            .derive("", commands.map(|passed| passed.at("command")).collect::<Vec<_>>())
            .is(wanted)
        {
            return Err(Stop::inconclusive(
                "the log does not show the commands that were asked for",
            ));
        }
    }
    let board_sum = first.spent().int()? + second.spent().int()?;
    let first = TaskWithDeliveries::after(&project, &agent, first).await?;
    let second = TaskWithDeliveries::after(&project, &agent, second).await?;
    let copies =
        [content(&project, &agent, &first).await?, content(&project, &agent, &second).await?];
    Ok(SandboxedTasks { first, copies, board_sum, spend: agent.spend().await? })
}

async fn across_wakes(cx: Cx) -> Checked {
    cx.expect(listed(cx.shared(&SANDBOXED_TASKS)?.copies[0].clone())?).is("42\nend\n");
    Ok(())
}

async fn not_across_tasks(cx: Cx) -> Checked {
    cx.expect(listed(cx.shared(&SANDBOXED_TASKS)?.copies[1].clone())?).is("end\n");
    Ok(())
}

async fn file_listed(cx: Cx) -> Checked {
    let delivered = &cx.shared(&SANDBOXED_TASKS)?.first;
    let with_file =
        |passed: &Observed| passed.at("file").is("copy.txt") && passed.at("final").is(true);
    delivered.deliveries(with_file)?;

    cx.expect(delivered.job.count("delivered")).is_at_least(1);
    cx.expect(&delivered.count).is_at_least(1);
    for (_, manifest) in recorded(delivered, with_file)? {
        let finality = manifest.at("final");
        cx.measure(
            UNRECORDED,
            "a file delivered as final",
            format!("listed with final: {finality}"),
        );
        cx.expect(&finality).is(true).defect(UNRECORDED, finality.is(false));
    }
    Ok(())
}

async fn file_kind(cx: Cx) -> Checked {
    expect_chosen_kinds(&cx, &cx.shared(&SANDBOXED_TASKS)?.first)
}

async fn ledger(cx: Cx) -> Checked {
    let sandboxed = cx.shared(&SANDBOXED_TASKS)?;
    let spend = sandboxed.spend.clone().success()?.json();
    let sandbox = group(&spend, "sandbox");

    cx.expect(sandbox.at("source")).is("ledger");
    cx.expect(group(&spend, "inference").at("micro_usd")).is(sandboxed.board_sum);
    let (charged, billed) = (sandbox.at("credits").number()?, spend.at("billed_credits"));
    cx.expect(&billed).to_be(format!("{charged} or more"), billed.number()? >= charged);
    if charged == 0.0 && sandbox.at("calls").is(0) {
        return Err(Stop::inconclusive("the ledger does not show the sandbox's use yet"));
    }
    Ok(())
}
