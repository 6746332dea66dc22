//! Landlock, and the two gaps that it leaves: root's powers, and unix sockets before Linux 7.1.

use anyhow::{Result, ensure};
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use nix::libc;
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::Grants;

/// The versions that add something of use, best first. Before the third, any file can be emptied.
const VERSIONS: [ABI; 4] = [ABI::V9, ABI::V6, ABI::V5, ABI::V3];
/// On x86-64, each system call has a second number with this bit.
const X32: libc::c_long = 0x4000_0000;

/// The best version that takes in full, found by trying each on a thread of its own.
pub fn best_abi() -> Option<ABI> {
    VERSIONS.into_iter().find(|&abi| {
        let nothing = Grants { readable: Vec::new(), writable: Vec::new() };
        std::thread::spawn(move || restrict_thread(abi, &nothing)).join().is_ok_and(|it| it.is_ok())
    })
}

pub fn restrict_thread(abi: ABI, grants: &Grants) -> Result<()> {
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if abi >= ABI::V6 {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let write = AccessFs::from_all(abi) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let status = (ruleset.create()?)
        .add_rules(path_beneath_rules(&grants.readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(&grants.writable, write))?
        .restrict_self()?;
    ensure!(
        status.ruleset == RulesetStatus::FullyEnforced && status.no_new_privs,
        "Landlock did not take"
    );

    // With no_new_privs set, not even root gets them back by running a program.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    if abi < ABI::V9 { forbid_unix_sockets() } else { Ok(()) }
}

/// Through the session's D-Bus or Docker's socket, a command could have another one run unconfined.
fn forbid_unix_sockets() -> Result<()> {
    let (size, unix) = (SeccompCmpArgLen::Dword, libc::AF_UNIX as u64);
    let is_unix = SeccompRule::new(vec![SeccompCondition::new(0, size, SeccompCmpOp::Eq, unix)?])?;
    // A ring can open sockets too.
    let calls = [(libc::SYS_socket, vec![is_unix]), (libc::SYS_io_uring_setup, Vec::new())];
    let calls =
        calls.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]);
    let (allow, refuse) = (SeccompAction::Allow, SeccompAction::Errno(libc::EACCES as u32));
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(calls.collect(), allow, refuse, architecture)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::net::{UnixListener, UnixStream};

    use super::*;

    #[test]
    fn each_version_closes_files_and_sockets_that_are_not_granted() {
        let best = best_abi().expect("these tests need Landlock, of Linux 6.2 or later");
        let [own, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (secret, socket) = (other.path().join("secret"), other.path().join("socket"));
        fs::write(&secret, "secret").unwrap();
        let _listener = UnixListener::bind(&socket).unwrap();

        for abi in VERSIONS.into_iter().filter(|&abi| abi <= best) {
            let confined = || {
                let grants = Grants { readable: Vec::new(), writable: vec![own.path().into()] };
                restrict_thread(abi, &grants).unwrap();
                fs::write(own.path().join("file"), "").unwrap();
                assert!(fs::read(&secret).is_err(), "{abi:?}");
                assert!(nix::unistd::truncate(&secret, 0).is_err(), "{abi:?}");
                assert!(UnixStream::connect(&socket).is_err(), "{abi:?}");
            };
            std::thread::scope(|scope| scope.spawn(confined).join().unwrap());
        }
        UnixStream::connect(&socket).unwrap();
    }
}
