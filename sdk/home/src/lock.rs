use std::fs::File;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::unistd::Pid;

use crate::FileError;

/// Sole use of something, for as long as this value or its process lives.
///
/// It is a POSIX record lock, because others can ask who holds one without taking it. The holder
/// must not open the file a second time: closing that would release the lock.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `None` if another process holds it.
    pub fn take(path: &Path) -> Result<Option<Self>, FileError> {
        let file = File::create(path).map_err(|error| FileError::io(path, &error))?;
        match fcntl(&file, FcntlArg::F_SETLK(&whole_file())) {
            Ok(_) => Ok(Some(Self { _file: file })),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
            Err(error) => Err(FileError::io(path, &error.into())),
        }
    }

    /// The other process that holds it. Its id is 0 if it runs in another container.
    pub fn holder(path: &Path) -> Option<Pid> {
        let mut lock = whole_file();
        fcntl(File::open(path).ok()?, FcntlArg::F_GETLK(&mut lock)).ok()?;
        (lock.l_type != libc::F_UNLCK as libc::c_short).then(|| Pid::from_raw(lock.l_pid))
    }
}

fn whole_file() -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    }
}
