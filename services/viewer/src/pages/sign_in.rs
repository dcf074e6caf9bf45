//! Asks for the read token.

use maud::{Markup, html};

use crate::frame::{Visitor, frame};

/// Posts `token` and `next` to `/sign-in`.
pub fn sign_in_page(next: &str, refused: bool) -> Markup {
    let body = html! {
        form.card.alone method="post" action="/sign-in" {
            h1 { "Sign in" }
            @if refused { p.notice role="alert" { "That is not the read token." } }
            label for="token" { "Read token" }
            input #token type="password" name="token" autocomplete="current-password" required autofocus;
            input type="hidden" name="next" value=(next);
            button.primary { "Sign in" }
            p.quiet { "It is the value of " code { "INQUEST_AUTH__READ_TOKEN" } " where Inquest runs." }
        }
    };
    frame(Visitor::default(), "Sign in", body)
}
