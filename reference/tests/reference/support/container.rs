//! Containers for the second tier.

use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

/// It is removed when this is dropped.
pub struct Container {
    id: String,
    /// Where its own port is published, on loopback.
    pub port: u16,
}

impl Container {
    /// Runs `command` in the image that `variable` names, or else in the public one.
    pub fn start(
        (variable, public_image): (&str, &str),
        own_port: u16,
        environment: &[String],
        command: &str,
    ) -> Self {
        let image = std::env::var(variable).unwrap_or(public_image.to_owned());
        // A port that Docker chose would change when the container is restarted.
        let port =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let publish = format!("--publish=127.0.0.1:{port}:{own_port}");
        let mut arguments = vec!["run", "--detach", &publish];
        arguments.extend(environment.iter().flat_map(|setting| ["--env", setting]));
        arguments.extend([&*image].into_iter().chain(command.split_whitespace()));
        Self { id: docker(&arguments), port }
    }

    /// Such as `start` or `pause`.
    pub fn docker(&self, verb: &str) {
        docker(&[verb, &self.id]);
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        _ = Command::new("docker").args(["rm", "--force", "--volumes", &self.id]).output();
    }
}

fn docker(arguments: &[&str]) -> String {
    let output = Command::new("docker").args(arguments).output().expect("Docker is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
