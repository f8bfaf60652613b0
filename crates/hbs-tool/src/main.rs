//! The `hbs` command: arguments, files and output. The cryptography is in the libraries.

mod after;
mod arguments;
mod destination;
mod emu;
mod engine;
mod firmware;
mod firmware_file;
mod hardware;
mod image;
mod input;
mod inspect;
mod interrupt;
mod key;
mod message;
mod output;
mod params;
mod passphrase;
mod pki;
mod public_key;
mod record;
mod shared;
mod sign;
mod signature_file;
mod signer;
mod size;
mod status;
mod units;
mod verify;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::output::Output;

/// Sign and verify with LMS, HSS, XMSS and XMSS^MT.
#[derive(Parser)]
#[command(name = "hbs", version, after_help = status::HELP)]
struct Cli {
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make a key: NAME.key and NAME.pub
    Keygen(key::KeygenArgs),
    /// Sign files
    Sign(sign::Args),
    /// Check a file's signature
    Verify(verify::Args),
    /// Print a public key in another encoding
    Pubkey(public_key::Args),
    /// Describe a key, a signature or an image
    Inspect(inspect::Args),
    /// Split, share, advance, import or encrypt a signing key, or read its record
    #[command(subcommand)]
    Key(key::Command),
    /// Sign and verify firmware images
    #[command(subcommand)]
    Image(image::Command),
    /// Make and check X.509 certificates
    #[command(subcommand)]
    Cert(pki::Command),
    /// List and compare the parameter sets, or recommend one
    Params(params::Args),
    #[command(flatten)]
    Hardware(hardware::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn run(command: Command, out: &Output) -> Result<()> {
    match command {
        Command::Keygen(args) => args.run(out),
        Command::Sign(args) => args.run(out),
        Command::Verify(args) => args.run(out),
        Command::Pubkey(args) => args.run(out),
        Command::Inspect(args) => args.run(out),
        Command::Key(command) => command.run(out),
        Command::Image(command) => command.run(out),
        Command::Cert(command) => command.run(out),
        Command::Params(args) => args.run(out),
        Command::Hardware(command) => command.run(out),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hbs", &mut script);
            let script = String::from_utf8(script)?;
            out.result(script.trim_end(), serde_json::json!({ "script": script }))
        }
    }
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| arguments::in_plain_words(error).exit());
    let out = Output::new(cli.json);
    let status = match interrupt::watch(out).and_then(|()| run(cli.command, &out)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let status = status::of(&error);
            out.failure(&error, status);
            ExitCode::from(status)
        }
    };
    interrupt::finish();
    status
}
