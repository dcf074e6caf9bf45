//! The `nats-server` process, tied to this one's life.

use std::{
    env,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context as _, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

use super::files::Home;

const PROGRAM: &str = "nats-server";
/// The first release that can sync to disk before it acknowledges.
const OLDEST: [u32; 2] = [2, 10];
const HOW_TO_GET_IT: &str = "
`serve` and `demo` need nats-server 2.10 or later, beside inquest or on PATH. It is one file:
  macOS                      brew install nats-server
  Debian 13, Ubuntu 24.04    sudo apt install nats-server
  Inquest's checkout         ./run install
  anywhere                   https://github.com/nats-io/nats-server/releases
For `serve`, you can instead set INQUEST_NATS__URL to a broker of your own. `investigate` and `analyze` need neither.";

/// The one beside this binary, as in a release archive, or else the one on `PATH`.
fn program() -> PathBuf {
    let beside = env::current_exe().and_then(|path| path.canonicalize()).ok();
    let mut folders = Vec::from_iter(beside.as_deref().and_then(Path::parent).map(PathBuf::from));
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    // Debian installs it where only root's PATH leads.
    if folders.contains(&PathBuf::from("/usr/bin")) {
        folders.push("/usr/sbin".into());
    }
    let mut programs = folders.into_iter().map(|folder| folder.join(PROGRAM));
    programs.find(|program| program.is_file()).unwrap_or_else(|| PROGRAM.into())
}

pub async fn require_server() -> anyhow::Result<()> {
    let output = Command::new(program()).arg("--version").output().await;
    let output = output.map_err(|error| anyhow::anyhow!("cannot run {PROGRAM}: {error}. {HOW_TO_GET_IT}"))?;
    let said = String::from_utf8_lossy(&output.stdout);
    ensure!(
        is_new_enough(&said),
        "{:?} is too old to sync before it acknowledges. {HOW_TO_GET_IT}",
        said.trim()
    );
    Ok(())
}

pub fn is_new_enough(version: &str) -> bool {
    let numbers: Vec<u32> =
        version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect();
    numbers[..] >= OLDEST[..]
}

pub struct Process {
    server: Child,
    /// Where the kernel cannot end the server with its parent, this does.
    _watchdog: Option<Child>,
}

impl Process {
    pub fn spawn(home: &Home) -> anyhow::Result<Self> {
        let mut command = Command::new(program());
        command
            .arg("--config")
            .arg(home.config_file())
            .arg("--store_dir")
            .arg(home.dir())
            .arg("--log")
            .arg(home.log_file());
        // In a group of its own, so that Ctrl-C leaves it up while the stages drain.
        command.stdin(Stdio::null()).stdout(Stdio::null()).process_group(0).kill_on_drop(true);
        #[cfg(target_os = "linux")]
        die_with_parent(&mut command);
        let server = command.spawn().with_context(|| format!("cannot start {PROGRAM}"))?;
        let watchdog = server.id().filter(|_| !cfg!(target_os = "linux")).map(watchdog).transpose()?;
        Ok(Self { server, _watchdog: watchdog })
    }

    pub async fn exited(&mut self) -> String {
        self.server.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    /// Asks it to stop. If it does not, dropping it kills it.
    pub async fn terminate(mut self) {
        let pid = self.server.id().and_then(|id| Pid::from_raw(id as i32));
        if pid.is_some_and(|pid| kill_process(pid, Signal::INT).is_ok()) {
            let _ = tokio::time::timeout(Duration::from_secs(5), self.server.wait()).await;
        }
    }
}

/// The signal comes when the spawning thread ends, and the runtime's threads last as long as the process.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "there is no safe way to act between fork and exec")]
fn die_with_parent(command: &mut Command) {
    use rustix::process::{getpid, getppid, set_parent_process_death_signal};
    let parent = getpid();
    let tie = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        if getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(tie) };
}

/// A shell that waits on a pipe from this process, which closes however this process ends.
fn watchdog(server: u32) -> std::io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "read -r _; kill -9 \"$0\"", &server.to_string()]);
    shell.stdin(Stdio::piped()).stderr(Stdio::null()).process_group(0).kill_on_drop(true).spawn()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[tokio::test]
    async fn the_watchdog_kills_the_server_when_its_pipe_closes() {
        let mut server = Command::new("sleep").arg("30").kill_on_drop(true).spawn().unwrap();
        let mut watchdog = watchdog(server.id().unwrap()).unwrap();
        drop(watchdog.stdin.take());
        assert_eq!(server.wait().await.unwrap().signal(), Some(9));
    }
}
