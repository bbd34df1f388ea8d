//! Steps that make and change kits and child projects. A child project stays for ever, so only a simulation gets them.

use agents_fixtures::Step;
use serde_json::{Value, json};

use super::combinations::subsets;
use super::draft::{Draft, SECOND_USER, StepBuilder};
use super::strangers::try_some_routes;

fn request(line: &str, say: &str) -> Step {
    Draft::step_below("/v1", line, say)
}

/// Clean-up knows it as the run's.
fn new_name(draft: &Draft) -> String {
    format!("$name-{}", draft.steps.len())
}

fn primitives(allows_agents: bool) -> Value {
    json!({"agents": {"enabled": allows_agents}, "search": {"enabled": true}})
}

/// Sends a creation, perhaps at the same moment as its twin. Returns the id that the first was given.
fn create(draft: &mut Draft, noun: &str, step: Step, races: bool) -> String {
    draft.add(step.clone());
    let id = draft.keep(noun, "id");
    draft.steps.extend(races.then(|| Step { races, ..step }));
    id
}

fn kit_creation(name: &str, primitives: Value) -> Step {
    request("POST account-kits", "Create a kit.")
        .body(json!({"name": name, "primitives_config": primitives}))
}

/// For what cannot be undone, such as a move of the clock. The agents that follow are made in it.
pub fn enter_a_new_project(draft: &mut Draft) {
    let body = json!({"external_id": new_name(draft), "account_kit_id": "$kit"});
    let id = create(
        draft,
        "project",
        request("POST users", "Create a child project.").body(body),
        false,
    );
    draft.own_project = Some(id.trim_start_matches('$').to_owned());
}

/// The two ways of giving the second child project this kit.
fn moves_to(kit: &str) -> [Step; 2] {
    let say = "Give the second child project another kit.";
    [
        request(&format!("POST account-kits/{kit}/users/${SECOND_USER}/assign"), say),
        request(&format!("PATCH users/${SECOND_USER}"), say).body(json!({"account_kit_id": kit})),
    ]
}

fn move_to(draft: &mut Draft, kit: &str) {
    draft.add(draft.dice.pick(&moves_to(kit)));
}

/// The current agent is the second child project's, which moves between two kits while they change.
pub fn change_kits(draft: &mut Draft) {
    let closed = draft.dice.pick(&[primitives(false), json!({"search": {"enabled": true}})]);
    let kits = [primitives(true), closed]
        .map(|primitives| create(draft, "kit", kit_creation(&new_name(draft), primitives), false));
    for (closing, opening) in moves_to(&kits[1]).into_iter().zip(moves_to(&kits[0])) {
        for step in [closing, opening] {
            draft.add(step);
            try_some_routes(draft, 1);
        }
    }
    // Whatever a cache takes in under the open kit must not be served under the closed one.
    for kit in &kits {
        move_to(draft, kit);
        try_some_routes(draft, usize::MAX);
    }
    for kit in draft.dice.shuffled(kits.to_vec()) {
        let to_kit = |method: &str, say| request(&format!("{method} account-kits/{kit}"), say);
        move_to(draft, &kit);
        let relabelling = request(&format!("PATCH users/${SECOND_USER}"), "Change its label.");
        draft.add(relabelling.body(json!({"label": new_name(draft)})));
        try_some_routes(draft, 3);
        let switch = json!({"primitives_config": primitives(kit != kits[0])});
        let others = [json!({"name": new_name(draft)}), json!({"description": "Changed."})];
        for changes in draft.dice.shuffled(vec![switch, draft.dice.pick(&others)]) {
            draft.add(to_kit("PATCH", "Change the kit.").body(changes));
            try_some_routes(draft, 3);
        }
        draft.add(to_kit("GET", "Read the kit."));
        draft.add(to_kit("DELETE", "Delete the kit, which is in use."));
    }
    draft.add(request(&format!("GET users/${SECOND_USER}"), "Read the child project."));
    move_to(draft, "$kit");
    for (method, say) in [("DELETE", "Delete a kit that is no longer in use."), ("GET", "Read it.")]
    {
        draft.add(request(&format!("{method} account-kits/{}", kits[0]), say));
    }
    move_to(draft, &kits[0]);
}

/// Each field gets another value every time, and is read back, since an answer may echo what was not stored.
pub fn update_in_each_combination(draft: &mut Draft) {
    let kits = [(); 2]
        .map(|()| create(draft, "kit", kit_creation(&new_name(draft), primitives(true)), false));
    let body = json!({"external_id": new_name(draft), "label": "First", "email": "first@example.com", "account_kit_id": kits[0]});
    let user = create(
        draft,
        "project",
        request("POST users", "Create a child project.").body(body),
        false,
    );
    let of_a_user = json!({"label": "", "email": "", "account_kit_id": "", "status": ""});
    let of_a_kit = json!({"name": "", "description": "", "primitives_config": ""});
    for (path, fields) in
        [(format!("users/{user}"), of_a_user), (format!("account-kits/{}", kits[1]), of_a_kit)]
    {
        let (mut has_moved, mut is_off) = (false, false);
        for mut body in subsets(json!({}), fields).into_iter().filter(|it| *it != json!({})) {
            for (field, value) in body.as_object_mut().into_iter().flatten() {
                has_moved ^= field == "account_kit_id";
                is_off ^= field == "status" || field == "primitives_config";
                *value = match field.as_str() {
                    "account_kit_id" => json!(kits[usize::from(has_moved)]),
                    "status" => json!(if is_off { "suspended" } else { "active" }),
                    "primitives_config" => primitives(!is_off),
                    "email" => json!(format!("user{}@example.com", draft.steps.len())),
                    _ => json!(new_name(draft)),
                };
            }
            draft.add(request(&format!("PATCH {path}"), "Change some of its fields.").body(body));
            draft.add(request(&format!("GET {path}"), "Read it."));
        }
    }
}

/// Each name is asked for again: at the same moment, and after a change.
pub fn reuse_names(draft: &mut Draft) {
    let creation = |name: String| {
        let body = json!({"external_id": name, "label": "First", "email": "first@example.com"});
        request("POST users", "Create a child project.").body(body)
    };
    create(draft, "project", creation(new_name(draft)), true);
    create(draft, "kit", kit_creation(&new_name(draft), primitives(true)), true);

    let first = creation(new_name(draft));
    let user = create(draft, "project", first.clone(), false);
    let to_user = |method: &str, say| request(&format!("{method} users/{user}"), say);
    let updates = [
        json!({"label": "Second"}),
        json!({"email": "second@example.com"}),
        json!({"status": "suspended"}),
    ];
    let updates =
        updates.map(|changes| to_user("PATCH", "Change the child project.").body(changes));
    for step in draft
        .dice
        .shuffled([&updates[..], &[to_user("DELETE", "Delete the child project.")]].concat())
    {
        draft.add(step);
    }
    draft.add(to_user("GET", "Read the child project."));
    draft.add(Step { say: "Use its external_id again.".to_owned(), ..first });

    let kit = create(draft, "kit", kit_creation(&new_name(draft), primitives(true)), false);
    let name = new_name(draft);
    draft.add(
        request(&format!("PATCH account-kits/{kit}"), "Rename the kit.")
            .body(json!({"name": name})),
    );
    draft.add(kit_creation(&name, primitives(false)));
}
