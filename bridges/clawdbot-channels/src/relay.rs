//! Passes on what a Node process says, to the kernel and to the rest of the bridge.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::{Arc, OnceLock};

use kite_protocol::channel::MessageReceived;
use kite_sdk::{Client, Router};
use tokio::sync::mpsc;

use crate::account::Account;
use crate::bridge::News;
use crate::inbound;
use crate::outbound::Outbound;
use crate::webhooks::Webhooks;
use crate::wire::{AccountRef, Answered, Inbound, LinkChanged, RoutesChanged};

pub type Accounts = Arc<BTreeMap<AccountRef, Account>>;

#[derive(Clone)]
pub struct Relay {
    pub kernel: Client,
    pub outbound: Outbound,
    pub webhooks: Webhooks,
    pub bridge: mpsc::UnboundedSender<News>,
}

impl Relay {
    /// `node` is set as soon as the process that this router answers exists.
    pub fn router(&self, accounts: &Accounts, node: Arc<OnceLock<Client>>) -> Router {
        let (kernel, known) = (self.kernel.clone(), accounts.clone());
        let receive = move |heard: Inbound, _| {
            let (kernel, message) = (kernel.clone(), translate(&known, heard));
            async move {
                if let Some(message) = message {
                    inbound::publish(&kernel, &message).await;
                }
                Ok(())
            }
        };
        let (kernel, known) = (self.kernel.clone(), accounts.clone());
        let answered = move |Answered(heard), _| {
            let (kernel, message) = (kernel.clone(), translate(&known, heard));
            async move {
                if let Some(message) = message {
                    inbound::answered(&kernel, message).await;
                }
                Ok(())
            }
        };
        let known = accounts.clone();
        let link = move |LinkChanged { of, link }, _| {
            if let Some(account) = known.get(&of) {
                account.link.send_replace(link);
            }
            ready(Ok(()))
        };
        let webhooks = self.webhooks.clone();
        let routes = move |RoutesChanged { channel, routes }, _| {
            if let Some(node) = node.get() {
                webhooks.set(channel, routes, node.clone());
            }
            ready(Ok(()))
        };
        Router::new().method(receive).method(answered).method(link).method(routes)
    }
}

fn translate(accounts: &Accounts, heard: Inbound) -> Option<MessageReceived> {
    let Some(account) = accounts.get(&heard.to) else {
        tracing::warn!("dropped a message to {}, which is no account in config.json", heard.to);
        return None;
    };
    inbound::translate(heard, &account.plan, account.bot().as_deref())
}
