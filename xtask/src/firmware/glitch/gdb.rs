//! Just enough of GDB's remote protocol to step a Cortex-M in QEMU, over QEMU's standard streams.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

const REPLY_LIMIT: Duration = Duration::from_secs(60);
/// The reply to a read that the CPU could not make in its present mode.
const UNREADABLE: &str = "E14";

/// QEMU has ended, as it does when the CPU locks up.
#[derive(Debug, thiserror::Error)]
#[error("QEMU ended")]
pub struct Ended;

#[derive(Debug, thiserror::Error)]
#[error("the CPU cannot read there")]
pub struct Unreadable;

/// The CPU's registers: r0 to r15 first, and the status register last.
#[derive(Clone, PartialEq)]
pub struct Registers(Vec<u32>);

impl Registers {
    const LR: usize = 14;
    const PC: usize = 15;

    pub fn lr(&self) -> u32 {
        self.0[Self::LR]
    }

    pub fn pc(&self) -> u32 {
        self.0[Self::PC]
    }

    pub fn status(&self) -> u32 {
        self.0[self.0.len() - 1]
    }

    pub fn with(&self, pc: u32, status: u32) -> Self {
        let mut words = self.0.clone();
        words[Self::PC] = pc;
        words[self.0.len() - 1] = status;
        Self(words)
    }
}

/// A QEMU that runs only when told to.
pub struct Debugger {
    qemu: Child,
    requests: ChildStdin,
    replies: Receiver<String>,
}

impl Debugger {
    pub fn start(mut qemu: Command) -> Result<Self> {
        qemu.args(["-S", "-gdb", "stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut qemu = qemu.stderr(Stdio::null()).spawn()?;
        let (requests, output) = qemu.stdin.take().zip(qemu.stdout.take()).context("no pipes")?;
        let (sender, replies) = mpsc::channel();
        // A packet is `$data#checksum`. A pipe loses nothing, so neither side's checks matter.
        thread::spawn(move || {
            BufReader::new(output).split(b'#').map_while(Result::ok).try_for_each(|packet| {
                match String::from_utf8_lossy(&packet).split_once('$') {
                    Some((_, data)) => sender.send(data.to_owned()),
                    None => Ok(()),
                }
            })
        });
        Ok(Self { qemu, requests, replies })
    }

    fn send(&mut self, data: &str) -> Result<()> {
        let checksum = data.bytes().fold(0, u8::wrapping_add);
        Ok(self
            .requests
            .write_all(format!("${data}#{checksum:02x}").as_bytes())
            .map_err(|_| Ended)?)
    }

    fn receive(&mut self, limit: Duration) -> Result<Option<String>> {
        match self.replies.recv_timeout(limit) {
            Ok(reply) if !reply.starts_with(['W', 'X']) => Ok(Some(reply)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            _ => Err(Ended.into()),
        }
    }

    fn ask(&mut self, request: &str) -> Result<String> {
        self.send(request)?;
        self.receive(REPLY_LIMIT)?.with_context(|| format!("QEMU does not answer `{request}`"))
    }

    fn order(&mut self, request: &str) -> Result<()> {
        let reply = self.ask(request)?;
        ensure!(reply == "OK", "QEMU answers `{request}` with `{reply}`");
        Ok(())
    }

    fn words(&mut self, request: &str) -> Result<Vec<u32>> {
        let reply = self.ask(request)?;
        let context = || format!("QEMU answers `{request}` with `{reply}`");
        if reply == UNREADABLE {
            return Err(Unreadable).with_context(context);
        }
        let bytes = hex::decode(&reply).with_context(context)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    pub fn registers(&mut self) -> Result<Registers> {
        self.words("g").map(Registers)
    }

    pub fn set_registers(&mut self, registers: &Registers) -> Result<()> {
        let bytes: Vec<u8> = registers.0.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.order(&format!("G{}", hex::encode(bytes)))
    }

    pub fn word(&mut self, address: u32) -> Result<u32> {
        self.words(&format!("m{address:x},4"))?.pop().context("a short read")
    }

    pub fn set_breakpoints(&mut self, addresses: &[u32], on: bool) -> Result<()> {
        let letter = if on { 'Z' } else { 'z' };
        addresses.iter().try_for_each(|address| self.order(&format!("{letter}0,{address:x},2")))
    }

    /// Resets the CPU and the devices, and loads the program again. RAM keeps its contents.
    pub fn reset(&mut self) -> Result<()> {
        self.order(&format!("qRcmd,{}", hex::encode("system_reset")))
    }

    pub fn step(&mut self) -> Result<Registers> {
        self.ask("s")?;
        self.registers()
    }

    /// Runs to a breakpoint.
    pub fn run(&mut self) -> Result<Registers> {
        self.ask("c")?;
        self.registers()
    }

    /// Runs to a breakpoint, or until the CPU reads the byte at `address`.
    pub fn run_to_read(&mut self, address: u32) -> Result<Registers> {
        self.order(&format!("Z3,{address:x},1"))?;
        let registers = self.run()?;
        self.order(&format!("z3,{address:x},1"))?;
        Ok(registers)
    }

    /// Runs to a breakpoint, or for about this long.
    pub fn run_for(&mut self, time: Duration) -> Result<Registers> {
        self.send("c")?;
        if self.receive(time)?.is_none() {
            self.requests.write_all(b"\x03").map_err(|_| Ended)?;
            self.receive(REPLY_LIMIT)?.context("QEMU does not stop")?;
        }
        self.registers()
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        // Either fails only if QEMU has already ended.
        let _ = self.qemu.kill();
        let _ = self.qemu.wait();
    }
}
