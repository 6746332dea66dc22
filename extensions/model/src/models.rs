//! The models that `kite.json` names.

use std::path::PathBuf;

use kite_home::{FileError, Home, Loaded, Settings, Watched};
use kite_protocol::model::{Complete, Completion, Failure, FailureKind, TIME_LIMIT};

use crate::caller::Caller;
use crate::target::Target;

pub struct Models {
    settings: Watched<Settings>,
    file: PathBuf,
    caller: Caller,
}

impl Models {
    pub fn new(home: &Home) -> Self {
        let (settings, file) = (Settings::watch(home), home.settings_file());
        Self { settings, file, caller: Caller::default() }
    }

    /// Uses the settings as they are now. Dropping the future closes the request.
    pub async fn complete(&self, request: Complete) -> Result<Completion, Failure> {
        let Loaded { value, error } = self.settings.current();
        let outcome = match value {
            Ok(settings) => {
                self.ask(&settings, request).await.map_err(|failure| mention(failure, error))
            }
            Err(error) => Err(unloaded(&error)),
        };
        outcome.inspect_err(|failure| tracing::warn!("{failure}"))
    }

    async fn ask(&self, settings: &Settings, request: Complete) -> Result<Completion, Failure> {
        let name = request.model.as_deref().unwrap_or(Complete::DEFAULT_MODEL);
        let model = settings.models.get(name).ok_or_else(|| self.missing(name, settings))?;
        self.caller.ask(&Target::new(model)?, request, TIME_LIMIT).await
    }

    fn missing(&self, name: &str, settings: &Settings) -> Failure {
        let file = self.file.display();
        let message = if settings.models.is_empty() {
            let example = format!(
                r#""models": {{ "{name}": {{ "provider": "openai", "model": "…", "api_key": "…" }} }}"#
            );
            format!(
                "No model is set. Add one to {file}:\n```\n{example}\n```\nThe provider is openai, \
                 anthropic, gemini or ollama. It applies as soon as you save."
            )
        } else {
            let known = settings.models.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            format!(
                "No model is named `{name}` in {file}. Add it, or set `model` in the agent's \
                 profile.md to one of: {known}."
            )
        };
        Failure::new(FailureKind::NoModel, message)
    }
}

fn unloaded(error: &FileError) -> Failure {
    Failure::new(FailureKind::BadConfig, format!("The settings do not load: {error}"))
}

/// A save that did not load may be the very attempt to mend `failure`.
fn mention(failure: Failure, last_save: Option<FileError>) -> Failure {
    match last_save.as_ref().map(unloaded) {
        None => failure,
        Some(unloaded) if failure.kind == FailureKind::NoModel => unloaded,
        Some(unloaded) => Failure { message: format!("{failure}\n{unloaded}"), ..failure },
    }
}
