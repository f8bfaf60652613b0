//! Stands between runners and a test's server, and breaks connections around a commit.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use hbs_testdb::{DEFAULT_PORT, Server};
use tempfile::TempDir;

/// What happens to a commit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    None,
    /// The connection breaks, and the server never gets the commit.
    LoseCommit,
    /// The server commits, and the connection breaks before its answer.
    LoseAnswer,
    /// The server never gets the commit, and the connection stays open.
    Stall,
}

/// Chooses a commit's fault from all that the client has sent in that transaction.
type Choose = Arc<Mutex<dyn FnMut(&[u8]) -> Fault + Send>>;

pub struct Proxy {
    folder: TempDir,
}

pub fn contains(bytes: &[u8], part: impl AsRef<[u8]>) -> bool {
    bytes.windows(part.as_ref().len()).any(|window| window == part.as_ref())
}

impl Proxy {
    pub fn new(server: &Server, choose: impl FnMut(&[u8]) -> Fault + Send + 'static) -> Self {
        let socket = format!(".s.PGSQL.{DEFAULT_PORT}");
        let folder = TempDir::new().unwrap();
        let listener = UnixListener::bind(folder.path().join(&socket)).unwrap();
        let target = server.socket_folder().join(socket);
        let choose: Choose = Arc::new(Mutex::new(choose));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let target = target.clone();
                let choose = Arc::clone(&choose);
                thread::spawn(move || serve(client, &target, &choose));
            }
        });
        Self { folder }
    }

    /// Gives `fault` to every transaction that has this statement.
    pub fn breaking(server: &Server, statement: &'static str, fault: Fault) -> Self {
        Self::new(server, move |sent| if contains(sent, statement) { fault } else { Fault::None })
    }

    /// The URL of the database `keys`.
    pub fn url(&self) -> String {
        format!("postgresql://postgres@/keys?host={}", self.folder.path().display())
    }
}

fn serve(client: UnixStream, target: &Path, choose: &Choose) -> io::Result<()> {
    let server = UnixStream::connect(target)?;
    let is_muted = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ended = answer(&server, &client, &is_muted);
            client.shutdown(Shutdown::Both)
        });
        let _ended = ask(&client, &server, &is_muted, choose);
        server.shutdown(Shutdown::Both)
    })
}

fn ask(
    mut client: &UnixStream,
    mut server: &UnixStream,
    is_muted: &AtomicBool,
    choose: &Choose,
) -> io::Result<()> {
    let mut transaction = Vec::new();
    let mut buffer = [0; 1 << 16];
    while let length @ 1.. = client.read(&mut buffer)? {
        let piece = &buffer[..length];
        transaction.extend(piece);
        if piece.ends_with(b"COMMIT\0") {
            let fault = choose.lock().unwrap()(&std::mem::take(&mut transaction));
            match fault {
                Fault::None => {}
                Fault::LoseCommit => break,
                Fault::LoseAnswer => is_muted.store(true, Ordering::SeqCst),
                Fault::Stall => continue,
            }
        }
        server.write_all(piece)?;
    }
    Ok(())
}

fn answer(
    mut server: &UnixStream,
    mut client: &UnixStream,
    is_muted: &AtomicBool,
) -> io::Result<()> {
    let mut buffer = [0; 1 << 16];
    while let length @ 1.. = server.read(&mut buffer)? {
        if is_muted.load(Ordering::SeqCst) {
            break;
        }
        client.write_all(&buffer[..length])?;
    }
    Ok(())
}
