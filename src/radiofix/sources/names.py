"""Spelling ids, and converting levels, as the file reader does."""

import re


def tag_id(text: str) -> str:
    return text.upper() if re.fullmatch("[0-9a-f]{16,}", text) else text


def anchor_name(reader: str, antenna: str) -> str:
    return f"{reader}/{antenna}"


def to_dbm(level: float, scale: str) -> float:
    return {"dbm": level, "negated": -level, "cc2530-lqi": -87 + level * 97 / 255}[scale]
