//! The HTTP client of sources, models and sinks: credentials, a private CA, no redirects, bounded answers.

mod endpoint;
mod failure;
mod response;

pub use self::{endpoint::*, failure::*, response::*};
