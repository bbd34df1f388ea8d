//! `--config`: options from a TOML file. They become arguments, so clap alone defines and checks each of them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, Parser, ValueHint, value_parser};
use toml::{Table, Value};

use super::connection::{KEY_VARIABLE, OTHER_KEY_VARIABLE};
use super::destinations::is_standard;
use super::input::read_text;
use crate::client::Redactor;
use crate::runner::{did_you_mean, from_toml};

const CONFIG: &str = "config";
/// An unknown option whose name holds one of these was meant for a secret.
const SECRET_WORDS: [&str; 4] = ["key", "token", "secret", "password"];

/// Gives the option to a command that reaches a deployment.
pub fn offer(command: Command) -> Command {
    if option(&command, "url").is_none() {
        return command;
    }
    let help = "Take the options that are not given here from this TOML file, as in `url = \"…\"`";
    let config = Arg::new(CONFIG).long(CONFIG).value_name("PATH").help(help).help_heading(None);
    command.arg(config.value_parser(value_parser!(PathBuf)))
}

/// The process's arguments, with those of the file that they name.
pub fn parse<P: Parser>() -> anyhow::Result<P> {
    // Errors are ignored for now, since the file may hold what is required.
    let typed = P::command().ignore_errors(true).try_get_matches().unwrap_or_default();
    let config = typed
        .subcommand()
        .and_then(|(name, typed)| Some((name, typed, typed.try_get_one::<PathBuf>(CONFIG).ok()??)));
    let Some((name, typed, path)) = config else { return Ok(P::parse()) };

    let mut program = P::command();
    program.build();
    let added = read(path).and_then(|file| arguments(&program, name, typed, file, path));
    let added = added.with_context(|| format!("cannot use the options in {}", path.display()))?;
    let mut all: Vec<_> = std::env::args_os().collect();
    all.splice(2..2, added);
    P::try_parse_from(all).map_err(|error| {
        let message = error.to_string();
        let cause = message.trim_start_matches("error:").split("\n\n").next().unwrap_or_default();
        let words: Vec<_> = cause.split_whitespace().collect();
        anyhow!("with the options in {}: {}", path.display(), words.join(" "))
    })
}

fn read(path: &Path) -> anyhow::Result<Table> {
    let (text, redactor) = (read_text(path)?, Redactor::default());
    if let Some(index) = text.lines().position(|line| redactor.redact(line) != line) {
        bail!("line {} holds a secret; {}", index + 1, where_keys_go());
    }
    // A file that has lost its `url` would otherwise pass, on the built-in reference.
    let file: Table = from_toml(&text)?;
    ensure!(!file.is_empty(), "it has none");
    Ok(file)
}

fn where_keys_go() -> String {
    format!("keys are read only from the environment: {KEY_VARIABLE} and {OTHER_KEY_VARIABLE}")
}

/// The command line wins over the command's own table, and that over the top of the file.
fn arguments(
    program: &Command,
    name: &str,
    typed: &ArgMatches,
    mut file: Table,
    path: &Path,
) -> anyhow::Result<Vec<OsString>> {
    let command = program.find_subcommand(name).context("there is no such command")?;
    let commands: Vec<_> =
        program.get_subcommands().filter(|each| option(each, "url").is_some()).collect();
    let mut layers = Vec::new();
    for each in &commands {
        if let Some(table) = file.remove(each.get_name()) {
            let Value::Table(table) = table else { bail!("`{each}` must be a table: [{each}]") };
            ensure_known(&table, &[each]).with_context(|| format!("in [{each}]"))?;
            layers.extend((each.get_name() == name).then_some(table));
        }
    }
    ensure_known(&file, &commands)?;
    layers.push(file);

    let is_typed =
        |arg: &&Arg| typed.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let mut given: Vec<_> = options(command).filter(is_typed).collect();
    let (folder, mut arguments) = (path.parent().unwrap_or(Path::new("")), Vec::new());
    for layer in &layers {
        let stronger = given.clone();
        for (key, value) in layer {
            let is_free = |arg: &&Arg| !stronger.iter().any(|other| excludes(command, arg, other));
            if let Some(arg) = option(command, key).filter(is_free) {
                arguments.extend(spelled(arg, key, value, folder)?);
                given.push(arg);
            }
        }
    }
    Ok(arguments)
}

fn options(command: &Command) -> impl Iterator<Item = &Arg> {
    let can_be_set = |long| ![CONFIG, "help"].contains(&long);
    command.get_arguments().filter(move |arg| arg.get_long().is_some_and(can_be_set))
}

fn option<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    options(command).find(|arg| arg.get_long() == Some(key))
}

fn ensure_known(table: &Table, commands: &[&Command]) -> anyhow::Result<()> {
    let known = || commands.iter().flat_map(|command| options(command)).filter_map(Arg::get_long);
    match table.iter().find(|(key, _)| !known().any(|long| long == *key)) {
        None => Ok(()),
        Some((key, _)) if SECRET_WORDS.iter().any(|word| key.to_lowercase().contains(word)) => {
            bail!("there is no option `{key}`; {}", where_keys_go())
        }
        Some((key, Value::Table(_))) => {
            let names = commands.iter().map(|command| command.get_name());
            bail!("[{key}] is no command that takes --config{}", did_you_mean(key, names))
        }
        Some((key, _)) => bail!("there is no option `{key}`{}", did_you_mean(key, known())),
    }
}

/// Whether they are the same option, or two that cannot be given together.
fn excludes(command: &Command, one: &Arg, other: &Arg) -> bool {
    let conflicts = |one, other| command.get_arg_conflicts_with(one).contains(&other);
    let are_alternatives = command.get_groups().any(|group| {
        let has = |arg: &Arg| group.get_args().any(|id| id == arg.get_id());
        has(one) && has(other) && !group.clone().is_multiple()
    });
    one == other || conflicts(one, other) || conflicts(other, one) || are_alternatives
}

/// As it would be typed. A relative path starts from the file's `folder`.
fn spelled(arg: &Arg, key: &str, value: &Value, folder: &Path) -> anyhow::Result<Vec<OsString>> {
    if !arg.get_action().takes_values() {
        let is_on = value.as_bool().with_context(|| format!("`{key}` must be true or false"))?;
        return Ok(Vec::from_iter(is_on.then(|| format!("--{key}").into())));
    }
    let is_path = arg.get_value_hint() == ValueHint::AnyPath;
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let spell = |value: &Value| {
        let mut argument = OsString::from(format!("--{key}="));
        match value {
            Value::String(text) if is_path && !is_standard(text.as_ref()) => {
                argument.push(folder.join(text));
            }
            Value::String(text) => argument.push(text),
            Value::Integer(_) | Value::Float(_) if !is_path => argument.push(value.to_string()),
            _ => bail!("`{key}` cannot be a value of the type {}", value.type_str()),
        }
        Ok(argument)
    };
    values.iter().map(spell).collect()
}
