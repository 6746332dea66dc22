//! What the hosts keep beside their config: Clawdbot in JSON files, and OpenClaw in SQLite.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kite_plugin_host::Dialect;
use rusqlite::Connection;
use serde_json::Value;
use tempfile::TempDir;

use super::config::read_json5;
use super::locate::Location;
use super::{items, members, normal_id, roster};

const COPY_ATTEMPTS: usize = 5;

pub struct State {
    pub paired: Vec<Paired>,
    /// Auth profiles, by the agent that has them. The shared ones are under [`State::SHARED`].
    pub profiles: BTreeMap<String, Value>,
    /// Which commands need a yes.
    pub approvals: Value,
    /// Where each plugin was installed from, by its id.
    pub installs: Value,
    pub secrets: BTreeMap<String, String>,
}

/// A sender whose pairing code was approved.
pub struct Paired {
    pub channel: String,
    /// `None` for every account.
    pub account: Option<String>,
    pub sender: String,
}

impl State {
    pub const SHARED: &str = "";

    pub(super) fn read(location: &Location, config: &Value) -> Result<Self> {
        let root = &location.root;
        let database = Database::copy_of(&root.join("state/openclaw.sqlite"))?;
        let machine = |key: &str| {
            database.json("config_machine_state", &format!("value_json WHERE state_key = '{key}'"))
        };

        // Once OpenClaw has the table it reads no file, and one that is left may be out of date.
        let paired = match database
            .rows("channel_pairing_allow_entries", "channel_key, account_id, entry")?
        {
            Some(rows) => (rows.into_iter())
                .map(|[channel, account, sender]| Paired {
                    channel,
                    account: Some(account),
                    sender,
                })
                .collect(),
            None => paired_in_files(location, config)?,
        };

        let mut profiles = BTreeMap::new();
        profiles.extend(machine("authProfiles.store")?.map(|store| (Self::SHARED.into(), store)));
        for (id, entry) in roster(config).into_iter().chain([("main".into(), &Value::Null)]) {
            let usual = || root.join("agents").join(&id).join("agent");
            let folder = entry["agentDir"].as_str().map_or_else(usual, |it| location.path(it));
            if !profiles.contains_key(&id) {
                let own = Database::copy_of(&folder.join("openclaw-agent.sqlite"))?;
                let stored = own.json("auth_profile_store", "store_json")?;
                let store = stored.or(read_json5(&folder.join("auth-profiles.json"))?);
                profiles.extend(store.map(|store| (id, store)));
            }
        }

        let approvals = database.json("exec_approvals_config", "raw_json")?;
        let approvals = approvals.or(read_json5(&root.join("exec-approvals.json"))?);
        let installs = match machine("plugins.installedIndex")? {
            Some(index) => index["index"]["installRecords"].clone(),
            None => config["plugins"]["installs"].clone(),
        };
        let live = "name, value WHERE scope_kind = 'team' AND deleted_at_ms IS NULL";
        let secrets = database.rows("secret_store_entries", live)?.unwrap_or_default();
        let secrets = secrets.into_iter().map(|[name, value]| (name, value)).collect();
        Ok(Self { paired, profiles, approvals: approvals.unwrap_or_default(), installs, secrets })
    }
}

fn paired_in_files(location: &Location, config: &Value) -> Result<Vec<Paired>> {
    let mut paired = Vec::new();
    for (channel, block) in members(&config["channels"]) {
        let unnamed = (location.dialect == Dialect::OpenClaw).then(|| "default".to_owned());
        let accounts = members(&block["accounts"]).map(|(id, _)| normal_id(id));
        let named =
            accounts.chain(["default".into()]).map(|it| (format!("{channel}-{it}"), Some(it)));
        for (stem, account) in named.chain([(channel.clone(), unnamed)]) {
            let file = location.root.join(format!("credentials/{stem}-allowFrom.json"));
            let list = read_json5(&file)?.unwrap_or_default();
            paired.extend(items(&list["allowFrom"]).map(|sender| Paired {
                channel: channel.clone(),
                account: account.clone(),
                sender: sender.as_str().map_or_else(|| sender.to_string(), String::from),
            }));
        }
    }
    Ok(paired)
}

/// A copy, since even a reader of a database in WAL mode writes beside it. A missing one is empty.
struct Database {
    original: PathBuf,
    connection: Connection,
    _folder: TempDir,
}

impl Database {
    fn copy_of(original: &Path) -> Result<Self> {
        let files = ["sqlite", "sqlite-wal"].map(|extension| original.with_extension(extension));
        let stamps = || {
            files
                .each_ref()
                .map(|it| fs::metadata(it).ok().map(|it| (it.len(), it.modified().ok())))
        };
        for _ in 0..COPY_ATTEMPTS {
            let folder =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
            let copy = |file: &Path| folder.path().join(file.file_name().unwrap_or_default());
            let before = stamps();
            let present = files.iter().filter(|file| file.exists());
            let copied: Result<Vec<_>, _> =
                present.map(|file| fs::copy(file, copy(file))).collect();
            if stamps() == before {
                copied.with_context(|| format!("cannot copy {}", original.display()))?;
                let connection = Connection::open(copy(original))?;
                return Ok(Self { original: original.to_owned(), connection, _folder: folder });
            }
        }
        bail!("{} keeps changing; stop OpenClaw, and try again", original.display())
    }

    /// `wanted` is the columns, and perhaps a `WHERE`. `None` if there is no such table.
    fn rows<const N: usize>(&self, table: &str, wanted: &str) -> Result<Option<Vec<[String; N]>>> {
        let (columns, condition) = wanted.split_once(" WHERE ").unwrap_or((wanted, "true"));
        let read = || {
            if !self.connection.table_exists(None, table)? {
                return Ok(None);
            }
            let query = format!("SELECT {columns} FROM {table} WHERE {condition}");
            let mut query = self.connection.prepare(&query)?;
            let rows = query.query_map([], |row| {
                Ok(std::array::from_fn(|column| row.get(column).unwrap_or_default()))
            })?;
            rows.collect::<rusqlite::Result<_>>().map(Some)
        };
        read().with_context(|| format!("cannot read {table} in {}", self.original.display()))
    }

    fn json(&self, table: &str, wanted: &str) -> Result<Option<Value>> {
        let row = self.rows(table, wanted)?.into_iter().flatten().next();
        let parsed = row.map(|[text]| serde_json::from_str(&text)).transpose();
        parsed.with_context(|| format!("{table} in {} holds no JSON", self.original.display()))
    }
}
