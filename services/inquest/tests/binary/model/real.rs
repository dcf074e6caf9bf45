//! A real, and very weak, model.

use std::process::{Command, Stdio};

use super::script::*;
use crate::harness::*;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs llama-server on PATH, and a model beside it: use `just test-services`"]
async fn llama_cpp_takes_our_prompts_and_its_model_does_no_harm() {
    let path = std::env::var_os("PATH").unwrap();
    let weights =
        std::env::split_paths(&path).map(|dir| dir.join("small-model.gguf")).find(|file| file.exists());
    let port = free_port().to_string();
    let mut command = Command::new("llama-server");
    command.args([
        "--host",
        "127.0.0.1",
        "--port",
        &port,
        "-c",
        "8192",
        "-t",
        "1",
        "-np",
        "1",
        "--jinja",
        "--offline",
        "-m",
    ]);
    let _server = Running(
        command
            .arg(weights.expect("small-model.gguf must be on PATH"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let home = home_with(&format!("http://127.0.0.1:{port}/v1"))
        .with("INQUEST_MODEL__BUDGET__TIME", "10m")
        .with("INQUEST_MODEL__BUDGET__CONTROLLER_CALLS", 4)
        .with("INQUEST_MODEL__ANSWER_TOKENS", 300)
        .with("INQUEST_MODEL__SAMPLES", 2);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let health = async || {
        client.get(format!("http://127.0.0.1:{port}/health")).send().await.ok()?.error_for_status().ok()
    };
    eventually("llama-server", health).await;

    let report = analyze(&home);
    let (verdict, outcome) = ending(&report);
    assert!(
        verdict != "proven" && !["unavailable", "budget_spent"].contains(&outcome),
        "{}",
        report["model"]
    );
    assert!(report["cause"]["subject"]["name"] != "batch");
    let export = export(&home, &report);
    let run = &export["runs"][0];
    let steps = run["steps"].as_array().unwrap();
    // What it chooses to do varies with the clock in its prompt, but the server must take a follow-up.
    assert!(steps.iter().filter(|step| step["completion_tokens"] != 0).count() >= 2, "{run}");
    assert!((1..3000).contains(&steps[0]["prompt_tokens"].as_u64().unwrap()), "{run}");
    home.run(&["verify", report["incident_id"].as_str().unwrap()]);
}
