//! What is sent and when, and what a service's refusal leads to.

use futures::TryStreamExt;
use inquest_config::Settings;
use inquest_schemas::{IncidentState::*, Verdict::*};

use super::*;
use crate::stages::deployment;

#[tokio::test]
async fn slack_is_edited_and_the_others_hear_only_news() {
    let (deployment, stand_in) = (deployment().await, StandIn::start().await);
    let route = "verdicts = 'proven, suspected'\nseverities = ['critical']\nnamespaces = ['sh*']";
    let sinks = [("bot", "slack", "/slack", route), ("plain", "slack_webhook", "/incoming/T1", route)];
    configure(&deployment.home, &stand_in, &sinks);
    let first = deployment.home.serve("reporter").await;
    Incident::about(&deployment, "other", "web").report(1, Firing, Suspected, "elsewhere").await;
    Incident::about(&deployment, "shop", "cart").report(1, Firing, Abstain, "unrouted").await;
    let web = Incident::about(&deployment, "shop", "web");
    web.report(1, Firing, Suspected, "first").await;
    stand_in.until("/slack", "first").await;
    stand_in.until("/incoming", "first").await;
    deployment.drained(&["INQUEST_NOTICES"]).await;

    drop(first);
    let _replicas = (deployment.home.serve("reporter").await, deployment.home.serve("reporter").await);
    web.report(2, Firing, Suspected, "restated").await;
    stand_in.until("/slack", "restated").await;
    web.report(4, Firing, Abstain, "left the route").await;
    stand_in.until("/slack", "left the route").await;
    stand_in.until("/incoming", "left the route").await;
    web.report(3, Firing, Proven, "overtaken").await;
    deployment.drained(&["INQUEST_NOTICES"]).await;
    web.report(5, Resolved, Suspected, "last").await;

    let titles =
        |taken: Vec<Taken>| taken.iter().map(|it| it.body["text"].to_string()).collect::<Vec<_>>().join(" ");
    let (first, restated) = (r#""SUSPECTED node node-1: first""#, r#""SUSPECTED node node-1: restated""#);
    let rest = r#""ABSTAIN shop/web: left the route" "RESOLVED (suspected) node node-1: last""#;
    assert_eq!(titles(stand_in.until("/slack", "RESOLVED").await), format!("{first} {restated} {rest}"));
    assert_eq!(titles(stand_in.until("/incoming", "RESOLVED").await), format!("{first} {rest}"));
    let channel = stand_in.world().channel.clone();
    assert_eq!(channel.len(), 1);
    assert!(
        channel[0].to_string().contains(&format!("https://inquest.example.com/prod/incidents/{}", web.id))
    );

    // Someone deletes the message, and the incident reopens.
    stand_in.world().channel[0].take();
    web.report(6, Firing, Suspected, "back").await;
    assert_eq!(stand_in.until("/slack", "back").await[4].path, "/slack/chat.postMessage");
}

#[tokio::test]
async fn a_storm_in_one_namespace_does_not_hold_up_another() {
    let (deployment, stand_in) = (deployment().await, StandIn::start().await);
    configure(&deployment.home, &stand_in, &[("plain", "slack_webhook", "/incoming/T1", "")]);
    let _reporter = deployment.home.serve("reporter").await;
    let storm: Vec<_> = (0..40).map(|n| Incident::about(&deployment, "storm", &format!("web{n}"))).collect();
    futures::future::join_all(storm.iter().map(|it| it.report(1, Firing, Abstain, "noise"))).await;
    stand_in.until("/incoming", "noise").await;
    Incident::about(&deployment, "calm", "web").report(1, Firing, Abstain, "first alert").await;
    let place = async || stand_in.taken("/incoming").iter().position(|it| it.text.contains("first alert"));
    assert!(eventually("the other namespace", place).await < 30);
}

#[tokio::test]
async fn markup_stays_text_and_a_huge_report_fits() {
    let (deployment, stand_in) = (deployment().await, StandIn::start().await);
    configure(
        &deployment.home,
        &stand_in,
        &[("bot", "slack", "/slack", ""), ("team", "teams", "/teams", "")],
    );
    let _reporter = deployment.home.serve("reporter").await;
    let markup = "<!channel> @here <at>all</at> [a](https://b) *c* & {{DATE(x)}} \x1b[2J\n";
    let summary = format!("{markup}{}", "\"é\" ".repeat(300));
    Incident::about(&deployment, "shop", "web").report(1, Firing, Proven, &summary).await;

    let slack = stand_in.until("/slack", "kubectl get nodes").await.remove(0).body;
    let shown =
        r"PROVEN node node-1: <!channel> @here <at>all</at> [a](https://b) *c* & {{DATE(x)}} \u{1b}[2J\n";
    let title = &slack["blocks"][0]["elements"][0]["elements"][0];
    assert!(title["type"] == "text" && title["text"].as_str().unwrap().starts_with(shown), "{title}");
    assert!(slack["text"].as_str().unwrap().contains("&lt;!channel&gt;"));
    let teams = stand_in.until("/teams", "see the full report").await.remove(0).body;
    let title = &teams["attachments"][0]["content"]["body"][0]["inlines"][0];
    assert!(
        title["type"] == "TextRun" && title["text"].as_str().unwrap().contains("<at>all</at> [a](https://b)")
    );
}

#[tokio::test]
async fn a_wait_is_obeyed_and_a_refusal_is_parked_without_the_address() {
    let (deployment, stand_in) = (deployment().await, StandIn::start().await);
    let sinks =
        [("busy", "webhook", "/busy/", ""), ("gone", "teams", "/teams/hunter2path?sig=hunter2query", "")];
    configure(&deployment.home, &stand_in, &sinks);
    stand_in.world().failing = [("/busy/", (429, Some(2))), ("/teams/hunter2path", (410, None))].into();
    let reporter = deployment.home.serve("reporter").await;
    let (web, cart) =
        (Incident::about(&deployment, "shop", "web"), Incident::about(&deployment, "shop", "cart"));
    web.report(1, Firing, Abstain, "one").await;

    let parked = deployment.first_message("INQUEST_DEAD").await;
    let reason = parked.headers.get("Inquest-Reason").unwrap().as_str();
    assert_eq!(parked.subject.as_str(), "inquest.dead.sink-gone");
    assert_eq!(reason, format!("incident {}: 410 Gone: cannot POST /teams/…?sig=…", web.id));
    eventually("both answers", async || (stand_in.world().failed >= 2).then_some(())).await;
    stand_in.world().failing.clear();
    cart.report(1, Firing, Abstain, "two").await;
    assert_eq!(stand_in.until("/busy/", "shop/cart").await.len(), 2);
    assert_eq!(stand_in.until("/teams", "shop/cart").await.len(), 1);
    assert_eq!(deployment.archive.latest_report(web.id).await.unwrap().state, Firing);
    let log = fs::read_to_string(&reporter.log).unwrap();
    assert!(log.contains("410 Gone") && !log.contains("hunter2"), "{log}");
    let metrics = reporter.get("/metrics").send().await.unwrap().text().await.unwrap();
    assert!(metrics.contains(r#"inquest_notifications_total{sink="gone",outcome="refused"} 1"#), "{metrics}");

    // The dead letter, sent again as it is, delivers what was refused.
    deployment.broker.jetstream().publish("inquest.notices", parked.payload).await.unwrap().await.unwrap();
    stand_in.until("/teams", "shop/web").await;
}

#[tokio::test]
async fn a_new_sink_starts_at_the_next_report_and_a_removed_one_leaves_nothing() {
    let (mut deployment, stand_in) = (deployment().await, StandIn::start().await);
    configure(&deployment.home, &stand_in, &[("old", "webhook", "/old", "")]);
    stand_in.world().failing.insert("/old", (503, None));
    let reporter = deployment.home.serve("reporter").await;
    for name in ["a", "b"] {
        Incident::about(&deployment, "shop", name).report(1, Firing, Abstain, "history").await;
        eventually("a failure", async || (stand_in.world().failed > 0).then_some(())).await;
    }
    drop(reporter);

    configure(&deployment.home, &stand_in, &[]);
    deployment.home = (deployment.home.with("INQUEST_SINKS__NEW_ONE__KIND", "webhook"))
        .with("INQUEST_SINKS__NEW_ONE__URL", format!("{}/new", stand_in.url))
        .with("INQUEST_SINKS__NEW_ONE__SECRET", format!("{SECRET}\n"))
        .with("INQUEST_SINKS__NEW_ONE__NAMESPACES", "shop,web");
    let _reporter = deployment.home.serve("reporter").await;
    Incident::about(&deployment, "shop", "c").report(1, Firing, Abstain, "news").await;
    assert_eq!(stand_in.until("/new", "news").await.len(), 1);
    deployment.drained(&["INQUEST_NOTICES"]).await;
    let notices = deployment.broker.jetstream().get_stream("INQUEST_NOTICES").await.unwrap();
    assert_eq!(notices.consumer_names().try_collect::<Vec<_>>().await.unwrap(), ["sink-new_one"]);
}

#[tokio::test]
async fn a_subscriber_cannot_touch_a_sinks_consumer() {
    let (home, stand_in) = (Home::new(), StandIn::start().await);
    configure(&home, &stand_in, &[("hook", "webhook", "/hook", "")]);
    let server = home.serve("").await;
    server.post(&[alert("A", "web")]).await;
    stand_in.until("/hook", "shop/web").await;
    let subscriber = home.subscriber().await;
    for verb in ["DELETE", "MSG.NEXT"] {
        let subject = format!("$JS.API.CONSUMER.{verb}.INQUEST_NOTICES.sink-hook");
        subscriber.publish_with_reply(subject.clone(), subscriber.new_inbox(), "".into()).await.unwrap();
        let is_refusal = |line: &str| line.contains("Violation") && line.contains(&subject);
        let log = || fs::read_to_string(home.path("data/nats/server.log")).unwrap();
        eventually("the broker's refusal", async || log().lines().any(is_refusal).then_some(())).await;
    }
    server.post(&[alert("A", "cart")]).await;
    stand_in.until("/hook", "shop/cart").await;
}

#[tokio::test]
async fn a_check_says_what_is_wrong_and_shows_nobody_anything() {
    let (home, stand_in) = (Home::new(), StandIn::start().await);
    stand_in.world().failing.insert("/incoming/hunter2", (404, None));
    let cases = [
        (("a", "slack", "/slack", ""), Ok("\"inquest\" in \"Example\"")),
        (("b", "slack", "/slack", ""), Err("invalid_auth; set token")),
        (("c", "slack", "/slack", ""), Err("/invite")),
        (("d", "slack_webhook", "/incoming/T1", ""), Ok("knows the webhook")),
        (("e", "slack_webhook", "/incoming/hunter2", ""), Err("404 Not Found: cannot POST /…/…; make a new")),
        (("f", "teams", "/teams", ""), Ok("not tried")),
        (("g", "pagerduty", "/pagerduty", ""), Ok("from is a user")),
        (("h", "pagerduty", "/pagerduty", "services = 'P9'"), Err("\"P9\"")),
        (("i", "webhook", "/hook", ""), Err("Base64")),
        (("j", "webhook", "/hook", ""), Err("check url")),
        (("k", "teams", "/teams", "verdicts = 'prooven'"), Err("prooven")),
        (("l", "teams", "/teams", "channel = 'x'"), Err("remove channel")),
        (("m", "slack", "/slack", ""), Err("set channel")),
    ];
    configure(&home, &stand_in, &cases.map(|(sink, _)| sink));
    let mut settings = Settings::load(Some(&home.path("inquest.toml"))).unwrap();
    let sinks = &mut settings.sinks;
    sinks.get_mut("b").unwrap().token = Some("xoxb-hunter2".into());
    sinks.get_mut("c").unwrap().channel = Some("C0123".into());
    sinks.get_mut("i").unwrap().secret = Some("hunter2".into());
    sinks.get_mut("j").unwrap().url =
        Some(format!("{}/hunter2", stand_in.url.replace("http", "https")).into());
    sinks.get_mut("m").unwrap().channel = None;

    let checked = inquest_sinks::check(&settings).await;
    assert_eq!(checked.len(), cases.len());
    for ((name, found), (_, expected)) in checked.iter().zip(cases) {
        let ((Ok(said), Ok(words)) | (Err(said), Err(words))) = (found, expected) else {
            panic!("{name}: {found:?}")
        };
        assert!(said.contains(words) && !said.contains("hunter2"), "{name}: {said}");
    }
    assert!(stand_in.taken("/").is_empty());
    let refusal = home.with("INQUEST_LISTEN", "127.0.0.1:0").fail(&["serve"]);
    assert!(refusal.contains("sinks.k: verdicts holds"), "{refusal}");
}
