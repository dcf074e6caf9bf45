"""Reads an incident through the official Python SDK, which checks each answer against its schema."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(program: str) -> None:
    server = StdioServerParameters(command=program, args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        listed = await client.call_tool("list_incidents", {"verdict": "proven"})
        incident = {"incident_id": listed.structured_content["incidents"][0]["id"]}
        report = await client.call_tool("read_report", incident)
        evidence = await client.call_tool("read_evidence", {**incident, "evidence": "E1"})
        missing = await client.call_tool("read_evidence", {**incident, "evidence": "E99"})
    seen = {
        "read_only": [tool.annotations.read_only_hint for tool in tools],
        "report": report.structured_content["untrusted_content"],
        "evidence": evidence.structured_content["untrusted_content"],
        "missing": missing.is_error,
    }
    json.dump(seen, sys.stdout)


asyncio.run(main(sys.argv[1]))
