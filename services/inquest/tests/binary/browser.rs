//! The viewer in a real Chromium.

mod driver;

use axum::{Router, response::Html, routing::get};
use serde_json::json;

use self::driver::*;
use crate::{harness::*, viewer::*};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn by_keyboard_alone_from_signing_in_to_the_evidence_and_on_a_phone() {
    let home = Home::new().with("INQUEST_AUTH__READ_TOKEN", "read-me");
    let (slow, hostile) = (analyzed(&home, "slow-backend"), hostile_crash(&home));
    let (server, browser) = (home.serve("").await, Browser::start().await);
    browser.open(&server.url).await;
    browser.until("document.activeElement.name == 'token'").await;
    browser.requested().await;
    browser.log("browser").await;
    browser.press(&format!("read-me{ENTER}")).await;
    let rows = |count: usize| format!("document.querySelectorAll('#results li').length == {count}");
    browser.until(&format!("{} && $('#pulse').textContent == 'Live'", rows(2))).await;
    assert_eq!(browser.value("document.cookie").await, "");

    browser.press("j").await;
    server.post(&[alert("A", "web")]).await;
    browser.until(&rows(3)).await;
    assert_eq!(browser.value("document.activeElement.id").await, hostile);
    browser.press("/mailer").await;
    browser.until(&rows(1)).await;
    browser.press(&format!("{ESCAPE}j{ENTER}")).await;
    browser.until("$('[data-copy]').hidden === false").await;

    assert!(
        browser
            .value("$('h1').textContent")
            .await
            .as_str()
            .unwrap()
            .contains("<script>alert(2)</script> [E1]")
    );
    assert_eq!(browser.value("$('main img, main script, h1 a')").await, json!(null));
    let linked = "[...document.querySelectorAll('.screen dd')].some((line) => line.textContent.includes('</script> [E1]'))";
    assert_eq!(browser.value(linked).await, true);
    browser.press(TAB).await;
    assert_eq!(browser.value("document.activeElement.hash").await, "#main");
    browser.press(&format!("j{ENTER}")).await;
    browser.until("$('#drawer').open && $('#drawer').textContent.includes('matches the content')").await;
    browser.press(ESCAPE).await;
    browser.until("!$('#drawer').open && document.activeElement.textContent == 'E1'").await;
    let hash = with_a_model(&home, &hostile, &format!("{HOSTILE}{}", "unbroken".repeat(20))).await;
    browser.until("!$('#newer').hidden").await;

    browser.narrow_to(360).await;
    let incidents =
        [slow, format!("{hostile}/evidence/{hash}"), format!("{hostile}/revisions/1/evidence"), hostile];
    for path in incidents.iter().map(|rest| format!("/incidents/{rest}")).chain(["/".to_owned()]) {
        browser.open(&format!("{}{path}", server.url)).await;
        let overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.value(&format!("[innerWidth, {overflow}]")).await, json!([360, 0]), "{path}");
    }
    let requested = browser.requested().await;
    assert!(requested.len() > 10, "{requested:?}");
    assert!(
        requested.iter().all(|url| url.starts_with(&server.url) && !url.contains("read-me")),
        "{requested:?}"
    );
    assert_eq!(browser.log("browser").await, [""; 0], "a script failed, or the policy blocked something");
    browser.value("$('.top button').click()").await;
    browser.until("$('h1').textContent == 'Sign in'").await;
    browser.quit().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn on_loopback_another_origin_can_link_but_neither_read_nor_post() {
    let home = Home::new();
    analyzed(&home, "oom-kill");
    let (server, browser) = (home.serve("").await, Browser::start().await);
    let url = &server.url;
    let page = format!(r#"<a href="{url}/">Inquest</a><iframe src="{url}/"></iframe>"#);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let elsewhere = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/", get(Html(page)))).into_future());

    let read = format!("fetch('{url}/v1/incidents').then((answer) => answer.status, () => 'refused')");
    let body = json!({"alerts": [alert("A", "web")]});
    // A post of plain text needs no preflight, so the browser does send it.
    let post = format!(
        "fetch('{url}/v1/alerts', {{method: 'POST', mode: 'no-cors', body: '{body}'}}).then(() => 0, () => 0)"
    );
    let accepted = async |count: u32| {
        server
            .get("/metrics")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
            .contains(&format!("inquest_alerts_total {count}\n"))
    };
    browser.open(&elsewhere).await;
    assert_eq!(browser.value(&read).await, "refused");
    browser.value(&post).await;
    assert!(accepted(0).await);
    let log = browser.log("browser").await.join("\n");
    assert!(log.contains("frame-ancestors"), "{log}");

    browser.value("$('a').click()").await;
    browser.until("$('#results').textContent.includes('checkout')").await;
    assert_eq!(browser.value(&read).await, 200);
    browser.value(&post).await;
    assert!(accepted(1).await);
    browser.quit().await;
}
