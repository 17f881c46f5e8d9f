"""The browser's keys, and what they do."""

from __future__ import annotations

import gc
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from prompt_toolkit import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, FilterOrBool
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, VSplit, Window

from deja.cli import reading
from deja.cli.browser import clipboard, screen
from deja.cli.browser.session import BATCH, Menu, Page, Session, Wanted
from deja.errors import DejaError
from deja.evidence import transcript
from deja.recall.browse import results
from deja.recall.browse.results import Row
from deja.records import kinds
from deja.store.home import Home
from deja.store.reader import Conversation
from deja.store.scope import Scope
from deja.text.safe import printable

PERIODS = ("today", "yesterday", "7d", "30d", "1y")
FAR = 1 << 30
BRIEFLY = 0.05  # seconds for which drawing waits for a search, so that a key and its results take one frame


class Browser:
    def __init__(self, home: Home, wanted: Wanted) -> None:
        self.session = Session(home, wanted, lambda: self.app.invalidate())
        self._line = Buffer(
            document=Document(wanted.query),
            multiline=False,
            read_only=Condition(lambda: bool(self.session.page and not self.session.menu)),
            on_text_changed=self._typed,
        )
        prompt = Window(FormattedTextControl(self._prompt), dont_extend_width=True)
        windows = [
            VSplit([prompt, Window(BufferControl(self._line))], height=1),
            Window(FormattedTextControl(self._body)),
        ]
        windows.append(Window(FormattedTextControl(lambda: screen.footer(self.session, self._size()[0])), height=1))
        self.app: Application[list[str] | None] = Application(
            Layout(HSplit(windows), self._line),
            key_bindings=self._keys(),
            full_screen=True,
            max_render_postpone_time=None,
            before_render=lambda _: self.session.collect(BRIEFLY),
        )
        self.app.ttimeoutlen = self.app.timeoutlen = 0.05  # Esc is told from the start of a longer key by waiting
        self.app.key_processor.before_key_press += lambda _: setattr(self.session, "status", "")

    def run(self) -> list[str] | None:
        """Until the user quits, or asks for a deja command that needs the terminal. Run again, it goes on."""
        self.session.least = max(BATCH, screen.list_height(self._size()[1]))
        self.session.ask(self.session.wanted, keep_place=True)
        self.session.collect()
        gc.freeze()  # or a full collection, of all that was imported, delays a key now and then
        try:
            return self.app.run()
        finally:
            self.session.release()

    def _size(self) -> tuple[int, int]:
        """Of what lies between the query and the keys."""
        size = self.app.output.get_size()
        return size.columns, max(1, size.rows - 2)

    def _prompt(self) -> screen.Line:
        return [("bold", f"{self.session.menu.title if self.session.menu else 'deja'}> ")]

    def _body(self) -> screen.Line:
        return [piece for line in screen.body(self.session, *self._size()) for piece in (*line, ("", "\n"))][:-1]

    def _keys(self) -> KeyBindings:
        keys, session = KeyBindings(), self.session
        no_menu = Condition(lambda: not session.menu)
        listing = no_menu & Condition(lambda: not session.page)

        def bind(names: str, action: Callable[[], object], when: FilterOrBool = True) -> None:
            for name in names.split():
                keys.add(name, filter=when, eager=name != "escape")(lambda _: self._try(action))

        bind("c-c", self._leave)
        bind("escape", self._back)
        bind("enter", self._enter)
        bind("up s-tab", partial(self._move, -1))
        bind("down tab", partial(self._move, 1))
        bind("pageup", partial(self._move, -1, by_screen=True))
        bind("pagedown", partial(self._move, 1, by_screen=True))
        bind("home", partial(self._move, -FAR), ~listing)
        bind("end", partial(self._move, FAR), ~listing)
        bind("space", partial(self._move, 1, by_screen=True), no_menu & ~listing)
        bind("q", self._back, no_menu & ~listing)
        bind("c-p", self._choose_project, listing)
        bind("c-g", self._choose_agent, listing)
        bind("c-t", self._choose_period, listing)
        bind("c-o", self._read, listing)
        bind("c-y", self._copy, no_menu)
        bind("c-s", self._hand_over, no_menu)
        bind("c-x", self._forget, no_menu)
        return keys

    def _leave(self, command: list[str] | None = None) -> None:
        if not self.app.is_done:
            self.app.exit(result=command)

    def _try(self, action: Callable[[], object]) -> None:
        try:
            action()
        except (DejaError, OSError) as error:
            self.session.status = str(error)

    def _typed(self, line: Buffer) -> None:
        session = self.session
        if session.menu:
            session.menu.typed, session.menu.selected = line.text, 0
        elif line.text != session.wanted.query:
            session.ask(replace(session.wanted, query=line.text))

    def _move(self, step: int, by_screen: bool = False) -> None:
        session, height = self.session, self._size()[1]
        if menu := session.menu:
            menu.selected = max(0, min(menu.selected + step * (height if by_screen else 1), len(menu.fitting()) - 1))
        elif session.page:
            session.page.top = max(0, session.page.top + step * (height - 1 if by_screen else 1))
        else:
            session.move(step * (screen.list_height(height) if by_screen else 1))

    def _back(self) -> None:
        if self.session.menu:
            self._show_menu(None)
        elif self.session.page:
            self.session.page = None
        else:
            self._leave()

    def _enter(self) -> None:
        if not (menu := self.session.menu):
            self._leave(["resume", self._row().id])
        elif options := menu.fitting():
            self._show_menu(None)
            options[menu.selected][1]()

    def _row(self) -> Row:
        """That of what has been typed, even if the screen has yet to show it."""
        self.session.collect()
        if not self.session.row:
            raise DejaError("no conversation is selected")
        return self.session.row

    def _show_menu(self, menu: Menu | None) -> None:
        """A menu borrows the query's line."""
        self.session.menu = menu
        self._line.set_document(Document("" if menu else self.session.wanted.query), bypass_readonly=True)

    def _choose_project(self) -> None:
        def take(name: str | None, uid: str | None) -> None:
            self.session.project_name = name
            self.session.ask(replace(self.session.wanted, project=uid))

        projects = self.session.read(results.choices)[0]
        options = [("any", partial(take, None, None)), *((name, partial(take, name, uid)) for name, uid in projects)]
        self._show_menu(Menu("project", list(options)))

    def _choose_agent(self) -> None:
        self._choose(
            "agent", self.session.read(results.choices)[1], lambda agent: replace(self.session.wanted, agent=agent)
        )

    def _choose_period(self) -> None:
        self._choose("since", list(PERIODS), lambda since: replace(self.session.wanted, since=since))

    def _choose(self, title: str, values: list[str], wanted: Callable[[str | None], Wanted]) -> None:
        self._show_menu(Menu(title, [(v or "any", partial(self.session.ask, wanted(v))) for v in (None, *values)]))

    def _read(self) -> None:
        row, width = self._row(), self._size()[0]

        def paged(scope: Scope) -> Page:
            conversation = scope.conversation(row.conversation)
            page = Page(reading.heading(scope, conversation))
            for number, records in transcript.turns(scope, conversation).items():
                page.top = len(page.lines) + 1 if number == row.turn else page.top
                page.lines += reading.whole(conversation, {number: records}, width)
            return page

        self.session.page = self.session.read(paged)

    def _copy(self) -> None:
        from deja.evidence.sharing import Shared
        from deja.recall.handoff.pack import handover

        row = self._row()

        def take(what: str) -> None:
            text = self.session.read(lambda scope: texts[what](scope, scope.conversation(row.conversation)))
            if not text:
                raise DejaError(f"{row.agent} has no command to resume it")
            sure = clipboard.copy(text, self.app.output.write_raw)
            self.session.status = f"Copied the {what}." if sure else f"Asked the terminal to copy the {what}."

        texts: dict[str, Callable[[Scope, Conversation], str]] = {
            "id": lambda *_: f"{row.id}:{row.turn}" if row.turn else row.id,
            "command to resume": lambda _, conversation: printable(transcript.resume_command(conversation)),
            "hand-over": lambda scope, conversation: handover(scope, conversation).text,
            "conversation, as Markdown": lambda scope, conversation: Shared(scope, conversation).markdown(),
        }
        self._show_menu(Menu("copy", [(what, partial(take, what)) for what in texts]))

    def _hand_over(self) -> None:
        from deja.recall.handoff.starts import available

        row, agents = self._row(), available()
        if not agents:
            raise DejaError("no agent that deja can start is on the PATH; copy the hand-over with ^Y")
        self._show_menu(
            Menu("hand over to", [(a, partial(self._leave, ["handoff", row.id, "--to", a])) for a in agents])
        )

    def _forget(self) -> None:
        row = self._row()
        self.session.page = None
        self._leave(["forget", f"{row.id}:{row.turn}" if row.agent == kinds.NOTES else row.id])
