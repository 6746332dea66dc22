//! What a channel does besides sending: its plugin's actions, and the typing sign.

use kite_protocol::action::{Abilities, Act, GetAbilities};
use kite_protocol::channel::{Chat, Route, Typing};
use kite_protocol::{ChannelId, PlatformId, RpcError};
use kite_sdk::Router;
use serde_json::Value;

use crate::outbound::Outbound;
use crate::platform::takes_uploads;
use crate::wire::{AccountRef, AskAbilities, Place, RunAction, ShowTyping};

impl Outbound {
    /// What the kernel asks of a channel.
    pub fn router(self) -> Router {
        let [sending, asked, acting, typing] = std::array::from_fn(|_| self.clone());
        Router::new()
            .method(move |reply, _| sending.clone().send(reply))
            .method(move |question, _| asked.clone().abilities(question))
            .method(move |act, _| acting.clone().act(act))
            .event(move |sign, _| typing.show_typing(sign))
    }

    async fn abilities(self, asked: GetAbilities) -> Result<Abilities, RpcError> {
        let of = account(asked.channel, asked.account);
        let mut can = self.route(&of).await?.node.call(&AskAbilities(of.clone())).await?;
        can.files &= takes_uploads(&of.channel);
        can.actions.retain(|action| works_in_kite(&of.channel, action));
        Ok(can)
    }

    async fn act(self, act: Act) -> Result<Value, RpcError> {
        let Act { channel, account: named, action, params, chat, sender, is_owner, folder } = act;
        let of = account(channel, named);
        let route = self.route(&of).await?;
        let space = chat.as_ref().and_then(|chat| chat.space.clone());
        let place = chat.map(|chat| place(of.clone(), chat));
        let request = RunAction { of, action, params, place, space, sender, is_owner, folder };
        match route.node.call(&request).await? {
            Ok(result) => Ok(route.secrets.mask(&result).into()),
            Err(failure) => Err(RpcError::failed(route.secrets.mask(&failure.message))),
        }
    }

    /// Waits for nothing: a sign that came late would be false.
    fn show_typing(&self, Typing { route, active, .. }: Typing) {
        let Route { channel, account, chat } = route;
        let of = AccountRef { channel, account };
        if let Some(route) = self.route_if_ready(&of) {
            let _ = route.node.notify(&ShowTyping { place: place(of, chat), active });
        }
    }
}

fn works_in_kite(channel: &ChannelId, action: &str) -> bool {
    match (channel.as_str(), action) {
        // It would save the file where no tool can read it.
        (_, "download-file") => false,
        // The plugin reads from its own record of everyone's messages, which Kite does not keep.
        ("telegram", "read") => false,
        _ => true,
    }
}

fn account(channel: ChannelId, account: Option<PlatformId>) -> AccountRef {
    AccountRef { channel, account: account.unwrap_or_else(PlatformId::default_account) }
}

fn place(from: AccountRef, chat: Chat) -> Place {
    let (direct, Chat { id, address, thread, .. }) = (!chat.is_group(), chat);
    Place { from, direct, chat: id, address, thread }
}
