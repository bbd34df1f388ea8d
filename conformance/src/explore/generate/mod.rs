//! Writes a random sequence of steps from a seed. It sends nothing, and does not know what the answers should be.

mod agent_fields;
mod agents;
mod arrange;
mod clock;
mod combinations;
mod conditions;
mod deliverables;
mod dice;
mod draft;
mod events;
mod full_project;
mod hooks;
mod limits;
mod paging;
mod roster;
mod situations;
mod sizes;
mod spoil;
mod stock;
mod strangers;
mod streamed_sends;
mod tasks;
mod tenants;
mod tours;
mod values;
mod work;

use agents_fixtures::Step;
use dice::Dice;
use draft::{Action, Draft};
pub use draft::{SECOND_USER, Scope};
use situations::SITUATIONS;

use crate::repro::batches;

/// How many agents a sequence may have at once.
pub const MAX_AGENTS: usize = agents::MAX_LIVING + 1;

/// The actions that cost nothing, and those that can start a task.
type Subject = (&'static [Action], &'static [Action]);

const WORK: Subject = (
    &[work::read_spend],
    &[
        work::run,
        work::run_under_another_budget,
        work::run_under_other_settings,
        work::ask,
        work::interrupt,
        work::resume_a_queue,
    ],
);
const SUBJECTS: [Subject; 7] = [
    (
        &[
            agents::create,
            agents::create_wrongly,
            agents::update,
            agents::update_slightly,
            agents::update_wrongly,
            agents::race_updates,
            agents::race_merges,
            agents::send_budget_back,
            agents::pause_or_resume,
            roster::list,
            roster::read_status,
            repeat_a_write,
        ],
        &[],
    ),
    (
        &[
            tasks::send,
            tasks::send_many,
            tasks::send_wrongly,
            tasks::replay,
            tasks::race_sends,
            tasks::cancel,
            tasks::reply,
            tasks::list,
        ],
        &[],
    ),
    WORK,
    (
        &[events::read, events::read, events::follow, work::run_streamed],
        &[work::run, events::follow_live, events::watch_together],
    ),
    (
        &[
            deliverables::record,
            deliverables::record_wrongly,
            deliverables::upload,
            deliverables::read,
            deliverables::list,
        ],
        &[],
    ),
    (&[hooks::create, hooks::revoke], &[hooks::deliver]),
    (
        &[
            strangers::from_another_project,
            strangers::through_another_agent,
            strangers::name_projects_oddly,
        ],
        &[],
    ),
];

/// Of so many sequences, one is a walk and the rest are stories.
const SEQUENCES_FOR_EACH_WALK: u32 = 12;
/// What may be done to an agent in any situation.
const ANY_TIME: [Action; 11] = [
    agents::update_one_field,
    agents::update,
    agents::update_slightly,
    agents::send_budget_back,
    agents::update_wrongly,
    agents::pause_and_resume,
    tasks::reply,
    tasks::replay,
    events::follow,
    strangers::from_another_project,
    repeat_a_write,
];

pub fn sequence(seed: u32, number: u32, scope: Scope) -> Vec<Step> {
    let dice = Dice::new(u64::from(seed) << 32 | u64::from(number));
    let header_share = dice.pick(&[10, 10, 85]);
    let mut draft = Draft {
        dice,
        scope,
        header_share,
        caller: None,
        own_project: None,
        steps: Vec::new(),
        agents: Vec::new(),
        current: 0,
    };
    let walks = number / SEQUENCES_FOR_EACH_WALK;
    if number.is_multiple_of(SEQUENCES_FOR_EACH_WALK) {
        walk(&mut draft, walks == 0);
    } else {
        story(&mut draft, (number - walks).wrapping_add(seed) as usize);
    }
    with_echoes(draft.steps, &draft.dice)
}

/// Now and then a write is sent again, as it was, one step later.
fn with_echoes(steps: Vec<Step>, dice: &Dice) -> Vec<Step> {
    let (mut all, mut echo) = (Vec::new(), None);
    for batch in batches(&steps) {
        all.extend(batch.iter().cloned().chain(echo.take()));
        echo = Some(&batch[0]).filter(|step| is_repeatable(step) && dice.chance(8)).map(again);
    }
    all
}

/// Another agent would be one too many, and a pause or a condition would not be as the draft has it.
fn is_repeatable(step: &Step) -> bool {
    step.body.as_ref().is_some_and(|body| body.get("paused").is_none())
        && !step.creates_an_agent()
        && !step.is_streamed()
        && !step.control
}

fn again(step: &Step) -> Step {
    let say = "Send the same again.".to_owned();
    Step { say, races: false, waits_out_lag: false, keep: Default::default(), ..step.clone() }
}

/// Actions in any order, on several agents. A first walk does every action once, and so reaches all the routes. Most
/// others have only two subjects, since one action can undo what another needs.
fn walk(draft: &mut Draft, is_first: bool) {
    let (dice, scope) = (&draft.dice, draft.scope);
    let actions_of =
        |(free, paid): Subject| [free, if scope.runs_tasks { paid } else { &[] }].concat();
    let mut actions: Vec<_> = if is_first || dice.chance(25) {
        SUBJECTS.into_iter().flat_map(actions_of).collect()
    } else {
        [dice.pick(&SUBJECTS), dice.pick(&SUBJECTS)].map(actions_of).concat().repeat(2)
    };
    actions
        .extend((!is_first && dice.chance(20)).then_some(deliverables::record_too_many as Action));
    let mut actions = dice.shuffled(actions);
    actions.push(stock::take_stock);
    actions.extend((is_first || dice.chance(50)).then_some(strangers::after_deletion as Action));
    for action in actions {
        match draft.living()[..] {
            [] => agents::create(draft),
            // One agent gets a long history.
            [oldest, ..] if draft.dice.chance(70) => draft.current = oldest,
            ref living => draft.current = draft.dice.pick(living),
        }
        action(draft);
    }
}

/// A few actions on one agent in a known situation, where the oracle can be exact. The situations take turns.
fn story(draft: &mut Draft, turn: usize) {
    let possible: Vec<_> = SITUATIONS.iter().filter(|it| (it.is_possible)(draft.scope)).collect();
    let situation = possible[turn % possible.len()];
    (situation.arrange)(draft);
    stock::settle(draft);
    let some_of =
        |actions: &[Action], count| draft.dice.shuffled(actions.to_vec()).into_iter().take(count);
    let actions =
        draft.dice.shuffled(some_of(situation.actions, 4).chain(some_of(&ANY_TIME, 2)).collect());
    (situation.tour.into_iter().chain(actions))
        .chain([repeat_a_write as Action, stock::take_stock])
        .for_each(|action| action(draft));
}

/// Sends one of the latest writes again, as it was.
fn repeat_a_write(draft: &mut Draft) {
    let latest: Vec<_> =
        draft.steps.iter().rev().filter(|it| is_repeatable(it)).take(3).map(again).collect();
    if !latest.is_empty() {
        draft.add(draft.dice.pick(&latest));
    }
}

#[cfg(test)]
mod tests;
