//! The archive and the listener.

use std::{io::ErrorKind, net::TcpListener};

use inquest_archive::{Archive, ProbeError};
use inquest_collectors::{Check, Health};
use inquest_config::{ExposeSecret, Settings};

use crate::serving::require_tokens;

const SHORTEST_TOKEN: usize = 16;
const NEW_TOKENS: &str = "Make each token with `openssl rand -hex 24`";

pub async fn archive(settings: &Settings) -> Check {
    let check = |status, detail: String| Check::new("archive", status, detail);
    let remedy = match &settings.archive.url {
        Some(url) if url.contains("://") && !url.starts_with("file:") => {
            "Check archive.url and archive.options. The bucket must exist, and allow put, get, list and delete"
        }
        _ => {
            "Let this user write there, free some space, or choose another folder with INQUEST_DATA_DIR or archive.url"
        }
    };
    let archive = match Archive::open(settings) {
        Ok(archive) => archive,
        Err(error) => return check(Health::Failed, error.to_string()).remedy(remedy),
    };
    match archive.probe().await {
        Ok(()) => check(
            Health::Ok,
            format!("{}: write, create-only write, read, list and delete work", archive.location()),
        ),
        Err(error @ ProbeError::Overwrites) => check(Health::Failed, error.to_string()).remedy(
            "Use a store that supports conditional writes (If-None-Match), or a newer release of this one",
        ),
        Err(error) => check(Health::Failed, format!("{}: {error}", archive.location())).remedy(remedy),
    }
}

pub fn listener(settings: &Settings) -> Check {
    let (check, address) = (|status, detail: String| Check::new("listener", status, detail), settings.listen);
    if let Err(error) = require_tokens(settings, true) {
        return check(Health::Failed, error.to_string())
            .remedy(format!("{NEW_TOKENS}. Only a process that runs ingest needs the one for alerts"));
    }
    let state = match TcpListener::bind(address) {
        Ok(_) => "is free",
        Err(error) if error.kind() == ErrorKind::AddrInUse => "is in use, as it is while `serve` runs",
        Err(error) => {
            return check(Health::Failed, format!("cannot listen on {address}: {error}"))
                .remedy("Set INQUEST_LISTEN to an address of this machine");
        }
    };
    let tokens = [&settings.auth.ingest_token, &settings.auth.read_token]
        .map(|token| token.as_ref().map(|token| token.expose_secret().trim()));
    let access = match tokens {
        [Some(ingest), Some(read)] if ingest == read => {
            return check(
                Health::Warning,
                "the tokens are the same, so whatever posts alerts can read reports".into(),
            )
            .remedy(NEW_TOKENS);
        }
        _ if tokens.iter().flatten().any(|token| token.len() < SHORTEST_TOKEN) => {
            return check(Health::Warning, format!("a token is shorter than {SHORTEST_TOKEN} characters"))
                .remedy(NEW_TOKENS);
        }
        [Some(_), Some(_)] => "posting and reading each need a token",
        [Some(_), None] => "this machine's programs can read without a token",
        [None, Some(_)] => "this machine's programs can post without a token",
        [None, None] => "this machine's programs need no token",
    };
    check(Health::Ok, format!("{address} {state}; {access}"))
}
