//! Tasks in which the model uses a tool. If it does not, every check that reads one is inconclusive.

use super::TaskWithEvents;
use crate::checks::prelude::*;
use crate::checks::reading::{arguments, ids};

/// A tool call in a script.
pub fn call(tool: &str, arguments: Value) -> Value {
    json!({"name": tool, "arguments": arguments})
}

/// A call that starts a sub-agent, which plays `script`.
pub fn delegate(script: Value) -> Value {
    call("delegate", json!({"text": "Reply with the one word: ok.", "payload": {"script": script}}))
}

/// A script of so many turns like `turn`. Each goes on to the next by calling a tool that does not exist.
pub fn idle_turns(count: usize, turn: Value) -> Value {
    vec![merged(json!({"calls": [call("carry_on", json!({}))]}), turn); count].into()
}

/// A task that asks a question and is answered.
pub struct AnsweredQuestion {
    /// The task at rest after its question, and again a while later.
    pub parked: [Observed; 2],
    /// The agent meanwhile, and the ids on its board under `status=waiting`.
    pub agent: Observed,
    pub waiting: Observed,
    pub reply: Reply,
    /// The task at rest after the reply.
    pub resumed: Observed,
}

pub static ANSWERED_QUESTION: Scenario<AnsweredQuestion> = Scenario::recording(
    "answered-question",
    Requirements::LIGHT.agents(1).model_tasks(1),
    |project| Box::pin(ask(project)),
);

async fn ask(project: Project) -> Result<AnsweredQuestion, Stop> {
    let agent = project.agent(json!({})).await?;
    let words =
        "Call the message_user tool to ask me which colour I want. Then reply with that colour.";
    let script = json!([{"calls": [call("message_user", json!({"text": "Which colour?"}))]}]);
    let job = TaskWithEvents::on(&agent, scripted(words, script)).await?;
    if !job.status().is("waiting") {
        job.calls("message_user")?;
    }
    let shows =
        |agent: &Observed| agent.at("status").is("blocked") || agent.at("attention").is(true);
    let record = project.read_eventually(agent.get(), shows).await?;
    let board = agent.tasks().query("status", "waiting").read().await?;
    let waiting = board.derive("the tasks under status=waiting", ids(&board.at("items").list()?));
    project.wait_out_quiet_period().await;
    let later = agent.reread(&job.task).await?;

    let (id, turns) = (job.task.id()?, later.at("turns"));
    let reply = agent.reply_task(id, "Green.").await?;
    let went_on = |task: &Observed| !task.at("turns").is(&turns);
    let mut resumed =
        project.read_eventually(agent.task(id), |task| went_on(task) || !is_at_rest(task)).await?;
    if !is_at_rest(&resumed) {
        resumed = agent.rested(&resumed).await?;
    }
    Ok(AnsweredQuestion { parked: [job.task, later], agent: record, waiting, reply, resumed })
}

/// A task that delivers, and what it left.
pub struct TaskWithDeliveries {
    pub job: TaskWithEvents,
    pub manifests: Vec<Observed>,
    /// How many those are, to be judged.
    pub count: Observed,
    /// The agent afterwards.
    pub agent: Observed,
}

/// One call of `deliver`.
pub struct Delivery {
    /// What the model passed, which need not be what it was asked to.
    pub passed: Observed,
    pub manifest: Option<Observed>,
}

impl TaskWithDeliveries {
    /// Reads what a task that has called `deliver` left behind.
    pub async fn after(
        project: &Project,
        agent: &Agent,
        job: TaskWithEvents,
    ) -> Result<Self, Stop> {
        let expected = job.events("delivered").len().min(job.calls("deliver")?.len());
        let call = agent.deliverables().query("task", job.task.id()?);
        let mut wait = project.wait("").at_most(project.lag());
        let first_page = call.clone().await?;
        let mut manifests = call.clone().all_from(first_page.clone()).await?;
        while manifests.len() < expected && wait.tick().await.is_ok() {
            manifests = call.clone().all().await?;
        }
        let count =
            first_page.derive("the number of manifests", manifests.len()).read_as("items | count");
        let is_stamped =
            |agent: &Observed| manifests.is_empty() || agent.at("harness_sha256").text().is_ok();
        let agent = project.read_eventually(agent.get(), is_stamped).await?;
        Ok(Self { job, manifests, count, agent })
    }

    /// The calls whose arguments are as `wanted`. With none, nothing can be told.
    pub fn deliveries(&self, wanted: impl Fn(&Observed) -> bool) -> Result<Vec<Delivery>, Stop> {
        let manifests = &self.manifests;
        let calls = self.job.calls("deliver")?;
        let all: Vec<_> = calls.iter().filter_map(|call| arguments(call, "title")).collect();
        // A title ties a call to its manifest only if the model used it once.
        let is_unique = |passed: &&Observed| {
            all.iter().filter(|other| other.at("title").is(passed.at("title"))).count() == 1
        };
        let deliveries: Vec<_> = (all.iter().filter(is_unique).filter(|passed| wanted(passed)))
            .map(|passed| Delivery {
                manifest: manifests
                    .iter()
                    .find(|row| row.at("title").is(passed.at("title")))
                    .cloned(),
                passed: passed.clone(),
            })
            .collect();
        if deliveries.is_empty() {
            return Err(Stop::inconclusive("the log shows no call of deliver with such arguments"));
        }
        Ok(deliveries)
    }
}

/// Four inline deliveries, as in the vendor's measurement: with a kind, with none, with a wrong one, and a final one.
pub static DELIVERIES: Scenario<TaskWithDeliveries> = Scenario::recording(
    "deliveries",
    Requirements::LIGHT.agents(1).model_tasks(1),
    |project| {
        Box::pin(async move {
            let deliveries = [
                json!({"title": "One", "text": "one", "kind": "dataset", "final": false}),
                json!({"title": "Two", "text": "two", "final": false}),
                json!({"title": "Three", "text": "three", "kind": "limerick", "final": false}),
                json!({"title": "Four", "text": "four", "kind": "report", "final": true}),
            ];
            let words = format!(
                "Call the deliver tool four times, with exactly these arguments, even where they look wrong: {}. \
                 Make the first three calls together, and the last in your next turn.",
                Value::from(&deliveries[..])
            );
            let calls = deliveries.map(|arguments| call("deliver", arguments));
            let script = json!([{"calls": calls[..3]}, {"calls": calls[3..]}]);
            let agent = project.agent(json!({})).await?;
            let job = TaskWithEvents::on(&agent, scripted(&words, script)).await?;
            TaskWithDeliveries::after(&project, &agent, job).await
        })
    },
);

/// A task that hands a word to one sub-agent, which is to hand it on if it can, and the spend route afterwards.
pub static DELEGATION: Scenario<(TaskWithEvents, Reply)> = Scenario::recording(
    "delegation",
    Requirements::LIGHT.agents(1).model_tasks(1),
    |project| {
        Box::pin(async move {
            let agent =
                project.agent(json!({"delegate_models": [project.settings().model], "limits": {"maxDepth": 1}})).await?;
            let errand = "If you have a delegate tool, have a sub-agent reply with ok. Reply with the one word: ok.";
            let words = format!(
                "Call the delegate tool once, with this text: \"{errand}\" Then reply with that word."
            );
            let child =
                merged(delegate(json!([{"text": "ok"}])), json!({"arguments": {"text": errand}}));
            let script = json!([{"calls": [child]}]);
            let job = TaskWithEvents::on(&agent, scripted(&words, script)).await?;
            job.calls("delegate")?;
            Ok((job, agent.spend().await?))
        })
    },
);
