//! What a command sees of the host's files: programs and libraries, read-only, and nothing else.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// Not the whole of `/usr`, since `/usr/local` and `/usr/src` are where applications keep their settings.
pub(super) const SYSTEM: &[&str] = &[
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/sbin",
    "/usr/include",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/etc/alternatives",
    "/etc/ld.so.cache",
];

/// The options of `bwrap` that show `system`, and cover each `private` folder that lies within it.
pub(super) fn read_only(system: &[&str], private: &[PathBuf]) -> io::Result<Vec<OsString>> {
    let mut private: Vec<_> =
        private.iter().map(std::fs::canonicalize).collect::<Result<_, _>>()?;
    private.sort();

    let mut options = Vec::new();
    for shown in system.iter().map(Path::new) {
        // Where /lib is a link to /usr/lib, one folder is seen by two names.
        let Ok(real) = shown.canonicalize() else { continue };
        options.extend(["--ro-bind".into(), real.clone().into(), shown.into()]);
        let mut covered: Vec<_> =
            private.iter().filter_map(|folder| folder.strip_prefix(&real).ok()).collect();
        covered.dedup_by(|inner, outer| inner.starts_with(outer));
        for inside in covered {
            let cover = OsString::from(shown.join(inside));
            options.extend(["--tmpfs".into(), cover.clone(), "--remount-ro".into(), cover]);
        }
    }
    Ok(options)
}
