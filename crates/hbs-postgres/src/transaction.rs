//! Transactions that are durable when they return, and that end within the time limit.

use std::time::Instant;

use hbs_keys::{Error, Result};
use postgres::types::{FromSqlOwned, ToSql, Type};
use postgres::{Row, SimpleQueryMessage};

use crate::connection::Connection;
use crate::server::{READ_ONLY, Server};

/// What a transaction may do.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// A value for a statement's `$N`. No value is ever pasted into SQL.
pub enum Value {
    Text(Option<String>),
    Bytes(Vec<u8>),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.to_owned()))
    }
}

impl From<Option<&str>> for Value {
    fn from(text: Option<&str>) -> Self {
        Self::Text(text.map(str::to_owned))
    }
}

/// PostgreSQL has no unsigned integers, so numbers travel as text and are stored as `numeric`.
impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Text(Some(number.to_string()))
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self::Bytes(bytes.to_vec())
    }
}

impl Value {
    fn typed(&self) -> (&(dyn ToSql + Sync), Type) {
        match self {
            Self::Text(text) => (text, Type::TEXT),
            Self::Bytes(bytes) => (bytes, Type::BYTEA),
        }
    }
}

/// An open transaction. Dropping it closes its connection, which rolls it back.
pub struct Transaction<'a> {
    pub server: &'a Server,
    connection: Connection,
    deadline: Instant,
    access: Access,
}

impl<'a> Transaction<'a> {
    /// Begins on the `idle` connection if that still works, and else on a new one.
    pub fn begin(server: &'a Server, idle: Option<Connection>, access: Access) -> Result<Self> {
        let deadline = Instant::now() + server.time_limit;
        let start = |connection| {
            let transaction = Self { server, connection, deadline, access };
            transaction.start().map(|()| transaction)
        };
        match idle.map(start) {
            Some(Ok(transaction)) => Ok(transaction),
            Some(Err(error)) if Instant::now() >= deadline => Err(error),
            // A connection can be closed while a runner hashes. No work was sent on it.
            Some(Err(_)) | None => start(Connection::open(server, deadline)?),
        }
    }

    /// Overrules every default of the server, the database and the role that matters. The settings
    /// are local to the transaction, so they also hold behind a pooler.
    fn start(&self) -> Result<()> {
        let limit = self.server.time_limit.as_millis();
        // A runner that freezes with a lock loses it before the other runners give up.
        let idle_limit = limit / 2;
        let script = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
             SET LOCAL synchronous_commit = on;
             SET LOCAL search_path = pg_catalog;
             SET LOCAL statement_timeout = {limit};
             SET LOCAL idle_in_transaction_session_timeout = {idle_limit};
             SELECT current_setting('fsync') AS fsync,
                    current_setting('transaction_read_only') AS read_only"
        );
        let answers = self.connection.call(self.deadline, move |it| it.simple_query(&script))?;
        let is = |setting: &str, value| {
            answers.iter().any(|answer| {
                matches!(answer, SimpleQueryMessage::Row(row) if row.get(setting) == Some(value))
            })
        };
        match self.access {
            Access::Write if !is("read_only", "off") => Err(self.server.error(READ_ONLY)),
            Access::Write if !is("fsync", "on") => Err(self.server.error(
                "runs with fsync off, so a power cut could bring spent indices back; turn fsync on",
            )),
            _ => Ok(()),
        }
    }

    /// Runs one statement, and returns its rows.
    pub fn query<const N: usize>(&self, sql: &'static str, values: [Value; N]) -> Result<Vec<Row>> {
        self.connection.call(self.deadline, move |client| {
            client.query_typed(sql, &values.each_ref().map(Value::typed))
        })
    }

    /// Runs statements that take no values.
    pub fn script(&self, sql: &'static str) -> Result<()> {
        self.connection.call(self.deadline, move |client| client.batch_execute(sql))
    }

    /// A column of a row.
    pub fn get<T: FromSqlOwned>(&self, row: &Row, column: &str) -> Result<T> {
        row.try_get(column).map_err(|_| self.damaged(column))
    }

    /// A `numeric` column that the statement has cast to text.
    pub fn number(&self, row: &Row, column: &str) -> Result<u64> {
        self.get::<String>(row, column)?.parse().map_err(|_| self.damaged(column))
    }

    pub fn damaged(&self, column: &str) -> Error {
        self.server.error(format_args!("has a value in {column} that hbs did not write"))
    }

    /// Commits, and returns the connection for the next transaction.
    pub fn commit(self) -> Result<Connection> {
        self.connection.take_warning();
        match (self.script("COMMIT"), self.access) {
            (Err(error), Access::Read) => Err(error),
            (Err(error), Access::Write) => Err(Error::Store(format!(
                "{error}. The commit may have happened, and then any indices that it took are burnt"
            ))),
            // When its wait for a synchronous replica is cancelled, a commit succeeds with a warning.
            (Ok(()), Access::Write) if self.connection.take_warning() => Err(self.server.error(
                "committed with a warning, so its synchronous replica may lack the commit; any \
                 indices that it took are burnt",
            )),
            (Ok(()), _) => Ok(self.connection),
        }
    }
}
