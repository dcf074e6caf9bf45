//! The kernel's reports of processes that it killed in pods for want of memory.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use inquest_http::Failure;
use inquest_schemas::{Interval, ObjectRef, OomKill, Scope, cut, messages::Request};
use jiff::Timestamp;
use regex::Regex;
use tokio::time::Instant;

use crate::{
    condense::split_time,
    provider::{Body, Findings, Observation, Provider},
};

/// One of these is in each line that names the victim's cgroup: since Linux 5.0, and before.
pub const PHRASES: [&str; 2] = ["task_memcg", "killed as a result of limit"];
const MAX_KILLS: usize = 500;

#[derive(Clone)]
pub struct Kill {
    pub origin: Arc<str>,
    pub node: Option<String>,
    pub report: OomKill,
}

pub fn parse(line: &str, at: Option<Timestamp>) -> Option<OomKill> {
    static REPORT: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r#"oom-kill:constraint=\S*?(?:oom_memcg=(?<limit>[^,]*)|global_oom),task_memcg=(?<task>[^,]*),task=(?<process>.{1,15}?),pid="#,
            r"Task in (?<task>\S+) killed as a result of limit of (?<limit>\S+)",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    // cgroupfs writes `podUID/ID`, and systemd `podU_I_D.slice/RUNTIME-ID.scope` or `….slice:RUNTIME:ID`.
    static CGROUP: LazyLock<Regex> = LazyLock::new(|| {
        let uid = "[0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12}";
        let runtime = "(?:cri-containerd|containerd|crio|docker)[-:]";
        Regex::new(&format!(r"pod({uid})(?:\.slice)?[/:](?:{runtime})?([0-9a-f]{{64}})"))
            .expect("the pattern is valid")
    });
    let report = REPORT.iter().find_map(|pattern| pattern.captures(line))?;
    let cgroup = CGROUP.captures(&report["task"])?;
    Some(OomKill {
        pod_uid: cgroup[1].replace('_', "-"),
        container_id: cgroup[2].to_owned(),
        process: report.name("process").map(|process| process.as_str().to_owned()),
        at_own_limit: report.name("limit").is_some_and(|limit| limit.as_str().contains(&cgroup[1])),
        at,
        line: cut(line.trim(), 1000).into_owned(),
    })
}

/// Reads the output of `dmesg` or `journalctl -k`. Only a time with a date and a zone is believed.
pub fn read(text: &str, origin: &Arc<str>) -> Vec<Kill> {
    let kill = |line: &str| {
        let report = parse(line, split_time(line).0)?;
        Some(Kill { origin: origin.clone(), node: None, report })
    };
    text.lines().filter(|line| PHRASES.iter().any(|phrase| line.contains(phrase))).filter_map(kill).collect()
}

/// `kills` are in the order in which they were written.
pub fn findings(mut kills: Vec<Kill>, scope: &Scope) -> Findings {
    let during = |kill: &Kill| kill.report.at.map_or(scope.window, Interval::at);
    kills.retain(|kill| scope.covers(&during(kill)));
    kills.sort_by_key(|kill| kill.report.at);
    let gap = Failure::partial(format!("only the last {MAX_KILLS} are kept")).gap("kernel OOM lines");
    let gaps = if kills.len() > MAX_KILLS { vec![gap] } else { Vec::new() };
    let observation = |kill: Kill| Observation {
        during: during(&kill),
        query: kill.origin,
        subject: match &kill.node {
            Some(node) => ObjectRef::new("Node", None, node),
            None => ObjectRef::new("Cluster", None, &scope.cluster),
        },
        body: Body::OomKill(kill.report),
    };
    Findings { observations: kills.into_iter().rev().take(MAX_KILLS).map(observation).collect(), gaps }
}

/// A saved cluster, and the kernel lines that were saved beside it.
pub struct WithKills<P>(pub P, pub Vec<Kill>);

#[async_trait]
impl<P: Provider> Provider for WithKills<P> {
    async fn observe(&self, request: &Request, deadline: Instant) -> Findings {
        let mut found = self.0.observe(request, deadline).await;
        found.absorb(findings(self.1.clone(), &request.scope));
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UID: &str = "0a1b2c3d-1111-2222-3333-444455556666";

    fn line(limit: &str, task: &str) -> String {
        format!(
            "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),mems_allowed=0,{limit},task_memcg={task},task=Web Content,pid=7,uid=0"
        )
    }

    #[test]
    fn each_cgroup_spelling_gives_the_pod_and_the_container() {
        let (id, slice) = ("ab".repeat(32), UID.replace('-', "_"));
        for cgroup in [
            format!("/kubepods/burstable/pod{UID}/{id}"),
            format!("/kubepods/pod{UID}/crio-{id}"),
            format!("/kubepods.slice/kubepods-pod{slice}.slice/docker-{id}.scope"),
            format!(
                "/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod{slice}.slice/cri-containerd-{id}.scope"
            ),
            format!("/kubepods.slice/kubepods-pod{slice}.slice/crio-{id}.scope/container"),
            format!(
                "/system.slice/containerd.service/kubepods-burstable-pod{slice}.slice:cri-containerd:{id}"
            ),
        ] {
            let old = format!("[1.5] Task in {cgroup} killed as a result of limit of {cgroup}");
            for line in [line(&format!("oom_memcg={cgroup}"), &cgroup), old] {
                let kill = parse(&line, None).expect(&line);
                assert_eq!((&*kill.pod_uid, &kill.container_id, kill.at_own_limit), (UID, &id, true));
            }
        }
    }

    #[test]
    fn a_nodes_shortage_is_not_the_pods_limit_and_other_victims_are_left_out() {
        let task = format!("/kubepods/pod{UID}/{}", "ab".repeat(32));
        for limit in ["global_oom", "oom_memcg=/kubepods"] {
            let kill = parse(&line(limit, &task), None).unwrap();
            assert_eq!((kill.at_own_limit, kill.process.as_deref()), (false, Some("Web Content")));
        }
        let monitor = format!("/kubepods/pod{UID}/crio-conmon-{}", "ab".repeat(32));
        for task in ["/system.slice/cron.service", &monitor] {
            assert_eq!(parse(&line("global_oom", task), None), None);
        }
    }

    #[test]
    fn only_a_full_time_is_believed() {
        let report = line("global_oom", &format!("/kubepods/pod{UID}/{}", "ab".repeat(32)));
        let at = "2027-01-02T08:00:00Z".parse().ok();
        for (start, expected) in [
            ("2027-01-02T09:00:00+0100 n1 kernel:", at),
            ("2027-01-02T08:00:00,000000+00:00", at),
            ("[ 2173.621313]", None),
            ("Jan  2 08:00:00 n1 kernel:", None),
        ] {
            assert_eq!(read(&format!("noise\n{start} {report}\n"), &"file".into())[0].report.at, expected);
        }
    }
}
