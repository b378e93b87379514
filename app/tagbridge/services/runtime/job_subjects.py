"""What a job was asked to do, in a few words, so that a person can tell jobs apart."""

from collections.abc import Mapping
from typing import Any

from tagbridge.db.jobs import Job

_LONGEST = 200
_LISTS = {"add_tags": "add", "reject_tags": "reject", "remove_tags": "remove"}


def about(job: Job) -> str | None:
    if job.kind == "import":
        return _import(job.payload)[:_LONGEST]
    if job.kind == "edit":
        return _edit(job.payload["edit"])[:_LONGEST]
    return None


def _import(payload: Mapping[str, Any]) -> str:
    name = payload.get("source") or payload.get("name") or "files on the server"
    how = ["sync"] * bool(payload.get("sync")) + ["preview"] * bool(payload.get("dry_run"))
    return f"{name} ({' '.join(how)})" if how else name


def _edit(edit: Mapping[str, Any]) -> str:
    steps = [f"{verb} {', '.join(edit[key])}" for key, verb in _LISTS.items() if edit.get(key)]
    if names := edit.get("rename_tag"):
        steps.append(f"rename {names[0]} to {names[1]}")
    if edit.get("category") is not None:
        steps.append("set the category")
    for key, value in (edit.get("metadata") or {}).items():
        steps.append(f"delete the field {key}" if value is None else f"set the field {key}")
    return "; ".join(steps)
