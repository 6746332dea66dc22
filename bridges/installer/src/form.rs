//! What to ask for, by a plugin's own schema and hints, and where the answers go.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use kite_clawdbot_channels::{Offer, is_kites};
use kite_home::{Document, Home, Step, Variables, edit_json, read_text};
use kite_plugin_host::{Package, Schema, properties};
use kite_protocol::ChannelId;
use serde_json::{Map, Value};

use crate::{Field, Kind};

pub type Block = Map<String, Value>;

/// How the keys end that say which server or application is meant.
const ADDRESSES: [&str; 6] = ["id", "url", "host", "server", "account", "nick"];

pub struct Form {
    /// The channel's or the plugin's id.
    pub subject: String,
    pub fields: Vec<Field>,
    pub file: PathBuf,
    /// The keys that lead to the block.
    pub at: Vec<String>,
    /// Whether the block is wanted even when it is empty, as for a channel that only logs in.
    stands_empty: bool,
}

impl Form {
    pub(crate) fn for_tools(home: &Home, package: &Package) -> Result<Self> {
        let (schema, id) = (package.config_schema.clone().unwrap_or_default(), package.id.as_str());
        let fields = fields(&schema, &manifest(package)["uiHints"], &[]);
        Self::new(id, fields, home.skills_config(), &["plugins", id, "config"], false)
    }

    pub(crate) fn for_channel(
        home: &Home,
        package: &Package,
        id: &ChannelId,
        offer: &Offer,
    ) -> Result<Self> {
        let (manifest, name) = (manifest(package), id.as_str());
        let declared = &manifest["channelConfigs"][name];
        // Older plugins describe their channel's block as if it were their own settings.
        let schemas =
            [declared.get("schema"), offer.schema.as_ref(), package.config_schema.as_ref()];
        let mut schemas = schemas.into_iter().flatten().cloned().map(Schema::as_one_object);
        let schema = schemas.find(|it| properties(it).next().is_some());
        let hints = [declared.get("uiHints"), offer.ui_hints.as_ref(), manifest.get("uiHints")];
        let hints =
            hints.into_iter().flatten().find(|it| it.as_object().is_some_and(|it| !it.is_empty()));
        let own = json_in(package, "package.json").unwrap_or_default();
        let wizard =
            own["openclaw"]["channel"]["setup"]["fields"].as_array().map_or(&[][..], Vec::as_slice);

        let mut fields = fields(&schema.unwrap_or_default(), hints.unwrap_or(&Value::Null), wizard);
        let as_list = Value::Array(Vec::new());
        fields.retain(|field| !is_kites(&field.key, &as_list, package.maker().is_some(), home, id));
        Self::new(name, fields, home.channel_config(), &["channels", name], offer.logs_in)
    }

    /// Of a block that has been written, only the required keys that it lacks are asked for.
    fn new(
        subject: &str,
        mut fields: Vec<Field>,
        file: PathBuf,
        at: &[&str],
        stands_empty: bool,
    ) -> Result<Self> {
        let document = Document::load(&file)?;
        let written = document.keys(&at.iter().copied().map(Step::Key).collect::<Vec<_>>());
        fields.retain(|it| {
            written.is_empty() || (it.is_required && !written.contains(&it.key.as_str()))
        });
        let at = at.iter().copied().map(String::from).collect();
        Ok(Self { subject: subject.into(), fields, file, at, stands_empty })
    }

    /// Writes the answers, with the secrets in `.env`. Returns whether there was a block to write.
    pub(crate) fn save(&self, home: &Home, answers: Option<Block>) -> Result<bool> {
        let Some(mut answers) = answers.filter(|it| !it.is_empty() || self.stands_empty) else {
            return Ok(false);
        };
        let (variables, mut secrets) = (Variables::load(home)?, BTreeMap::new());
        for Field { key, is_secret, .. } in &self.fields {
            if let Some(Value::String(text)) = answers.get_mut(key) {
                *text = match is_secret {
                    true => variables.refer(&[&self.subject, key], text, &mut secrets),
                    false => text.replace("${", "$${"),
                };
            }
        }
        secrets.iter().try_for_each(|(name, secret)| Variables::save(home, name, secret))?;
        edit_json(&self.file, |root| {
            let block = self.at.iter().fold(root.clone(), |object, key| object.object(key));
            answers.into_iter().for_each(|(key, value)| block.add(&key, value));
        })?;
        Ok(true)
    }
}

/// The keys that are required, and those without which a plugin is seldom of use: what the host's own
/// `wizard` asks for, or else credentials and addresses.
fn fields(schema: &Value, hints: &Value, wizard: &[Value]) -> Vec<Field> {
    let marks_secrets =
        hints.as_object().is_some_and(|all| all.values().any(|it| it["sensitive"] == true));
    let field = |(key, property): (&String, &Value)| {
        let has_default = property.get("default").is_some();
        let is_listed =
            schema["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
        let mut field = Field::new(key, property, &hints[key], is_listed && !has_default);
        let position = wizard.iter().position(|step| step["key"] == **key);
        let is_usual = match position.map(|position| &wizard[position]) {
            Some(step) => {
                field.is_secret |= step["sensitive"] == true && field.kind == Kind::Text;
                field.help = field.help.or(step["cli"]["description"].as_str().map(String::from));
                field.kind != Kind::Json && !["File", "Dir"].iter().any(|end| key.ends_with(end))
            }
            None if !wizard.is_empty() || hints[key]["advanced"] == true => false,
            None if field.is_secret => !marks_secrets || hints[key]["sensitive"] == true,
            None => {
                let is_address = ADDRESSES.iter().any(|end| key.to_lowercase().ends_with(end));
                is_address && field.kind == Kind::Text && !key.starts_with("default")
            }
        };
        let is_retired = property["deprecated"] == true
            || field.help.as_ref().is_some_and(|help| help.starts_with("Deprecated"));
        (field.is_required || (is_usual && !has_default && !is_retired))
            .then_some((position, field))
    };
    let mut fields: Vec<_> = properties(schema).filter_map(field).collect();
    fields.sort_by_key(|(position, field)| (!field.is_required, *position));
    fields.into_iter().map(|(_, field)| field).collect()
}

fn manifest(package: &Package) -> Value {
    let mut hosts = ["openclaw", "moltbot", "clawdbot"].into_iter();
    hosts.find_map(|host| json_in(package, &format!("{host}.plugin.json"))).unwrap_or_default()
}

fn json_in(package: &Package, file: &str) -> Option<Value> {
    serde_json::from_str(&read_text(&package.folder.join(file)).ok()??).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn keys(fields: &[Field]) -> Vec<&str> {
        fields.iter().map(|field| field.key.as_str()).collect()
    }

    fn schema() -> Value {
        let text = json!({ "type": "string" });
        json!({
            "required": ["port", "mode"],
            "properties": {
                "clientId": text, "color": text, "defaultAccount": text, "templateKey": text,
                "clientSecret": { "anyOf": [text, { "type": "object" }] },
                "port": { "type": "integer", "maximum": 65535 },
                "mode": { "enum": ["a", "b"], "default": "a" },
                "rooms": { "type": "array", "items": text },
            },
        })
    }

    #[test]
    fn what_is_required_comes_first_and_then_credentials_and_addresses() {
        let fields = fields(&schema(), &json!({ "clientSecret": { "sensitive": true } }), &[]);
        assert_eq!(keys(&fields), ["port", "clientId", "clientSecret"]);
        assert_eq!(fields.iter().map(|it| it.is_secret).collect::<Vec<_>>(), [false, false, true]);
    }

    #[test]
    fn the_hosts_own_wizard_chooses_the_rest_and_an_answer_is_checked() {
        let wizard = ["rooms", "useEnv", "color"].map(|key| json!({ "key": key }));
        let fields = fields(&schema(), &Value::Null, &wizard);
        assert_eq!(keys(&fields), ["port", "rooms", "color"]);
        assert_eq!(fields[0].read(" 6667 "), Ok(Some(json!(6667))));
        assert!(["", "many", "70000"].iter().all(|typed| fields[0].read(typed).is_err()));
        assert_eq!(fields[1].read("#a, #b,"), Ok(Some(json!(["#a", "#b"]))));
        assert_eq!(fields[2].read(" "), Ok(None));
    }
}
