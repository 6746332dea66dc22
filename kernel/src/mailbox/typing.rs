//! Tells a channel when to show that an answer is on its way.

use std::convert::Infallible;
use std::time::Duration;

use kite_protocol::channel::Typing;
use kite_protocol::rpc::to_raw;
use kite_protocol::session::Turn;
use kite_protocol::{Event, ModuleId};
use kite_store::Lane;
use tokio::time::sleep;

use crate::bus::Bus;

/// An answer that comes sooner needs no sign.
const SLOW: Duration = Duration::from_millis(1500);
/// Telegram's sign lasts five seconds.
const PERIOD: Duration = Duration::from_secs(4);

/// Keeps the sign up until it is dropped. Nobody waits on a spawned session, so that gets none.
pub async fn keep_typing(bus: &Bus, lane: &Lane, turn: &Turn) -> Infallible {
    if *lane == Lane::of_spawned(&turn.session_id) {
        return std::future::pending().await;
    }
    sleep(SLOW).await;
    let sign = Sign { bus, turn };
    loop {
        sign.show(true);
        sleep(PERIOD).await;
    }
}

struct Sign<'a> {
    bus: &'a Bus,
    turn: &'a Turn,
}

impl Sign<'_> {
    fn show(&self, active: bool) {
        let message = &self.turn.message;
        let typing = Typing { route: message.route(), answers: message.message_id.clone(), active };
        self.bus.announce(&ModuleId::kernel(), None, Typing::NAME, &to_raw(&typing));
    }
}

impl Drop for Sign<'_> {
    fn drop(&mut self) {
        self.show(false);
    }
}
