//! The sandbox on bubblewrap. Each command gets new namespaces; only its task's folder outlasts it.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use async_trait::async_trait;
use tokio::fs;
use uuid::Uuid;

use super::interface::{CommandOutput, Sandbox, SandboxCommand};
use super::{mounts, process};
use crate::domain::KB;

const WORKSPACE: &str = "/workspace";
const NOBODY: u32 = 65534;
const CONFINEMENT: &str = "
    --unshare-all --unshare-user --disable-userns --cap-drop ALL --uid 1000 --gid 1000
    --hostname sandbox --new-session --die-with-parent --as-pid-1
    --clearenv --setenv PATH /usr/bin:/bin --setenv LANG C.UTF-8
    --proc /proc --remount-ro /proc
    --dev /dev --size 67108864 --tmpfs /dev/shm --remount-ro /dev
    --size 67108864 --tmpfs /tmp";

pub struct Bubblewrap {
    folder: PathBuf,
    mounts: Vec<OsString>,
    /// Even with no capability, root owns the devices and is exempt from the limit on processes. So a
    /// server that runs as root gives its commands to `nobody`.
    user: Option<u32>,
}

impl Bubblewrap {
    pub async fn open(folder: &Path, private: Vec<PathBuf>) -> anyhow::Result<Self> {
        Self::with_system(mounts::SYSTEM, folder, private).await
    }

    async fn with_system(
        system: &[&str],
        folder: &Path,
        mut private: Vec<PathBuf>,
    ) -> anyhow::Result<Self> {
        let made = fs::DirBuilder::new().recursive(true).mode(0o711).create(folder).await;
        made.with_context(|| format!("cannot make the folder {}", folder.display()))?;
        private.push(folder.to_owned());
        let sandbox = Self {
            folder: folder.canonicalize()?,
            mounts: mounts::read_only(system, &private)?,
            user: (fs::metadata("/proc/self").await?.uid() == 0).then_some(NOBODY),
        };
        sandbox.self_test().await.with_context(|| {
            let as_root = ", and as root a folder that the user `nobody` can reach";
            format!(
                "the sandbox cannot confine a command. It needs `bwrap` 0.8 or later on the PATH, \
                 unprivileged user namespaces{}",
                if sandbox.user.is_some() { as_root } else { "" }
            )
        })?;
        Ok(sandbox)
    }

    async fn self_test(&self) -> anyhow::Result<()> {
        let task_id = Uuid::new_v4();
        let outcome = self.run_script(task_id, "touch file").await;
        let discarded = self.discard(task_id).await;
        let CommandOutput { exit_code, stderr, .. } = outcome?;
        ensure!(exit_code == Some(0), "{}", String::from_utf8_lossy(&stderr).trim());
        Ok(discarded?)
    }

    async fn run_script(&self, task_id: Uuid, script: &str) -> io::Result<CommandOutput> {
        let (argv, timeout) = (&["bash", "-c", script], Duration::from_secs(60));
        self.run(task_id, SandboxCommand { argv, stdin: b"", timeout, max_output_bytes: KB }).await
    }

    fn workspace(&self, task_id: Uuid) -> PathBuf {
        self.folder.join(task_id.to_string())
    }
}

#[async_trait]
impl Sandbox for Bubblewrap {
    async fn run(&self, task_id: Uuid, command: SandboxCommand<'_>) -> io::Result<CommandOutput> {
        let workspace = self.workspace(task_id);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&workspace).await?;
        chown(&workspace, self.user, self.user)?;
        // The last command may have locked itself out.
        fs::set_permissions(&workspace, Permissions::from_mode(0o700)).await?;

        let mut bwrap = tokio::process::Command::new("bwrap");
        bwrap.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        bwrap.args(CONFINEMENT.split_whitespace()).args(&self.mounts);
        bwrap.arg("--bind").arg(workspace).arg(WORKSPACE);
        bwrap.args(["--chdir", WORKSPACE, "--setenv", "HOME", WORKSPACE, "--remount-ro", "/"]);
        process::run(bwrap, self.user, command).await
    }

    async fn discard(&self, task_id: Uuid) -> io::Result<()> {
        let workspace = self.workspace(task_id);
        let mut removed = fs::remove_dir(&workspace).await;
        if removed.as_ref().is_err_and(|error| error.kind() == ErrorKind::DirectoryNotEmpty) {
            // From inside, so that the server never walks a tree that a model made.
            self.run_script(task_id, "chmod -R u+rwx .; find . -mindepth 1 -delete").await?;
            removed = fs::remove_dir(&workspace).await;
        }
        removed
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open_to_all() -> tempfile::TempDir {
        tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir().unwrap()
    }

    #[tokio::test]
    #[ignore = "second tier: needs bubblewrap"]
    async fn private_folders_within_the_system_are_covered_under_each_of_their_names() {
        let root = open_to_all();
        let (share, link) = (root.path().join("share"), root.path().join("link"));
        std::fs::create_dir_all(share.join("data/files")).unwrap();
        std::os::unix::fs::symlink(&share, &link).unwrap();
        for file in ["public", "data/agents.db", "data/files/artifact"] {
            std::fs::write(share.join(file), "").unwrap();
        }
        let system = [mounts::SYSTEM, &[share.to_str().unwrap(), link.to_str().unwrap()]].concat();
        let private = vec![link.join("data/files"), share.join("data")];
        let sandbox = Bubblewrap::with_system(&system, &share.join("work"), private).await.unwrap();
        sandbox.run_script(Uuid::new_v4(), "touch of-another-task").await.unwrap();

        let list = format!("cd {} && find . -type f | sort", root.path().display());
        let seen = sandbox.run_script(Uuid::new_v4(), &list).await.unwrap();

        assert_eq!(String::from_utf8(seen.stdout).unwrap(), "./link/public\n./share/public\n");
    }

    #[tokio::test]
    #[ignore = "second tier: needs bubblewrap"]
    async fn dropping_a_run_ends_every_process_that_it_began() {
        let folder = open_to_all();
        let sandbox = Bubblewrap::open(folder.path(), Vec::new()).await.unwrap();
        let task_id = Uuid::new_v4();
        let began = async {
            while !sandbox.workspace(task_id).join("began").exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let detached = "setsid flock lock sh -c 'touch began; sleep 100' & sleep 100";

        tokio::select! {
            output = sandbox.run_script(task_id, detached) => panic!("it ended by itself: {output:?}"),
            () = began => {}
        }

        let locked = sandbox.run_script(task_id, "flock --timeout 20 lock true").await.unwrap();
        assert_eq!(locked.exit_code, Some(0));
    }
}
