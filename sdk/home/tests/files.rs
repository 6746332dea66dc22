//! Files as people type them.

use std::fs;
use std::path::Path;

use kite_home::{Document, Home, Profile, Settings, Variables, edit_json};
use kite_protocol::AgentId;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn home_with(files: &[(&str, &str)]) -> (tempfile::TempDir, Home) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, text) in files {
        kite_home::replace(&folder.path().join(name), text).expect("a writable file");
    }
    let home = Home::at(folder.path());
    (folder, home)
}

fn settings_error(text: &str) -> (usize, String) {
    let error = Settings::load(&home_with(&[("kite.json", text)]).1).expect_err("a faulty file");
    (error.line.expect("a line"), error.message)
}

#[test]
fn each_mistake_gets_its_line_and_a_fix() {
    let model = |rest| format!("{{\"models\": {{\"default\": {{\n\"model\": \"m\",\n{rest}}}}}}}");
    let cases = [
        ("{\n\"modells\": {}}".into(), 2, "did you mean `models`?"),
        (model("\"provider\": \"openai\", \"apiKey\": \"k\""), 3, "did you mean `api_key`?"),
        (model("\"provider\": \"open-ai\""), 3, "did you mean `openai`?"),
        (model(""), 1, "`provider` is missing"),
        ("{\n\n\"api_key\": \"k\"}".into(), 3, "belongs inside a named model"),
        ("{\"models\": {\n\"provider\": \"openai\"}}".into(), 2, "belongs inside a named model"),
        ("{\"limits\": {},\n\"limits\": {}}".into(), 2, "twice"),
        ("{\"limits\": {}\n\"models\": {}}".into(), 1, "commas"),
        (model("\"api_key\": \"${KITE_NEVER_SET}\""), 3, "KITE_NEVER_SET is not set"),
        (String::new(), 1, "write {}"),
    ];
    for (text, line, fix) in cases {
        let error = settings_error(&text);
        assert!(error.0 == line && error.1.contains(fix), "{text}\n{error:?}");
    }
}

#[test]
fn a_value_with_one_meaning_is_read_however_it_is_spelt() {
    let load = |model: Value, limit: Value| {
        let text =
            json!({"models": {"default": model}, "limits": {"each": {"tokens_per_day": limit}}});
        let (_folder, home) = home_with(&[("kite.json", &text.to_string()), (".env", "MAX=77")]);
        Settings::load(&home).map(|settings| (settings.models, settings.limits))
    };
    let clean = load(json!({"provider": "openai", "model": "41", "max_tokens": 77}), json!(5));
    let typed = json!({"provider": " OpenAI", "model": 41, "max_tokens": "${MAX}"});
    assert_eq!(load(typed.clone(), json!(5.0)), Ok(clean.expect("a sound file")));
    for unclear in [json!(5.5), json!("5,000"), json!(true), json!(-5)] {
        assert!(
            load(typed.clone(), unclear).expect_err("a fault").message.contains("whole number")
        );
    }
}

#[test]
fn a_stray_space_costs_a_name_none_of_its_capitals() {
    let document = Document::parse(Path::new("a.json"), r#"{"agent": " Clerk"}"#).expect("JSON");
    let agent = document.read::<AgentId>(&["agent".into()], &Variables::default());
    assert_eq!(agent.expect("a name").as_str(), "Clerk");
}

#[test]
fn a_section_that_is_read_alone_takes_the_env_files_variables() {
    let text = r#"{"approvals": {"timeout_seconds": "${WAIT}"}, "modules": {"model": {"state": "${STATE}"}}}"#;
    let (_folder, home) = home_with(&[("kite.json", text), (".env", "WAIT=7\nSTATE=disabled")]);
    let whole = Settings::load(&home).expect("a sound file");
    assert_eq!(Settings::load_approvals(&home).map(|it| it.timeout_seconds), Ok(7));
    assert_eq!(Settings::load_modules(&home), Ok(whole.modules));
}

#[test]
fn errors_never_quote_a_secret() {
    assert!(!settings_error(r#"{"models": {"default": "sk-secret"}}"#).1.contains("sk-"));

    let (_folder, home) = home_with(&[(".env", "A=1\nKEY=sk-secret and more\n")]);
    let error = Variables::load(&home).unwrap_err();
    assert_eq!(error.line, Some(2));
    assert!(!error.to_string().contains("sk-"));
}

#[test]
fn variables_come_from_the_env_file_as_windows_saves_it() {
    let (_folder, home) = home_with(&[(".env", "\u{feff}KITE_A=one\r\nexport KITE_B='t$o'\r\n")]);
    let document = Document::parse(Path::new("f"), r#"{"v": "${KITE_A}-${KITE_B}-$${KITE_A}"}"#);

    let read: Value = document.unwrap().read(&[], &Variables::load(&home).unwrap()).unwrap();

    assert_eq!(read, json!({"v": "one-t$o-${KITE_A}"}));
}

#[test]
fn an_edit_keeps_comments_and_references() {
    let (_folder, home) = home_with(&[("kite.json", "{\n  // why\n  \"key\": \"${KEY}\",\n}\n")]);

    edit_json(&home.settings_file(), |root| root.object("a").push("b", json!("c"))).unwrap();

    let text = fs::read_to_string(home.settings_file()).unwrap();
    assert!(text.starts_with("{\n  // why\n  \"key\": \"${KEY}\",\n"), "{text}");
    let list: Vec<String> = Document::parse(Path::new("f"), &text)
        .and_then(|document| document.read(&["a".into(), "b".into()], &Variables::default()))
        .unwrap();
    assert_eq!(list, ["c"]);
}

#[test]
fn a_broken_save_changes_nothing_and_the_next_good_one_loads() {
    let rate = |n| format!(r#"{{"limits": {{"each": {{"messages_per_minute": {n}}}}}}}"#);
    let (_folder, home) = home_with(&[("kite.json", &rate("1"))]);
    let watched = Settings::watch(&home);
    let save = |text: &str| {
        fs::write(home.settings_file(), text).unwrap();
        let loaded = watched.current();
        (loaded.value.unwrap().limits.each.messages_per_minute, loaded.error.is_some())
    };

    assert_eq!(save(""), (1, true));
    assert_eq!(save(&rate("oops")), (1, true));
    assert_eq!(save(&rate("30")), (30, false));
}

#[test]
fn a_profile_reads_the_same_however_it_was_saved() {
    let load =
        |text| Profile::load(&home_with(&[("agents/main/profile.md", text)]).1, &AgentId::main());
    let clean = load("---\nname: 小助手\nowners: [alice]\n---\nBe brief.\n").unwrap();

    assert_eq!(clean.prompt, "Be brief.");
    let typed = "\u{feff}\r\n--- \r\nname: 小助手\r\nowners: alice\r\n---\r\n\r\nBe brief.";
    assert_eq!(load(typed).unwrap(), clean);
    assert_eq!(load("Be brief.").unwrap().prompt, "Be brief.");

    let error = load("\n---\nname: a\nowner: [alice]\n---\n").unwrap_err();
    assert_eq!((error.line, error.message.contains("`owners`?")), (Some(4), true), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_unquoted_id_keeps_every_digit_even_in_javascript(id in "-?[1-9][0-9]{0,30}") {
        let document = Document::parse(Path::new("f"), &format!("{{\"id\": {id}}}")).unwrap();
        let read: Value = document.read(&["id".into()], &Variables::default()).unwrap();
        let in_javascript = read.as_f64().map_or_else(|| read.to_string(), |n| n.to_string());
        prop_assert_eq!(in_javascript.trim_matches('"'), id);
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_at_one_of_its_lines(text in r#"\{[{}\[\]",:/*\n a1$😀]{0,30}"#) {
        let read = Document::parse(Path::new("f"), &text)
            .and_then(|document| document.read::<Settings>(&[], &Variables::default()));
        if let Err(error) = read {
            prop_assert!((1..=text.split('\n').count()).contains(&error.line.unwrap()));
        }
    }
}
