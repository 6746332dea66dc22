//! Restarts of every kind, while people keep writing.

use kite_harness::{assert_has, eventually};
use nix::sys::signal::Signal;

use crate::chat::{Chat, Person};
use crate::stage::Stage;

const BRIDGE: &str = "clawdbot-bridge";

#[derive(Debug, Clone, Copy)]
enum Restart {
    Whole,
    Bridge,
    KilledBridge,
    KilledKernel,
    KilledLauncher,
}

impl Restart {
    const ALL: [Self; 5] =
        [Self::Whole, Self::KilledBridge, Self::Bridge, Self::KilledKernel, Self::KilledLauncher];

    async fn perform(self, stage: &mut Stage) {
        let kite = &mut stage.kite;
        match self {
            Self::Whole => drop(kite.run(&["restart"]).await),
            Self::Bridge => drop(kite.run(&["restart", BRIDGE]).await),
            Self::KilledBridge => kite.kill_module(BRIDGE).await,
            Self::KilledKernel => kite.kill_module("kernel").await,
            Self::KilledLauncher => {
                kite.signal_launcher(Signal::SIGKILL).await;
                kite.start().await;
            }
        }
    }

    /// A kill between the platform taking a reply and Kite recording that may repeat the one reply.
    fn most_repeats(self) -> usize {
        usize::from(!matches!(self, Self::Whole | Self::Bridge))
    }
}

#[tokio::test]
async fn twenty_restarts_never_poll_twice_and_lose_no_message() {
    let mut stage = Stage::running_telegram().await;
    let [bot, _] = stage.bots();
    assert_has(&stage.kite.fail(&["start"]).await, "already running");

    for restart in Restart::ALL.into_iter().cycle().take(20) {
        let alice = stage.person(&bot, "member").await;
        let chat = bot.private(&alice);
        // The restart comes just as the first reply is taken, with the second on its way.
        chat.say(&alice, "first");
        chat.say(&alice, "second");
        chat.next().await;
        restart.perform(&mut stage).await;
        expect_all_answered(&stage, &chat, &alice, restart).await;
        assert_eq!(stage.telegram_bot.overlapping_polls(), 0, "{restart:?}");
    }
    stage.kite.stop().await;
    stage.telegram_bot.wait_until_not_polling().await;
}

async fn expect_all_answered(stage: &Stage, chat: &Chat, alice: &Person, restart: Restart) {
    chat.say(alice, "meanwhile");
    while chat.next().await.text != "echo: meanwhile" {}
    stage.kite.wait_until_idle().await;

    let sent = chat.transcript();
    let mut distinct = sent.clone();
    distinct.dedup();
    assert_eq!(distinct, ["echo: first", "echo: second", "echo: meanwhile"], "{restart:?}");
    assert!(sent.len() - distinct.len() <= restart.most_repeats(), "{restart:?}: {sent:?}");
}

#[tokio::test]
async fn a_saved_config_restarts_the_plugins_with_no_repeat_and_no_second_session() {
    let stage = Stage::running().await;
    let [telegram, discord] = stage.bots();
    let (alice, bob) =
        (stage.person(&telegram, "member").await, stage.person(&discord, "member").await);
    let chat = telegram.private(&alice);
    chat.say(&alice, "first");
    chat.say(&alice, "second");
    chat.next().await;

    let first_session = stage.discord_bot.identified_at();
    let mut channels = stage.both_channels();
    channels["discord"]["textChunkLimit"] = 300.into();
    stage.configure(channels);
    let is_new = || stage.discord_bot.identified_at() != first_session;
    eventually(async || is_new().then_some(()).ok_or("the first session")).await;
    stage.wait_until_connected().await;
    expect_all_answered(&stage, &chat, &alice, Restart::Bridge).await;
    assert!(discord.private(&bob).ask(&bob, &"word ".repeat(100)).await.len() <= 300);
    assert_eq!(stage.discord_bot.overlapping_sessions(), 0);
    assert_eq!(stage.telegram_bot.overlapping_polls(), 0);
}
