//! Allow-lists, owners and tool policy.

use kite_protocol::identity::Verdict;
use serde_json::json;

use crate::homes::{At, Homes, PRIVATE, assert_has, group};

#[test]
fn a_listed_sender_has_their_chats_and_no_others() {
    let homes = Homes::openclaw(json!({
        "accessGroups": { "choir": { "type": "message.senders", "members": { "telegram": ["2"] } } },
        "channels": { "telegram": {
            "allowFrom": ["tg:1", "@carol"], "groupAllowFrom": [1, "accessGroup:choir"],
            "groups": { "-10": { "tools": { "deny": ["group:runtime"] } }, "-20": { "groupPolicy": "open" } },
        } },
    }));
    assert_has(&homes.import(), "`@carol` is no sender's id");
    assert!(homes.may("telegram:1", "exec", PRIVATE));
    assert!(homes.may("telegram:1", "read", group("-10")));
    assert!(!homes.may("telegram:1", "exec", group("-10")));
    assert!(!homes.may("telegram:1", "talk", group("-30")));
    assert!(!homes.may("telegram:1", "talk", At { bot: "later", ..PRIVATE }));
    assert!(homes.may("telegram:2", "talk", group("-10")));
    assert!(!homes.may("telegram:2", "talk", PRIVATE));
    assert!(homes.may("telegram:9", "read", group("-20")));
    assert!(!homes.may("telegram:9", "exec", group("-20")));
    assert!(!homes.may("telegram:9", "talk", group("-10")));
}

#[test]
fn an_owner_stays_one_unless_that_would_open_more_groups() {
    let with_groups = |groups| {
        let homes = Homes::openclaw(json!({
            "commands": { "ownerAllowFrom": ["telegram:1"] },
            "tools": { "deny": ["exec"] },
            "channels": { "telegram": { "allowFrom": ["1", "2"], "groups": groups } },
        }));
        (homes.import(), homes)
    };
    let (_, homes) = with_groups(json!({ "*": {}, "-10": { "enabled": false } }));
    assert!(homes.role_of("telegram:1").is_owner() && !homes.role_of("telegram:2").is_owner());
    assert!(homes.may("telegram:1", "talk", group("-20")));
    assert!(!homes.may("telegram:1", "talk", group("-10")));
    assert!(homes.may("telegram:1", "read", PRIVATE) && !homes.may("telegram:1", "exec", PRIVATE));

    let (plan, homes) = with_groups(json!({ "-10": {} }));
    assert_has(&plan, "peers add telegram:1 --role owner");
    assert!(homes.may("telegram:1", "talk", group("-10")));
    assert!(!homes.may("telegram:1", "talk", group("-20")));
}

#[test]
fn clawdbots_paired_senders_and_discord_servers_come_along() {
    let homes = Homes::clawdbot(json!({ "channels": {
        "discord": {
            "dm": { "policy": "allowlist", "allowFrom": ["<@9007199254740993>"] },
            "guilds": { "10": { "channels": { "11": { "allow": true }, "12": { "allow": false }, "help": {} } } },
        },
        "slack": { "channels": { "C01": { "users": ["u01"] }, "*": {} } },
        "whatsapp": { "allowFrom": ["+1 555 0100"] },
    } }));
    homes.write(
        ".clawdbot/credentials/discord-allowFrom.json",
        r#"{"version":1,"allowFrom":["2"]}"#,
    );
    homes.import();
    let room = |id| At { space: Some("10"), ..group(id) };
    for account in ["discord:9007199254740993", "discord:2", "whatsapp:+15550100"] {
        assert!(homes.may(account, "talk", PRIVATE), "{account}");
    }
    assert!(homes.may("discord:9", "talk", room("11")) && !homes.may("discord:9", "talk", PRIVATE));
    assert!(!homes.may("discord:2", "talk", room("12")));
    assert!(!homes.may("discord:2", "talk", room("13")));
    assert!(!homes.may("discord:2", "talk", At { thread: Some("12"), ..room("11") }));
    assert!(homes.may("discord:2", "read", PRIVATE) && !homes.may("discord:2", "ls", PRIVATE));
    assert!(homes.may("slack:U01", "talk", group("C01")));
    assert!(!homes.may("slack:U02", "talk", group("C01")));
}

#[test]
fn a_limit_that_kite_cannot_set_withholds_the_tool() {
    let verdicts = |agent| {
        let homes = Homes::openclaw(json!({
            "agents": { "defaults": { "model": "openai/small" }, "entries": { "main": agent } },
            "channels": { "telegram": { "allowFrom": ["1"] } },
        }));
        homes.import();
        ["exec", "write", "web_fetch"].map(homes.judge("telegram:1", PRIVATE))
    };
    let (yes, ask, no) = (Verdict::Allow, Verdict::Ask, Verdict::Deny);
    assert_eq!(verdicts(json!({})), [yes, yes, yes]);
    assert_eq!(verdicts(json!({ "sandbox": { "mode": "non-main" } })), [no, yes, no]);
    assert_eq!(
        verdicts(json!({ "sandbox": { "mode": "all", "workspaceAccess": "ro" } })),
        [no, no, no]
    );
    let with = |tools| verdicts(json!({ "tools": tools }));
    assert_eq!(with(json!({ "exec": { "mode": "ask" } })), [ask, yes, yes]);
    assert_eq!(with(json!({ "exec": { "security": "allowlist", "ask": "off" } })), [no, yes, yes]);
    assert_eq!(with(json!({ "profile": "minimal", "alsoAllow": ["web_fetch"] })), [no, no, yes]);
    let by_provider = json!({ "OpenAI": { "deny": ["write"] }, "xai": { "deny": ["*"] } });
    assert_eq!(with(json!({ "byProvider": by_provider })), [yes, no, yes]);
    assert_eq!(with(json!({ "deny": ["${UNSET}"] })), [no, no, no]);
}

#[test]
fn an_account_keeps_its_agent_and_a_chat_that_had_another_is_closed() {
    let homes = Homes::openclaw(json!({
        "agents": { "entries": { "home": {}, "work": { "tools": { "profile": "messaging" } } } },
        "bindings": [
            { "agentId": "work", "match": { "channel": "telegram", "peer": { "kind": "direct", "id": "2" } } },
            { "agentId": "home", "match": { "channel": "telegram" } },
            { "agentId": "work", "match": { "channel": "telegram", "accountId": "Office" } },
        ],
        "channels": { "telegram": {
            "botToken": "1:a", "allowFrom": ["1", "2"],
            "accounts": { "Office": { "botToken": "2:b" }, "spare": { "botToken": "3:c" } },
        } },
    }));
    assert_has(&homes.import(), "spare: no binding gives it an agent");
    let accounts = &homes.channels()["telegram"]["accounts"];
    assert_eq!(accounts["default"], json!({ "kite": { "agent": "home" } }));
    assert_eq!(accounts["office"], json!({ "botToken": "2:b", "kite": { "agent": "work" } }));
    assert_eq!(accounts["spare"]["enabled"], false);
    let at = |bot, agent| At { bot, agent, ..PRIVATE };
    assert!(homes.may("telegram:1", "read", at("default", "home")));
    assert!(homes.may("telegram:1", "message", at("office", "work")));
    assert!(!homes.may("telegram:1", "read", at("office", "work")));
    assert!(!homes.may("telegram:2", "talk", at("default", "home")));
    assert!(!homes.may("telegram:1", "talk", at("spare", "main")));
}
