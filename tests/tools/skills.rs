//! Skills, from a file on disk to an answer in a chat.

use std::fs;

use kite_harness::{assert_has, eventually, find};
use serde_json::{Value, json};

use crate::rig::{Rig, SKILLS_CONFIG, acting_for};
use crate::script::{calling, script};

const SKILLS: &str = "extensions/services/clawdbot-skills/skills";

impl Rig {
    fn put_skill(&self, name: &str, front: &str, body: &str) {
        let text = format!("---\nname: {name}\ndescription: About {name}.\n{front}\n---\n{body}");
        self.kite.write(&format!("{SKILLS}/{name}/SKILL.md"), text);
    }

    /// Waits until the owner is offered it.
    pub async fn await_skill(&self, name: &str) {
        eventually(async || {
            let listed = self.rpc("tool.list", json!({ "context": acting_for("alice") })).await;
            find(&listed.unwrap()["skills"], &json!({ "name": name }))
                .as_object()
                .map(drop)
                .ok_or(name)
        })
        .await;
    }
}

#[tokio::test]
async fn every_bundled_skill_loads_and_one_runs_its_command_from_chat_to_answer() {
    let rig = Rig::start().await;
    let status = rig.kite.status().await;
    assert_eq!((status["skills"].as_array().unwrap().len(), &status["problems"]), (51, &json!([])));
    assert_has(&rig.kite.run(&["status", "--skills"]).await, "brew install");

    let body = rig.sms.ask("1", &calling("skill", json!({ "name": "skill-creator" }))).await;
    let program = body.split_whitespace().find(|word| word.ends_with("quick_validate.py")).unwrap();
    let text = "---\nname: mine\ndescription: Mine.\n---\n";
    let work = script(json!([
        [["write", { "path": "mine/SKILL.md", "content": text }]],
        [["exec", { "command": format!("python3 {program} mine"), "skill": "skill-creator" }]],
    ]));
    assert_has(&rig.sms.ask("1", &work).await, "valid!\n[Exit code 0]");
}

#[tokio::test]
async fn a_skill_that_runs_commands_needs_exec_and_its_key_stays_with_its_commands() {
    let rig = Rig::start().await;
    let needs = r#"metadata: {"clawdbot":{"requires":{"bins":["sh"],"env":["TIDE_KEY"]}}}"#;
    rig.put_skill("tides", needs, "Run sh {baseDir}/tide.sh");
    rig.kite.write(&format!("{SKILLS}/tides/tide.sh"), "echo key of ${#TIDE_KEY}; touch $0.new");
    let lacks = |status: &Value| {
        find(&status["skills"], &json!({ "name": "tides" }))["missing"].to_string()
    };
    assert_has(&lacks(&rig.kite.wait_for_status(|it| lacks(it) != "null").await), "TIDE_KEY");
    rig.kite.write(
        SKILLS_CONFIG,
        json!({ "skills": { "tides": { "env": { "TIDE_KEY": "seven77" } } } }),
    );
    rig.await_skill("tides").await;

    rig.kite.write("peers/bob/switches.json", r#"{"allow":["skill:tides"]}"#);
    assert_eq!(rig.sms.ask("2", "/tides now").await, "echo: /tides now");
    assert!(!rig.last_request().system.contains("tides"));
    assert_has(&rig.kite.fail(&["tool", "skill:tides", "--as", "bob"]).await, "not allowed");

    rig.kite.write("peers/bob/switches.json", r#"{"allow":["skill:tides","exec"]}"#);
    assert_has(&rig.sms.ask("2", "/help").await, "Skills: /tides");
    let program = rig.kite.path(&format!("{SKILLS}/tides/tide.sh"));
    assert_has(&rig.sms.ask("2", "/tides now").await, &format!("Run sh {}", program.display()));
    let run = |skill: &str| {
        calling("exec", json!({ "command": format!("sh {program:?}"), "skill": skill }))
    };
    let answer = rig.sms.ask("2", &run("tides")).await;
    assert!(answer.starts_with("key of 7") && answer.contains("Permission denied"), "{answer}");
    assert_has(&rig.sms.ask("2", &run("")).await, "key of 0");
    assert!(rig.kite.model.requests().all().iter().all(|it| !it.raw.contains("seven77")));
}

#[tokio::test]
async fn with_two_hundred_skills_a_request_stays_small_steady_and_free_of_the_denied() {
    let rig = Rig::start().await;
    for number in 0..200 {
        let front =
            format!("---\ndescription: Topic{number} {}\n---\nBody {number}", "很长 ".repeat(80));
        rig.kite.write(&format!("{SKILLS}/some-longer-name-{number:03}/skill.md"), front);
    }
    rig.kite.write("peers/alice/switches.json", r#"{"deny":["skill:*-007"]}"#);
    rig.await_skill("some-longer-name-199").await;

    rig.sms.ask("1", "hi").await;
    let first = rig.last_request();
    assert!(first.raw.len() < 11_000, "{}", first.raw.len());
    assert!(first.system.contains("name-008") && !first.raw.contains("name-007"));
    rig.sms.ask("1", "hi again").await;
    let second = rig.last_request();
    assert_eq!((&first.system, &first.json()["tools"]), (&second.system, &second.json()["tools"]));

    let load =
        async |name: &str| rig.sms.ask("1", &calling("skill", json!({ "name": name }))).await;
    assert_has(&load("topic198").await, "some-longer-name-198");
    assert_eq!(load("some-longer-name-198").await, "Body 198");
    assert!(!load("some-longer-name-007").await.contains("007"));
}

#[tokio::test]
async fn a_skills_command_can_call_a_tool_with_no_model_and_meets_the_same_gate() {
    let rig = Rig::start().await;
    let front = "command-dispatch: tool\ncommand-tool: refund\ndisable-model-invocation: true";
    rig.put_skill("money-back", front, "Private notes.");
    rig.await_skill("money-back").await;
    rig.kite.write("peers/bob/switches.json", r#"{"allow":["skill:money-back"]}"#);

    assert_has(&rig.sms.ask("1", "/money_back order 7").await, r#""command":"order 7""#);
    assert_has(&rig.sms.ask("2", "/skill Money-Back 8").await, "`shop/refund` is not allowed");
    assert_has(&rig.sms.ask("2", "/skill absent").await, "/help lists");
    assert_eq!((rig.shop.calls.len(), rig.kite.model.requests().len()), (1, 0));

    let work = script(json!([[["skill", { "name": "money-back" }], ["skill:money-back", {}]]]));
    assert!(!rig.sms.ask("1", &work).await.contains("Private notes"));
}

#[tokio::test]
async fn loose_files_load_from_any_module_and_a_hopeless_one_is_named() {
    let rig = Rig::start().await;
    rig.kite
        .write(&format!("{SKILLS}/open/SKILL.md"), "---\nname: open\ndescription: never closed\n");
    rig.kite.write(&format!("{SKILLS}/bare/SKILL.md"), "# Bare\r\n\r\nHas no frontmatter.\r\n");
    let loose = "\u{feff}---\nname: loose\ndescription: Use when: a colon, or \"quotes\n---\nBody";
    rig.kite.write("extensions/agents/helper/module.md", "---\nname: helper\nstate: manual\n---\n");
    rig.kite.write("extensions/agents/helper/skills/loose/skill.md", loose);
    rig.await_skill("loose").await;
    rig.await_skill("bare").await;
    rig.kite
        .wait_for_status(|status| status["problems"].to_string().contains("open/SKILL.md:1"))
        .await;
}

#[tokio::test]
async fn a_skill_is_made_added_and_removed_from_the_terminal() {
    let rig = Rig::start().await;
    rig.kite.run(&["new", "skill", "greet"]).await;
    assert_has(&rig.kite.chat("/skill greet\n").await, "invokes the skill `greet`");

    let moved = rig.kite.run(&["remove", "greet"]).await;
    let aside = moved.trim().strip_prefix("Moved the skill to ").unwrap();
    assert_has(&rig.kite.fail(&["remove", "greet"]).await, "no skill of your own");
    fs::write(format!("{aside}/SKILL.md"), "---\nname: wave\ndescription: Waves.\n---\nWave.")
        .unwrap();
    assert_has(&rig.kite.run(&["add", &format!("{aside}/SKILL.md")]).await, "\"skill:wave\"");
    assert_eq!(rig.kite.run(&["tool", "skill:wave"]).await, "Wave.\n");
    assert_has(&rig.kite.fail(&["add", aside]).await, "remove wave");
}
