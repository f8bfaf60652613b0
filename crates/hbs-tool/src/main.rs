//! The `hbs` command: arguments, files and output. The cryptography is in the libraries.

mod hardware;
mod image;
mod output;
mod status;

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
    /// Sign and verify firmware images
    #[command(subcommand)]
    Image(image::Command),
    #[command(flatten)]
    Hardware(hardware::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn run(command: Command, out: &Output) -> Result<()> {
    match command {
        Command::Image(command) => command.run(out),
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
    let cli = Cli::parse();
    let out = Output::new(cli.json);
    match run(cli.command, &out) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let status = status::of(&error);
            out.failure(&error, status);
            ExitCode::from(status)
        }
    }
}
