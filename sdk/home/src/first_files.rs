//! The files that a new home begins with.

use kite_protocol::{AgentId, ChannelId};

use crate::{FileError, Home, create_new};

/// `kite.json` as set-up first writes it.
pub const FIRST_SETTINGS: &str = include_str!("../template/kite.json");

impl Home {
    pub fn is_set_up(&self) -> bool {
        self.settings_file().exists() && self.global_switches().exists()
    }

    /// Writes those that are missing.
    pub fn write_first_files(&self) -> Result<(), FileError> {
        let files = [
            (self.profile_file(&AgentId::main()), include_str!("../template/profile.md")),
            (
                self.channel_switches(&ChannelId::console()),
                include_str!("../template/console-switches.json"),
            ),
            (self.global_switches(), include_str!("../template/switches.json")),
            (self.settings_file(), FIRST_SETTINGS),
        ];
        files.iter().try_for_each(|(path, text)| create_new(path, text).map(drop))
    }
}
