"""When a command's output holds an error that has come before, whatever its exit status."""

from __future__ import annotations

from deja.evidence import block
from deja.evidence.offer import Offer
from deja.index.lessons import table
from deja.recall.fix.unasked import known_fix
from deja.recall.lessons.current import lessons, told
from deja.store.scope import Scope


def known_error(scope: Scope, command: str, output: str) -> Offer:
    """The lesson that it belongs to, or else its fix. A lesson that the context holds is not told again as a fix."""
    offer = Offer(block.ROOM)
    for one in told(scope, [lesson for lesson in lessons(scope) if table.ERROR in lesson.spans][:20]):
        if (
            all(line.strip() in output for line in one.error.split("\n"))
            and one.texts[table.COMMAND].split()[0] in command
        ):
            if one.key in scope.seen.shown:
                offer.leave(one.entry(), "already shown")
            else:
                offer.add("lesson", one.entry(), [one.key])
            return offer
    entries, keys = known_fix(scope, command, output, scope.cwd)
    for fix in entries:
        offer.add("fix", fix, keys)
    return offer
