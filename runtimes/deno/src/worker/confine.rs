//! A second wall, which holds even if a handler finds a flaw in the engine. Only Linux has it.

#[cfg(target_os = "linux")]
pub use linux::{give_up_access, limit_growth};

#[cfg(not(target_os = "linux"))]
pub fn give_up_access() -> anyhow::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn limit_growth(_memory_mb: u32) -> anyhow::Result<()> {
    Ok(())
}

#[cfg(target_os = "linux")]
mod linux {
    use anyhow::{Context, Result};
    use landlock::{
        ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
    };
    use rustix::process::{Resource, Rlimit, setrlimit};
    use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    /// What an engine reads about its process, the machine and the time zone.
    const READABLE: [&str; 4] =
        ["/proc/self", "/sys/devices/system/cpu", "/etc/localtime", "/usr/share/zoneinfo"];
    const FORBIDDEN_CALLS: [libc::c_long; 7] = [
        libc::SYS_socket,
        libc::SYS_io_uring_setup,
        libc::SYS_execve,
        libc::SYS_execveat,
        libc::SYS_ptrace,
        libc::SYS_process_vm_readv,
        libc::SYS_process_vm_writev,
    ];
    /// On x86-64, each system call has a second number with this bit.
    const X32: libc::c_long = 0x4000_0000;
    /// For the engine's own work, and the copies of a body on its way in or out.
    const HEADROOM_MB: u64 = 64;

    /// Takes as much of Landlock as the kernel has: the grants do not depend on it.
    pub fn give_up_access() -> Result<()> {
        let abi = ABI::V6;
        let ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
        (ruleset.scope(Scope::from_all(abi))?.create()?)
            .add_rules(path_beneath_rules(READABLE, AccessFs::from_read(abi)))?
            .restrict_self()?;

        let none = CapabilitySet::empty();
        set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        let calls = FORBIDDEN_CALLS.into_iter().flat_map(|call| [call, call | X32]);
        let calls = calls.map(|call| (call, Vec::new())).collect();
        let (allow, refuse) = (SeccompAction::Allow, SeccompAction::Errno(libc::EACCES as u32));
        let filter = SeccompFilter::new(calls, allow, refuse, std::env::consts::ARCH.try_into()?)?;
        Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
    }

    /// The engine limits only its heap, which leaves out buffers and WebAssembly. This counts from
    /// what is mapped now, because V8 sets aside far more than it uses.
    pub fn limit_growth(memory_mb: u32) -> Result<()> {
        let sizes = std::fs::read_to_string("/proc/self/statm")?;
        let pages: u64 = sizes.split(' ').nth(5).context("statm is too short")?.parse()?;
        let mapped = pages * rustix::param::page_size() as u64;
        let limit = mapped + ((u64::from(memory_mb) + HEADROOM_MB) << 20);
        for (resource, limit) in [(Resource::Data, limit), (Resource::Core, 0)] {
            setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })?;
        }
        Ok(())
    }

    #[cfg(test)]
    mod tests {
        use std::io::ErrorKind::PermissionDenied;

        use super::*;

        #[test]
        fn a_confined_thread_has_no_files_sockets_or_programs() {
            let file = tempfile::NamedTempFile::new().unwrap();
            let confined = move || {
                give_up_access().unwrap();
                assert_eq!(std::fs::read(&file).unwrap_err().kind(), PermissionDenied);
                assert_eq!(std::fs::write(&file, "").unwrap_err().kind(), PermissionDenied);
                let socket = std::net::UdpSocket::bind("127.0.0.1:0");
                assert_eq!(socket.unwrap_err().kind(), PermissionDenied);
                assert!(std::process::Command::new("true").status().is_err());
                file
            };
            std::thread::spawn(confined).join().unwrap();
        }
    }
}
