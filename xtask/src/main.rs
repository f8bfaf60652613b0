//! The project's automation: `cargo xtask` lists the tasks.

mod c;
mod check;
mod database;
mod docs;
mod firmware;
mod fuzz;
mod hardware;
mod host;
mod interop;
mod mcu;
mod release;
mod shell;
mod upgrade;

use std::process::ExitCode;

use clap::Parser;

/// Checks, simulation, synthesis and firmware runs for hbs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Set up what is missing, then run every check.
    Test(check::Args),
    #[command(flatten)]
    Hardware(hardware::Task),
    #[command(flatten)]
    Firmware(firmware::Task),
    #[command(flatten)]
    C(c::Task),
    #[command(flatten)]
    Mcu(mcu::Task),
    #[command(flatten)]
    Host(host::Task),
    #[command(flatten)]
    Interop(interop::Task),
    /// Time signing with a shared key, through a private PostgreSQL server.
    Database(database::Args),
    /// Run the commands and compile the code that the manual shows.
    Docs(docs::Args),
    /// Fuzz the parsers and the driver.
    Fuzz(fuzz::Args),
    #[command(flatten)]
    Release(release::Task),
    /// Run the released driver's suite on today's RTL, and today's on the released RTL.
    UpgradeHardware,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test(args) => check::run(&args),
        Task::Hardware(task) => task.run(),
        Task::Firmware(task) => task.run(),
        Task::C(task) => task.run(),
        Task::Mcu(task) => task.run(),
        Task::Host(task) => task.run(),
        Task::Interop(task) => task.run(),
        Task::Database(args) => database::run(&args),
        Task::Docs(args) => docs::run(args),
        Task::Fuzz(args) => fuzz::run(args),
        Task::Release(task) => task.run(),
        Task::UpgradeHardware => upgrade::hardware::check(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
