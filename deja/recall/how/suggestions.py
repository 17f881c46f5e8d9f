"""Commands that the agent told the user to run. Servers, logins and long jobs are never run by the agent itself."""

from __future__ import annotations

from deja.evidence.entry import PLAIN, Entry, Line, cite
from deja.index import reader, units
from deja.index.passage import Unit
from deja.index.reader import Masks
from deja.recall.how.purposes import REJECTED
from deja.recall.matching.plan import Plan
from deja.shell.commands import is_routine, working_steps
from deja.store import ids
from deja.store.scope import Scope
from deja.text.markdown import plain
from deja.text.terms import terms

PASSAGES, UNITS = 40, 30  # that are looked at
LISTED = 2
LONGEST, LONGEST_PROSE = 600, 250  # characters of a unit with a block of code, and of one without
# How much of a word's weight a suggestion earns, by where the word is.
IN_COMMAND, IN_LEAD_IN, IN_SENTENCE, BEFORE, IN_PASSAGE = 0.95, 0.85, 0.55, 0.55, 0.35
LABEL = "suggested, not run"
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "powershell", "fish")


def suggestions(scope: Scope, plan: Plan, masks: Masks, worked: list[str], least: float) -> list[tuple[float, Entry]]:
    """With their scores, the best first. None repeats a command that `worked`."""
    ranked = sorted(filter(scope.offers, masks), key=lambda passage: (-plan.weight(masks[passage]), -passage))
    near: list[tuple[float, Unit, int, int]] = []
    for passage in reader.passages(scope, ranked[:PASSAGES]):
        held = plan.in_units(passage)
        for i, flags in enumerate(passage.flags):
            if held[i] and flags & units.ROLE == units.AGENT and flags & units.CODE and not flags & units.DISPROVED:
                before = held[i - 1] & ~held[i] if i else 0
                around = BEFORE * plan.weight(before) + IN_PASSAGE * plan.weight(masks[passage.id] & ~before & ~held[i])
                near.append((around, passage.unit(i), held[i], passage.id))
    near.sort(key=lambda one: (-one[0] - plan.weight(one[2]), -one[1].time))
    found = []
    for around, unit, mask, passage_id in [one for one in near if one[1].length <= LONGEST][:UNITS]:
        text = reader.text(scope, unit)
        told, beside = _in_blocks(text), IN_LEAD_IN
        if not told and unit.flags & units.CLOSING and len(text) <= LONGEST_PROSE and not text.startswith("|"):
            told, beside = [span for span in text.split("`")[1::2] if _is_command(span, sure=False)], IN_SENTENCE
        if told:
            inside = max((plan.mask(f" {' '.join(terms(command))} ") for command in told), key=plan.weight)
            earned = IN_COMMAND * plan.weight(inside) + beside * plan.weight(mask & ~inside) + around
            conversation = ids.conversation_of(passage_id)
            earned *= REJECTED if unit.turn in scope.rejected.get(conversation, ()) else 1
            found.append((earned / plan.total, unit, told, text, conversation))
    kept: list[tuple[float, Entry]] = []
    known = set(worked)
    for score, unit, told, text, conversation in sorted(found, key=lambda one: (-round(one[0], 1), -one[1].time)):
        if score >= least and len(kept) < LISTED and known.isdisjoint(told):
            known.update(told)
            source = cite(scope.conversation(conversation), unit.turn, unit.time, LABEL)
            kept.append((score, Entry(source, [Line(PLAIN, plain(text))])))
    return kept


def _in_blocks(text: str) -> list[str]:
    """The commands in a text's blocks of shell code. A block of no language counts if it begins with one."""
    found = []
    for block in text.split("```")[1::2]:
        language, _, code = block.partition("\n")
        lines = [" ".join(line.split()).lstrip("$! ") for line in code.replace("\\\n", " ").split("\n")]
        lines = [line for line in lines if line and line[0] != "#"]
        if language.strip() in _SHELLS or (lines and not language.strip() and _is_command(lines[0], sure=False)):
            found += [line for line in lines if _is_command(line, sure=True)]
    return found


def _is_command(line: str, sure: bool) -> bool:
    """Unless the block is `sure` to be shell, a line needs a program and a further word, and no punctuation of code."""
    working = working_steps(line)
    if not working or is_routine(working):
        return False
    program, *words = working[0]
    named = program.islower() and program.replace("-", "").replace("_", "").replace(".", "").rstrip("23").isalpha()
    is_code = any(mark in line for mark in "({→") or "=" in words or ":=" in words
    return named and (sure or (bool(words) and not is_code))
