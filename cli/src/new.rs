//! `kite new`.

use anyhow::Result;
use clap::Subcommand;
use kite_home::Home;

use crate::extensions;
use crate::output::say;

#[derive(Subcommand)]
pub enum Kind {
    /// Instructions that an agent reads and follows
    Skill { name: String },
}

pub async fn run(home: &Home, Kind::Skill { name }: Kind) -> Result<()> {
    let skill = kite_skills::create(home, &name)?;
    extensions::catch_up(home).await;
    say(format_args!("Wrote {}", skill.file.display()));
    say(format_args!(
        "Owners can use it now. For others, allow \"skill:{name}\" in a switches.json."
    ));
    say(format_args!("To try it: echo '/skill {name}' | {}", home.command("chat")));
    Ok(())
}
