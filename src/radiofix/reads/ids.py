"""The names of tags, anchors and samples, spelled alike for files and live sources."""

import re
import unicodedata

# A spreadsheet runs a cell that starts like this. Apostrophes before it count, so that taking one
# apostrophe off again always gives the text back.
FORMULA = r"^'*\s*[=+\-@]"
# An EPC, MAC address or UUID, whose letter case means nothing.
HEX_ID = re.compile(r"[0-9a-f]{8,}|[0-9a-f]{2,}([:-][0-9a-f]{2,}){4,}", re.I | re.A)

_WRAPPED = re.compile(r"""b'([^']*)'|="([^"]*)"|'('*\s*[=+\-@].*)""", re.DOTALL)
_TRIMMINGS = re.compile(
    r"^rssi?[ _-]+(?=.)|(?<=.)[ _-]+rssi?$|(?<=^\d)\.0$|(?<=^\d\d)\.0$"
)  # "RSSI A"; "1.0"
_LLRP_PORT = ":5084"


def clean_id(text: str) -> str:
    """Drop padding, Python's `b'…'`, a spreadsheet's `="…"`, and the apostrophe of `write_csv`."""
    text = unicodedata.normalize("NFC", text.strip())
    wrapped = _WRAPPED.fullmatch(text)
    return wrapped[wrapped.lastindex or 0] if wrapped else text


def anchor_name(reader: str, antenna: str) -> str:
    """Return `reader/antenna`, or the bare antenna where no reader is named."""
    return f"{reader}/{antenna}" if reader and antenna and not antenna.startswith(f"{reader}/") else antenna


def reader_and_antenna(anchor: str) -> tuple[str, str]:
    """Split an anchor's name into the parts that are compared. The reader is "" in a bare name."""
    reader, _, antenna = anchor.casefold().rpartition("/")
    return reader.removesuffix(_LLRP_PORT), _TRIMMINGS.sub("", antenna)


def natural_order(name: str) -> tuple[list[str], str]:
    """A sort key that puts `ap2` before `ap10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name


def listed(names: list[str], most: int = 6) -> str:
    """Join names for a message, leaving out all but the first few."""
    shown = ", ".join(name if len(name) <= 60 else f"{name[:59]}…" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
