//! The seam at which tests fail a file operation. Without the `_fault-injection` feature it is empty.
//!
//! `HBS_FAULT=MODE:N` acts on the process's Nth operation, counted from 0:
//!
//! | Mode    | Effect                                                                |
//! |---------|-----------------------------------------------------------------------|
//! | `kill`  | the process ends at once; a write gets half of its bytes out first    |
//! | `error` | the operation fails; a write gets half of its bytes out first         |
//! | `full`  | as `error`, and so does every later operation that needs space        |
//! | `short` | from then on, a write takes only a few bytes at a time                |
//! | `pause` | the process waits for a line on standard input, and then goes on      |
//! | `trace` | from then on, operations are listed on standard error                 |
//!
//! `HBS_FAULT_NAMED=1` acts as a file system that has no unnamed files and cannot exchange names.

#[cfg(not(feature = "_fault-injection"))]
pub(super) use absent::*;
#[cfg(feature = "_fault-injection")]
pub(super) use present::*;

#[cfg(not(feature = "_fault-injection"))]
mod absent {
    use std::{fs::File, io, io::Write, path::Path};

    pub const fn plain_file_system() -> bool {
        false
    }

    pub fn before(_operation: &str, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn writer<'a>(file: &'a File, _path: &'a Path) -> impl Write + 'a {
        file
    }
}

#[cfg(feature = "_fault-injection")]
mod present {
    use std::fs::File;
    use std::io::{self, ErrorKind, Write};
    use std::path::Path;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    static PLAN: LazyLock<Option<(String, usize)>> = LazyLock::new(|| {
        let plan = std::env::var("HBS_FAULT").ok()?;
        let (mode, at) = plan.split_once(':')?;
        Some((mode.to_owned(), at.parse().ok()?))
    });
    static COUNT: AtomicUsize = AtomicUsize::new(0);

    pub fn plain_file_system() -> bool {
        std::env::var_os("HBS_FAULT_NAMED").is_some()
    }

    /// Counts an operation, and returns the mode if it applies.
    fn due(operation: &str, path: &Path) -> Option<&'static str> {
        let (mode, at) = PLAN.as_ref()?;
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let lasting = match mode.as_str() {
            "full" => matches!(operation, "create" | "write" | "publish"),
            mode => matches!(mode, "short" | "trace"),
        };
        (count == *at || count > *at && lasting).then(|| {
            eprintln!("fault: {operation} {}", path.display());
            mode.as_str()
        })
    }

    fn strike(mode: Option<&str>) -> io::Result<()> {
        match mode {
            // No destructor runs, as under SIGKILL.
            Some("kill") => std::process::exit(137),
            Some("error") => Err(io::Error::other("injected failure")),
            Some("full") => Err(ErrorKind::StorageFull.into()),
            Some("pause") => io::stdin().read_line(&mut String::new()).map(drop),
            _ => Ok(()),
        }
    }

    pub fn before(operation: &str, path: &Path) -> io::Result<()> {
        strike(due(operation, path))
    }

    pub fn writer<'a>(file: &'a File, path: &'a Path) -> impl Write + 'a {
        Writer { file, path }
    }

    struct Writer<'a> {
        file: &'a File,
        path: &'a Path,
    }

    impl Write for Writer<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let mode = due("write", self.path);
            let length = match mode {
                None | Some("trace") => bytes.len(),
                Some(_) => bytes.len().div_ceil(2),
            };
            let written = self.file.write(&bytes[..length])?;
            strike(mode).map(|()| written)
        }

        fn flush(&mut self) -> io::Result<()> {
            self.file.flush()
        }
    }
}
