"""Anchor aliases, for reads that are saved without passing through the engine."""

from collections.abc import Callable, Mapping


def renamer(aliases: Mapping[str, str]) -> Callable[[str], str]:
    """Return what gives an anchor's name in the survey. As in the engine, letter case does not matter."""
    folded = {name.casefold(): surveyed for name, surveyed in aliases.items()}
    return lambda anchor: folded.get(anchor.casefold(), anchor)
