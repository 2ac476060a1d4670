"""Messages that arrive whole, over MQTT or HTTP, into reads."""

from collections.abc import Callable

from radiofix.sources.config import MappedSource
from radiofix.sources.state import Decoded

MAX_MESSAGE_BYTES = 4 << 20


def decoder_for(config: MappedSource) -> Callable[[bytes, str, str], Decoded]:
    """A function of a body, its topic or path, and its content type. It raises nothing."""
    raise NotImplementedError
