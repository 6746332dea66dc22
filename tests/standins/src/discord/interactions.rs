//! Slash commands and buttons, and a bot's answers to them.

use serde_json::{Value, json};

use super::bot::BotState;
use super::channel::PERMISSIONS;
use super::commands::filled_options;
use super::refusal::{Answer, Refusal};
use super::sessions::intent;
use super::{Channel, Sent, User, snowflake};
use crate::params::Params;

const COMMAND: u8 = 2;
const COMPONENT: u8 = 3;
const REPLY_WITH_MESSAGE: u64 = 4;
const UPDATE_MESSAGE: u64 = 7;
const EPHEMERAL: u64 = 1 << 6;

pub(super) struct Interaction {
    channel: Channel,
    acknowledged: bool,
    is_ephemeral: bool,
    /// The message that `@original` names.
    original: Option<u64>,
}

impl BotState {
    pub fn use_command(&mut self, channel: &Channel, from: &User, line: &str) {
        let mut words = line.split_whitespace();
        let name = words.next().expect("a command has a name");
        let listed = self.commands.iter().find(|command| command["name"] == name);
        let options = filled_options(listed.unwrap_or(&Value::Null), &words.collect::<Vec<_>>());
        let data =
            json!({"id": snowflake().to_string(), "type": 1, "name": name, "options": options});
        self.interact(channel, from, None, json!({"type": COMMAND, "data": data}));
    }

    pub fn press_button(&mut self, channel: &Channel, from: &User, on: u64, custom_id: &str) {
        let message = self.message(channel, on).expect("a button is on a message that exists");
        let data = json!({"component_type": 2, "custom_id": custom_id});
        let event = json!({"type": COMPONENT, "data": data, "message": message});
        self.interact(channel, from, Some(on), event);
    }

    fn interact(
        &mut self,
        channel: &Channel,
        from: &User,
        original: Option<u64>,
        mut event: Value,
    ) {
        self.meet(channel, from);
        let id = snowflake();
        // The answers carry no bot token, so this one has to lead to the bot.
        let token = format!("{}-{id}", self.user.id);
        event["id"] = id.to_string().into();
        event["token"] = token.as_str().into();
        event["version"] = 1.into();
        event["application_id"] = self.user.id.to_string().into();
        event["app_permissions"] = PERMISSIONS.into();
        event["locale"] = "en-US".into();
        event["channel_id"] = channel.id.to_string().into();
        event["channel"] = self.channels[&channel.id].info.clone();
        match channel.guild {
            Some(guild) => {
                event["guild_id"] = guild.to_string().into();
                event["member"] = from.to_member();
                event["member"]["permissions"] = PERMISSIONS.into();
            }
            None => event["user"] = from.to_json(),
        }
        let interaction = Interaction {
            channel: channel.clone(),
            acknowledged: false,
            is_ephemeral: false,
            original,
        };
        self.interactions.insert(token, interaction);
        self.sessions.dispatch(intent::NONE, "INTERACTION_CREATE", &event);
    }

    pub fn acknowledge(&mut self, token: &str, params: &Params) -> Answer {
        let interaction = self.interactions.get_mut(token);
        let interaction =
            interaction.ok_or_else(|| Refusal::new(404, 10062, "Unknown interaction"))?;
        if std::mem::replace(&mut interaction.acknowledged, true) {
            return Err(Refusal::new(400, 40060, "Interaction has already been acknowledged."));
        }
        let flags = params.fields["data"]["flags"].as_u64().unwrap_or_default();
        interaction.is_ephemeral = flags & EPHEMERAL != 0;
        let kind = params.fields["type"].as_u64();
        if kind == Some(REPLY_WITH_MESSAGE) {
            interaction.original = None;
        }
        if let Some(REPLY_WITH_MESSAGE | UPDATE_MESSAGE) = kind {
            let fields = params.fields["data"].clone();
            self.write_original(token, &Params { fields, uploads: params.uploads.clone() })?;
        }
        Ok(Value::Null)
    }

    pub fn follow_up(&mut self, token: &str, params: &Params) -> Answer {
        let channel = self.acknowledged(token)?.channel.clone();
        self.send(&channel, params)
    }

    /// Edits the interaction's message, or posts it if there is none yet.
    pub fn write_original(&mut self, token: &str, params: &Params) -> Answer {
        let interaction = self.acknowledged(token)?;
        let (channel, is_ephemeral) = (interaction.channel.clone(), interaction.is_ephemeral);
        if let Some(original) = interaction.original {
            return self.edit(&channel, original, params);
        }
        let describe = |sent| Sent { answers_interaction: true, is_ephemeral, ..sent };
        let message = self.send_as(&channel, params, describe)?;
        self.acknowledged(token)?.original = message["id"].as_str().and_then(|id| id.parse().ok());
        Ok(message)
    }

    pub fn acknowledged(&mut self, token: &str) -> Answer<&mut Interaction> {
        let interaction = self.interactions.get_mut(token).filter(|it| it.acknowledged);
        interaction.ok_or_else(|| Refusal::new(404, 10015, "Unknown Webhook"))
    }
}
