//! Runs one text of a statement on either database.
//!
//! Statements mark parameters with `?`. Words in `{braces}` are sent to PostgreSQL alone: they are the row
//! locks that SQLite, with its single writer, does not need.

use std::time::Duration;

use sqlx::error::ErrorKind;
use sqlx::{AssertSqlSafe, PgPool, Postgres, Sqlite, SqlitePool};
use tokio::sync::OwnedSemaphorePermit;
use uuid::Uuid;

use super::columns::{Param, Row};
use super::demand::{Demand, Want};
use super::turns::CompanyTurns;
use crate::domain::refusal::{Code, Refusal, Result};

/// Bounds how many shapes of one statement are prepared and cached.
const ROWS_PER_STATEMENT: usize = 64;
/// How long PostgreSQL has to answer. It is longer than a frozen node can hold a lock.
const DEADLINE: Duration = Duration::from_secs(6);

/// `sql!(text, parameters…)`. The text must be `'static`, which keeps users' text out of it.
macro_rules! sql {
    ($text:expr $(, $param:expr)* $(,)?) => {
        $crate::store::sql::Statement::new($text, vec![$($param.into()),*])
    };
}
pub(super) use sql;

#[derive(Clone)]
pub(super) struct Statement {
    text: String,
    params: Vec<Param>,
}

impl Statement {
    pub fn new(text: &'static str, params: Vec<Param>) -> Self {
        Self { text: text.to_owned(), params }
    }

    pub fn then(mut self, more: Self) -> Self {
        self.text.push(' ');
        self.text += &more.text;
        self.params.extend(more.params);
        self
    }

    /// Adds `clause`, which has one parameter, if there is a value for it.
    pub fn then_some(self, clause: &'static str, value: Option<impl Into<Param>>) -> Self {
        match value {
            Some(value) => self.then(sql!(clause, value)),
            None => self,
        }
    }

    /// Adds a test against one of our own constants, if there is one. It is spelled out because SQLite plans a
    /// statement again at each run if a parameter could select a partial index.
    pub fn and_is(mut self, column: &'static str, value: Option<&'static str>) -> Self {
        self.text.extend(value.into_iter().flat_map(|value| [" AND ", column, " = '", value, "'"]));
        self
    }

    /// Repeats the statement until `rows` are used up, with `…` replaced by `(?,?),(?,?)`, or by
    /// `?,?` if rows have one column. The statement's own parameters must come before the `…`.
    pub fn for_rows<const COLUMNS: usize>(
        &self,
        rows: impl IntoIterator<Item = [Param; COLUMNS]>,
    ) -> Vec<Self> {
        let marks = ["?"; COLUMNS].join(",");
        let marks = if COLUMNS == 1 { marks } else { format!("({marks})") };
        let mut rows = rows.into_iter().peekable();
        let mut statements = Vec::new();
        while rows.peek().is_some() {
            let mut params = self.params.clone();
            params.extend(rows.by_ref().take(ROWS_PER_STATEMENT).flatten());
            let count = (params.len() - self.params.len()) / COLUMNS;
            let text = self.text.replace('…', &vec![marks.as_str(); count].join(","));
            statements.push(Self { text, params });
        }
        statements
    }

    /// For a set. Its last id is repeated up to a power of two, so that few shapes have to be planned.
    pub fn for_ids(&self, ids: &[Uuid]) -> Vec<Self> {
        let in_last_statement = ids.len() % ROWS_PER_STATEMENT;
        let repeats = in_last_statement.next_power_of_two() - in_last_statement.max(1);
        let ids = ids.iter().chain(ids.last().into_iter().cycle().take(repeats));
        self.for_rows(ids.map(|&id| [id.into()]))
    }

    fn for_sqlite(text: String) -> String {
        if text.contains('{') { text.split(['{', '}']).step_by(2).collect() } else { text }
    }

    fn for_postgres(text: String) -> String {
        let text = text.replace(['{', '}'], "");
        let mut parts = text.split('?');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.zip(1..).fold(first, |text, (part, number)| {
            text + "$" + itoa::Buffer::new().format::<u32>(number) + part
        })
    }
}

/// Binds a statement for one database.
macro_rules! query {
    ($database:ty, $dialect:ident, $statement:expr) => {{
        let query = sqlx::query::<$database>(AssertSqlSafe(Statement::$dialect($statement.text)));
        $statement.params.into_iter().fold(query, |query, param| match param {
            Param::Int(value) => query.bind(value),
            Param::Text(value) => query.bind(value),
            Param::Bytes(value) => query.bind(value),
            Param::Id(value) => query.bind(value),
        })
    }};
}

/// A server that is frozen or cut off sends no error, and a caller would wait for it for ever.
async fn in_time<T>(answer: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    tokio::time::timeout(DEADLINE, answer).await.map_err(|late| sqlx::Error::Io(late.into()))?
}

/// Runs statements, on a pool's connections or in a transaction.
macro_rules! executor {
    (&$($mutable:ident)?, $inner:ident => $executor:expr) => {
        /// Returns the number of rows affected.
        pub(super) async fn execute(&$($mutable)? self, statement: Statement) -> Result<u64> {
            Ok(match self {
                Self::Sqlite($inner) => {
                    query!(Sqlite, for_sqlite, statement).execute($executor).await?.rows_affected()
                }
                Self::Postgres($inner) => {
                    in_time(query!(Postgres, for_postgres, statement).execute($executor)).await?.rows_affected()
                }
            })
        }

        /// Apart from `all`, so that it is compiled once and not for each way of reading a row.
        async fn fetch(&$($mutable)? self, statement: Statement) -> Result<Vec<Row>> {
            Ok(match self {
                Self::Sqlite($inner) => {
                    let rows = query!(Sqlite, for_sqlite, statement).fetch_all($executor).await?;
                    rows.into_iter().map(Row::from).collect()
                }
                Self::Postgres($inner) => {
                    let rows = in_time(query!(Postgres, for_postgres, statement).fetch_all($executor)).await?;
                    rows.into_iter().map(Row::from).collect()
                }
            })
        }
    };
}

/// The ways of reading rows, for a type that can `fetch` them.
macro_rules! readers {
    (&$($mutable:ident)?) => {
        pub(super) async fn all<T>(
            &$($mutable)? self,
            statement: Statement,
            mut read: impl FnMut(&mut Row) -> Result<T>,
        ) -> Result<Vec<T>> {
            self.fetch(statement).await?.into_iter().map(|mut row| read(&mut row)).collect()
        }

        pub(super) async fn all_of<T>(
            &$($mutable)? self,
            statements: Vec<Statement>,
            mut read: impl FnMut(&mut Row) -> Result<T>,
        ) -> Result<Vec<T>> {
            let mut rows = Vec::new();
            for statement in statements {
                rows.append(&mut self.all(statement, &mut read).await?);
            }
            Ok(rows)
        }

        pub(super) async fn first<T>(
            &$($mutable)? self,
            statement: Statement,
            read: impl FnMut(&mut Row) -> Result<T>,
        ) -> Result<Option<T>> {
            Ok(self.all(statement, read).await?.into_iter().next())
        }
    };
}

pub(super) enum Connections {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

impl Connections {
    executor!(&, pool => pool);
}

/// Connections, at which companies take turns.
pub(super) struct Pool {
    pub connections: Connections,
    pub demand: Demand,
    turns: CompanyTurns,
}

impl Pool {
    /// One company may use two thirds of them at once.
    pub fn new(connections: Connections) -> Self {
        let count = match &connections {
            Connections::Sqlite(pool) => pool.options().get_max_connections(),
            Connections::Postgres(pool) => pool.options().get_max_connections(),
        };
        let turns = CompanyTurns::new((count as usize * 2).div_ceil(3));
        Self { connections, demand: Demand::default(), turns }
    }

    readers!(&);

    pub async fn execute(&self, statement: Statement) -> Result<u64> {
        let _turn = self.turn().await?;
        self.connections.execute(statement).await
    }

    async fn fetch(&self, statement: Statement) -> Result<Vec<Row>> {
        let _turn = self.turn().await?;
        self.connections.fetch(statement).await
    }

    pub async fn begin(&self) -> Result<Transaction> {
        let _turn = self.turn().await?;
        Ok(match &self.connections {
            Connections::Sqlite(pool) => Transaction::Sqlite(pool.begin().await?),
            Connections::Postgres(pool) => Transaction::Postgres(in_time(pool.begin()).await?),
        })
    }

    pub async fn close(&self) {
        let _want = self.demand.add();
        match &self.connections {
            Connections::Sqlite(pool) => pool.close().await,
            Connections::Postgres(pool) => _ = tokio::time::timeout(DEADLINE, pool.close()).await,
        }
    }

    async fn turn(&self) -> Result<(Option<OwnedSemaphorePermit>, Want<'_>)> {
        let turn = match self.connections {
            Connections::Sqlite(_) => self.turns.take().await,
            Connections::Postgres(_) => in_time(async { Ok(self.turns.take().await) }).await?,
        };
        Ok((turn, self.demand.add()))
    }
}

pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Transaction {
    executor!(&mut, transaction => &mut **transaction);
    readers!(&mut);

    pub(super) async fn execute_all(&mut self, statements: Vec<Statement>) -> Result<u64> {
        let mut affected = 0;
        for statement in statements {
            affected += self.execute(statement).await?;
        }
        Ok(affected)
    }

    /// Commits, and begins the next transaction on the same connection, in one exchange.
    pub async fn commit_and_go_on(&mut self) -> Result<()> {
        let text = match self {
            Self::Sqlite(_) => "COMMIT; BEGIN",
            Self::Postgres(_) => "COMMIT AND CHAIN",
        };
        self.execute(sql!(text)).await.map(drop)
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction) => transaction.commit().await?,
            Self::Postgres(transaction) => in_time(transaction.commit()).await?,
        }
        Ok(())
    }
}

/// The log gets the database's own words, and the client gets what it can act on.
impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        const DISK_FULL_CODES: [&str; 2] = ["13", "53100"];
        // SQLite's four kinds of corruption and its "not a database", then PostgreSQL's two.
        const DAMAGE_CODES: [&str; 7] = ["11", "267", "523", "779", "26", "XX001", "XX002"];
        let database_error = error.as_database_error();
        match database_error.map(|error| error.kind()) {
            Some(ErrorKind::UniqueViolation) => {
                return Self::new(Code::DuplicateRecord, "Such a record already exists");
            }
            Some(ErrorKind::ForeignKeyViolation) => {
                return Self::invalid("account_kit_id", "names a kit that is in use, or is gone");
            }
            _ => tracing::error!(%error, "the database failed"),
        }
        match database_error.and_then(|error| error.code()) {
            Some(code) if DISK_FULL_CODES.contains(&code.as_ref()) => {
                Self::unavailable("The server's disk is full, so nothing new can be stored")
            }
            Some(code) if DAMAGE_CODES.contains(&code.as_ref()) => Self::unavailable(
                "The database is damaged: its file is malformed, and must be restored from a backup",
            ),
            _ => Self::unavailable("The database is unavailable"),
        }
    }
}
