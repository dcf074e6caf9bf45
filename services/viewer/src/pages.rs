//! A module for each page.

pub mod collected;
pub mod evidence;
pub mod incident;
pub mod list;
pub mod sign_in;
