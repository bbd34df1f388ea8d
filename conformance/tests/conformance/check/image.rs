//! `check --image`, on an image of the reference. `ci/build-image` makes one.

use agents_conformance::outcome::ExitStatus;
use tokio::process::Command;

use crate::support::binary::{finish, harness, report};

const IMAGE: &str = "agents-reference:local";

async fn docker(args: &[&str]) -> String {
    let output = Command::new("docker").args(args).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
#[ignore = "second tier: needs Docker and the image from ci/build-image"]
async fn a_container_is_started_checked_and_removed() {
    // Docker would otherwise look for the image in a registry.
    assert!(!docker(&["images", "--quiet", IMAGE]).await.is_empty(), "run ci/build-image first");

    let run = report(harness(&["check", "--image", IMAGE])).await;
    assert_eq!(run.exit_status, ExitStatus::Conforms, "{}", crate::support::troubles(&run));
    assert_eq!(run.target.image.as_deref(), Some(IMAGE));

    let stillborn = finish(harness(&[
        "check",
        "--image",
        IMAGE,
        "--image-env",
        "AGENTS_REFERENCE_KEYS=malformed",
    ]))
    .await;
    assert_eq!(
        (stillborn.status, stillborn.stderr.lines().count()),
        (Some(3), 1),
        "{stillborn:#?}"
    );

    assert_eq!(
        docker(&["ps", "--all", "--quiet", "--filter", &format!("ancestor={IMAGE}")]).await,
        ""
    );
}
