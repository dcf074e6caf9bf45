//! The programs in `examples/`, on their real libraries.

use std::{fs::File, process::Command};

use super::*;

const OTHER_SECRET: &str = "whsec_YW5vdGhlciBzaWduaW5nIGtleSwgZm9yIHRlc3Rz";

fn example(name: &str) -> Command {
    let mut command = Command::new("python-examples");
    command.arg(format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR")));
    command
}

#[tokio::test]
#[ignore = "needs python-examples: a Python with examples/requirements.txt"]
async fn the_examples_subscribe_verify_and_query() {
    let (mut home, port) = (Home::new(), free_port());
    for (sink, secret) in [("ROTATING", format!("{OTHER_SECRET} {SECRET}")), ("WRONG", OTHER_SECRET.into())] {
        home = (home.with(&format!("INQUEST_SINKS__{sink}__KIND"), "webhook"))
            .with(&format!("INQUEST_SINKS__{sink}__URL"), format!("http://127.0.0.1:{port}"))
            .with(&format!("INQUEST_SINKS__{sink}__SECRET"), secret);
    }
    let start = |output: &str, command: &mut Command| {
        Running(command.stdout(File::create(home.path(output)).unwrap()).spawn().unwrap())
    };
    let until = async |path: std::path::PathBuf, words: &str| {
        eventually(words, async || fs::read_to_string(&path).unwrap().contains(words).then_some(())).await
    };
    let _receiver =
        start("received", example("receive_webhook.py").arg(port.to_string()).env("WEBHOOK_SECRET", SECRET));
    until(home.path("received"), "listening").await;
    let server = home.serve("").await;
    let url = fs::read_to_string(home.path("data/nats/subscriber.url")).unwrap();
    let _subscriber = start("heard", example("subscribe.py").env("NATS_URL", url));
    server.post(&[alert("A", "web")]).await;

    until(home.path("heard"), "revision 1, firing: abstain for shop/web").await;
    until(home.path("received"), "incident.firing: ABSTAIN shop/web").await;
    until(server.log.clone(), "401 Unauthorized").await;

    home.run(&["analyze", &recording("oom-kill")]);
    let queried = example("query_archive.py").arg(home.path("data/archive")).output().unwrap();
    let printed = String::from_utf8([queried.stdout, queried.stderr].concat()).unwrap();
    assert!(printed.contains("container.oom_killed") && printed.contains("BackOff"), "{printed}");
}
