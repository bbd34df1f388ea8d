//! States that a new agent is brought into on purpose, since chance alone seldom reaches them or leaves them alone.

use super::draft::{Action, Scope};
use super::{
    agents, arrange, clock, combinations, conditions, deliverables, events, full_project, hooks,
    limits, roster, sizes, strangers, streamed_sends, tasks, tenants, tours, work,
};

pub struct Situation {
    pub arrange: Action,
    /// Comes first, while the agent is as it was arranged.
    pub tour: Option<Action>,
    /// What is most likely to matter in it.
    pub actions: &'static [Action],
    pub is_possible: fn(Scope) -> bool,
}

const OF_A_TASK: &[Action] = &[
    tasks::cancel,
    tasks::reply,
    tasks::replay,
    tasks::follow_a_replay,
    tasks::list,
    agents::update_one_field,
    agents::update,
];
const OF_A_QUESTION: &[Action] =
    &[tasks::reply, tasks::reply, agents::pause_or_resume, work::run_streamed, work::ask];
const OF_MONEY: &[Action] =
    &[work::run_under_another_budget, agents::update_one_field, tasks::cancel, work::run];

pub const SITUATIONS: [Situation; 38] = [
    free(
        arrange::scheduled,
        &[agents::pause_and_resume, agents::update_slightly, agents::try_schedules],
    ),
    free(
        arrange::with_files,
        &[
            deliverables::upload,
            deliverables::record,
            deliverables::list,
            deliverables::record_too_many,
        ],
    )
    .after(sizes::upload_long_files),
    free(arrange::among_others, &[roster::list, roster::list_while_deleting, agents::race_merges]),
    free(arrange::with_a_queue, &[tasks::list, tasks::cancel, tasks::replay, tasks::race_sends])
        .after(tours::update_each_field),
    paid(
        arrange::done,
        &[
            events::follow_live,
            events::follow,
            events::read,
            work::run_streamed,
            deliverables::record,
        ],
    ),
    paid(arrange::braked, OF_MONEY).after(tours::update_each_field),
    paid(arrange::about_to_ask, OF_A_TASK),
    paid(arrange::with_hooks, &[hooks::deliver, hooks::deliver, hooks::revoke, tasks::list])
        .after(hooks::forge),
    paid(arrange::delegated, OF_MONEY),
    paid(arrange::waiting, OF_A_QUESTION).after(tours::update_each_field),
    paid(
        arrange::with_a_long_log,
        &[events::follow_live, events::follow_live, events::follow, events::read],
    ),
    paid(arrange::past_the_ceiling, OF_MONEY),
    paid(arrange::waiting_with_little_money, OF_A_QUESTION),
    paid(arrange::with_a_long_board, &[tasks::list, tasks::list, tasks::replay, work::read_spend]),
    paid(arrange::cancelled_halfway, OF_A_TASK),
    free(
        arrange::beside_a_stranger,
        &[hooks::list, deliverables::list, strangers::name_projects_oddly],
    ),
    free(arrange::paused, &[limits::count_bytes, limits::shorten_the_slice, limits::hide_a_flaw])
        .after(sizes::send_long_texts),
    paid(arrange::asking_twice, &[tasks::replay, tasks::follow_a_replay]),
    paid(arrange::with_a_mixed_board, &[tasks::list_by_both_filters, tasks::list])
        .after(tours::mix_the_filters_of_the_board),
    paid(arrange::between_two_limits, OF_MONEY),
    with_a_company_key(arrange::behind_kits, &[tenants::reuse_names])
        .after(tenants::update_in_each_combination),
    with_a_company_key(arrange::in_the_second_project, &[conditions::go_through_outages]),
    with_a_company_key(
        arrange::in_the_second_project,
        &[conditions::use_a_sealed_key, agents::race_merges],
    ),
    paid(arrange::watched, &[work::ask, work::interrupt, work::resume_a_queue, hooks::deliver]),
    paid(
        arrange::done,
        &[work::run_under_other_settings, work::run_under_other_settings, work::resume_a_queue],
    ),
    with_a_company_key(clock::across_periods, &[work::read_spend]),
    paid(arrange::under_changing_limits, &[work::read_spend]),
    with_a_company_key(clock::day_by_day, &[tasks::list_by_both_filters]),
    paid(arrange::stirred_while_paused, &[tasks::list]),
    with_a_company_key(clock::as_time_passes, &[deliverables::list, events::read]),
    with_a_company_key(full_project::fill, &[roster::list]),
    paid(arrange::with_tasks_in_each_status, &[work::read_spend]).after(tours::visit_each_task),
    paid(arrange::with_a_mixed_log, &[tours::spell_instants])
        .after(tours::mix_the_filters_of_the_log),
    paid(arrange::able_to_delegate, &[work::run]).after(streamed_sends::with_each_option),
    paid(arrange::done, &[work::run_streamed]).after(streamed_sends::hang_up_at_each_stage),
    paid(arrange::able_to_delegate, &[tasks::list]).after(combinations::of_a_task),
    free(arrange::in_both_projects, &[]).after(tours::page_on_each_mount),
    free(arrange::paused, &[deliverables::list]).after(combinations::of_a_manifest),
];

impl Situation {
    const fn after(self, tour: Action) -> Self {
        Self { tour: Some(tour), ..self }
    }
}

const fn free(arrange: Action, actions: &'static [Action]) -> Situation {
    Situation { arrange, tour: None, actions, is_possible: |_| true }
}

const fn paid(arrange: Action, actions: &'static [Action]) -> Situation {
    Situation { arrange, tour: None, actions, is_possible: |scope| scope.runs_tasks }
}

const fn with_a_company_key(arrange: Action, actions: &'static [Action]) -> Situation {
    Situation {
        arrange,
        tour: None,
        actions,
        is_possible: |scope| scope.runs_tasks && scope.has_second_project,
    }
}
