//! Times log condensing and drain3 on the same logs, in processor time, so that other work does not count.

use std::{
    collections::HashSet,
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use inquest_collectors::condense;
use inquest_schemas::{Interval, ObjectRef, Scope};
use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

const PEER: &str = include_str!("../peers/drain3_peer.py");
const RARE: &str = "error: the ledger's disk turned read-only";

#[derive(clap::Args)]
pub struct Args {
    /// A folder with `.log` files at any depth
    logs: PathBuf,
    /// A Python that has drain3 installed
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// How many megabytes of logs to read
    #[arg(long, default_value_t = 100)]
    megabytes: usize,
}

#[derive(Deserialize)]
struct Timing {
    name: String,
    seconds: f64,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (paths, texts) = sample(args)?;
    let whole = texts.concat();
    println!("{} files, {} lines, {:.1} MB", paths.len(), whole.lines().count(), whole.len() as f64 / 1e6);
    let (mut templates, scope) = (0, scope());
    // Each result is dropped before the next is made, as each of the peer's miners is.
    let (_, ours) =
        timed(|| texts.iter().for_each(|text| templates += condense(text, &scope).templates.len()))?;
    println!("inquest: {ours:.3} s, {templates} templates");
    let (_, stored) = timed(|| {
        for mut log in texts.iter().map(|text| condense(text, &scope)) {
            inquest_redact::lines(log.lines.iter_mut().map(|line| &mut line.text));
        }
    })?;
    println!("inquest, redacting the kept lines too: {stored:.3} s");
    for Timing { name, seconds } in peer(args, &paths)? {
        println!("{name}: {seconds:.1} s, {:.1} and {:.1} times as long", seconds / ours, seconds / stored);
    }
    for (name, text) in [("the files as one log", whole.clone()), ("random words", random_lines(whole.len()))]
    {
        let middle = text.floor_char_boundary(text.len() / 2);
        let (before, after) = text.split_at(text[..middle].rfind('\n').map_or(0, |end| end + 1));
        let text = format!("{before}{RARE}\n{after}");
        let (log, seconds) = timed(|| condense(&text, &scope))?;
        let kept = log.lines.iter().any(|line| line.text == RARE);
        let kilobytes = serde_json::to_vec(&log)?.len() / 1000;
        println!("{name}: {seconds:.3} s, condensed to {kilobytes} kB, one added error kept: {kept}");
    }
    Ok(())
}

/// Distinct files, in the order of their hashes, which favours no folder.
fn sample(args: &Args) -> anyhow::Result<(Vec<PathBuf>, Vec<String>)> {
    let mut all = Vec::new();
    for entry in WalkDir::new(&args.logs).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "log") {
            all.push((Sha256::digest(fs::read(&path)?), path));
        }
    }
    all.sort();
    let (mut paths, mut texts, mut seen, mut bytes) = (Vec::new(), Vec::new(), HashSet::new(), 0);
    for (_, path) in all.into_iter().filter(|(hash, _)| seen.insert(*hash)) {
        if bytes >= args.megabytes * 1_000_000 {
            break;
        }
        let text = encoding_rs::UTF_8.decode(&fs::read(&path)?).0.into_owned();
        bytes += text.len();
        texts.push(text);
        paths.push(path);
    }
    ensure!(bytes > 0, "{} holds no .log file", args.logs.display());
    Ok((paths, texts))
}

fn scope() -> Scope {
    let always = Interval::between(Timestamp::UNIX_EPOCH, Timestamp::now() + SignedDuration::from_hours(24));
    Scope::new("eval", ObjectRef::new("Cluster", None, "eval"), always)
}

fn timed<T>(work: impl FnOnce() -> T) -> anyhow::Result<(T, f64)> {
    let start = processor_seconds()?;
    let result = work();
    Ok((result, processor_seconds()? - start))
}

fn processor_seconds() -> anyhow::Result<f64> {
    // The kernel brings the figure up to date only when it schedules.
    std::thread::yield_now();
    let figures =
        fs::read_to_string("/proc/thread-self/schedstat").context("this measurement needs Linux")?;
    Ok(figures.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
}

fn peer(args: &Args, paths: &[PathBuf]) -> anyhow::Result<Vec<Timing>> {
    let mut python = Command::new(&args.python);
    python.args(["-c", PEER]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = python.spawn().with_context(|| format!("cannot run {}", args.python.display()))?;
    let sent = child.stdin.take().context("no pipe")?.write_all(&serde_json::to_vec(paths)?);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "drain3 did not run: pip install drain3");
    sent?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The worst case: no two lines are alike, and masking takes nothing out.
fn random_lines(bytes: usize) -> String {
    let (mut random, mut text) = (StdRng::seed_from_u64(0), String::with_capacity(bytes));
    while text.len() < bytes {
        for _ in 0..random.random_range(5..25) {
            let length = random.random_range(3..10);
            text.extend((0..length).map(|_| random.random_range('a'..='z')).chain([' ']));
        }
        text.push('\n');
    }
    text
}
