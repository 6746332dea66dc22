//! Finds out what a plugin offers, by letting it register in a process of its own.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Result, bail};
use kite_home::{Home, Variables};
use kite_plugin_host::{Package, Secrets};
use kite_protocol::ErrorCode;
use kite_sdk::Router;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::blame::Blame;
use crate::config::{Config, Plan};
use crate::ground::{Ground, Grounds, Show};
use crate::plugins::{Fact, Missing, Need, Plugins};
use crate::process::LONGEST_LOAD;
use crate::wire::{Code, Findings, Inspect, Offer};

/// Tries a package, wherever it is, on the hosts that it may need. An error has the cause and the fix.
pub async fn inspect(home: &Home, package: &Package, show: Show<'_>) -> Result<Vec<Offer>> {
    let (grounds, mut plugins) = (Grounds::to_look(home, &home.run()), Plugins::new(home));
    loop {
        match plugins.offers(package, None) {
            Ok((_host, offers)) => return Ok(offers.to_vec()),
            Err(Missing::Fault(fault)) => bail!(fault),
            Err(Missing::Need(need)) => plugins.learn(need.meet(&grounds, show).await?),
        }
    }
}

/// The plan, once nothing in it waits.
pub async fn settled_plan(config: &Config, grounds: &Grounds, show: Show<'_>) -> Result<Plan> {
    let mut plugins = Plugins::new(&config.home);
    loop {
        let mut plan = Plan::new(config, &plugins, &Blame::default());
        let Some((need, _)) = plan.waiting.pop_first() else { return Ok(plan) };
        plugins.learn(need.meet(grounds, show).await?);
    }
}

impl Need {
    /// An error is Kite's own, and may pass. A plugin's is part of the fact.
    pub async fn meet(&self, grounds: &Grounds, show: Show<'_>) -> Result<Fact> {
        let (Self::Host(dialect) | Self::Trial(_, dialect)) = self;
        let ground = grounds.prepare(*dialect, show).await?;
        let Self::Trial(code, _) = self else {
            return Ok(Fact::Host(*dialect, ground.host.dir().to_owned()));
        };
        let record = record_of(code, &ground);
        let known =
            kite_home::read_text(&record)?.and_then(|text| serde_json::from_str(&text).ok());
        if let Some(findings) = known {
            return Ok(Fact::Trial(Code::clone(code), *dialect, Ok(findings)));
        }
        show(format!("trying {} on {dialect}", code.name));
        let outcome = try_out(code, &ground, &Variables::load(&grounds.home)?).await?;
        if let Ok(findings) = &outcome {
            kite_home::replace(&record, &serde_json::to_string(findings)?)?;
        }
        Ok(Fact::Trial(Code::clone(code), *dialect, outcome))
    }
}

async fn try_out(
    code: &Code,
    ground: &Ground,
    variables: &Variables,
) -> Result<Result<Findings, String>> {
    let state = tempfile::tempdir()?;
    let process = ground.aside(state.path()).spawn(
        variables,
        &[].into(),
        &Secrets::default(),
        Router::new(),
    )?;
    let node = process.client();
    let inspect = async {
        node.call(&ground.setup(Vec::new())).await?;
        node.call(&Inspect(code.clone())).await
    };
    let outcome = timeout(LONGEST_LOAD, inspect).await;
    let ending = process.stop().await;
    Ok(match outcome {
        Ok(Err(gone)) if gone.code == ErrorCode::UNAVAILABLE => {
            Err(format!("it ended its process ({ending})"))
        }
        Ok(outcome) => outcome.map_err(|error| error.message),
        Err(_) => Err(format!("it was still loading after {} s", LONGEST_LOAD.as_secs())),
    })
}

/// Where the findings are kept, until the plugin is installed anew or Kite is.
fn record_of(code: &Code, ground: &Ground) -> PathBuf {
    let files = code.entries.iter().filter_map(|entry| entry.metadata().ok());
    let changed: Vec<_> = files.map(|file| (file.ctime(), file.ctime_nsec())).collect();
    let identity = format!("{:?}", (code, changed, &ground.script, ground.host.dir()));
    ground.cache.join("offers").join(hex::encode(&Sha256::digest(identity)[..12]))
}
