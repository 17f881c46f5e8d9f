"""Row ids that say where a thing is, so that a conversation, a turn or a project is one range of ids. Fast zone.

record:              conversation (21 bits) | turn (20) | position in the turn (16)
passage:  project (14) | conversation (21)  | turn (20) | part of the turn (8)

In SQL, a record's conversation is `id >> 36` and its turn `id >> 16 & 1048575`.
"""

from __future__ import annotations

LAST_CONVERSATION = (1 << 21) - 1
LAST_TURN = (1 << 20) - 1
LAST_POSITION = (1 << 16) - 1
LAST_PART = (1 << 8) - 1
LAST_PROJECT = (1 << 14) - 1
EVERYWHERE = 0  # the project of notes that apply to all projects


def record_id(conversation: int, turn: int = 0, position: int = 0) -> int:
    return conversation << 36 | turn << 16 | position


def record_range(conversation: int, first: int = 0, last: int = LAST_TURN) -> tuple[int, int]:
    """The ids of a conversation's records, or of some of its turns, both ends included."""
    return record_id(conversation, max(first, 0)), record_id(conversation, min(last, LAST_TURN), LAST_POSITION)


def locate_record(record: int) -> tuple[int, int, int]:
    """Conversation, turn and position."""
    return record >> 36, record >> 16 & LAST_TURN, record & LAST_POSITION


def passage_id(project: int, conversation: int, turn: int = 0, part: int = 0) -> int:
    return project << 49 | conversation << 28 | turn << 8 | part


def project_range(project: int) -> tuple[int, int]:
    return project << 49, (project + 1 << 49) - 1


def locate_passage(passage: int) -> tuple[int, int, int]:
    """Project, conversation and turn."""
    return passage >> 49, passage >> 28 & LAST_CONVERSATION, passage >> 8 & LAST_TURN


def passage_range(project: int, conversation: int, first: int = 0, last: int = LAST_TURN) -> tuple[int, int]:
    """The ids of a conversation's passages in a project, or of some of its turns, both ends included."""
    return passage_id(project, conversation, first), passage_id(project, conversation, min(last, LAST_TURN), LAST_PART)


def conversation_of(passage: int) -> int:
    return passage >> 28 & LAST_CONVERSATION


def turn_key(passage: int) -> int:
    """One number for all the passages of a turn. The turns of a conversation have consecutive keys."""
    return passage >> 8


def locate_turn(key: int) -> tuple[int, int, int]:
    """Project, conversation and turn."""
    return locate_passage(key << 8)


def in_turns(passages: dict[int, int], keys: dict[int, int]) -> list[tuple[int, int]]:
    """Those among some passages that are in one of some turns, each after its turn's key."""
    return [(passage >> 8, passage) for passage in passages if passage >> 8 in keys]


def part_of(passage: int) -> int:
    """Its place in its turn."""
    return passage & LAST_PART
