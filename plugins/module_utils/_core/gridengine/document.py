"""Open Grid Engine's XML safely: no entities, no network, and no job's odd bytes in the way."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..cluster.names import printable
from ..errors import GridwardenError

try:
    from lxml import etree
except ImportError:
    etree = None  # type: ignore[assignment]

Element = Any

CHUNK = 2**17
_SAFE: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "load_dtd": False,
    "remove_blank_text": True,
    "remove_comments": True,
    "remove_pis": True,
    "collect_ids": False,
    "huge_tree": True,  # or one job's 10 MB value fails the reply. With no DOCTYPE, nothing can expand
    "encoding": "utf-8",
}
# Grid Engine copies control bytes from a job into its XML, which forbids them.
_CONTROLS = bytes(byte if byte >= 32 or byte in b"\t\n\r" else ord("?") for byte in range(256))
# Unused, and not a valid address once a terminal or a mail has wrapped it.
_SCHEMA = re.compile(r'xmlns:xsd="[^"<>]*"(?=\s*>\s*<)')
_DOCTYPE = "<!DOCTYPE"
_OTHER_ROOTS = {
    "detailed_job_info": "a reply to qstat -j, with the details of jobs and no job list",
    "qhost": "a reply to qhost, with no job list",
}


def chunked(data: bytes) -> Iterator[bytes]:
    return (data[at : at + CHUNK] for at in range(0, len(data), CHUNK))


def says_job_is_gone(data: bytes) -> bool:
    """Not by parsing: this reply is ill-formed in SGE and in OCS, and is no XML at all from OCS 9.2."""
    return b"<unknown_jobs" in data[:300] or data.startswith(b"error: Following jobs do not exist")


def text_of(value: str | None) -> str:
    """A user's text. Grid Engine writes `<` as `%lt;`."""
    return printable(value.replace("%lt;", "<")) if value else ""


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Name the source in whatever goes wrong while it is parsed."""
    if etree is None:
        raise GridwardenError("The Python library lxml is missing on this host. Install python3-lxml.")
    try:
        yield
    except etree.XMLSyntaxError as error:
        raise GridwardenError(
            f"{source} is cut short or is not Grid Engine's XML in UTF-8: {printable(str(error))}. "
            "Take it again with Grid Engine's own command and -xml."
        ) from error
    except (KeyError, ValueError, TypeError, IndexError, OverflowError) as error:
        what = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise GridwardenError(f"{source} has an entry that cannot be read: {printable(what)[:200]}.") from error


def parse(data: bytes, source: str, root_tag: str, recover: bool = False) -> Element:
    """A whole document. Use inside `reading`."""
    root = etree.fromstring(b"".join(_cleaned([data], source)), etree.XMLParser(recover=recover, **_SAFE))
    _expect(root, root_tag, source)
    return root


def listed_elements(chunks: Iterable[bytes], source: str) -> Iterator[Element]:
    """The queue instances and job rows of a qstat list, in memory that does not grow with it."""
    parser = etree.XMLPullParser(events=("start",), tag="job_info", **_SAFE)
    root: Element = None
    for chunk in _cleaned(chunks, source):
        if root is None and says_job_is_gone(chunk):
            raise GridwardenError(f"{source} is a reply to qstat -j about a job that is gone, with no job list.")
        parser.feed(chunk)
        for _event, element in parser.read_events():
            root = element.getroottree().getroot()  # type: ignore[union-attr]
        for section in () if root is None else root:
            yield from section[:-1]  # the last one may be unfinished
            del section[:-1]
    root = parser.close()
    _expect(root, "job_info", source)
    if root.find("queue_info") is None or root.find("job_info") is None:
        raise GridwardenError(
            f"{source} holds no job list, like the output of qstat -g c. Take it with: qstat -f -r -xml -u '*'"
        )
    for section in root:
        yield from section


def _expect(root: Element, tag: str, source: str) -> None:
    found = "nothing" if root is None else str(root.tag).rpartition("}")[2]  # qquota declares a namespace
    if found in ("comunication_error", "communication_error"):  # as SGE and OCS spell it; qstat -j exits 0 with it
        said = text_of(root.findtext("AN_text"))
        raise GridwardenError(f"{source} says that the qmaster cannot be reached ({said}). Check that it is running.")
    if found != tag:
        what = _OTHER_ROOTS.get(found, f"a foreign document (<{printable(found)[:40]}>)")
        raise GridwardenError(f"{source} is {what}. Expected <{tag}>, as from: qstat -f -r -xml -u '*'")


def _cleaned(chunks: Iterable[bytes], source: str) -> Iterator[bytes]:
    before = ""
    for text in codecs.iterdecode(chunks, "utf-8-sig", errors="replace"):
        piece = text if before else _SCHEMA.sub("", text.lstrip(), count=1)
        if _DOCTYPE in before + piece:  # never in a user's text, where `<` is written `%lt;`
            raise GridwardenError(f"{source} has a DOCTYPE, which Grid Engine never writes. Entities are not read.")
        if piece:
            before = (before + piece[-len(_DOCTYPE) :])[-len(_DOCTYPE) :]
            yield piece.replace("\ufffe", "?").replace("\uffff", "?").encode().translate(_CONTROLS)
    if not before:
        raise GridwardenError(f"{source} is empty. An idle cluster still gives a document; take it again.")
