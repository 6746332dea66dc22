//! The hosts' files.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use crate::homes::{Homes, PRIVATE, assert_has};

#[test]
fn includes_variables_and_references_are_followed() {
    let mut homes = Homes::openclaw(
        "// JSON5
        { env: { vars: { FRIEND: '1', HOST: 'inline' } },
          channels: { $include: ['a.json5', 'b.json5'] },
          secrets: { providers: { vault: { source: 'file', path: '~/.openclaw/vault.json' } } }, }",
    );
    homes.write(
        ".openclaw/a.json5",
        "{ telegram: { allowFrom: ['${FRIEND}'], tokenFile: 'token', name: '$${PLAIN} ${low}' } }",
    );
    homes.write(
        ".openclaw/b.json5",
        "{ telegram: { allowFrom: [2] }, discord: {},
           irc: { host: '${HOST}', nickserv: { password: '$NICK' },
                  password: { source: 'file', provider: 'vault', id: '/irc' } } }",
    );
    homes.write(".openclaw/token", "1:telegram\n");
    homes.write(".openclaw/vault.json", r#"{"irc":"it's a \\ secret"}"#);
    homes.write(
        ".openclaw/.env",
        "# a=b\r\nexport HOST=\"irc.test\"\r\nNICK = pa$s word # why\r\nDISCORD_BOT_TOKEN=old",
    );
    homes.environment.insert("DISCORD_BOT_TOKEN".into(), "discord-token".into());

    let plan = homes.import();
    let expected = json!({
        "telegram": { "botToken": "1:telegram", "name": "${PLAIN} ${low}" },
        "discord": { "token": "discord-token" },
        "irc": { "host": "irc.test", "password": r"it's a \ secret", "nickserv": { "password": "pa$s word" } },
    });
    assert_eq!(homes.channels(), expected);
    assert!(homes.may("telegram:1", "talk", PRIVATE) && homes.may("telegram:2", "talk", PRIVATE));
    let shown = plan + &fs::read_to_string(homes.kite.channel_config()).unwrap();
    for secret in ["1:telegram", "discord-token", "irc.test", "a \\", "pa$s"] {
        assert!(!shown.contains(secret), "{secret} in {shown}");
    }
}

#[test]
fn a_secret_from_a_command_is_asked_for() {
    let token = json!({ "source": "exec", "provider": "vault", "id": "bots/telegram" });
    let homes = Homes::openclaw(json!({ "channels": { "telegram": { "botToken": token } } }));
    assert_has(&homes.import(), "set BOTS_TELEGRAM in");
    assert_has(&fs::read_to_string(homes.kite.channel_config()).unwrap(), "${BOTS_TELEGRAM}");
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    let cases = [
        ("{ tools: { deny: 'exec' } }", "`tools.deny`: expected a list"),
        ("{ tools: { profile: 'codin' } }", "did you mean `coding`?"),
        ("{ tools: { toolsBySender: { '*': { denny: [] } } } }", "did you mean `deny`?"),
        ("{\n tools: { deny: ['exec' }", "line 2"),
        ("{ $include: 'openclaw.json' }", "in a circle"),
        ("{ $include: '../outside.json' }", "outside the config's folder"),
        ("{ $include: 'gone.json' }", "cannot include gone.json"),
        ("{ channels: { slack: { enabled: 'false' } } }", "`channels.slack.enabled`"),
        ("{ routing: {} }", "openclaw doctor --fix"),
        ("[]", "one object"),
    ];
    for (config, cause) in cases {
        let homes = Homes::openclaw(config);
        homes.write("outside.json", "{}");
        assert_has(&format!("{:#}", homes.try_plan().err().unwrap()), cause);
    }
    assert_has(&Homes::new().try_plan().err().unwrap().to_string(), ".clawdbot; name the folder");
}

#[test]
fn the_hosts_own_variables_say_where_the_home_is() {
    let mut homes = Homes::openclaw("{}");
    homes.write("state/clawdbot.json", "{}");
    homes.environment.insert("CLAWDBOT_STATE_DIR".into(), "~/state".into());
    assert_has(&homes.import(), "state/clawdbot.json");
}

#[test]
fn a_database_in_use_is_read_with_its_log_and_left_untouched() {
    let homes = Homes::openclaw(json!({
        "agents": { "defaults": { "model": "anthropic/big" } },
        "channels": { "telegram": { "botToken": { "source": "store", "id": "BOT" } } },
    }));
    homes.write(".openclaw/credentials/telegram-allowFrom.json", r#"{"allowFrom":["3"]}"#);
    let file = homes.write(".openclaw/state/openclaw.sqlite", "");
    let gateway = Connection::open(&file).unwrap();
    let rows = r#"
        PRAGMA journal_mode = WAL;
        CREATE TABLE channel_pairing_allow_entries (channel_key, account_id, entry);
        INSERT INTO channel_pairing_allow_entries
            VALUES ('telegram', 'default', '1'), ('telegram', 'other', '2');
        CREATE TABLE secret_store_entries (scope_kind, name, value, deleted_at_ms);
        INSERT INTO secret_store_entries VALUES ('team', 'BOT', '1:stored', NULL);
        CREATE TABLE exec_approvals_config (raw_json);
        INSERT INTO exec_approvals_config VALUES ('{"defaults":{"security":"deny"}}');
        CREATE TABLE config_machine_state (state_key, value_json);
        INSERT INTO config_machine_state VALUES
            ('authProfiles.store',
             '{"profiles":{"a":{"type":"api_key","provider":"anthropic","key":"sk-1"}}}'),
            ('plugins.installedIndex',
             '{"index":{"installRecords":{"notes":{"source":"npm","spec":"@a/notes@1.0.0"}}}}');
    "#;
    gateway.execute_batch(rows).unwrap();
    let files = || {
        let entries = fs::read_dir(file.parent().unwrap()).unwrap().map(|it| it.unwrap().path());
        entries
            .map(|path| (path.metadata().unwrap().modified().unwrap(), fs::read(path).unwrap()))
            .collect::<Vec<_>>()
    };
    let before = files();

    assert_has(&homes.import(), "from npm\n  @a/notes\n");
    assert!(before.len() == 3 && files() == before);
    assert_eq!(homes.peers.borrow().len(), 1);
    assert!(homes.may("telegram:1", "read", PRIVATE) && !homes.may("telegram:1", "exec", PRIVATE));
    assert_eq!(homes.channels()["telegram"]["botToken"], "1:stored");
    assert_eq!(homes.json(homes.kite.settings_file())["models"]["default"]["api_key"], "sk-1");
}
