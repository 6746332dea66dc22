//! Chooses among the versions of a plugin that the registry has.

use anyhow::{Result, bail};
use nodejs_semver::Version;

use crate::{Misfit, Project, Release};

const EVERY_VERSION: &str = ">=0.0.0-0";

/// The version to install.
#[derive(Debug)]
pub struct Choice {
    pub release: Release,
    /// Why it is not the latest.
    pub passed_over: Option<Misfit>,
}

/// The version that was asked for does not fit, or does not exist.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct WrongVersion {
    pub cause: String,
    /// One that fits, as `name@version`.
    pub instead: String,
}

impl Project<'_> {
    /// The newest version that fits the host, among those that `spec` means.
    pub async fn choose(&self, spec: &str) -> Result<Choice> {
        let (name, wanted) = match spec.rsplit_once('@') {
            Some((name, wanted)) if !name.is_empty() => (name, Some(wanted)),
            _ => (spec, None),
        };
        let meant = self.releases(spec).await?;
        // The publisher's `latest` counts for more than a higher number.
        if let Some(release) = best(&meant)
            && (wanted.is_some() || !release.is_built_with_a_later_host())
        {
            return Ok(Choice { release: release.clone(), passed_over: None });
        }

        let passed_over = newest(&meant).and_then(Release::misfit);
        let cause = passed_over
            .as_ref()
            .map_or_else(|| format!("the registry has no {spec}"), Misfit::to_string);
        let all = [self.releases(&format!("{name}@{EVERY_VERSION}")).await?, meant].concat();
        match best(&all).cloned() {
            Some(release) if wanted.is_some_and(|it| it != "latest") => {
                Err(WrongVersion { cause, instead: release.spec() }.into())
            }
            Some(release) => Ok(Choice { release, passed_over }),
            None if all.is_empty() => bail!("{cause}; check the name"),
            None => bail!("{cause}. No version of it fits"),
        }
    }
}

impl Release {
    pub fn spec(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    fn number(&self) -> Option<Version> {
        Version::parse(&self.version).ok()
    }
}

fn newest(releases: &[Release]) -> Option<&Release> {
    releases.iter().max_by_key(|release| release.number())
}

fn best(releases: &[Release]) -> Option<&Release> {
    let fitting = releases.iter().filter(|release| release.misfit().is_none());
    fitting.max_by_key(|it| (!it.is_built_with_a_later_host(), !it.is_deprecated(), it.number()))
}
