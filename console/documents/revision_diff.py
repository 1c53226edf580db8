"""Compares two revisions, in one function for a worker process to run."""

from console.documents.captions import captioned
from console.documents.diff import diff
from console.documents.findings import findings_between
from console.documents.model import DocumentChange


def diff_revisions(old: bytes, new: bytes) -> tuple[list[DocumentChange], list[str]]:
    """The changes of meaning, and the messages of the security findings."""
    from console.documents.inspector import inspect_xml

    before, after = inspect_xml(old), inspect_xml(new)
    findings = [each.message for each in findings_between(before, after)]
    return captioned(diff(before, after), before, after), findings
