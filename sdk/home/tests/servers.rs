//! `mcpServers` in `kite.json`, as people paste it.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use kite_home::{FileError, Home, McpServers, McpTransport, Settings};

fn load(text: &str) -> (Result<Settings, FileError>, Result<McpServers, FileError>) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path());
    kite_home::replace(&home.settings_file(), text).unwrap();
    kite_home::replace(&home.env_file(), "SERVER_KEY=hunter22").unwrap();
    (Settings::load(&home), Settings::load_mcp_servers(&home))
}

#[test]
fn other_clients_spellings_are_taken_and_one_entry_cannot_spoil_the_rest() {
    let (settings, servers) = load(
        r#"{ "mcpServers": {
            "a": { "type": "stdio", "command": "x", "args": ["-p", 80], "env": { "K": "${SERVER_KEY}" } },
            "b": { "type": "streamable-http", "serverUrl": "https://b.test/mcp", "env": {} },
            "c": { "command": "${NEVER_SET}" },
            "d": { "command": "${NEVER_SET}", "disabled": true },
        } }"#,
    );
    let servers = servers.unwrap();
    assert!(settings.is_ok() && servers["b"].is_ok() && !servers.contains_key("d"));
    assert_eq!(servers["c"].as_ref().unwrap_err().line, Some(4));
    let server = servers["a"].as_ref().unwrap();
    let McpTransport::Stdio(program) = &server.transport else { panic!("{server:?}") };
    assert_eq!([&*program.args[1].0, &*program.env["K"].0], ["80", "hunter22"]);
    assert_eq!(server.substituted, [program.env["K"].clone()]);
    assert!(!format!("{server:?}").contains("hunter22"));
}

#[test]
fn each_mistake_gets_its_line_and_a_fix() {
    let block = |members: &str| format!("{{\"mcpServers\": {{\n{members}}}}}");
    let entry = |members: &str| format!("{{\"mcpServers\": {{\"a\": {{\n{members}}}}}}}");
    let cases = [
        ("{\n\"mcp_servers\": {}}".into(), "did you mean `mcpServers`?"),
        ("{\n\"mcp\": {\"servers\": {}}}".into(), "in the form \"mcpServers\""),
        ("{\"models\": {\n\"mcpServers\": {}}}".into(), "belongs at the top"),
        ("{\"limits\": {\n\"mcpServers\": {}}}".into(), "belongs at the top"),
        ("{\n\"mcpServers\": [{\"command\": \"x\"}]}".into(), "write it as"),
        (block("\"mcpServers\": {}"), "one level too many"),
        (block("\"command\": \"x\""), "belongs inside a named server"),
        (block("\"my files\": {}"), "letters and digits"),
        (block("\"a__b\": {}"), "a single `_`"),
        (block("\"a\": {}, \"A\": {}"), "rename one"),
        (block("\"a\": {}"), "give a `command` to run, or a `url`"),
        (entry("\"comand\": \"x\""), "did you mean `command`?"),
        (entry("\"timeout\": 5000"), "did you mean `timeout_seconds`?"),
        (entry("\"autoApprove\": []"), "belongs in switches.json"),
        (entry("\"command\": \"x\", \"args\": \"-y z\""), "a list in [ ]"),
        (entry("\"command\": \"x\", \"url\": \"http://a.test\""), "not both"),
        (entry("\"type\": \"sse\", \"url\": \"http://a.test\""), "streamable HTTP address"),
        (entry("\"url\": \"a.test/mcp\""), "must start with https://"),
    ];
    for (text, fix) in cases {
        let (settings, servers) = load(&text);
        let in_entry = |servers: McpServers| servers.into_values().find_map(Result::err);
        let error = settings.err().or(servers.map_or_else(Some, in_entry)).unwrap();
        assert!(error.line == Some(2) && error.message.contains(fix), "{text}\n{error}");
    }
}
