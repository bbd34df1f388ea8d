//! A server that the benchmark has started. Dropping it ends it.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::net::TcpStream;
use tokio::time::sleep;

pub struct ServerProcess {
    child: Child,
    pub address: SocketAddr,
    /// What asks it to stop, and to take its own children with it.
    stop_signal: &'static str,
}

impl ServerProcess {
    /// `command` is given a free address on loopback to listen on.
    pub async fn start(
        stop_signal: &'static str,
        command: impl FnOnce(SocketAddr) -> Command,
    ) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = command(address);
        let name = command.get_program().display().to_string();
        let child =
            command.stdout(Stdio::null()).spawn().with_context(|| format!("cannot run {name}"))?;
        let mut process = Self { child, address, stop_signal };
        for _ in 0..3000 {
            if TcpStream::connect(address).await.is_ok() {
                return Ok(process);
            }
            if let Some(status) = process.child.try_wait()? {
                bail!("{name} ended with {status}");
            }
            sleep(Duration::from_millis(5)).await;
        }
        bail!("{name} did not listen")
    }

    /// A line of `/proc/PID/status` that is a size, in MB: `VmRSS`, or `VmHWM` for the peak.
    pub fn memory_mb(&self, line: &str) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let value =
            status.lines().find_map(|text| text.strip_prefix(line)?.split_whitespace().nth(1));
        Ok(value.context("no such line")?.parse::<u64>()? / 1024)
    }

    /// The processor time of all its threads.
    pub fn cpu_time(&self) -> Result<Duration> {
        let mut nanoseconds = 0;
        for thread in std::fs::read_dir(format!("/proc/{}/task", self.child.id()))? {
            let times = std::fs::read_to_string(thread?.path().join("schedstat"))?;
            nanoseconds += times.split_whitespace().next().context("no time")?.parse::<u64>()?;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let kill = format!("kill -{} {}", self.stop_signal, self.child.id());
            _ = Command::new("sh").args(["-c", &kill]).status();
            _ = self.child.wait();
        }
    }
}
