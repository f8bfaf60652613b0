//! The tables, and their version.

use hbs_keys::Result;

use crate::transaction::Transaction;

const VERSION: i32 = 1;

/// Whether the tables exist. Fails if they are of another version.
pub fn exists(transaction: &Transaction) -> Result<bool> {
    let tables = "SELECT FROM pg_tables WHERE schemaname = 'hbs' AND tablename = 'version'";
    if transaction.query(tables, [])?.is_empty() {
        return Ok(false);
    }
    let rows = transaction.query("SELECT version FROM hbs.version", [])?;
    let [row] = &rows[..] else { return Err(transaction.damaged("hbs.version")) };
    match transaction.get(row, "version")? {
        VERSION => Ok(true),
        other => Err(transaction.server.error(format_args!(
            "has tables of version {other}, and this release knows version {VERSION}; upgrade hbs"
        ))),
    }
}

/// Creates the tables, unless they exist.
pub fn create(transaction: &Transaction) -> Result<()> {
    // Two first uses take turns. The number spells "hbs" in ASCII.
    transaction.script("SELECT pg_advisory_xact_lock(x'686273'::bigint)")?;
    if exists(transaction)? {
        return Ok(());
    }
    let any_text = "SELECT WHERE current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')";
    if transaction.query(any_text, [])?.is_empty() {
        let why = "cannot store every file name; use a database with the encoding UTF8";
        return Err(transaction.server.error(why));
    }
    // `IF NOT EXISTS` would need the right to create a schema even where it exists.
    if transaction.query("SELECT FROM pg_namespace WHERE nspname = 'hbs'", [])?.is_empty() {
        transaction.script("CREATE SCHEMA hbs")?;
    }
    transaction.script(include_str!("schema-1.sql"))
}
