//! The harness's binary.

use std::process::ExitCode;

#[tokio::main]
async fn main() -> ExitCode {
    agents_conformance::cli::main(None).await
}
