//! Serves the archive over HTTP: as JSON, and as pages that need nothing from outside the binary.

mod api;
mod assets;
mod case;
mod chart;
mod frame;
mod pages;
mod query;
mod refusal;
mod sections;
mod words;

use axum::{Router, routing::get};
use inquest_archive::Archive;

pub use self::{
    assets::{assets, with_browser_policy},
    frame::Visitor,
    pages::sign_in::sign_in_page,
};

/// The routes that read. The caller adds authentication.
pub fn routes(archive: Archive) -> Router {
    Router::new()
        .route("/v1/incidents", get(api::incidents))
        .route("/v1/incidents/{id}/report", get(api::report))
        .route("/v1/incidents/{id}/evidence/{hash}", get(api::evidence))
        .route("/v1/incidents/{id}/export", get(api::export))
        .route("/", get(pages::list::page))
        .route("/incidents/{id}", get(pages::incident::standing))
        .route("/incidents/{id}/revisions/{number}", get(pages::incident::revision))
        .route("/incidents/{id}/revisions/{number}/report.md", get(pages::incident::markdown))
        .route("/incidents/{id}/revisions/{number}/evidence", get(pages::collected::page))
        .route("/incidents/{id}/evidence/{hash}", get(pages::evidence::page))
        .with_state(archive)
}
