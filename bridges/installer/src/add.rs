//! Adding a plugin.

use std::path::Path;

use anyhow::{Context, Result, bail};
use kite_clawdbot_channels::{Offer, configured_channels, inspect};
use kite_clawdbot_skills::install::{self, Trial};
use kite_home::Home;
use kite_plugin_host::{Dialect, Misfit, Package, Project};
use kite_protocol::ChannelId;

use crate::fetch::{Fetched, fetch};
use crate::installed::plugins_in;
use crate::{Block, Form, Operator};

pub struct Added {
    pub package: Package,
    /// Why it is not the latest version.
    pub passed_over: Option<Misfit>,
    /// `None` for a package that is only a channel plugin.
    pub tools: Option<(Trial, Form)>,
    pub channels: Vec<Channel>,
}

pub struct Channel {
    pub id: ChannelId,
    pub form: Form,
    pub logs_in: bool,
    /// Whether `config.json` had a block for it before.
    pub had_block: bool,
    pub has_block: bool,
}

/// Installs a package where it belongs, or switches on the bundled plugin that has this id.
pub async fn add<O: Operator>(home: &Home, spec: &str, operator: &O) -> Result<Added> {
    home.create()?;
    kite_clawdbot_channels::create_folder(home)?;
    kite_clawdbot_skills::create_folder(home)?;
    let host = &operator.provision(Dialect::OpenClaw).await?;
    let scratch = tempfile::Builder::new().prefix("add-").tempdir_in(home.run())?;
    O::tell(format!("Trying {spec}…"));

    if let Some(package) =
        install::bundled(home, spec, async |it| operator.provision(it).await).await?
    {
        let (trial, form, answers) = try_tools(home, &package, scratch.path(), operator).await?;
        form.save(home, answers)?;
        install::switch(home, &package.id, true)?;
        return Ok(Added {
            package,
            passed_over: None,
            tools: Some((trial, form)),
            channels: Vec::new(),
        });
    }

    let Fetched { package, source, passed_over } = fetch(home, host, spec, scratch.path()).await?;
    let mut tools = None;
    // The tools of a host's own channel, such as its log-in, work only beside that channel.
    let is_hosts_channel = package.maker().is_some() && !package.channels.is_empty();
    if !package.is_only_a_channel() && !is_hosts_channel {
        refuse_twin(home, &home.skills_bridge(), &package, |other| {
            (other.id == package.id).then_some(&package.id)
        })?;
        tools = Some(try_tools(home, &package, scratch.path(), operator).await?);
    }
    // An older plugin may declare no channel, and register one all the same.
    let registers_one = match &mut tools {
        Some((Trial::Loaded(plugin), ..)) => plugin.unserved.remove("registerChannel"),
        _ => false,
    };
    let mut channels = Vec::new();
    if !package.channels.is_empty() || registers_one {
        let offers = inspect(home, &package, &O::tell).await.context("it was not added")?;
        for offer in offers {
            channels.push(ask_for_channel(home, &package, offer, operator)?);
        }
        tools.take_if(|(trial, ..)| matches!(trial, Trial::Loaded(it) if it.offers_nothing()));
    }

    if let Some((_, form, answers)) = &tools {
        Project { host, folder: &home.skills_bridge() }.install(&source).await?;
        form.save(home, answers.clone())?;
        install::switch_back_on(home, &package.id)?;
    }
    if !channels.is_empty() || tools.is_none() {
        Project { host, folder: &home.channel_bridge() }.install(&source).await?;
    }
    for (channel, answers) in &mut channels {
        channel.has_block |= channel.form.save(home, answers.take())?;
    }
    let channels = channels.into_iter().map(|(channel, _)| channel).collect();
    Ok(Added { package, passed_over, tools: tools.map(|(trial, form, _)| (trial, form)), channels })
}

async fn try_tools(
    home: &Home,
    package: &Package,
    scratch: &Path,
    operator: &impl Operator,
) -> Result<(Trial, Form, Option<Block>)> {
    let form = Form::for_tools(home, package)?;
    let answers = operator.fill(&form)?;
    let more = answers.clone().unwrap_or_default();
    let trial =
        install::try_out(home, package, &more, scratch, async |it| operator.provision(it).await);
    Ok((trial.await?, form, answers))
}

fn ask_for_channel(
    home: &Home,
    package: &Package,
    offer: Offer,
    operator: &impl Operator,
) -> Result<(Channel, Option<Block>)> {
    let id: ChannelId = offer.channel.parse()?;
    refuse_twin(home, &home.channel_bridge(), package, |other| {
        other.channels.contains_key(&offer.channel).then_some(&offer.channel)
    })?;
    let form = Form::for_channel(home, package, &id, &offer)?;
    let answers = operator.fill(&form)?;
    let had_block = configured_channels(home)?.contains(&id);
    Ok((Channel { id, form, logs_in: offer.logs_in, had_block, has_block: had_block }, answers))
}

/// `shared_id` gives the id that another package in the bridge has too.
fn refuse_twin<'a>(
    home: &Home,
    bridge: &Path,
    package: &Package,
    shared_id: impl Fn(&Package) -> Option<&'a String>,
) -> Result<()> {
    for other in plugins_in(bridge).filter(|other| other.name != package.name) {
        if let Some(id) = shared_id(&other) {
            let remove = home.command(&format!("remove {}", other.name));
            bail!("{} already has the id `{id}`; first run: {remove}", other.name);
        }
    }
    Ok(())
}
