//! A connection on which no wait is without an end.
//!
//! The `postgres` crate's calls block for as long as the server is silent. So a thread of its own
//! makes them, and the caller stops waiting at a deadline.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hbs_keys::Result;
use postgres::Client;
use postgres::error::Severity;

use crate::server::Server;

/// How long a dropped connection may take to say goodbye, which keeps the server's log clean.
const GOODBYE: Duration = Duration::from_millis(200);

type Request = Box<dyn FnOnce(&mut Client) + Send>;
type Answer<T> = std::result::Result<T, postgres::Error>;

pub struct Connection {
    server: Server,
    /// The thread ends when this is dropped.
    requests: Option<Sender<Request>>,
    /// Brings the result of connecting, and is closed when the thread ends.
    thread: Receiver<Answer<()>>,
    warned: Arc<AtomicBool>,
}

impl Connection {
    pub fn open(server: &Server, deadline: Instant) -> Result<Self> {
        let tls = server.tls.connector();
        let tls = tls.map_err(|why| server.error(format_args!("cannot be reached: {why}")))?;
        let warned = Arc::new(AtomicBool::new(false));
        let mut config = server.config.clone();
        config.notice_callback({
            let warned = Arc::clone(&warned);
            move |notice| {
                let is_warning = notice.parsed_severity() == Some(Severity::Warning);
                warned.fetch_or(is_warning, Ordering::SeqCst);
            }
        });

        let (requests, queue) = mpsc::channel::<Request>();
        let (report, thread) = mpsc::channel();
        let serve = move || match config.connect(tls) {
            Ok(mut client) => {
                // Nobody listens once the deadline has passed.
                let _ = report.send(Ok(()));
                queue.iter().for_each(|request| request(&mut client));
            }
            Err(error) => drop(report.send(Err(error))),
        };
        thread::Builder::new()
            .spawn(serve)
            .map_err(|error| server.error(format_args!("cannot be reached: {error}")))?;
        let connection = Self { server: server.clone(), requests: Some(requests), thread, warned };
        connection.wait(&connection.thread, deadline)?;
        Ok(connection)
    }

    /// Makes one call on the client. After an error, drop the connection.
    pub fn call<T: Send + 'static>(
        &self,
        deadline: Instant,
        call: impl FnOnce(&mut Client) -> Answer<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = mpsc::channel();
        if let Some(requests) = &self.requests {
            // If the thread has ended, `reply` is dropped here and the wait says so.
            let _ = requests.send(Box::new(move |client| drop(reply.send(call(client)))));
        }
        self.wait(&answer, deadline)
    }

    /// Whether the server has sent a warning since this was last asked.
    pub fn take_warning(&self) -> bool {
        self.warned.swap(false, Ordering::SeqCst)
    }

    fn wait<T>(&self, answer: &Receiver<Answer<T>>, deadline: Instant) -> Result<T> {
        match answer.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(answer) => answer.map_err(|error| self.server.explain(&error)),
            Err(RecvTimeoutError::Timeout) => Err(self.server.error(format_args!(
                "is too slow: it did not answer within {} s (connect_timeout sets that limit)",
                self.server.time_limit.as_secs()
            ))),
            Err(RecvTimeoutError::Disconnected) => {
                Err(self.server.error("cannot be reached: the client library failed"))
            }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.requests = None;
        let _ = self.thread.recv_timeout(GOODBYE);
    }
}
