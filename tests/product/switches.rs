//! switches.json, as people edit it.

use kite_harness::{Channel, Kite, assert_has};

#[tokio::test]
async fn why_names_the_line_that_decides() {
    let kite = Kite::new().await;
    kite.add_peer("sms:1", "bob", "member").await;
    assert_has(
        &kite.run(&["why", "talk", "--as", "bob"]).await,
        "my kite/switches.json:9: a switch allows",
    );

    kite.write(
        "agents/main/switches.json",
        "{\n  \"rules\": [\n    {\"chat\": \"group:-5\",\n \"deny\": [\"talk\"]}]}",
    );
    assert!(kite.run(&["why", "talk", "--as", "bob"]).await.starts_with("allow"));
    let in_group = kite.run(&["why", "talk", "--as", "bob", "--group", "-5"]).await;
    assert!(in_group.starts_with("deny"));
    assert_has(&in_group, "agents/main/switches.json:4");
}

#[tokio::test]
async fn a_mistake_changes_nothing_while_kite_runs_and_denies_all_at_start() {
    let mut kite = Kite::new().await;
    kite.add_peer("sms:1", "alice", "owner").await;
    kite.add_peer("sms:2", "bob", "member").await;
    kite.write("peers/bob/switches.json", r#"{"deny":["talk"]}"#);
    kite.start().await;
    let sms = Channel::open(&kite, "sms").await;

    kite.write("peers/bob/switches.json", "{\n  \"denny\": [\"exec\"]\n}");
    let complaint = "bob/switches.json:2: unknown key `denny`; did you mean `deny`?";
    sms.told("1", complaint).await;
    kite.wait_for_output(complaint).await;
    assert_has(&sms.ask("2", "hi").await, "not allowed");

    kite.run(&["restart"]).await;
    let sms = Channel::open(&kite, "sms").await;
    sms.told("1", "all that this file governs is denied").await;
    assert_has(&sms.ask("2", "hi").await, "I cannot answer just now");
    assert_has(&kite.run(&["status"]).await, complaint);
    assert_eq!(sms.ask("1", "hi").await, "echo: hi");

    kite.write(
        "peers/bob/switches.json",
        "\u{feff}{ // mended\r\n  \"deny\": [\"exec\",],\r\n}\r\n",
    );
    assert_eq!(sms.ask("2", "hi").await, "echo: hi");
}

#[tokio::test]
async fn misplaced_keys_and_names_that_match_nothing_are_pointed_out() {
    let kite = Kite::running().await;
    for (file, text, complaint) in [
        (
            "channels/sms/switches.json",
            r#"{"role":"member","allow":["talk"]}"#,
            "`role`; it belongs",
        ),
        ("channels/a/switches.json", r#"{"allow":["tlak"]}"#, "did you mean `talk`?"),
        (
            "channels/b/switches.json",
            r#"{"rules":[{"role":"membr","deny":["talk"]}]}"#,
            "did you mean `member`?",
        ),
        ("kite.json", r#"{"model":{}}"#, "kite.json:1: unknown key `model`"),
        (
            "agents/main/profile.md",
            "---\nowner: alice\n---",
            "profile.md:2: unknown key `owner`; did you mean `owners`?",
        ),
    ] {
        kite.write(file, text);
        assert_has(&kite.run(&["status"]).await, complaint);
    }
    assert!(kite.run(&["why", "talk", "--as", "sms:7"]).await.starts_with("deny"));
    assert_eq!(kite.chat("hi").await, "echo: hi\n");
}

#[tokio::test]
async fn allow_here_opens_one_group_and_keeps_the_files_comments() {
    let kite = Kite::running().await;
    kite.add_peer("sms:1", "alice", "owner").await;
    kite.write("channels/sms/switches.json", "// mine\n{}\n");
    let sms = Channel::open(&kite, "sms").await;

    assert_has(&sms.ask_in("open", "1", "/allow here").await, "may now talk");
    assert_has(&sms.ask_in("open", "2", "@hello").await, "hello");
    assert_has(&sms.ask_in("open", "2", "/allow here").await, "Only an owner");
    assert_has(&sms.ask("2", "and here?").await, "pairing code");
    assert!(
        kite.run(&["why", "talk", "--as", "sms:2", "--group", "other"]).await.starts_with("deny")
    );
    assert!(kite.read("channels/sms/switches.json").starts_with("// mine\n"));
}
