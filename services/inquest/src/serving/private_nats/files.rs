//! The private server's folder: its lock, credentials and configuration.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::Write,
    net::{Ipv4Addr, TcpListener},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, bail};
use inquest_config::{ExposeSecret, SecretString};
use url::Url;

const SUBSCRIBER_FILE: &str = "subscriber.url";
/// The address with full rights, for `doctor` and `dead-letters`.
pub const OPERATOR_FILE: &str = "operator.url";

pub struct Home {
    dir: PathBuf,
    port: u16,
    password: String,
    _lock: File,
}

impl Home {
    pub fn prepare(dir: &Path) -> anyhow::Result<Self> {
        let context = || format!("cannot prepare {}", dir.display());
        DirBuilder::new().recursive(true).mode(0o700).create(dir).with_context(context)?;
        let lock = File::create(dir.join("lock")).with_context(context)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(
                "another inquest is using {}. To run stages in several processes, set INQUEST_NATS__URL for each",
                dir.display()
            ),
            locked => locked.with_context(context)?,
        }
        // Subscribers keep their address across restarts.
        let earlier =
            fs::read_to_string(dir.join(SUBSCRIBER_FILE)).ok().and_then(|text| Url::parse(text.trim()).ok());
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let port = bind(earlier.as_ref().and_then(Url::port).unwrap_or(0))
            .or_else(|_| bind(0))?
            .local_addr()?
            .port();
        let subscriber_password =
            earlier.as_ref().and_then(Url::password).map_or_else(new_password, str::to_owned);

        let home = Self { dir: dir.to_owned(), port, password: new_password(), _lock: lock };
        home.write(&home.config_file(), &home.config(&subscriber_password)).with_context(context)?;
        let subscriber = format!("nats://subscriber:{subscriber_password}@127.0.0.1:{port}\n");
        home.write(&home.subscriber_file(), &subscriber).with_context(context)?;
        home.write(&dir.join(OPERATOR_FILE), home.url().expose_secret()).with_context(context)?;
        Ok(home)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> SecretString {
        format!("nats://inquest:{}@127.0.0.1:{}", self.password, self.port).into()
    }

    pub fn config_file(&self) -> PathBuf {
        self.dir.join("server.conf")
    }

    pub fn log_file(&self) -> PathBuf {
        self.dir.join("server.log")
    }

    pub fn subscriber_file(&self) -> PathBuf {
        self.dir.join(SUBSCRIBER_FILE)
    }

    pub fn last_log_line(&self) -> String {
        let log = fs::read_to_string(self.log_file()).unwrap_or_default();
        log.lines().last().unwrap_or("its log is empty").to_owned()
    }

    /// Whole or not at all, and readable only by this user.
    fn write(&self, path: &Path, text: &str) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(text.as_bytes())?;
        file.persist(path)?;
        Ok(())
    }

    fn config(&self, subscriber_password: &str) -> String {
        let Self { port, password, .. } = self;
        format!(
            r#"listen: "127.0.0.1:{port}"
logfile_size_limit: 10MB
logfile_max_num: 2
# Left to itself, the server refuses streams whose limits add up to more than 75% of the disk that is free now.
jetstream {{ sync_interval: always, max_file_store: 1000TB }}
authorization {{
  users: [
    {{ user: inquest, password: "{password}" }}
    {{ user: subscriber, password: "{subscriber_password}", permissions: {{
      subscribe: ["inquest.reports.>", "_INBOX.>"]
      publish: [
        "$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.INFO.INQUEST_REPORTS"
        "$JS.API.STREAM.MSG.GET.INQUEST_REPORTS", "$JS.API.CONSUMER.CREATE.INQUEST_REPORTS"
        "$JS.API.CONSUMER.CREATE.INQUEST_REPORTS.>", "$JS.API.CONSUMER.DURABLE.CREATE.INQUEST_REPORTS.*"
        "$JS.API.CONSUMER.INFO.INQUEST_REPORTS.*", "$JS.API.CONSUMER.DELETE.INQUEST_REPORTS.*"
        "$JS.API.CONSUMER.MSG.NEXT.INQUEST_REPORTS.*"
        "$JS.ACK.INQUEST_REPORTS.>", "$JS.FC.INQUEST_REPORTS.>"
      ]
    }} }}
  ]
}}
"#
        )
    }
}

fn new_password() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}
