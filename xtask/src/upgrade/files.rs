//! The released command stores files, and today's command goes on from them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{Run, empty_dir, root};

/// The exit status of a key that may not sign.
const REFUSED: i32 = 3;

/// One version of the command, in a folder that both versions share.
struct Hbs<'a> {
    program: &'a Path,
    folder: PathBuf,
    witnesses: PathBuf,
}

impl Hbs<'_> {
    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(self.program);
        command.args(words.split(' ')).current_dir(&self.folder);
        command.env("HBS_STATE_DIR", &self.witnesses).env_remove("HBS_PASSPHRASE");
        command
    }

    /// Runs a command that must succeed, and returns its result and its standard error.
    fn run(&self, words: &str) -> Result<(Value, String)> {
        let output = self.command(words).arg("--json").output()?;
        let messages = String::from_utf8_lossy(&output.stderr).into_owned();
        ensure!(output.status.success(), "`hbs {words}` ended with {}\n{messages}", output.status);
        Ok((serde_json::from_slice(&output.stdout)?, messages))
    }

    fn json(&self, words: &str) -> Result<Value> {
        Ok(self.run(words)?.0)
    }

    /// Signs the message with these options, and returns the index.
    fn sign(&self, options: &str) -> Result<u64> {
        index_of(&self.json(&format!("sign {options} message"))?)
    }
}

fn index_of(result: &Value) -> Result<u64> {
    result["signatures"][0]["index"].as_u64().with_context(|| format!("no index in {result}"))
}

pub fn check(released: &Path, today: &Path) -> Result<()> {
    let folder = empty_dir("upgrade/files")?;
    let witnesses = empty_dir("upgrade/witnesses")?;
    fs::write(folder.join("message"), [0x5a; 4096])?;
    fs::write(folder.join("passphrase"), "cafe\u{301} au lait\n")?;
    let released = Hbs { program: released, folder: folder.clone(), witnesses: witnesses.clone() };
    let today = Hbs { program: today, folder, witnesses };

    for (name, set, is_encrypted) in [
        ("lms", "5/4", false),
        ("hss", "5/4,5/4", false),
        ("xmss", "XMSS-SHA2_10_256", false),
        ("encrypted", "5/4", true),
    ] {
        key_goes_on(&released, &today, name, set, is_encrypted).context(name)?;
    }
    split_key_goes_on(&released, &today)?;
    shared_key_is_refused(&released)?;
    image_verifies(&released, &today)?;
    parameter_file_opens(&released, &today)?;
    both_sign_at_once(&released, &today)?;
    println!("the released command's keys, caches, witnesses, images and parameter files all open");
    Ok(())
}

/// The release knows no database, so it must never take a shared key for a key file.
fn shared_key_is_refused(released: &Hbs) -> Result<()> {
    let fixture = root().join("crates/hbs-tool/tests/fixtures/shared/version-1.key");
    fs::copy(fixture, released.folder.join("shared.key"))?;
    let refusal = released.run("sign --key shared.key message").err();
    let refusal = refusal.context("the released command has signed with a shared key")?;
    ensure!(refusal.to_string().contains("is not a signing key"), "{refusal}");
    Ok(())
}

fn key_goes_on(
    released: &Hbs,
    today: &Hbs,
    name: &str,
    set: &str,
    is_encrypted: bool,
) -> Result<()> {
    let unlock = if is_encrypted { " --passphrase-file passphrase" } else { "" };
    let encrypt = if is_encrypted { " --encrypt" } else { "" };
    released.json(&format!("keygen --params {set} --out {name}{encrypt}{unlock}"))?;
    let key = today.folder.join(name).with_extension("key");
    let stale_copy = fs::read(&key)?;
    let options = format!("--key {name}.key{unlock}");
    released.sign(&format!("{options} --out old.sig"))?;
    for words in [
        format!("verify --pub {name}.pub --sig old.sig message"),
        format!("inspect {name}.key"),
        format!("inspect {name}.pub"),
        "inspect old.sig".to_owned(),
    ] {
        same_fields(&released.json(&words)?, &today.json(&words)?).context(words)?;
    }

    // Only the released command has written the witness so far.
    let current = fs::read(&key)?;
    fs::write(&key, stale_copy)?;
    let stale = today.command(&format!("sign {options} message")).output()?;
    ensure!(stale.status.code() == Some(REFUSED), "the released witness did not stop a stale copy");
    fs::write(&key, current)?;

    let after = "--after old.sig --after-file message";
    let (result, messages) = today.run(&format!("sign {options} {after} message"))?;
    ensure!(index_of(&result)? == 1, "the key did not go on at index 1: {result}");
    ensure!(!messages.contains("cache"), "the released cache was not taken: {messages}");
    released.json(&format!("verify --pub {name}.pub message")).map(drop)
}

/// Checks that each JSON field of the release is still there, with its value.
fn same_fields(released: &Value, today: &Value) -> Result<()> {
    match released {
        Value::Object(fields) => fields.iter().try_for_each(|(name, value)| {
            let found = today.get(name).with_context(|| format!("the field {name} has gone"))?;
            same_fields(value, found).with_context(|| format!("the field {name}"))
        }),
        Value::Array(items) => {
            (0..).zip(items).try_for_each(|(at, it)| same_fields(it, &today[at]))
        }
        _ => {
            ensure!(released == today, "the release gave {released}, and today gives {today}");
            Ok(())
        }
    }
}

fn split_key_goes_on(released: &Hbs, today: &Hbs) -> Result<()> {
    released.json("keygen --params 5/4 --out whole")?;
    released.json("key split --key whole.key --count 8 --out part")?;
    ensure!(today.sign("--key whole.key")? == 0, "the first part of a split key moved");
    ensure!(today.sign("--key part.key")? == 32 - 8, "the second part of a split key moved");
    Ok(())
}

fn image_verifies(released: &Hbs, today: &Hbs) -> Result<()> {
    for name in ["lms", "hss", "xmss"] {
        let fields = "--version 1.2.3 --security-counter 7 --revoke-key 0 --rom-fixed 0x8000";
        released.json(&format!("image sign --key {name}.key {fields} --out image.bin message"))?;
        for words in [&format!("image verify --pub {name}.pub image.bin"), "inspect image.bin"] {
            same_fields(&released.json(words)?, &today.json(words)?).context(words.to_owned())?;
        }
    }
    Ok(())
}

fn parameter_file_opens(released: &Hbs, today: &Hbs) -> Result<()> {
    released.command("size --params 5/4 --verify-within 200us --out config.sv").read()?;
    let words = "emu --params 5/4 --config config.sv";
    let before = released.json(words)?;
    let now = today.json(words)?;
    for field in ["cores", "chains"] {
        ensure!(before[field].is_u64() && before[field] == now[field], "{before} became {now}");
    }
    Ok(())
}

/// While a fleet of runners is being upgraded, both versions use one key file.
fn both_sign_at_once(released: &Hbs, today: &Hbs) -> Result<()> {
    const EACH: usize = 40;
    released.json("keygen --params 5/4,5/4 --out raced")?;
    let race = |hbs: &Hbs, out: &str| -> Result<Vec<u64>> {
        (0..EACH).map(|_| hbs.sign(&format!("--key raced.key --out {out}"))).collect()
    };
    let indices = thread::scope(|scope| -> Result<HashSet<u64>> {
        let theirs = scope.spawn(|| race(released, "released.sig"));
        let ours = race(today, "today.sig")?;
        Ok(ours.into_iter().chain(theirs.join().expect("a signer panicked")?).collect())
    })?;
    ensure!(indices.len() == 2 * EACH, "the two versions used an index twice");
    Ok(())
}
