"""How much the reader accepts. Each limit is well above real use; docs/files.md lists them."""

from radiofix.core.errors import LimitError

LINE_CHARACTERS = 1 << 20
ID_CHARACTERS = 256
COLUMNS = 20_000
ANCHORS = 50_000
SAMPLES = 10_000_000
READS_IN_MEMORY = 200_000_000  # a survey is held whole; reads to locate or track are not
FINGERPRINT_CELLS = 2_000_000_000
WORKBOOK_BYTES = 1 << 30
WORKBOOK_CELLS = 30_000_000
EXPANSION = 250  # a table of 5,000 mostly unheard anchors packs about 100 to 1
EXPANSION_FREE = 32 << 20


def check(name: str, count: int, limit: int, things: str, remedy: str = "Split it into parts.") -> None:
    if count > limit:
        raise LimitError(f"{name}: more than {limit:,} {things}, which is the limit. {remedy}")


def check_expansion(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(EXPANSION_FREE, EXPANSION * packed):
        raise LimitError(
            f"{name} unpacks to more than {EXPANSION} times its size, which is the limit. "
            "If it is a real log, save it as plain CSV."
        )
