//! Reads the file and the environment.

use std::path::{Path, PathBuf};

use config::{Config, Environment, File, FileFormat};
use secrecy::ExposeSecret;

use crate::Settings;

const DEFAULT_FILE: &str = "inquest.toml";
const PREFIX: &str = "INQUEST_";

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("cannot read the settings file {path}")]
    Read { path: PathBuf, source: std::io::Error },
    #[error("{origin}: {reason}")]
    Invalid { origin: String, reason: String },
}

impl Settings {
    /// Reads `file`, or `inquest.toml` if there is one here, and then this process's variables.
    pub fn load(file: Option<&Path>) -> Result<Self, SettingsError> {
        let file = file.or(Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists()));
        let variables = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
        Self::load_from(file, variables)
    }

    fn load_from(
        file: Option<&Path>,
        variables: impl Iterator<Item = (String, String)>,
    ) -> Result<Self, SettingsError> {
        let mut builder = Config::builder();
        if let Some(path) = file {
            let bytes =
                std::fs::read(path).map_err(|source| SettingsError::Read { path: path.into(), source })?;
            builder =
                builder.add_source(File::from_str(&encoding_rs::UTF_8.decode(&bytes).0, FileFormat::Toml));
            // Checked alone first, so that an error names where it lies.
            parse(builder.build_cloned(), &path.display().to_string())?;
        }
        let ours = variables.filter(|(name, value)| {
            name.starts_with(PREFIX) && !value.is_empty() && !is_service_link(&name[PREFIX.len() - 1..])
        });
        let environment = Environment::with_prefix("INQUEST")
            .prefix_separator("_")
            .separator("__")
            .source(Some(ours.collect()));
        let settings = parse(builder.add_source(environment).build(), "the INQUEST_* variables")?;
        settings
            .check()
            .map_err(|reason| SettingsError::Invalid { origin: "settings".into(), reason: reason.into() })?;
        Ok(settings)
    }

    fn check(&self) -> Result<(), &'static str> {
        let tokens = [&self.auth.ingest_token, &self.auth.read_token];
        if tokens.into_iter().flatten().any(|token| token.expose_secret().trim().is_empty()) {
            return Err("auth.ingest_token and auth.read_token cannot be blank");
        }
        if self.cluster.trim().is_empty() {
            return Err("cluster cannot be blank");
        }
        if !(1..=5).contains(&self.nats.replicas) {
            return Err("nats.replicas must be from 1 to 5");
        }
        if self.logs.indices.is_empty() {
            return Err("logs.indices cannot be empty");
        }
        if self.model.url.is_some() && self.model.name.is_none() {
            return Err("model.url needs model.name");
        }
        if self.model.embeddings.url.is_some() && self.model.embeddings.name.is_none() {
            return Err("model.embeddings.url needs model.embeddings.name");
        }
        if self.model.context_tokens.get() < self.model.answer_tokens.get().saturating_add(3000) {
            return Err("model.context_tokens must be at least 3,000 more than model.answer_tokens");
        }
        if self.nats.max_stream_mib == 0 {
            return Err("nats.max_stream_mib must be at least 1");
        }
        Ok(())
    }
}

fn parse(config: Result<Config, config::ConfigError>, origin: &str) -> Result<Settings, SettingsError> {
    config.and_then(Config::try_deserialize).map_err(|error| {
        // A syntax error quotes its line behind a gutter, and the line may hold a secret.
        let error = error.to_string();
        let is_quotation =
            |line: &&str| line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with('|');
        let reason = error.lines().filter(|line| !is_quotation(line)).collect::<Vec<_>>().join(": ");
        SettingsError::Invalid { origin: origin.to_owned(), reason }
    })
}

/// Kubernetes gives each pod variables such as `INQUEST_SERVICE_HOST`, `INQUEST_NATS_PORT` and
/// `INQUEST_PORT_8480_TCP_ADDR` for each Service whose name starts with `inquest`.
fn is_service_link(name: &str) -> bool {
    let numbered_port =
        name.split("_PORT_").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    !name.contains("__")
        && (numbered_port
            || name.ends_with("_PORT")
            || name.ends_with("_SERVICE_HOST")
            || name.contains("_SERVICE_PORT_"))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn load(file: &[u8], variables: &[(&str, &str)]) -> Result<Settings, String> {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("inquest.toml");
        std::fs::write(&path, file).unwrap();
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        Settings::load_from(Some(&path), variables).map_err(|error| error.to_string())
    }

    #[test]
    fn variables_override_the_file() {
        let settings = load(
            b"cluster = 'file'\n[collect]\ntimeout = '3s'\n[alerts]\nignore = ['A']",
            &[
                ("INQUEST_CLUSTER", "007"),
                ("INQUEST_DATA_DIR", "/data"),
                ("INQUEST_NATS__REPLICAS", "3"),
                ("INQUEST_NATS__REPORT_RETENTION", "7d"),
                ("INQUEST_ALERTS__LABELS__POD", "po, workload_pod"),
                ("INQUEST_PROMETHEUS__URL", ""),
            ],
        )
        .unwrap();
        assert_eq!(settings.cluster, "007");
        assert_eq!(settings.data_dir, Path::new("/data"));
        assert_eq!(settings.nats.replicas, 3);
        assert_eq!(settings.nats.report_retention, Duration::from_hours(168));
        assert_eq!(settings.collect.timeout, Duration::from_secs(3));
        assert_eq!(settings.alerts.ignore, ["A"]);
        assert_eq!(settings.alerts.labels.pod, ["po", "workload_pod"]);
        assert_eq!(settings.prometheus.url, None);
    }

    #[test]
    fn an_unknown_key_is_named_with_its_origin() {
        let error = load(b"[prometheus]\nurll = 'x'", &[]).unwrap_err();
        assert!(error.contains("inquest.toml") && error.contains("urll"), "{error}");
        let error = load(b"", &[("INQUEST_NATS_URL", "nats://x")]).unwrap_err();
        assert!(error.contains("INQUEST_*") && error.contains("nats_url"), "{error}");
    }

    #[test]
    fn a_bad_value_is_named() {
        let error = load(b"[collect]\ntimeout = 10", &[]).unwrap_err();
        assert!(error.contains("collect.timeout") && error.contains("\"10s\""), "{error}");
        let error = load(b"", &[("INQUEST_PROMETHEUS__URL", "prometheus:9090")]).unwrap_err();
        assert!(error.contains("prometheus.url") && error.contains("http://"), "{error}");
    }

    #[test]
    fn a_syntax_error_gives_its_line_and_not_its_text() {
        let error = load(b"[auth]\ningest_token = \"hunter2\n", &[]).unwrap_err();
        assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn service_links_are_not_settings() {
        let links = [
            "INQUEST_PORT",
            "INQUEST_SERVICE_HOST",
            "INQUEST_SERVICE_PORT",
            "INQUEST_SERVICE_PORT_HTTP",
            "INQUEST_PORT_8480_TCP_ADDR",
            "INQUEST_NATS_PORT_4222_TCP",
            "INQUEST_NATS_SERVICE_HOST",
        ];
        assert_eq!(load(b"", &links.map(|name| (name, "tcp://10.0.0.1:80"))).unwrap().cluster, "default");
    }

    #[test]
    fn windows_encodings_read_alike() {
        let text = "\u{feff}cluster = \"prod\"\r\n\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(load(bytes, &[]).unwrap().cluster, "prod");
        }
    }
}
