"""Draw the lessons of the projects whose history has changed."""

from __future__ import annotations

from deja.index.lessons import table
from deja.ingest.writer import Writer
from deja.store.log import log
from deja.store.reader import Store
from deja.store.scope import Scope


def learn_anew(writer: Writer) -> None:
    if not (projects := table.unlearnt(writer.db)):
        return
    from deja.index.lessons.learn import learn

    with Store(writer.home) as store:
        scope = Scope.by_hand(store)
        for project in projects:
            try:
                newest, lessons = learn(scope, project)
            except (LookupError, ValueError) as error:  # a rule that trips on one project must not stop the indexing
                log(writer.home, "lessons", error)
                newest, lessons = 0, []
            with writer.transaction():
                table.save(writer.db, project, newest, lessons)
