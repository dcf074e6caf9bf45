"""Prints the commonest causes and the commonest warning events in an archive.

python query_archive.py ~/.local/share/inquest/archive
"""

import sys

import duckdb

# An incident's highest revision stands.
CAUSES = """
WITH standing AS (
    SELECT * FROM read_json($files, columns = {incident_id: TEXT, revision: INT, verdict: TEXT, cause: JSON})
    QUALIFY revision = max(revision) OVER (PARTITION BY incident_id)
)
SELECT cause ->> 'id' AS cause_id, verdict, count(*) AS incidents
FROM standing GROUP BY ALL ORDER BY incidents DESC LIMIT 20
"""

WARNINGS = """
SELECT body ->> 'reason' AS reason, count(DISTINCT incident_id) AS incidents
FROM read_parquet($files)
WHERE record = 'evidence' AND kind = 'event' AND (body ->> 'warning') = 'true'
GROUP BY ALL ORDER BY incidents DESC LIMIT 20
"""


def main(archive: str) -> None:
    for query, files in [(CAUSES, "report-*.json"), (WARNINGS, "context-*.parquet")]:
        print(duckdb.sql(query, params={"files": f"{archive}/incidents/*/{files}"}))


if __name__ == "__main__":
    main(sys.argv[1])
