//! The parts that can stand in for the embedded defaults: a real model, S3 and the sandbox.

mod model;
mod s3;
#[cfg(target_os = "linux")]
mod sandbox;

use tokio::process::Command;

/// What a server that must not start says about why.
async fn refusal_to_start(command: &mut Command) -> String {
    let output = tokio::time::timeout(crate::support::PATIENCE, command.output()).await;
    let output = output.expect("the server started").unwrap();
    assert_eq!((output.status.code(), output.stdout), (Some(1), Vec::new()));
    String::from_utf8(output.stderr).unwrap()
}
