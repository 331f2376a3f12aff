//! Both ends of a worker process. Each request and each reply is a line of JSON.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Set in a worker's environment.
const MARK: &str = "NVPTX_ATOMICS_WORKER";

#[derive(Serialize, Deserialize)]
pub enum Request<S, C> {
    Load(S),
    Run(C),
}

/// The error is the worker's own, or says that it ended or took too long.
pub type Reply<R> = Result<R, String>;

/// Whether a [`Supervisor`](super::Supervisor) started this process.
pub fn is_worker() -> bool {
    env::var_os(MARK).is_some()
}

/// Answers the supervisor until it hangs up: `load`s each setup, and `run`s cases with it. Neither may use stdout.
pub fn serve<S: DeserializeOwned, L, C: DeserializeOwned, R: Serialize>(
    mut load: impl FnMut(S) -> Result<L>,
    mut run: impl FnMut(&L, C) -> Result<R>,
) -> Result<()> {
    let mut loaded = None;
    for line in io::stdin().lines() {
        match serde_json::from_str(&line?)? {
            Request::Load(setup) => reply(load(setup).map(|new| loaded = Some(new))),
            Request::Run(case) => reply(run(loaded.as_ref().context("a case came before its setup")?, case)),
        }?;
    }
    Ok(())
}

fn reply(outcome: Result<impl Serialize>) -> Result<()> {
    let line = serde_json::to_string(&outcome.map_err(|error| format!("{error:#}")))?;
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// A running worker. Dropping it ends the process.
pub struct Worker {
    process: Child,
    requests: ChildStdin,
    replies: Receiver<String>,
}

impl Worker {
    pub fn start(command: &[OsString]) -> Result<Self> {
        let (program, arguments) = command.split_first().context("a worker needs a program")?;
        let mut command = Command::new(program);
        command.args(arguments).env(MARK, "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let (requests, output) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || BufReader::new(output).lines().map_while(Result::ok).try_for_each(|it| sender.send(it)));
        Ok(Self { process, requests, replies })
    }

    pub fn ask<R: DeserializeOwned>(&mut self, request: &impl Serialize, patience: Duration) -> Result<Reply<R>> {
        // A worker that has ended takes nothing, and its closed output says so below.
        let _ = self.requests.write_all((serde_json::to_string(request)? + "\n").as_bytes());
        Ok(match self.replies.recv_timeout(patience) {
            Ok(line) => serde_json::from_str(&line).unwrap_or_else(|_| Err(format!("its process printed `{line}`"))),
            Err(RecvTimeoutError::Timeout) => Err(format!("it had not ended after {patience:?}")),
            Err(RecvTimeoutError::Disconnected) => Err(format!("its process ended with {}", self.process.wait()?)),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Either fails only if the process is gone already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
