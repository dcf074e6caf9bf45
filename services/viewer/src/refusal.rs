//! Why a request gets no answer, for a program and for a person.

use axum::{
    Json,
    extract::rejection::QueryRejection,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use inquest_archive::ArchiveError;
use inquest_render::printable;
use inquest_schemas::BadIncidentId;
use maud::html;
use serde_json::json;

use crate::frame::{Visitor, frame};

pub struct Refusal(pub StatusCode, pub String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl From<BadIncidentId> for Refusal {
    fn from(error: BadIncidentId) -> Self {
        Self(StatusCode::NOT_FOUND, error.to_string())
    }
}

impl From<ArchiveError> for Refusal {
    fn from(error: ArchiveError) -> Self {
        let status = match error {
            ArchiveError::Missing(_) => StatusCode::NOT_FOUND,
            ArchiveError::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            ArchiveError::Settings(_) | ArchiveError::Unreadable { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.to_string())
    }
}

pub struct ErrorPage(Refusal);

impl<E: Into<Refusal>> From<E> for ErrorPage {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let Refusal(status, reason) = self.0;
        let title = status.canonical_reason().unwrap_or("Error");
        let body = html! {
            section.card.alone { h1 { (title) } p { (printable(&reason)) } p { a href="/" { "All incidents" } } }
        };
        (status, frame(Visitor::default(), title, body)).into_response()
    }
}
