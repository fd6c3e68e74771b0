"""The JSON Schema of a report: `python -m antemortem_action.render.schema > docs/report.schema.json`."""

import json

from pydantic import TypeAdapter

from antemortem_action.gate.report import DocumentReport, Report


def schema() -> str:
    roots: TypeAdapter[Report | DocumentReport] = TypeAdapter(Report | DocumentReport)
    about = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Antemortem report",
        "description": "One run of the gate, or the report on one plan. `format` says which.",
    }
    return json.dumps(about | roots.json_schema(mode="serialization"), indent=2)


if __name__ == "__main__":
    print(schema())
