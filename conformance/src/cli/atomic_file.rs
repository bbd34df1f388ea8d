//! Writes a file so that a reader, or a kill at any moment, finds the old text or the new and never a part.

use std::fs;
use std::io::ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
use std::io::{self, Write};
use std::path::Path;

/// Not a pipe or a device, nor a link, which may lead to one as `/dev/stdout` does.
pub fn is_replaceable(path: &Path) -> bool {
    path.symlink_metadata().ok().is_none_or(|file| file.is_file())
}

/// What cannot be replaced is written in place. That includes a mounted file, and one in a read-only folder.
pub fn write(path: &Path, fill: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let forbids_replacing = |kind| {
        matches!(kind, PermissionDenied | ReadOnlyFilesystem | ResourceBusy | CrossesDevices)
    };
    if is_replaceable(path) {
        match replace(path, &fill) {
            Err(error) if forbids_replacing(error.kind()) => {}
            replaced => return replaced,
        }
    }
    fill(&mut fs::File::create(path)?)
}

fn replace(path: &Path, fill: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // Made like any new file: a temporary one would be private.
    let mut draft = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    if let Ok(earlier) = path.metadata() {
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    fill(&mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_reader_keeps_the_whole_old_text_and_the_file_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report.json");
        write(&path, |file| file.write_all(b"old")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        let reader = fs::File::open(&path).unwrap();

        write(&path, |file| file.write_all(b"new")).unwrap();

        assert_eq!(io::read_to_string(reader).unwrap(), "old");
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_link_is_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        symlink(&target, &link).unwrap();

        write(&link, |file| file.write_all(b"new")).unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(target).unwrap(), "new");
    }
}
