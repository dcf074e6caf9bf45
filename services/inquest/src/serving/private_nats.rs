//! A `nats-server` of Inquest's own, for when no broker is configured.

mod files;
mod process;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    time::Duration,
};

use anyhow::bail;
use inquest_config::{NatsSettings, SecretString, Settings};
use inquest_streams::Operator;
use tokio::{net::TcpStream, task::JoinHandle};
use tokio_util::sync::CancellationToken;

pub use self::process::{is_new_enough, require_server};
use self::{files::Home, process::Process};

/// Start-up includes reading the streams back.
const START_PATIENCE: Duration = Duration::from_mins(2);

pub struct PrivateNats {
    url: SecretString,
    stop: CancellationToken,
    supervisor: JoinHandle<()>,
}

impl PrivateNats {
    pub async fn start(dir: &Path) -> anyhow::Result<Self> {
        process::require_server().await?;
        let home = Home::prepare(dir)?;
        let process = launch(&home).await?;
        tracing::info!(subscribers = %home.subscriber_file().display(), "started a private nats-server");
        let (url, stop) = (home.url(), CancellationToken::new());
        Ok(Self { url, supervisor: tokio::spawn(supervise(home, process, stop.clone())), stop })
    }

    pub fn url(&self) -> SecretString {
        self.url.clone()
    }

    pub async fn stop(self) {
        self.stop.cancel();
        // If the supervisor panicked, dropping its process has killed the server.
        let _ = self.supervisor.await;
    }
}

/// The private server of a `serve` that is running on the same data directory.
pub async fn running_private_broker(settings: &Settings) -> Option<Operator> {
    let url = std::fs::read_to_string(settings.data_dir.join("nats").join(files::OPERATOR_FILE)).ok()?;
    Operator::connect(&NatsSettings { url: Some(url.into()), ..NatsSettings::default() }).await.ok()
}

async fn launch(home: &Home) -> anyhow::Result<Process> {
    let mut process = Process::spawn(home)?;
    let listening = async {
        while TcpStream::connect(SocketAddr::from((Ipv4Addr::LOCALHOST, home.port()))).await.is_err() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        status = process.exited() => bail!("nats-server ended with {status}: {}", home.last_log_line()),
        () = tokio::time::sleep(START_PATIENCE) => bail!("nats-server did not start: {}", home.last_log_line()),
        () = listening => Ok(process),
    }
}

async fn supervise(home: Home, mut process: Process, stop: CancellationToken) {
    let keep_running = async {
        loop {
            let status = process.exited().await;
            tracing::error!(status, "the private nats-server ended; starting it again");
            tokio::time::sleep(Duration::from_millis(500)).await;
            match launch(&home).await {
                Ok(again) => process = again,
                Err(error) => tracing::error!("{error:#}"),
            }
        }
    };
    stop.run_until_cancelled(keep_running).await;
    process.terminate().await;
}
