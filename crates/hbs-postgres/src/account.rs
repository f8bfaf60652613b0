//! A key's rows in `hbs.keys` and `hbs.ranges`, and the signs that they have gone back in time.

use hbs_keys::Result;
use hbs_keys::record::Label;
use hbs_keys::shared::{Account, Doubt, SharedRange};
use postgres::Row;

use crate::transaction::Transaction;

/// Where this statement runs, in the columns of `hbs.keys`.
///
/// The timeline is that of the current WAL file: the one in the control file is the last
/// checkpoint's, and lags a promotion. A replica has no current WAL file, and cannot lease.
macro_rules! here {
    () => {
        "(SELECT (pg_control_system()).system_identifier::text AS system_identifier,
                 oid::text AS database_oid,
                 'hbs.ranges'::regclass::oid::text AS table_oid,
                 CASE WHEN NOT pg_is_in_recovery()
                      THEN left(pg_walfile_name(pg_current_wal_insert_lsn()), 8) END AS timeline
          FROM pg_database WHERE datname = current_database()) AS here"
    };
}

macro_rules! select_key {
    () => {
        concat!(
            "SELECT epoch::text, behind,
                    current_setting('transaction_read_only')::boolean AS read_only,
                    keys.system_identifier <> here.system_identifier AS other_system,
                    keys.database_oid <> here.database_oid AS other_database,
                    keys.table_oid <> here.table_oid AS other_table,
                    (keys.timeline <> here.timeline) IS TRUE AS other_timeline
             FROM hbs.keys, ",
            here!(),
            " WHERE fingerprint = $1"
        )
    };
}

/// The columns of `select_key` that show a restore, and what each means.
const SIGNS_OF_A_RESTORE: [(&str, &str); 3] = [
    ("other_system", "the server has another system identifier"),
    ("other_database", "the database has another OID"),
    ("other_table", "the table hbs.ranges has another OID"),
];

/// Adds a key, unless it is there.
pub fn enrol(transaction: &Transaction, key: &str, epoch: u64) -> Result<()> {
    let insert = concat!(
        "INSERT INTO hbs.keys
             (fingerprint, epoch, system_identifier, database_oid, table_oid, timeline)
         SELECT $1, $2::numeric, here.* FROM ",
        here!(),
        " ON CONFLICT DO NOTHING"
    );
    transaction.query(insert, [key.into(), epoch.into()]).map(drop)
}

pub fn read(transaction: &Transaction, key: &str) -> Result<Option<Account>> {
    select(transaction, select_key!(), key)
}

/// As [`read`], and keeps other writers of this account waiting until the transaction ends.
pub fn lock(transaction: &Transaction, key: &str) -> Result<Option<Account>> {
    select(transaction, concat!(select_key!(), " FOR UPDATE OF keys"), key)
}

fn select(transaction: &Transaction, sql: &'static str, key: &str) -> Result<Option<Account>> {
    let Some(row) = transaction.query(sql, [key.into()])?.pop() else { return Ok(None) };
    // This is a statement of its own, so that it sees what the lock's last holder wrote.
    let ranges = transaction.query(
        "SELECT number, first_index::text, next_index::text, end_index::text, retired, label,
                NOT (xmin = written_by) AS rewritten
         FROM hbs.ranges WHERE fingerprint = $1 ORDER BY number",
        [key.into()],
    )?;
    let mut account = Account::new(transaction.number(&row, "epoch")?);
    account.doubt = doubt(transaction, &row, &ranges)?;
    account.read_only = transaction.get(&row, "read_only")?;
    for (position, row) in (0..).zip(&ranges) {
        // Writes find a range's row by its position.
        if transaction.get::<i32>(row, "number")? != position {
            return Err(transaction
                .server
                .error("has lost a row of hbs.ranges; share new indices into another database"));
        }
        let first = transaction.number(row, "first_index")?;
        let mut range = SharedRange::new(first..transaction.number(row, "end_index")?);
        range.next = transaction.number(row, "next_index")?;
        range.retired = transaction.get(row, "retired")?;
        let label: Option<String> = transaction.get(row, "label")?;
        range.label = label.and_then(|label| label.parse().ok());
        account.ranges.push(range);
    }
    Ok(Some(account))
}

/// The gravest sign that the account is incomplete, if there is any.
fn doubt(transaction: &Transaction, key: &Row, ranges: &[Row]) -> Result<Option<Doubt>> {
    if let Some(evidence) = transaction.get::<Option<String>>(key, "behind")? {
        return Ok(Some(Doubt::Behind(evidence.replace(char::is_control, " "))));
    }
    for (column, sign) in SIGNS_OF_A_RESTORE {
        if transaction.get(key, column)? {
            return Ok(Some(Doubt::Restored(sign.into())));
        }
    }
    for range in ranges {
        if transaction.get(range, "rewritten")? {
            return Ok(Some(Doubt::Restored("another program has written to hbs.ranges".into())));
        }
    }
    let failover = transaction.get::<bool>(key, "other_timeline")?;
    Ok(failover.then(|| Doubt::Failover("the server is on another WAL timeline".into())))
}

/// Writes what differs between a locked account and its new value. A lease writes only the columns
/// that a runner is granted.
pub fn write(transaction: &Transaction, key: &str, old: &Account, new: &Account) -> Result<()> {
    match &new.doubt {
        Some(Doubt::Behind(evidence)) if old.doubt != new.doubt => {
            let update = "UPDATE hbs.keys SET behind = $2 WHERE fingerprint = $1";
            transaction.query(update, [key.into(), evidence.as_str().into()])?;
        }
        None if old.doubt.is_some() || old.epoch != new.epoch => {
            accept_as_complete(transaction, key, new.epoch)?;
        }
        _ => {}
    }
    for (number, range) in new.ranges.iter().enumerate() {
        write_range(transaction, key, number as u64, old.ranges.get(number), range)?;
    }
    Ok(())
}

fn write_range(
    transaction: &Transaction,
    key: &str,
    number: u64,
    old: Option<&SharedRange>,
    new: &SharedRange,
) -> Result<()> {
    let Some(old) = old else {
        let insert = "INSERT INTO hbs.ranges
                          (fingerprint, number, first_index, next_index, end_index, label)
                      VALUES ($1, $2::integer, $3::numeric, $3::numeric, $4::numeric, $5)";
        let indices = &new.indices;
        let label = new.label.as_ref().map(Label::as_str).into();
        let values = [key.into(), number.into(), indices.start.into(), indices.end.into(), label];
        return transaction.query(insert, values).map(drop);
    };
    if new.next != old.next {
        let update = "UPDATE hbs.ranges SET next_index = $3::numeric, written_by = DEFAULT
                      WHERE fingerprint = $1 AND number = $2::integer RETURNING number";
        // A row-level policy could hide the row, and the lease would then be stored nowhere.
        if transaction.query(update, [key.into(), number.into(), new.next.into()])?.is_empty() {
            return Err(transaction.damaged("hbs.ranges"));
        }
    }
    if new.retired && !old.retired {
        let update = "UPDATE hbs.ranges SET retired = true, written_by = DEFAULT
                      WHERE fingerprint = $1 AND number = $2::integer RETURNING number";
        if transaction.query(update, [key.into(), number.into()])?.is_empty() {
            return Err(transaction.damaged("hbs.ranges"));
        }
    }
    Ok(())
}

/// Makes this server and these rows the ones that later transactions compare with.
fn accept_as_complete(transaction: &Transaction, key: &str, epoch: u64) -> Result<()> {
    let update = concat!(
        "UPDATE hbs.keys
         SET epoch = $2::numeric, behind = NULL, system_identifier = here.system_identifier,
             database_oid = here.database_oid, table_oid = here.table_oid, timeline = here.timeline
         FROM ",
        here!(),
        " WHERE fingerprint = $1"
    );
    transaction.query(update, [key.into(), epoch.into()])?;
    let update = "UPDATE hbs.ranges SET written_by = DEFAULT WHERE fingerprint = $1";
    transaction.query(update, [key.into()]).map(drop)
}
