use futures::{StreamExt, TryStreamExt};
use inquest_schemas::*;
use jiff::Timestamp;
use serde_json::json;

use super::*;

fn archive() -> (tempfile::TempDir, Archive) {
    let dir = tempfile::tempdir().unwrap();
    let archive = Archive::open(&Settings { data_dir: dir.path().into(), ..Settings::default() }).unwrap();
    (dir, archive)
}

fn context(revision: RevisionId, line: &str) -> Context {
    let during = Interval::between(
        "0001-01-01T00:00:00Z".parse().unwrap(),
        "2026-03-01T10:00:00.123456789Z".parse().unwrap(),
    );
    let pod = ObjectRef::new("Pod", Some("shop"), "web-0").with_uid("u1");
    let evidence = Evidence {
        id: Digest::default(),
        kind: EvidenceKind::Log,
        source: "kubernetes".into(),
        query: "logs".into(),
        subject: pod.clone(),
        during,
        body: JsonText::new(&json!({"lines": [{"text": line}]})),
    }
    .sealed();
    let cited = evidence.id.clone();
    let graph = Graph {
        entities: vec![Entity { key: "u2".into(), object: ObjectRef::new("Node", None, "a"), during }],
        states: vec![State { entity: "u1".into(), name: "ready".into(), during, evidence: cited.clone() }],
        relations: vec![Relation {
            from: "u1".into(),
            kind: RelationKind::RunsOn,
            to: "u2".into(),
            during,
            evidence: cited.clone(),
        }],
    };
    let ranking = vec![Suspect { subject: pod.clone(), reason: "restarts".into(), citations: vec![cited] }];
    let sources = vec![Source::new("prometheus", SourceStatus::TimedOut, Some("slow".into()))];
    Context::seal(revision, Scope::new("prod", pod, during), sources, vec![evidence], graph, ranking)
}

fn report(incident: IncidentId, revision: u32, summary: &str) -> Report {
    Report {
        schema_version: SCHEMA_VERSION,
        incident_id: incident,
        revision,
        state: IncidentState::Firing,
        cluster: "prod".into(),
        created_at: Timestamp::UNIX_EPOCH,
        context_id: None,
        context_revision: None,
        proofs_version: None,
        alerts: FoldedAlerts::default(),
        diagnosis: Diagnosis::abstention(ObjectRef::new("Node", None, "a"), summary.into()),
        sources: Vec::new(),
        model: None,
    }
}

#[tokio::test]
async fn a_context_reads_back_whole_and_is_never_replaced() {
    let (_dir, archive) = archive();
    let revision = RevisionId { incident: IncidentId::generate(), number: 1 };
    let first = context(revision, "naïve \"line\"\n");
    assert_eq!(archive.freeze(&first).await.unwrap(), first.id);
    assert_eq!(archive.freeze(&context(revision, "late")).await.unwrap(), first.id);
    let stored = archive.context(revision).await.unwrap();
    assert_eq!(stored, first);
    assert_eq!(stored.check_hashes(), Ok(()));
}

#[tokio::test]
async fn the_first_report_of_a_revision_and_the_highest_revision_stand() {
    let (_dir, archive) = archive();
    let id = IncidentId::generate();
    assert!(archive.file_report(report(id, 10, "tenth")).await.unwrap().fresh);
    archive.file_report(report(id, 9, "ninth")).await.unwrap();
    let again = archive.file_report(report(id, 10, "other")).await.unwrap();
    assert_eq!((again.fresh, again.report.diagnosis.summary.as_str()), (false, "tenth"));
    assert_eq!(archive.latest_report(id).await.unwrap().revision, 10);
    let listed: Vec<_> = archive.incidents(None).try_collect().await.unwrap();
    assert_eq!(listed.iter().map(|entry| entry.revision).collect::<Vec<_>>(), [10]);
}

#[tokio::test]
async fn pages_cross_index_folders_and_survive_a_rebuild() {
    let (dir, archive) = archive();
    let newest_first = ["01KB000", "01KA0Z0", "01KA001", "01KA000", "01J0000"]
        .into_iter()
        .flat_map(|time| ["B", "A"].map(|last| format!("{time}{last:0>19}").parse().unwrap()))
        .collect::<Vec<IncidentId>>();
    for id in &newest_first {
        archive.file_report(report(*id, 1, "")).await.unwrap();
    }
    std::fs::remove_dir_all(dir.path().join("archive/index")).unwrap();
    assert_eq!(archive.rebuild_index().await.unwrap(), 10);
    std::fs::write(
        dir.path().join(format!("archive/index/01KB0/00/{}-000001.json", newest_first[0])),
        "damaged",
    )
    .unwrap();
    archive.rebuild_index().await.unwrap();

    let mut seen = Vec::new();
    while seen.len() < 10 {
        let page: Vec<_> = archive.incidents(seen.last().copied()).take(3).try_collect().await.unwrap();
        assert!(!page.is_empty());
        seen.extend(page.iter().map(|entry| entry.id));
    }
    assert_eq!(seen, newest_first);
}

/// Twenty incidents, oldest first: ten a day apart, and ten in one millisecond.
async fn filled(archive: &Archive) -> Vec<IncidentId> {
    let day = |n: u8| Timestamp::from_second(1_800_000_000 + 86_400 * i64::from(n.min(10))).unwrap();
    let ids: Vec<_> = (0..20).map(|n| IncidentId::at(day(n), n.into())).collect();
    for (n, id) in ids.iter().enumerate() {
        archive.file_report(report(*id, 1, "a Needle, at first")).await.unwrap();
        archive.file_report(report(*id, 2, if n % 7 == 0 { "a Needle" } else { "hay" })).await.unwrap();
    }
    ids
}

#[tokio::test]
async fn a_bounded_search_goes_on_where_it_stopped_on_disk_as_in_a_bucket() {
    let (_dir, on_disk) = archive();
    let ids = filled(&on_disk).await;
    let search = Search { text: Some("NODE/a needle".into()), ..Search::default() };
    for archive in [Archive { folder: None, ..on_disk.clone() }, on_disk] {
        let first = archive.page(&search, None, 2, 4).await.unwrap();
        assert_eq!((first.incidents.len(), first.searched_back_to), (0, Some(ids[16].opened_at())));
        let (mut found, mut cursor) = (Vec::new(), first.next_cursor);
        while cursor.is_some() {
            let page = archive.page(&search, cursor, 2, 4).await.unwrap();
            found.extend(page.incidents.iter().map(|incident| incident.id));
            cursor = page.next_cursor;
        }
        assert_eq!(found, [ids[14], ids[7], ids[0]]);

        let span =
            Search { since: Some(ids[2].opened_at()), until: Some(ids[3].opened_at()), ..Search::default() };
        let page = archive.page(&span, None, 5, 1).await.unwrap();
        assert_eq!(Vec::from_iter(page.incidents.iter().map(|incident| incident.id)), [ids[3], ids[2]]);
        assert_eq!(page.next_cursor, None);
    }
}

#[tokio::test]
async fn entries_that_vanish_during_a_walk_and_stray_files_are_passed_over() {
    let (dir, archive) = archive();
    let index = dir.path().join("archive/index");
    for serial in 0..200 {
        archive.index(&(&report(IncidentId::at(Timestamp::UNIX_EPOCH, serial), 1, "")).into()).await.unwrap();
    }
    std::fs::write(index.join("NOTES"), "").unwrap();
    let mut incidents = archive.incidents(None).boxed();
    assert!(incidents.try_next().await.unwrap().is_some());
    std::fs::remove_dir_all(index).unwrap();
    assert!(incidents.try_collect::<Vec<_>>().await.unwrap().len() < 199);
}

#[tokio::test]
async fn a_later_format_is_refused_by_name() {
    let (_dir, archive) = archive();
    let id = IncidentId::generate();
    archive.file_report(Report { schema_version: SCHEMA_VERSION + 1, ..report(id, 1, "") }).await.unwrap();
    let error = archive.latest_report(id).await.unwrap_err().to_string();
    assert!(error.contains("upgrade inquest"), "{error}");
}

#[tokio::test]
async fn the_sweep_takes_only_old_payloads() {
    let (_dir, archive) = archive();
    let key = archive.spool("payload".into()).await.unwrap();
    archive.sweep_spool(Timestamp::UNIX_EPOCH).await.unwrap();
    assert_eq!(archive.spooled(&key).await.unwrap(), "payload");
    archive.sweep_spool(Timestamp::MAX).await.unwrap();
    assert!(matches!(archive.spooled(&key).await, Err(ArchiveError::Missing(_))));
}
