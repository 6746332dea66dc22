//! Passes on what a Node process says, to the kernel and to the rest of the bridge.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::{Arc, OnceLock};

use kite_plugin_host::Secrets;
use kite_protocol::channel::MessageReceived;
use kite_protocol::media::MAX_FILE_BYTES;
use kite_sdk::{Client, Router};
use tokio::sync::mpsc;

use crate::account::Account;
use crate::attachments::with_attachments;
use crate::bridge::News;
use crate::inbound;
use crate::outbound::Outbound;
use crate::webhooks::Webhooks;
use crate::wire::{AccountRef, Allowance, Answered, Inbound, LinkChanged, RoutesChanged};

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
    pub fn router(
        &self,
        accounts: &Accounts,
        secrets: &Secrets,
        node: Arc<OnceLock<Client>>,
    ) -> Router {
        let (kernel, known, secrets) = (self.kernel.clone(), accounts.clone(), secrets.clone());
        let receive = move |mut heard: Inbound, _| {
            let (files, press_id) = (std::mem::take(&mut heard.attachments), heard.press_id.take());
            let message = translate(&known, heard).map(|it| with_attachments(it, files, &secrets));
            let kernel = kernel.clone();
            async move {
                if let Some(message) = message {
                    inbound::publish(&kernel, &message, press_id.as_deref()).await;
                }
                Ok(())
            }
        };
        let (kernel, known) = (self.kernel.clone(), accounts.clone());
        let allowance = move |Allowance(heard), _| {
            let (kernel, message) = (kernel.clone(), translate(&known, heard));
            async move {
                let Some(message) = message else { return Ok(None) };
                Ok(inbound::is_admitted(&kernel, message).await.then_some(MAX_FILE_BYTES))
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
        Router::new().method(receive).method(allowance).method(answered).method(link).method(routes)
    }
}

fn translate(accounts: &Accounts, heard: Inbound) -> Option<MessageReceived> {
    let Some(account) = accounts.get(&heard.to) else {
        tracing::warn!("dropped a message to {}, which is no account in config.json", heard.to);
        return None;
    };
    inbound::translate(heard, &account.plan, account.bot().as_deref())
}
