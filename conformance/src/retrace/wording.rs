//! What a step says that it does.

use super::history::header;
use crate::client::JournalEntry;

pub(super) fn say(entry: &JournalEntry) -> String {
    let (method, sent) = (entry.request.method.as_str(), entry.request.sent_json());
    let Some(resource) = entry.request.resource() else {
        return match method {
            "POST" => "Deliver an event to the hook.",
            "PUT" => "Upload a file.",
            _ => "Download the file.",
        }
        .to_owned();
    };
    let only_sets =
        |field| sent.as_object().filter(|it| it.len() == 1).and_then(|it| it.get(field)?.as_bool());
    let words = match (method, &resource[..]) {
        (_, ["_control", .., "clock"]) => "Move the child project's clock",
        (_, ["_control", .., "keys"]) => "Mint a sealed key",
        (_, ["_control", ..]) => "Set a condition, through the control routes",
        (_, ["agents", "status"]) => "Read the status route",
        (_, [.., "events"]) if header(entry, "accept").is_some() => "Follow the log on a stream",
        (_, [.., "events"]) => "Read the log",
        (_, [.., "spend"]) => "Read the spend",
        (_, [.., "cancel"]) => "Cancel the task",
        (_, [.., "reply"]) => "Reply to the task",
        (_, [.., "assign"]) => "Assign the kit",
        (_, ["webhooks", _, "test"]) => "Ask for a test notification",
        (_, ["webhooks", "event-types"]) => "List the types of notification",
        ("POST", [.., "upload"]) => "Ask for an upload URL",
        ("POST", [.., "tasks"]) => "Send a task",
        ("PATCH", _) if only_sets("paused") == Some(true) => "Pause the agent",
        ("PATCH", _) if only_sets("paused") == Some(false) => "Resume the agent",
        _ => return of_a_record(method, &resource),
    };
    format!("{words}.")
}

fn of_a_record(method: &str, resource: &[&str]) -> String {
    let names_one = resource.len().is_multiple_of(2);
    let noun = match resource.iter().rev().nth(names_one.into()).copied() {
        Some("agents") => "agent",
        Some("tasks") => "task",
        Some("deliverables") => "deliverable",
        Some("webhooks") if resource[0] == "agents" => "hook",
        Some("webhooks") => "subscription",
        Some("users") => "child project",
        Some("account-kits") => "kit",
        _ => "record",
    };
    match method {
        "POST" => format!("Create {} {noun}.", if noun == "agent" { "an" } else { "a" }),
        "PATCH" => format!("Update the {noun}."),
        "DELETE" => format!("Delete the {noun}."),
        _ if names_one => format!("Read the {noun}."),
        _ => format!("List the {noun}s."),
    }
}
