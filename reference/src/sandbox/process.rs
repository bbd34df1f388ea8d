//! Runs `bwrap` to its end, within a command's bounds on time and output.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::fchown;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::interface::{CommandOutput, SandboxCommand};

/// For the kernel to build a sandbox, or to take one down.
const SETUP_TIMEOUT: Duration = Duration::from_secs(20);

/// The sandbox's first process, whose death ends all the others. It drops inherited descriptors, limits a
/// file to 64 MB, a process to 2 GB and their number to 128. Then it writes one byte, which tells a command
/// that failed from a sandbox that did, and waits for a line. So no command starts while a sandbox is half
/// built, when killing `bwrap` would not yet end it.
const INIT: &str = r#"
for fd in /proc/1/fd/*; do fd=${fd##*/}; ((fd > 2)) && exec {fd}>&-; done
ulimit -c 0 -f 65536 -v 2097152 -u 128 && printf . && read -r || exit
"$@"
exit
"#;

/// `user` is who runs it, if not the server's own.
pub(super) async fn run(
    mut bwrap: tokio::process::Command,
    user: Option<u32>,
    command: SandboxCommand<'_>,
) -> io::Result<CommandOutput> {
    bwrap.args(["--", "bash", "-c", INIT, "sandbox"]).args(command.argv);
    bwrap.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(user) = user {
        bwrap.uid(user).gid(user);
    }
    let mut child = bwrap.kill_on_drop(true).spawn()?;
    let (Some(mut stdin), Some(mut stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped")
    };
    // Or it could not open them again by a name such as /dev/stderr.
    for pipe in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
        fchown(pipe, user, user)?;
    }

    let most = command.max_output_bytes;
    if timeout(SETUP_TIMEOUT, stdout.read_u8()).await?.is_err() {
        let (complaint, _) = read_at_most(stderr, most).await?;
        return Err(io::Error::other(String::from_utf8_lossy(&complaint).trim().to_owned()));
    }
    let feed = async move {
        // A command need not read its input.
        _ = stdin.write_all(&[b"\n", command.stdin].concat()).await;
        Ok(())
    };
    let wait = async {
        match timeout(command.timeout, child.wait()).await {
            Ok(status) => Ok(status?.code()),
            Err(_) => child.kill().await.map(|()| None),
        }
    };
    let all = async {
        tokio::try_join!(feed, wait, read_at_most(stdout, most), read_at_most(stderr, most))
    };
    let ((), exit_code, (stdout, more_stdout), (stderr, more_stderr)) =
        timeout(command.timeout + SETUP_TIMEOUT, all).await??;
    Ok(CommandOutput { exit_code, stdout, stderr, is_truncated: more_stdout || more_stderr })
}

/// Also says whether there was more. That is read and dropped, so that the command is not held up.
async fn read_at_most(
    mut pipe: impl AsyncRead + Unpin,
    most: usize,
) -> io::Result<(Vec<u8>, bool)> {
    let mut kept = Vec::new();
    (&mut pipe).take(most as u64).read_to_end(&mut kept).await?;
    let dropped = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    Ok((kept, dropped > 0))
}
