//! Takes in a message that has files. They are in its workspace before it is in the inbox.

use std::path::PathBuf;
use std::sync::Arc;

use kite_protocol::ModuleId;
use kite_protocol::channel::{Admits, MessageReceived};
use kite_protocol::event::Published;
use kite_protocol::media::MAX_FILES;

use super::command::Command;
use super::files::attach;
use crate::Kernel;
use crate::work::{Result, Work, blocking};

impl Kernel {
    pub async fn receive_with_files(
        self: Arc<Self>,
        source: ModuleId,
        event_id: Option<String>,
        mut message: MessageReceived,
    ) -> Result<Published> {
        let (offered, asked) = (std::mem::take(&mut message.media), message.clone());
        let Some(workspace) = self.transact(|work| work.workspace_if_admitted(asked)).await? else {
            return self.transact(move |work| work.receive(&source, event_id, message)).await;
        };
        let copying = blocking(move || {
            for (number, media) in (1..).zip(offered) {
                let copy = match number {
                    ..=MAX_FILES => attach(&media, &workspace).map_err(|error| error.to_string()),
                    _ => Err(format!("a message can bring {MAX_FILES} files")),
                };
                match copy {
                    Ok(copy) => message.media.push(copy),
                    Err(why) => {
                        message.add_line(&media.kind.left_out(Some(&media.plain_name()), why))
                    }
                }
            }
            Ok(message)
        });
        let message = copying.await?;
        self.transact(move |work| work.receive(&source, event_id, message)).await
    }
}

impl Work<'_> {
    pub fn admits(&self, Admits(message): Admits) -> Result<bool> {
        Ok(self.workspace_if_admitted(message)?.is_some())
    }

    fn workspace_if_admitted(&self, message: MessageReceived) -> Result<Option<PathBuf>> {
        let arrival = self.examine(message)?;
        let is_admitted = arrival.may_talk() && Command::parse(&arrival.message.content).is_none();
        Ok(is_admitted.then(|| self.workspace_of(&arrival)))
    }
}
