//! One channel's trouble is named, passes, and stays its own.

use kite_harness::{assert_has, host_of};
use kite_plugin_host::Dialect;
use kite_standins::{Discord, Fault};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;

use crate::parrot::Aviary;
use crate::servers::free_port;

#[tokio::test]
async fn a_plugin_that_throws_or_aborts_is_found_and_isolated() {
    let mut aviary = Aviary::new(&["parrot"]).await;
    aviary.configure(json!({ "parrot": {} }));
    aviary.stage.start().await;
    assert_eq!(aviary.node_processes(), 1);

    let processes = aviary.stage.kite.processes();
    for mischief in ["throw", "exit"] {
        aviary.tell_parrot(mischief).await;
        assert_eq!(aviary.tell_parrot("still here?").await, "echo: still here?");
    }
    aviary.expect_echo_on_telegram("and you?").await;
    assert_eq!(aviary.stage.kite.processes(), processes);

    aviary.tell_parrot("abort").await;
    aviary.stage.kite.wait_for_output("(@kite_bot) is degraded: the plugins' process ended").await;
    aviary.expect_echo_on_telegram("after one abort").await;
    aviary.wait_for_notes(|_, telegram| !telegram.contains("alone")).await;

    aviary.tell_parrot("abort").await;
    aviary
        .wait_for_notes(|parrot, telegram| parrot.contains("alone") && telegram.contains("alone"))
        .await;
    aviary.tell_parrot("abort").await;
    aviary
        .wait_for_notes(|parrot, telegram| {
            parrot.contains("isolated") && !telegram.contains("alone")
        })
        .await;

    aviary.bot.wait_until_polling().await;
    let starts =
        || aviary.bot.calls().all().iter().filter(|it| it.method == "deleteWebhook").count();
    let before = starts();
    aviary.tell_parrot("abort").await;
    aviary.expect_echo_on_telegram("undisturbed").await;
    assert!(before > 0 && starts() == before);
}

#[tokio::test]
async fn a_plugin_that_spins_holds_up_the_others_once() {
    let mut aviary = Aviary::new(&["parrot"]).await;
    aviary.configure(json!({ "parrot": {} }));
    aviary.stage.start().await;

    aviary.tell_parrot("spin").await;
    aviary.stage.kite.wait_for_output("the plugins' process froze").await;
    aviary.wait_for_notes(|parrot, _| parrot.contains("alone")).await;
    aviary.tell_parrot("spin").await;
    aviary.expect_echo_on_telegram("while it spins again").await;
}

#[tokio::test]
async fn a_poll_that_never_returns_shows_and_passes_while_an_idle_channel_is_left_alone() {
    let (mut aviary, discord) = tokio::join!(Aviary::new(&[]), Discord::start());
    let idle = discord.add_bot("idle");
    aviary.stage.kite.env.insert("DISCORD_API_URL".into(), discord.api_url());
    aviary.configure(json!({ "discord": { "token": idle.token(), "kite": { "isolate": true } } }));
    aviary.stage.start().await;
    assert_eq!(aviary.node_processes(), 2);
    let identified = idle.identified_at();

    aviary.bot.wait_until_polling().await;
    aviary.bot.fail(Fault::hang().on("getUpdates"));
    // The message ends the open poll, and the next one hangs.
    aviary.expect_echo_on_telegram("before").await;
    assert_has(&aviary.stage.kite.wait_for_output("(@kite_bot) is degraded").await, "timed out");
    aviary.expect_echo_on_telegram("after").await;
    aviary.stage.kite.wait_until_connected().await;

    assert_eq!(idle.identified_at(), identified);
    assert!(!aviary.stage.kite.output().contains("(@idle) is degraded"));
}

#[tokio::test]
async fn a_plugin_that_cannot_load_says_why_and_the_others_run() {
    let mut aviary = Aviary::new(&["broken"]).await;
    aviary.configure(json!({ "broken": {} }));
    aviary.stage.kite.start().await;

    let failed = aviary.stage.kite.wait_for_account("broken", "default", "failed").await;
    for part in [
        "broken 2.0.0 did not load",
        "later of openclaw/plugin-sdk/from-the-future",
        ">=2027.1.1",
        " add broken",
    ] {
        assert_has(failed["detail"].as_str().unwrap(), part);
    }
    aviary.expect_echo_on_telegram("hello").await;
}

#[tokio::test]
async fn an_old_plugin_gets_its_own_host_and_shows_as_degraded_while_it_dials_in_silence() {
    host_of(Dialect::Clawdbot).await;
    let (mut aviary, port) = (Aviary::new(&["heirloom"]).await, free_port());
    aviary.stage.configure(json!({ "heirloom": { "port": port } }));
    aviary.stage.kite.start().await;
    let kite = &aviary.stage.kite;
    assert_has(&kite.wait_for_output("heirloom/default is degraded").await, "ECONNREFUSED");
    assert!(kite.path("data/modules/clawdbot-bridge/clawdbot").exists());

    let platform = TcpListener::bind(("127.0.0.1", port)).await.unwrap();
    let mut lines = BufReader::new(platform.accept().await.unwrap().0).lines();
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "hello");
    kite.wait_until_connected().await;
}
