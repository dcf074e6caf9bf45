//! Turns the archive's settings into an object store.

use std::{
    error::Error,
    fmt::Display,
    fs::DirBuilder,
    iter::successors,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use inquest_config::{ArchiveSettings, ExposeSecret, Settings};
use object_store::{
    ObjectStore, RetryConfig, aws::AmazonS3Builder, azure::MicrosoftAzureBuilder,
    gcp::GoogleCloudStorageBuilder, local::LocalFileSystem, prefix::PrefixStore,
};
use url::Url;

use crate::ArchiveError;

type Opened = (Arc<dyn ObjectStore>, String, Option<PathBuf>);

pub fn open(settings: &Settings) -> Result<Opened, ArchiveError> {
    let Some(text) = &settings.archive.url else {
        return folder(&settings.data_dir.join("archive"));
    };
    if !text.contains("://") {
        return folder(Path::new(text));
    }
    let url = Url::parse(text).map_err(|error| invalid(format!("archive.url: {error}")))?;
    match url.scheme() {
        "file" => {
            folder(&url.to_file_path().map_err(|()| invalid("archive.url: write file:///absolute/path"))?)
        }
        _ => bucket(&url, &settings.archive),
    }
}

fn folder(path: &Path) -> Result<Opened, ArchiveError> {
    let location = path.display().to_string();
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.map_err(|error| invalid(format!("{location}: {error}")))?;
    Ok((Arc::new(LocalFileSystem::new_with_prefix(path)?.with_fsync(true)), location, Some(path.to_owned())))
}

/// The clouds' builders have the same methods but share no trait. Each list in `$credentials` is a
/// set of options that, given together, keep the builder from asking the instance metadata service.
macro_rules! cloud {
    ($builder:ty, $url:expr, $settings:expr, $credentials:expr) => {{
        // Longer outages are ridden out by redelivery.
        let retry =
            RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(10), ..Default::default() };
        let mut builder = <$builder>::from_env().with_url($url.as_str()).with_retry(retry);
        for (key, value) in &$settings.options {
            let key = key
                .parse()
                .map_err(|_| invalid(format!("archive.options.{key} is not an option of this store")))?;
            builder = builder.with_config(key, value.expose_secret());
        }
        let is_set = |key: &str| key.parse().is_ok_and(|key| builder.get_config_value(&key).is_some());
        require_credentials($settings, $credentials, is_set)?;
        Arc::new(builder.build().map_err(unbuilt)?) as Arc<dyn ObjectStore>
    }};
}

const S3_CREDENTIALS: &[&[&str]] = &[
    &["access_key_id", "secret_access_key"],
    &["aws_web_identity_token_file", "aws_role_arn"],
    &["aws_container_credentials_full_uri", "aws_container_authorization_token_file"],
];
const GCS_CREDENTIALS: &[&[&str]] =
    &[&["service_account_path"], &["service_account_key"], &["google_application_credentials"]];
const AZURE_CREDENTIALS: &[&[&str]] = &[
    &["access_key"],
    &["sas_key"],
    &["client_id", "client_secret", "tenant_id"],
    &["client_id", "federated_token_file", "tenant_id"],
];

fn bucket(url: &Url, settings: &ArchiveSettings) -> Result<Opened, ArchiveError> {
    if url.password().is_some() {
        return Err(invalid("archive.url cannot hold a password: give credentials in archive.options"));
    }
    let store = match url.scheme() {
        "s3" => cloud!(AmazonS3Builder, url, settings, S3_CREDENTIALS),
        "gs" => cloud!(GoogleCloudStorageBuilder, url, settings, GCS_CREDENTIALS),
        "az" | "abfs" | "abfss" => cloud!(MicrosoftAzureBuilder, url, settings, AZURE_CREDENTIALS),
        other => {
            return Err(invalid(format!(
                "archive.url starts with {other}://; use s3://, gs://, az:// or a folder"
            )));
        }
    };
    let prefix = object_store::path::Path::from_url_path(url.path()).map_err(invalid)?;
    Ok((Arc::new(PrefixStore::new(store, prefix)), url.to_string(), None))
}

fn require_credentials(
    settings: &ArchiveSettings,
    alternatives: &[&[&str]],
    is_set: impl Fn(&str) -> bool,
) -> Result<(), ArchiveError> {
    if settings.instance_credentials || alternatives.iter().any(|keys| keys.iter().all(|key| is_set(key))) {
        return Ok(());
    }
    Err(invalid(format!(
        "no credentials: set {} in archive.options, or set archive.instance_credentials to use the machine's own",
        alternatives[0].join(" and ")
    )))
}

/// The store's own words can be as few as "builder error", when the system has no certificates.
fn unbuilt(error: object_store::Error) -> ArchiveError {
    let causes = successors(error.source(), |&cause| cause.source());
    match causes.last().map(ToString::to_string).filter(|root| !error.to_string().contains(root)) {
        Some(root) => invalid(format!("{error}: {root}")),
        None => invalid(error),
    }
}

fn invalid(reason: impl Display) -> ArchiveError {
    ArchiveError::Settings(reason.to_string())
}

#[cfg(test)]
mod tests {
    use object_store::{aws::AmazonS3ConfigKey, azure::AzureConfigKey, gcp::GoogleConfigKey};

    use super::*;

    #[test]
    fn each_credential_option_is_one_that_its_store_knows() {
        let keys = |sets: &'static [&[&str]]| sets.iter().copied().flatten();
        keys(S3_CREDENTIALS).for_each(|key| assert!(key.parse::<AmazonS3ConfigKey>().is_ok(), "{key}"));
        keys(GCS_CREDENTIALS).for_each(|key| assert!(key.parse::<GoogleConfigKey>().is_ok(), "{key}"));
        keys(AZURE_CREDENTIALS).for_each(|key| assert!(key.parse::<AzureConfigKey>().is_ok(), "{key}"));
    }

    #[test]
    fn the_metadata_service_is_opt_in() {
        let mut settings = ArchiveSettings::default();
        let half_a_key = |key: &str| key == "access_key_id";
        let error = require_credentials(&settings, S3_CREDENTIALS, half_a_key).unwrap_err();
        assert!(error.to_string().contains("archive.instance_credentials"), "{error}");
        settings.instance_credentials = true;
        assert!(require_credentials(&settings, S3_CREDENTIALS, half_a_key).is_ok());
    }

    #[test]
    fn a_misspelt_option_or_scheme_is_named() {
        let mut settings = ArchiveSettings::default();
        settings.options.insert("acess_key".into(), "x".into());
        let error = |url: &str| bucket(&url.parse().unwrap(), &settings).err().unwrap().to_string();
        assert!(error("s3://bucket").contains("archive.options.acess_key"));
        assert!(error("ftp://host").contains("ftp://"));
    }
}
