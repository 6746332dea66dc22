//! The REST routes.

use serde_json::{Value, json};

use super::bot::BotState;
use super::commands::checked_command;
use super::refusal::{Answer, Refusal};
use super::{Channel, User};
use crate::params::Params;

const MESSAGE_CONTENT_FLAG: u64 = 1 << 19;

impl BotState {
    pub fn call(&mut self, verb: &str, path: &[&str], params: &Params) -> Answer {
        match (verb, path) {
            ("GET", ["gateway", "bot"]) => Ok(json!({
                "url": self.gateway_url(),
                "shards": 1,
                "session_start_limit": {
                    "total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1,
                },
            })),
            ("GET", ["oauth2", "applications", "@me"] | ["applications", "@me"]) => {
                Ok(self.application())
            }
            ("GET", ["applications", _, "commands"]) => Ok(self.commands.clone().into()),
            ("PUT", ["applications", _, "commands"]) => {
                let list = params.fields.as_array().ok_or_else(|| Refusal::status(400))?;
                self.commands = list.iter().map(checked_command).collect::<Answer<_>>()?;
                Ok(self.commands.clone().into())
            }
            ("POST", ["applications", _, "commands"]) => {
                let command = checked_command(&params.fields)?;
                self.commands.retain(|other| other["name"] != command["name"]);
                self.commands.push(command.clone());
                Ok(command)
            }
            ("DELETE", ["applications", _, "commands", id]) => {
                self.commands.retain(|command| command["id"] != *id);
                Ok(Value::Null)
            }
            ("GET", ["users", "@me"]) => Ok(self.user.to_json()),
            ("GET", ["users", "@me", "guilds"]) => {
                Ok(self.guilds.iter().map(|id| self.guild(*id)).collect())
            }
            ("POST", ["users", "@me", "channels"]) => {
                let user = self.known_user(params.text("recipient_id").unwrap_or_default())?;
                let channel = self.dm(&user);
                self.meet(&channel, &user);
                Ok(self.channels[&channel.id].info.clone())
            }
            ("GET", ["users", id]) => Ok(self.known_user(id)?.to_json()),
            ("GET", ["guilds", id]) => self.known_guild(id),
            ("GET", ["guilds", id, list @ ("channels" | "roles")]) => {
                Ok(self.known_guild(id)?[list].take())
            }
            ("GET", ["guilds", id, "members", user]) => {
                self.known_guild(id)?;
                Ok(self.known_user(user)?.to_member())
            }
            (_, ["channels", id, rest @ ..]) => {
                let state = self.channels.get(&parse_id(id)?);
                let state = state.ok_or_else(|| Refusal::new(404, 10003, "Unknown Channel"))?;
                self.call_in_channel(verb, &state.place.clone(), rest, params)
            }
            ("POST", ["interactions", _, token, "callback"]) => self.acknowledge(token, params),
            ("POST", ["webhooks", _, token]) => self.follow_up(token, params),
            ("PATCH", ["webhooks", _, token, "messages", "@original"]) => {
                self.write_original(token, params)
            }
            ("DELETE", ["webhooks", _, token, "messages", "@original"]) => {
                self.acknowledged(token).map(|_| Value::Null)
            }
            _ => Err(Refusal::status(404)),
        }
    }

    fn call_in_channel(
        &mut self,
        verb: &str,
        channel: &Channel,
        path: &[&str],
        params: &Params,
    ) -> Answer {
        match (verb, path) {
            ("GET", []) => Ok(self.channels[&channel.id].info.clone()),
            ("POST", ["typing"]) => Ok(Value::Null),
            ("POST", ["messages"]) => self.send(channel, params),
            ("GET", ["messages"]) => Ok(self.history(channel, params)),
            ("GET", ["messages", id]) => {
                let message = self.message(channel, parse_id(id)?)?.clone();
                Ok(self.fetched(channel, &message))
            }
            ("PATCH", ["messages", id]) => self.edit(channel, parse_id(id)?, params),
            ("DELETE", ["messages", id]) => {
                let id = parse_id(id)?;
                self.message(channel, id)?;
                self.channels.entry(channel.id).and_modify(|it| drop(it.messages.remove(&id)));
                Ok(Value::Null)
            }
            ("PUT" | "DELETE", ["messages", id, "reactions", emoji, "@me"]) => {
                self.react(channel, parse_id(id)?, emoji, verb == "PUT")
            }
            ("PUT" | "DELETE", ["pins", id] | ["messages", "pins", id]) => {
                self.pin(channel, parse_id(id)?, verb == "PUT")
            }
            ("GET", ["pins"]) => Ok(self.pins(channel)),
            ("POST", ["threads"]) => self.open_thread(channel, None, params),
            ("POST", ["messages", id, "threads"]) => {
                self.open_thread(channel, Some(parse_id(id)?), params)
            }
            _ => Err(Refusal::status(404)),
        }
    }

    /// A page of the messages next to `after` or `before`, newest first.
    fn history(&self, channel: &Channel, params: &Params) -> Value {
        let number = |name| params.json(name).as_u64();
        let limit = number("limit").unwrap_or(50).min(100) as usize;
        let messages = &self.channels[&channel.id].messages;
        let mut page: Vec<_> = match number("after") {
            Some(after) => messages.range(after.saturating_add(1)..).take(limit).collect(),
            None => {
                messages.range(..number("before").unwrap_or(u64::MAX)).rev().take(limit).collect()
            }
        };
        page.sort_by_key(|(id, _)| std::cmp::Reverse(**id));
        page.into_iter().map(|(_, message)| self.fetched(channel, message)).collect()
    }

    fn fetched(&self, channel: &Channel, message: &Value) -> Value {
        let is_readable = self.message_content || channel.guild.is_none();
        if is_readable { message.clone() } else { self.without_intent(message) }
    }

    pub fn gateway_url(&self) -> String {
        self.gateway_url.clone()
    }

    pub fn application(&self) -> Value {
        json!({
            "id": self.user.id.to_string(),
            "name": self.user.name,
            "bot": self.user.to_json(),
            "bot_public": true,
            "flags": if self.message_content { MESSAGE_CONTENT_FLAG } else { 0 },
        })
    }

    fn known_user(&self, id: &str) -> Answer<User> {
        let user = self.users.get(&parse_id(id)?).cloned();
        user.ok_or_else(|| Refusal::new(404, 10013, "Unknown User"))
    }

    fn known_guild(&self, id: &str) -> Answer {
        let guild = self.guilds.get(&parse_id(id)?).map(|id| self.guild(*id));
        guild.ok_or_else(|| Refusal::new(404, 10004, "Unknown Guild"))
    }
}

fn parse_id(id: &str) -> Answer<u64> {
    let message = || format!("Value \"{id}\" is not snowflake.");
    id.parse().map_err(|_| Refusal::invalid("id", "NUMBER_TYPE_COERCE", &message()))
}
