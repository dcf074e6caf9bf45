use inquest_schemas::{LogSeverity, LogTemplate, ObjectRef};
use jiff::SignedDuration;

use super::*;

const SECONDS: i64 = 3000;

fn second(number: i64) -> Timestamp {
    Timestamp::constant(1_800_000_000, 0) + SignedDuration::from_secs(number)
}

fn condensed(text: &str) -> Log {
    let window = Interval::between(second(0), second(SECONDS));
    condense(text, &Scope::new("test", ObjectRef::new("Cluster", None, "test"), window))
}

/// What `says` gives for each second of the window.
fn timed(mut says: impl FnMut(i64) -> String) -> Log {
    let stamped = |at| says(at).lines().map(|line| format!("{} {line}\n", second(at))).collect::<String>();
    condensed(&(0..=SECONDS).map(stamped).collect::<String>())
}

/// A busy log that says `rare` once, in its middle.
fn around(rare: &str) -> Log {
    timed(|at| if at == 1500 { rare.to_owned() } else { format!("served /item/{at} in {}.5ms", at % 90) })
}

fn template<'a>(log: &'a Log, part: &str) -> &'a LogTemplate {
    let found = log.templates.iter().find(|template| template.pattern.contains(part));
    found.unwrap_or_else(|| panic!("no {part:?} in {:#?}", log.templates))
}

fn text(log: &Log) -> String {
    log.lines.iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n")
}

/// A word that no other number gives, and that masking leaves alone.
fn word(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(b"bcdghjkmqz"[usize::from(digit - b'0')])).collect()
}

#[test]
fn a_short_log_stays_verbatim_and_has_no_baseline() {
    let log = condensed("starting\n\n  port: 80\nerror: no route\n");
    assert_eq!((text(&log).as_str(), log.truncated), ("starting\n  port: 80\nerror: no route", false));
    let error = template(&log, "no route");
    assert_eq!((error.severity, error.new, error.during), (LogSeverity::Error, None, None));
    assert_eq!(
        timed(|at| if at % 1000 == 0 { format!("tick {}", word(at as usize)) } else { String::new() })
            .baseline,
        None
    );
    assert_eq!(condensed(""), Log::default());
}

#[test]
fn each_runtimes_stack_trace_is_one_entry_and_is_kept_whole() {
    let traces = [
        (
            "java.lang.IllegalStateException: boom\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException: root\n\tat d.E.f(E.java:2)\n\t... 3 more",
            "IOException: root",
        ),
        (
            "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\nKeyError: 'x'\nDuring handling of the above exception, another exception occurred:\nTraceback (most recent call last):\n  File \"a.py\", line 3, in f\nValueError: root",
            "ValueError: root",
        ),
        (
            "panic: root\n[signal SIGSEGV: segmentation violation]\ngoroutine 1 [running]:\nmain.(*S).f(0x1, {0x2})\n\t/app/main.go:9 +0x1d\ncreated by main.main in goroutine 1\n\t/app/main.go:3",
            "panic: root",
        ),
        ("Error: root\n    at connect (node:net:1:2) {\n  code: 'EBOOM'\n}", "Error: root"),
        (
            "Unhandled exception. System.Exception: boom\n ---> System.IO.IOException: root\n   at A.B()\n   --- End of inner exception stack trace ---\n   at C.D()",
            "IOException: root",
        ),
    ];
    for (trace, cause) in traces {
        let log = around(trace);
        assert!(text(&log).contains(trace), "{trace}");
        assert_eq!(log.templates.len(), 2, "{:#?}", log.templates);
        assert!(template(&log, cause).severity >= LogSeverity::Error);
    }
}

#[test]
fn an_endless_trace_keeps_its_start_and_its_deepest_cause() {
    let log =
        around(&format!("a.Error: top\n{}Caused by: b.Error: root", "\tat a.B.c(B.java:1)\n".repeat(5000)));
    assert!(text(&log).contains("a.Error: top\n\tat") && text(&log).contains("Caused by: b.Error: root"));
    assert!(log.lines.len() < 700);
}

#[test]
fn buckets_show_a_template_appear_and_another_vanish() {
    let log = timed(|at| format!("\"GET /cart HTTP/1.1\" {} {at}", if at < 2000 { 200 } else { 503 }));
    let (good, bad) = (template(&log, " 200 "), template(&log, " 503 "));
    assert_eq!((good.new, good.count, good.severity), (Some(false), 2000, LogSeverity::Routine));
    assert_eq!((bad.new, bad.severity), (Some(true), LogSeverity::Error));
    assert_eq!(bad.during, Some(Interval::between(second(2000), second(SECONDS))));
    assert_eq!((&good.buckets[19..21], &bad.buckets[19..21]), (&[100, 0][..], &[0, 100][..]));
    assert_eq!(bad.example, "\"GET /cart HTTP/1.1\" 503 3000");
}

#[test]
fn a_word_becomes_variable_only_once_it_has_varied() {
    let log = timed(|at| match at {
        1500 => "link to the store is down".to_owned(),
        _ if at % 2 == 0 => "link to the store is up".to_owned(),
        _ => format!("user {} logged in", word(at as usize)),
    });
    let found: Vec<_> = log.templates.iter().map(|each| (&*each.pattern, each.count)).collect();
    assert_eq!(found.len(), 3);
    for expected in
        [("link to the store is down", 1), ("link to the store is up", 1500), ("user <*> logged in", 1500)]
    {
        assert!(found.contains(&expected), "{found:?}");
    }
}

#[test]
fn an_error_keeps_its_first_line_and_its_latest_for_each_address() {
    let log = timed(|at| match at {
        500 | 600 => "dial tcp 10.0.0.7:6379: connection refused".to_owned(),
        700..2000 => format!("dial tcp 10.0.0.9:{}: connection refused", 5432),
        _ => "fine".to_owned(),
    });
    let times = |host| {
        log.lines
            .iter()
            .filter(|line| line.text.contains(host))
            .filter_map(|line| line.at)
            .collect::<Vec<_>>()
    };
    assert_eq!(times("10.0.0.7"), [500, 600].map(second));
    assert_eq!(times("10.0.0.9"), [1997, 1998, 1999].map(second));
}

#[test]
fn a_flood_of_unique_lines_stays_bounded_and_hides_no_graver_line() {
    const LINES: usize = 12_000;
    let punctuated =
        |at: usize| (0..14).map(|bit| if at >> bit & 1 == 0 { "a;" } else { "a=" }).collect::<String>();
    let floods: [(&dyn Fn(usize) -> String, &str); 4] = [
        (&|at| format!("{} {} {}", word(at), word(at * 7), word(at * 13)), "Pause Full (Ergonomics) 2.8s"),
        (&|at| format!("error: {} {}", word(at), word(at * 7)), "error: the disk is read-only"),
        (&punctuated, "error: the disk is read-only"),
        (&|at| format!("error {}", punctuated(at)), "FATAL: the index is corrupt"),
    ];
    for (flood, rare) in floods {
        let line = |at| if at == LINES / 3 { format!("{rare}\n") } else { flood(at) + "\n" };
        let log = condensed(&(0..LINES).map(line).collect::<String>());
        assert!(log.templates.iter().any(|each| each.example == rare && each.count == 1), "{rare}");
        assert_eq!(log.templates.iter().map(|each| each.count).sum::<u64>(), LINES as u64);
        assert!(log.templates.len() <= 84 && log.lines.len() <= 520);
    }
}

#[test]
fn no_part_of_a_secret_survives_in_a_template() {
    let body = "MIIEvQIBADANBgkqhkiG9w0B/hunter+AQEFAASCBKcwggSjAgEAAoIBAQ";
    let (begin, end) = ("-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----");
    let logs = [
        around("sent Bearer hunter.x1y2z3.hunter upstream"),
        around("connecting to postgres://app:hunter@db:5432/shop"),
        timed(|at| format!("login password=hunter{}", word(at as usize))),
        around(&format!("{begin}\n{body}\n{body}\n{end}")),
        condensed(&format!("{body}\n{body}\n{end}\nup")),
    ];
    for log in logs {
        assert!(
            !log.templates.is_empty() && !format!("{:?}", log.templates).contains("hunter"),
            "{:#?}",
            log.templates
        );
    }
}

#[test]
fn odd_text_is_no_trouble() {
    let long = "é9 ".repeat(5000);
    for odd in [
        "2027-01-02T08:00:0é x",
        "2027-01-02T08:00:00",
        "\tat x",
        "9999-12-30T00:00:00Z a\n0001-01-02T00:00:00Z b",
        &long,
    ] {
        let log = condensed(&format!("{odd}\nlast\n"));
        assert_eq!(log.lines.last().map(|line| &*line.text), Some("last"));
    }
}

#[test]
fn words_and_level_marks_give_the_severity() {
    use LogSeverity::*;
    for (line, severity) in [
        ("the terrace is a criterion", Routine),
        ("status=405", Routine),
        ("status=503", Error),
        ("INFO retrying after an error", Warning),
        (r#"{"level": "info", "msg": "failed"}"#, Warning),
        ("more info: it failed", Error),
        ("[warn] slow", Warning),
        ("E0102 08:00:00 gone", Error),
        ("java.lang.OutOfMemoryError", Fatal),
    ] {
        assert_eq!(condensed(line).templates[0].severity, severity, "{line}");
    }
}

#[test]
fn colours_are_dropped() {
    assert_eq!(condensed("\x1b[1;31mFATAL\x1b[0m no config\n").lines[0].text, "FATAL no config");
}
