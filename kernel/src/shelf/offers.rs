//! Reads the tools, skills and hooks out of a registration.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::hook::{HookOffer, Point};
use kite_protocol::registry::Registration;
use kite_protocol::tool::{LoadSkill, SkillOffer, ToolOffer};
use kite_protocol::{ModuleId, Request, RpcError};
use kite_schema::Schema;
use kite_switches::{Origin, Subject, Tool};
use serde::Deserialize;
use serde_json::{Map, Value};

/// What one module offers.
#[derive(Default)]
pub struct Offers {
    pub items: Vec<Arc<Item>>,
    pub hooks: Vec<Hook>,
}

/// Something that can be called through the gate.
pub struct Item {
    pub subject: Subject,
    pub module: ModuleId,
    pub method: String,
    pub description: String,
    pub schema: Schema,
    /// Why every call needs an owner's yes.
    pub ask: Option<String>,
    pub caveat: Option<String>,
    pub time: Option<Duration>,
    pub skill: Option<SkillOffer>,
    /// Its file under `permissions/`, which need not exist.
    pub permissions: PathBuf,
}

#[derive(Clone)]
pub struct Hook {
    pub module: ModuleId,
    pub point: Point,
    pub offer: HookOffer,
}

impl Offers {
    pub fn read(
        module: &ModuleId,
        folder: &Path,
        registration: &Registration,
    ) -> Result<Self, RpcError> {
        refuse_dotted_keys("tools", &registration.tools)?;
        refuse_dotted_keys("hooks", &registration.hooks)?;
        let reader = Reader { module, folder };

        let mut items: Vec<_> =
            registration.skills.iter().map(|skill| reader.skill(skill)).collect();
        for (key, entry) in &registration.tools {
            match key.as_str() {
                "rpc" => reader.methods(entry, &mut items)?,
                _ => items.push(reader.tool(key, entry)?),
            }
        }
        let hooks = registration.hooks.iter().map(|(point, entry)| reader.hooks(point, entry));
        let hooks = hooks.collect::<Result<Vec<_>, _>>()?.concat();
        Ok(Self { items: items.into_iter().map(Arc::new).collect(), hooks })
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.hooks.is_empty()
    }
}

impl Item {
    /// The name without its provider or kind.
    pub fn name(&self) -> &str {
        bare_name(&self.subject)
    }
}

fn bare_name(subject: &Subject) -> &str {
    match subject {
        Subject::Talk => "talk",
        Subject::Tool(Tool { name, .. })
        | Subject::Skill(name)
        | Subject::Hooks(name)
        | Subject::Rpc(name) => name,
    }
}

struct Reader<'a> {
    module: &'a ModuleId,
    folder: &'a Path,
}

impl Reader<'_> {
    fn tool(&self, key: &str, entry: &Value) -> Result<Item, RpcError> {
        let offer: ToolOffer = parse(&format!("tools.{key}"), entry)?;
        let origin = match offer.plugin {
            Some(_) => Origin::Plugin,
            None if *self.module == ModuleId::tools() => Origin::Kite,
            None => Origin::Module,
        };
        let provider = offer.plugin.clone().unwrap_or_else(|| self.module.to_string());
        let (name, optional) = (offer.name.clone().unwrap_or_else(|| key.into()), offer.optional);
        Ok(self.item(Subject::Tool(Tool { provider, name, origin, optional }), key, offer))
    }

    /// Each leaf of the tree under `tools.rpc` that names a `method`.
    fn methods(&self, tree: &Value, items: &mut Vec<Item>) -> Result<(), RpcError> {
        let Some(method) = tree.get("method").and_then(Value::as_str) else {
            let mut branches = tree.as_object().into_iter().flat_map(Map::values);
            return branches.try_for_each(|branch| self.methods(branch, items));
        };
        let subject = Subject::Rpc(format!("{}.{method}", self.module));
        items.push(self.item(subject, method, parse(&format!("tools.rpc ({method})"), tree)?));
        Ok(())
    }

    fn skill(&self, skill: &SkillOffer) -> Item {
        let folder = skill.module_folder.as_deref().unwrap_or(self.folder);
        let subject = Subject::Skill(skill.name.clone());
        let item =
            Reader { folder, ..*self }.item(subject, LoadSkill::METHOD, ToolOffer::default());
        Item { skill: Some(skill.clone()), ..item }
    }

    fn item(&self, subject: Subject, method: &str, offer: ToolOffer) -> Item {
        let file = format!("{}.json", bare_name(&subject).replace('/', "_"));
        Item {
            subject,
            module: self.module.clone(),
            method: method.into(),
            description: offer.description,
            schema: Schema::new(offer.parameters),
            ask: offer.ask,
            caveat: offer.caveat,
            time: offer.timeout_ms.map(Duration::from_millis),
            skill: None,
            permissions: self.folder.join("permissions").join(file),
        }
    }

    fn hooks(&self, point: &str, entry: &Value) -> Result<Vec<Hook>, RpcError> {
        let place = format!("hooks.{point}");
        let point: Point = parse(&place, &point.into())?;
        let entries = entry.as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
        let hook =
            |entry| Ok(Hook { module: self.module.clone(), point, offer: parse(&place, entry)? });
        entries.iter().map(hook).collect()
    }
}

fn parse<T: for<'a> Deserialize<'a>>(place: &str, entry: &Value) -> Result<T, RpcError> {
    T::deserialize(entry).map_err(|error| RpcError::invalid(format!("{place}: {error}")))
}

/// A lookup walks these by dotted path. The keys of a schema are its own business.
fn refuse_dotted_keys(path: &str, members: &Map<String, Value>) -> Result<(), RpcError> {
    for (key, value) in members.iter().filter(|(key, _)| *key != "parameters") {
        if key.contains('.') {
            let nested = key
                .rsplit('.')
                .take(16)
                .fold(serde_json::json!({}), |inner, part| serde_json::json!({ part: inner }));
            return Err(RpcError::invalid(format!(
                "`{key}` under `{path}` has a dot; nest it as {nested}"
            )));
        }
        if let Some(members) = value.as_object() {
            refuse_dotted_keys(&format!("{path}.{key}"), members)?;
        }
    }
    Ok(())
}
