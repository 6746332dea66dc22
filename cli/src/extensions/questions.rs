//! A plugin's settings, asked for in the terminal or spelt out for a file.

use anyhow::{Context, Result};
use cliclack::{input, log, password, select};
use kite_home::{Home, Variables};
use kite_installer::{Block, Field, Form, Kind, Operator};
use kite_plugin_host::{Dialect, Host};

use crate::output::{aside, plain, say};
use crate::setup::provision_host;

#[derive(PartialEq, Eq)]
pub enum Terminal {
    Asks,
    /// Takes every setting as skipped.
    Skips,
    /// Writes no settings, since the caller has them.
    Installs,
}

impl Operator for Terminal {
    async fn provision(&self, dialect: Dialect) -> Result<Host> {
        provision_host(dialect).await
    }

    fn tell(progress: String) {
        aside(progress);
    }

    fn fill(&self, form: &Form) -> Result<Option<Block>> {
        let mut answers = Block::new();
        if *self == Self::Asks && !form.fields.is_empty() {
            cliclack::intro(format!("Settings for {}", form.subject))?;
            log::remark("Enter alone skips one that is not required.")?;
            for field in &form.fields {
                let answer = ask(field).context("the plugin was not added")?;
                answers.extend(answer.map(|value| (field.key.clone(), value)));
            }
            cliclack::outro("Installing")?;
        }
        Ok((*self != Self::Installs).then_some(answers))
    }
}

fn ask(field: &Field) -> Result<Option<serde_json::Value>> {
    let question = plain(format_args!(
        "{}{}",
        field.key,
        about(field).map(|it| format!(": {it}")).unwrap_or_default()
    ));
    let choose = |choices: Vec<(&str, &str)>| {
        let skip = (!field.is_required).then_some(("", "As the plugin would"));
        let choices = skip.into_iter().chain(choices);
        choices
            .fold(select(&question), |list, (it, label)| list.item(it.to_owned(), plain(label), ""))
            .interact()
    };
    loop {
        let typed: String = match &field.kind {
            Kind::Flag => choose(vec![("true", "Yes"), ("false", "No")]),
            Kind::Choice(choices) => choose(choices.iter().map(|it| (&**it, &**it)).collect()),
            _ if field.is_secret => password(&question).allow_empty().interact(),
            _ => input(&question).required(false).interact(),
        }?;
        match field.read(&typed) {
            Ok(answer) => return Ok(answer),
            Err(fault) => log::warning(plain(fault))?,
        }
    }
}

fn about(field: &Field) -> Option<String> {
    let help = field.help.as_deref().and_then(|help| help.lines().next()?.split(". ").next());
    let form = match &field.kind {
        Kind::List => Some("commas between them"),
        Kind::Json => Some("as JSON"),
        _ => None,
    };
    let notes =
        [help.map(|it| it.trim_end_matches('.')), form, field.is_required.then_some("required")];
    notes.into_iter().flatten().map(String::from).reduce(|all, note| format!("{all}; {note}"))
}

/// Prints the block to write, with a blank for each answer.
pub fn spell_out(home: &Home, form: &Form) {
    let variable = |field: &Field| Variables::name_for(&[&form.subject, &field.key]);
    let line = |field: &Field| {
        let blank = match &field.kind {
            _ if field.is_secret => format!("\"${{{}}}\"", variable(field)),
            Kind::Text => "\"…\"".into(),
            Kind::Choice(choices) => format!("\"{}\"", choices.join("|")),
            Kind::Flag => "true|false".into(),
            Kind::List => "[\"…\"]".into(),
            Kind::Number | Kind::Json => "…".into(),
        };
        let about = about(field).map(|about| format!("  // {about}")).unwrap_or_default();
        format!("\n    \"{}\": {blank},{about}", field.key)
    };
    let Some((section, within)) = form.at.split_first() else { return };
    let which = match form.fields.is_empty() {
        true => "the keys that the plugin's docs name",
        false => "those of these keys that you need",
    };
    let opening: Vec<_> = within.iter().map(|key| format!("\"{key}\": {{")).collect();
    say(format_args!(
        "Under \"{section}\" in {}, write {which}:\n  {}{}\n  {}",
        form.file.display(),
        opening.join(" "),
        form.fields.iter().map(line).collect::<String>(),
        vec!["}"; within.len()].join(" "),
    ));
    let secrets = form.fields.iter().filter(|field| field.is_secret);
    let secrets: String = secrets.map(|field| format!("\n  {}='…'", variable(field))).collect();
    if !secrets.is_empty() {
        say(format_args!("And in {}:{secrets}", home.env_file().display()));
    }
}
