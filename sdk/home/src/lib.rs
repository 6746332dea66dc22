//! The paths and files of a Kite home.
//!
//! People edit these files, so every reader here answers a mistake with the file, the line and,
//! where it can, what was probably meant.

mod document;
mod edit;
mod error;
mod files;
mod first_files;
pub mod frontmatter;
mod lock;
mod paths;
mod profile;
pub mod reach;
mod respell;
mod servers;
mod settings;
pub mod strays;
mod variables;
mod watched;

pub use document::{Document, Places, Step};
pub use edit::{Object, edit_json};
pub use error::{FileError, closest, did_you_mean, hint, reword};
pub use files::{create_new, read_text, replace};
pub use first_files::FIRST_SETTINGS;
pub use lock::Lock;
pub use paths::{Home, cache_dir, quote};
pub use profile::{Mode, Profile};
pub use servers::{McpEndpoint, McpProgram, McpServer, McpServers, McpTransport};
pub use settings::*;
pub use variables::{Variables, names_a_secret};
pub use watched::{Loaded, Watched};
