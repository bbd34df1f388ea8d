//! Puts the parts together, and takes them apart again.

use std::collections::HashSet;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use crate::api::{self, App, CallRateLimiter, LargeBodies, StreamRoom};
use crate::commit::{CommitterThread, Writer};
use crate::connections::{Acceptor, listen};
use crate::domain::MB;
use crate::domain::conditions::CallRate;
use crate::log::Logs;
use crate::model;
use crate::runtime::{NotificationSender, Runtime, TaskMemory};
use crate::sandbox;
use crate::settings::{KEY_RULE, Settings, is_key};
use crate::sink::{LocalSigner, Sink};
use crate::store::{CompanyTurns, Store};

/// How long requests and turns in progress get to finish. A turn that is cut off is made again.
const GRACE: Duration = Duration::from_secs(8);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// A running server. Dropping it stops it at once.
pub struct Server {
    url: String,
    first_key: Option<String>,
    store: Arc<Store>,
    /// These end by themselves once the server is stopping.
    draining: JoinSet<()>,
    background: JoinSet<()>,
    committer: CommitterThread,
    stop: DropGuard,
}

impl Server {
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        ensure!(settings.keys.iter().all(|key| is_key(key)), KEY_RULE);
        let model = model::open(settings.model.as_ref(), settings.scripts.as_deref())?;
        let listener = listen(settings.listen)
            .with_context(|| format!("cannot listen on {}", settings.listen))?;
        let url = format!("http://{}", listener.local_addr()?);
        let own_url = format!("http://{}", reachable(listener.local_addr()?));
        let public_url = settings.public_url.as_ref().map_or(own_url.as_str(), Url::as_str);
        let public_url = public_url.trim_end_matches('/').to_owned();

        let store = Arc::new(Store::open(&settings.database).await?);
        let unusable = || format!("cannot use {}", settings.database);
        if !store.is_shared() {
            // On a full disk this fails, and the leases run out by themselves.
            _ = store.expire_leases().await;
        }
        let logs = Arc::new(Logs::new(store.clone(), settings.log_cache_mb.saturating_mul(MB)));
        let (writer, commits) = Writer::open(store.clone(), logs.clone(), settings.defects)
            .await
            .with_context(unusable)?;
        let committer = CommitterThread::start(commits)?;
        let local_signer = Arc::new(LocalSigner {
            public_url: public_url.clone(),
            secret: store.url_secret().await.with_context(unusable)?,
        });
        let sink = match &settings.storage {
            Some(storage) => Some(Sink::open(storage, local_signer.clone()).await?),
            None => None,
        };
        let sandbox = match &settings.sandbox {
            Some(folder) => Some(sandbox::open(folder, settings.data_folders()?).await?),
            None => None,
        };
        let stopping = CancellationToken::new();
        let runtime = Arc::new(Runtime {
            store: store.clone(),
            writer,
            model,
            sink,
            sandbox,
            notifier: NotificationSender::new(settings.allow_private_callbacks),
            defects: settings.defects,
            lease_ms: settings.lease.as_millis().try_into()?,
            capacity: settings.capacity,
            task_memory: TaskMemory::new(settings.capacity.task_memory),
            computing: CompanyTurns::new(1),
            stopping: stopping.clone(),
        });

        let mut companies = HashSet::new();
        for key in &settings.keys {
            companies.insert(store.ensure_company(key).await.with_context(unusable)?);
        }
        // Last of all that can fail, since the key is shown only once.
        let first_key = store.ensure_first_company().await.with_context(unusable)?;
        let router = api::router(App {
            runtime: runtime.clone(),
            logs: logs.clone(),
            companies: (!companies.is_empty()).then_some(companies),
            public_url,
            local_signer,
            max_agents_per_user: settings.max_agents_per_user,
            call_rate: settings.calls_per_minute.map(|calls| CallRate { calls, per_ms: 60_000 }),
            rate_limiter: CallRateLimiter::default(),
            large_bodies: LargeBodies::default(),
            has_control_routes: settings.control,
            cors_origins: settings.cors_origins,
            streams: StreamRoom::new(settings.max_connections / 8 * 7, stopping.clone()),
        });

        let (mut draining, mut background) = (JoinSet::new(), JoinSet::new());
        let acceptor = Acceptor::new(settings.max_connections, settings.client_timeouts);
        draining.spawn(acceptor.serve(listener, router, stopping.clone()));
        draining.spawn(runtime.clone().dispatch());
        background.spawn(runtime.empty_outbox());
        background.spawn(async move { _ = tokio::join!(logs.relay(), sweep(&logs)) });
        Ok(Self {
            url,
            first_key,
            store,
            draining,
            background,
            committer,
            stop: stopping.drop_guard(),
        })
    }

    /// The address that it listens on, as a URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The key that was made because the database had none. It is not stored, so show it now.
    pub fn first_key(&self) -> Option<&str> {
        self.first_key.as_deref()
    }

    /// Ends the streams, lets requests and turns finish, and gives up its leases.
    pub async fn stop(mut self) {
        drop(self.stop);
        _ = tokio::time::timeout(GRACE, self.draining.join_all()).await;
        self.background.shutdown().await;
        self.store.close().await;
        // Last, since it has a connection to give back.
        drop(self.committer);
    }
}

/// `0.0.0.0` is somewhere to listen, and nowhere to connect to.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    address
}

async fn sweep(logs: &Logs) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        logs.sweep();
    }
}
