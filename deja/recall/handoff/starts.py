"""Which agent to start, in which folder and with what, to go on with a conversation. Nothing is started here."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass

from deja.errors import DejaError
from deja.evidence import transcript
from deja.recall.handoff.pack import handover
from deja.recall.steps.files import Checkouts
from deja.sources import all_sources
from deja.store import conversations, history, ids
from deja.store.reader import Conversation
from deja.store.scope import Scope


@dataclass
class Start:
    conversation: Conversation
    agent: str
    folder: str
    words: list[str]  # the command, for no shell
    handed_over: bool = False
    reason: str = ""  # why it is not simply resumed

    def program(self) -> str:
        """The file to run."""
        if found := shutil.which(self.words[0]):
            return os.path.abspath(found)
        raise DejaError(f"`{self.words[0]}` is not on the PATH; install it, or {_instead(self.conversation)}")


def resumed(scope: Scope, conversation: Conversation) -> Start:
    """The conversation itself or a subagent's parent, or a new one with the hand-over if the agent cannot find it."""
    while conversation.parent and (parent := conversations.by_session(scope, conversation.agent, conversation.parent)):
        if parent.started > conversation.started or parent.id == conversation.id:
            break
        conversation = parent
    words = transcript.resume_words(conversation)
    if words and os.path.exists(conversation.file) and os.path.isdir(conversation.cwd):
        return Start(conversation, conversation.agent, conversation.cwd, words)
    start = handed_over(scope, conversation, conversation.agent)
    if not os.path.exists(conversation.file):
        start.reason = "its transcript is not on this machine"
    else:
        start.reason = "its folder is gone" if words else "its agent cannot resume it"
    return start


def handed_over(scope: Scope, conversation: Conversation, agent: str, turns: range | None = None) -> Start:
    """The agent gets only what it could recall in that folder, so nothing crosses an isolated project's border."""
    folder = _folder(scope, conversation)
    theirs = Scope.for_agent(scope.store, folder)
    if not history.earliest(theirs, ids.record_range(conversation.id), limit=1):
        raise DejaError(f"the config keeps {conversation.short} from an agent in {folder}; run this in its own project")
    text = handover(theirs, theirs.conversation(conversation.id), turns).text
    source = all_sources().get(agent)
    # Agents read the file that a prompt names after an @, and this prompt is not the user's.
    words = source.start(text.replace("@", "\\@")) if source else []
    if not words:
        raise DejaError(f"deja cannot start {source.label if source else agent}; {_instead(conversation)}")
    return Start(conversation, agent, folder, words, handed_over=True)


def available() -> list[str]:
    """The agents on this machine that can be started with a hand-over."""
    return [name for name, source in all_sources().items() if (words := source.start("")) and shutil.which(words[0])]


def _instead(conversation: Conversation) -> str:
    printed = f"`deja handoff {conversation.short}`"
    others = available()
    return f"run {printed} with --to {' or '.join(others)}" if others else f"paste what {printed} prints"


def _folder(scope: Scope, conversation: Conversation) -> str:
    """Where it began; or else another checkout of its project; or else here."""
    if conversation.hidden:
        return os.getcwd()
    here = scope.cwd if conversation.project == scope.project else ""
    successor = Checkouts(scope, conversation.project, here).successor(conversation.cwd)
    return next(filter(os.path.isdir, (conversation.cwd, successor)), os.getcwd())
