//! Which server to reach and how, and how to speak of its failures.

use std::env;
use std::error::Error as _;
use std::fmt::Display;
use std::time::Duration;

use hbs_keys::{Error, Result};
use postgres::Config;
use postgres::config::Host;
use postgres::error::SqlState;

use crate::options::Options;
use crate::tls::Tls;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_TIME_LIMIT: Duration = Duration::from_secs(3600);
const DEFAULT_HOST: &str = if cfg!(unix) { "/var/run/postgresql" } else { "localhost" };

/// A server's address and credentials.
#[derive(Clone)]
pub struct Server {
    pub config: Config,
    pub tls: Tls,
    /// The time that one transaction may take, with connecting for it.
    pub time_limit: Duration,
}

impl Server {
    /// Reads a connection string and the `PG*` variables.
    pub fn new(connection_string: &str) -> Result<Self> {
        let invalid = |why| Error::Store(format!("the database's URL is not valid: {why}"));
        let mut options = Options::parse(connection_string).map_err(invalid)?;
        options.complete(|name| env::var(name).ok());
        let mut tls = Tls::new(&mut options).map_err(invalid)?;
        // The crate's error is dropped, because it quotes the string.
        let mut config: Config = options.to_pairs().parse().map_err(|_| {
            invalid("an option is unknown or has a bad value; the manual lists the options")
        })?;

        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            config.host(DEFAULT_HOST);
        }
        let has_tcp_host = config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
        if !has_tcp_host && config.get_hostaddrs().is_empty() {
            tls.disable();
        }
        config.ssl_mode(tls.negotiation());
        if config.get_application_name().is_none() {
            config.application_name("hbs");
        }
        let time_limit = config.get_connect_timeout().map_or(DEFAULT_TIME_LIMIT, |limit| *limit);
        let time_limit = time_limit.min(MAX_TIME_LIMIT);
        // Each of several hosts gets its turn within the limit.
        config.connect_timeout(time_limit / config.get_hosts().len().max(1) as u32);
        Ok(Self { config, tls, time_limit })
    }

    /// Such as "the database keys at db.example.com". It holds no credentials.
    pub fn name(&self) -> String {
        let hosts = self.config.get_hosts().iter().map(|host| match host {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        });
        let addresses = self.config.get_hostaddrs().iter().map(ToString::to_string);
        let places = hosts.chain(addresses).collect::<Vec<_>>().join(", ");
        match self.config.get_dbname() {
            Some(name) => format!("the database {name} at {places}"),
            None => format!("the database at {places}"),
        }
    }

    /// An error that says `what` of this server.
    pub fn error(&self, what: impl Display) -> Error {
        Error::Store(format!("{} {what}", self.name()))
    }

    /// Puts the kind of a failure first, and then the server's own words.
    pub fn explain(&self, error: &postgres::Error) -> Error {
        let Some(reported) = error.as_db_error() else {
            let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            return self.error(format_args!("cannot be reached: {error}{cause}"));
        };
        let kind = match *reported.code() {
            SqlState::INVALID_PASSWORD | SqlState::INVALID_AUTHORIZATION_SPECIFICATION => {
                "refused the login; check the user, the password and pg_hba.conf"
            }
            SqlState::INSUFFICIENT_PRIVILEGE => {
                "needs a grant for this user; the manual lists them"
            }
            SqlState::READ_ONLY_SQL_TRANSACTION => READ_ONLY,
            SqlState::DISK_FULL => "has a full disk",
            SqlState::TOO_MANY_CONNECTIONS => "has no free connection",
            SqlState::QUERY_CANCELED | SqlState::LOCK_NOT_AVAILABLE => "is too slow",
            SqlState::CANNOT_CONNECT_NOW | SqlState::ADMIN_SHUTDOWN | SqlState::CRASH_SHUTDOWN => {
                "is down"
            }
            _ => "reported an error",
        };
        self.error(format_args!("{kind} ({})", reported.message().replace(char::is_control, " ")))
    }
}

pub const READ_ONLY: &str = "is read-only; name the primary server";
