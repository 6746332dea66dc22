//! Models, skills and profiles, and a home that has its own.

use std::fs;

use kite_home::{Profile, Settings};
use serde_json::json;

use crate::homes::{At, Homes, PRIVATE, assert_has};

const SKILL: &str = "---\nname: tides\ndescription: Tells the tides.\n---\nLook them up.";

#[test]
fn each_agent_has_its_model_its_character_and_its_own_skills() {
    let homes = Homes::clawdbot(json!({
        "agents": {
            "defaults": { "model": { "primary": "Big" }, "models": { "anthropic/big": { "alias": "big" } } },
            "list": [
                { "id": "main" },
                { "id": "Sea", "model": "lab/qwen/7b", "identity": { "name": "Wren: 🐦" } },
                { "id": "far", "model": "amazon-bedrock/x" },
            ],
        },
        "bindings": [{ "agentId": "sea", "match": { "channel": "discord" } }],
        "models": { "providers": { "lab": { "baseUrl": "http://127.0.0.1:8080/v1", "apiKey": "lab-key" } } },
        "skills": { "entries": { "tides": { "enabled": true, "env": { "TIDE_ID": "tide-secret" } } } },
        "channels": { "telegram": { "allowFrom": [1] }, "discord": { "dm": { "allowFrom": [1] } } },
    }));
    let profiles = json!({ "profiles": {
        "a": { "type": "oauth", "provider": "anthropic", "access": "sign-in" },
        "b": { "type": "api_key", "provider": "anthropic", "key": "sk-big" },
    } });
    homes.write(".clawdbot/agents/main/agent/auth-profiles.json", profiles);
    homes.write("clawd-sea/SOUL.md", "Be brief.\n");
    homes.write("clawd-sea/skills/tides/SKILL.md", SKILL);

    let plan = homes.import();
    assert_has(&plan, "The model amazon-bedrock/x: Kite does not know how to reach it");
    assert!(!["sk-big", "lab-key", "tide-secret"].iter().any(|it| plan.contains(it)), "{plan}");
    let models = json!({
        "default": { "provider": "anthropic", "model": "big", "api_key": "sk-big" },
        "lab/qwen/7b": {
            "provider": "openai", "model": "qwen/7b",
            "base_url": "http://127.0.0.1:8080/v1", "api_key": "lab-key",
        },
    });
    assert_eq!(homes.json(homes.kite.settings_file())["models"], models);
    Settings::load(&homes.kite).unwrap();
    let sea = Profile::load(&homes.kite, &"sea".parse().unwrap()).unwrap();
    assert_eq!(
        [&sea.name.unwrap(), &sea.model.unwrap(), sea.prompt.trim()],
        ["Wren: 🐦", "lab/qwen/7b", "Be brief."]
    );
    Profile::load(&homes.kite, &"far".parse().unwrap()).unwrap();

    assert!(homes.kite.skills_bridge().join("skills/tides/SKILL.md").exists());
    assert_eq!(
        homes.json(homes.kite.skills_config())["skills"]["tides"],
        json!({ "env": { "TIDE_ID": "tide-secret" } })
    );
    assert!(homes.may("discord:1", "skill:tides", At { agent: "sea", ..PRIVATE }));
    assert!(!homes.may("telegram:1", "skill:tides", PRIVATE));
    assert!(homes.try_plan().unwrap().changes_nothing());
}

#[test]
fn what_kite_has_stays_and_another_bot_gets_none_of_the_sources_people() {
    let homes = Homes::openclaw(json!({
        "agents": { "defaults": { "model": "xai/new" } },
        "env": { "XAI_API_KEY": "theirs" },
        "channels": {
            "telegram": { "botToken": "1:theirs", "dmPolicy": "open", "allowFrom": ["*", "1"] },
            "discord": { "token": "same", "allowFrom": ["1"] },
        },
    }));
    let settings = "// Mine.
        { models: { default: { provider: 'openai', model: 'old', api_key: '${XAI_API_KEY}' } } }";
    let channels = "{ channels: { telegram: { botToken: '1:mine' }, discord: { token: 'same' } } }";
    homes.write(".kite/kite.json", settings);
    homes.write(".kite/.env", "XAI_API_KEY=mine\n");
    homes.write(".kite/peers/discord-1/switches.json", r#"{"allow":["weather/forecast"]}"#);
    let file = homes.write(".kite/extensions/channels/clawdbot-bridge/config.json", channels);

    assert_has(&homes.import(), "Kite's `telegram` stays as it is");
    assert_eq!(fs::read_to_string(file).unwrap(), channels);
    assert_has(&fs::read_to_string(homes.kite.settings_file()).unwrap(), "// Mine.");
    let models = &homes.json(homes.kite.settings_file())["models"];
    assert_eq!([&models["default"]["api_key"], &models["xai/new"]["api_key"]], ["mine", "theirs"]);
    assert!(!homes.may("telegram:1", "talk", PRIVATE) && !homes.may("telegram:9", "talk", PRIVATE));
    assert!(homes.may("discord:1", "talk", PRIVATE));
    assert!(!homes.may("discord:1", "weather/forecast", PRIVATE));

    let revoked = homes.write(".kite/peers/discord-1-2/switches.json", "{}");
    homes.import();
    assert_eq!(fs::read_to_string(revoked).unwrap(), "{}");
    assert!(homes.try_plan().unwrap().changes_nothing());
}
