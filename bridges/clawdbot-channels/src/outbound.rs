//! Sends the kernel's replies, one part for each call.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use kite_plugin_host::Secrets;
use kite_protocol::RpcError;
use kite_protocol::channel::{ChatType, Deliver, Delivered, Retry};
use kite_sdk::Client;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::board::Board;
use crate::config::AccountPlan;
use crate::parts::parts;
use crate::platform::{Platform, replies_open_threads};
use crate::split::Limit;
use crate::wire::{AccountRef, Failure, Offer, Place, SendPart};

/// How long a reply waits for its plugin to load before it goes back to the kernel.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// Telegram's plugin holds a send for up to a second, to keep to the chat's pace.
const LAST_SENDS_TIME: Duration = Duration::from_millis(1500);

/// The account, the reply's id, and how many of its parts were sent before.
type Part = (AccountRef, String, u32);
type Attempt = Shared<BoxFuture<'static, Result<Delivered, RpcError>>>;

#[derive(Clone)]
pub struct Outbound {
    board: Board,
    routes: watch::Sender<BTreeMap<AccountRef, Route>>,
    /// A plugin cannot take a send back, so when the kernel times out or restarts and asks again,
    /// it joins the attempt that is under way.
    attempts: Arc<Mutex<HashMap<Part, Attempt>>>,
}

#[derive(Clone)]
pub struct Route {
    pub node: Client,
    part_limit: Limit,
    pub secrets: Secrets,
}

impl Outbound {
    pub fn new(board: Board) -> Self {
        Self { board, routes: watch::Sender::default(), attempts: Arc::default() }
    }

    pub fn connect(&self, account: &AccountPlan, offer: &Offer, node: Client, secrets: Secrets) {
        let route = Route { node, part_limit: account.part_limit(offer), secrets };
        self.routes.send_modify(|routes| drop(routes.insert(account.id.clone(), route)));
    }

    /// Starts no more sends for these accounts, and gives those under way a moment to end: one
    /// that was cut off would be made again.
    pub async fn disconnect(&self, accounts: impl Iterator<Item = &AccountRef>) {
        let accounts: Vec<_> = accounts.collect();
        self.routes.send_modify(|routes| routes.retain(|id, _| !accounts.contains(&id)));
        let under_way: Vec<_> = (self.attempts.lock().iter())
            .filter(|((from, ..), _)| accounts.contains(&from))
            .map(|(_, attempt)| attempt.clone())
            .collect();
        let _ = timeout(LAST_SENDS_TIME, join_all(under_way)).await;
    }

    pub async fn send(self, reply: Deliver) -> Result<Delivered, RpcError> {
        let from = AccountRef { channel: reply.channel.clone(), account: reply.account.clone() };
        if Platform::of(&from.channel) == Platform::Other {
            // A plugin may send on a connection of its own, which on IRC would take the bot's nick.
            let _ = timeout(LONGEST_WAIT, self.board.until_settled(&from)).await;
        }
        let route = self.route(&from).await?;
        let key = (from.clone(), reply.id.clone(), reply.parts_sent);
        let attempt = (self.attempts.lock().entry(key.clone()))
            .or_insert_with(|| route.send_next_part(from, reply).boxed().shared())
            .clone();

        let outcome = attempt.await;
        self.attempts.lock().remove(&key);
        outcome
    }

    pub fn route_if_ready(&self, id: &AccountRef) -> Option<Route> {
        self.routes.borrow().get(id).cloned()
    }

    pub async fn route(&self, id: &AccountRef) -> Result<Route, RpcError> {
        if self.board.status(id).is_none() {
            return Err(Retry::NEVER.because(format!("config.json has no account {id}")));
        }
        let mut routes = self.routes.subscribe();
        let ready = timeout(LONGEST_WAIT, routes.wait_for(|routes| routes.contains_key(id))).await;
        ready.ok().and_then(|routes| routes.ok()?.get(id).cloned()).ok_or_else(|| {
            let detail = self.board.status(id).and_then(|status| status.detail);
            let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
            Retry::LATER.because(format!("{id} is not running{detail}"))
        })
    }
}

impl Route {
    async fn send_next_part(self, from: AccountRef, reply: Deliver) -> Result<Delivered, RpcError> {
        let mut unsent = parts(&reply, self.part_limit).into_iter().skip(reply.parts_sent as usize);
        let Some(part) = unsent.next() else { return Ok(Delivered::default()) };

        let Deliver { to: chat, address, thread, reply_to, answers, .. } = reply;
        let is_unwanted =
            replies_open_threads(&from.channel) && (reply_to == answers || thread.is_some());
        let reply_to = reply_to.filter(|_| reply.parts_sent == 0 && !is_unwanted);
        let place =
            Place { from, direct: reply.chat_type == ChatType::Direct, chat, address, thread };
        let part = SendPart { place, part, reply_to, answers };
        match self.node.call(&part).await {
            Ok(Ok(sent)) => Ok(Delivered { message_id: sent.message_id, more: unsent.len() > 0 }),
            Ok(Err(failure)) => {
                let message = self.secrets.mask(&failure.message);
                Err(Failure { message, ..failure }.into_send_error())
            }
            Err(error) => Err(Retry::LATER.because(format!("the plugins' process: {error}"))),
        }
    }
}
