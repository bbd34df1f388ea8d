//! All that a server is started with.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use crate::api::CorsOrigin;
use crate::connections::ClientTimeouts;
use crate::domain::defect::Defects;
use crate::domain::secret::KEY_PREFIX;
use crate::model::ModelEndpoint;
use crate::runtime::Capacity;
use crate::sink::Storage;
use crate::store::Database;

pub const KEY_RULE: &str = "each API key must be `nv_sk_` and then printable ASCII, with no spaces";

pub struct Settings {
    pub listen: SocketAddr,
    /// Where clients reach the server, if not at the address that it listens on.
    pub public_url: Option<Url>,
    pub database: Database,
    /// Without one there is no sink.
    pub storage: Option<Storage>,
    /// One company each. With none, the keys that the database knows are accepted.
    pub keys: Vec<String>,
    pub defects: Defects,
    pub control: bool,
    pub calls_per_minute: Option<u32>,
    pub allow_private_callbacks: bool,
    pub max_agents_per_user: usize,
    pub log_cache_mb: usize,
    pub capacity: Capacity,
    /// How long a node that has stopped answering keeps its agents.
    pub lease: Duration,
    /// A folder for the workspaces of tasks. Without one there is no sandbox.
    pub sandbox: Option<PathBuf>,
    /// Without one the model is simulated.
    pub model: Option<ModelEndpoint>,
    /// A file of scripts for the simulated model.
    pub scripts: Option<PathBuf>,
    /// The origins whose pages may call the API.
    pub cors_origins: Vec<CorsOrigin>,
    /// Seven in eight of them may be event streams.
    pub max_connections: usize,
    pub client_timeouts: ClientTimeouts,
}

impl Settings {
    pub const DEFAULT_MAX_AGENTS_PER_USER: usize = 25;
    pub const DEFAULT_LOG_CACHE_MB: usize = 128;
    pub const DEFAULT_LEASE_SECONDS: u64 = 10;
    const DEFAULT_MAX_CONNECTIONS: usize = 16_384;

    /// A conforming server on a free port of loopback. A SQLite file gets a sink in a folder beside it.
    pub fn new(database: Database) -> Self {
        let storage = match &database {
            Database::Sqlite(path) => Some(Storage::Folder(path.with_added_extension("files"))),
            Database::Postgres(_) => None,
        };
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            public_url: None,
            database,
            storage,
            keys: Vec::new(),
            defects: Defects::default(),
            control: false,
            calls_per_minute: None,
            allow_private_callbacks: false,
            max_agents_per_user: Self::DEFAULT_MAX_AGENTS_PER_USER,
            log_cache_mb: Self::DEFAULT_LOG_CACHE_MB,
            capacity: Capacity::DEFAULT,
            lease: Duration::from_secs(Self::DEFAULT_LEASE_SECONDS),
            model: None,
            sandbox: None,
            scripts: None,
            cors_origins: Vec::new(),
            max_connections: Self::DEFAULT_MAX_CONNECTIONS,
            client_timeouts: ClientTimeouts::default(),
        }
    }

    /// Where the server keeps what no task may see. SQLite puts its journal beside the real file.
    pub(crate) fn data_folders(&self) -> std::io::Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        if let Database::Sqlite(file) = &self.database {
            folders.extend(file.canonicalize()?.parent().map(PathBuf::from));
        }
        if let Some(Storage::Folder(folder)) = &self.storage {
            folders.push(folder.clone());
        }
        Ok(folders)
    }
}

pub fn is_key(text: &str) -> bool {
    let rest = text.strip_prefix(KEY_PREFIX).unwrap_or_default();
    !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_graphic())
}
