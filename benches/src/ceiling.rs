//! The most that replay could reach here: a bare server, on the reference's HTTP library, that answers every request
//! with one page from memory.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use axum::serve::ListenerExt;
use bytes::Bytes;
use futures_util::future::try_join_all;
use tokio::net::TcpListener;

use crate::event;
use crate::plan::{LOGS, Plan, Spread};
use crate::process::ServerProcess;
use crate::protocol::HttpConnection;

pub const NAME: &str = "ceiling: a bare server";

/// Starts this program again, as that server.
pub async fn measure(request: &[u8], page: &[u8], plan: &Plan) -> Result<Spread> {
    let (program, file) = (std::env::current_exe()?, tempfile::NamedTempFile::new()?);
    std::fs::write(&file, page)?;
    let server = ServerProcess::start("KILL", |address| {
        let mut server = Command::new(program);
        server.args(["--bare-server", &address.to_string(), "--page"]).arg(file.path());
        server
    })
    .await?;
    let mut connections =
        try_join_all((0..LOGS).map(|_| HttpConnection::connect(server.address))).await?;
    plan.repeat(&mut connections, async |http| http.send(request).await.map(event::count)).await
}

#[tokio::main]
pub async fn serve(address: SocketAddr, page: &Path) -> Result<()> {
    let page = Bytes::from(std::fs::read(page)?);
    let listener = TcpListener::bind(address).await?.tap_io(|stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, axum::Router::new().fallback(async move || page)).await?)
}
