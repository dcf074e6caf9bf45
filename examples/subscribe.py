"""Prints each report, and carries on after a restart from where it stopped.

NATS_URL=$(cat ~/.local/share/inquest/nats/subscriber.url) python subscribe.py
"""

import asyncio
import json
import os

import nats

# inquest.reports.CLUSTER.NAMESPACE.VERDICT: "inquest.reports.*.shop.proven" is one team's proven causes.
SUBJECT = "inquest.reports.>"


async def main() -> None:
    client = await nats.connect(os.environ["NATS_URL"].strip())
    reports = await client.jetstream().pull_subscribe(SUBJECT, durable="example", stream="INQUEST_REPORTS")
    standing: dict[str, int] = {}
    while True:
        try:
            messages = await reports.fetch(batch=10, timeout=5)
        except TimeoutError:
            continue
        for message in messages:
            report = json.loads(message.data)
            incident, revision, subject = report["incident_id"], report["revision"], report["subject"]
            # Revisions may come out of order, and the highest stands.
            if revision > standing.get(incident, 0):
                standing[incident] = revision
                print(
                    f"{incident} revision {revision}, {report['state']}: {report['verdict']}",
                    f"for {subject['namespace']}/{subject['name']}: {report['summary']!r}",
                    flush=True,
                )
            await message.ack()


if __name__ == "__main__":
    asyncio.run(main())
