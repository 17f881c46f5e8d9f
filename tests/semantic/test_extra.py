"""The semantic extra, with the real models. They are fetched once, into pytest's cache."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from deja.errors import DejaError
from deja.index import vectors
from deja.recall.search.find import search
from deja.semantic import embedding, extra, models
from deja.setup import semantic, uninstall
from deja.store.home import Home
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.system import host
from tests.stores import ingest

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="the extra needs Python 3.11")

ANSWER = "The kernel's OOM killer terminates the worker once it has consumed all the RAM."
PARAPHRASE = "process dies, insufficient memory"
OTHERS = ("The login page has a blue banner.", "Invoices are numbered by year.", "The changelog lists each release.")


@pytest.fixture(scope="session")
def published(request):
    """A folder with the files as the hub has them."""
    folder = request.config.cache.mkdir("models")
    with host.locked(str(folder / "lock")):
        for file in models.FILES.values():
            if not models._matching(file, folder.rglob(Path(file.path).name)):
                try:
                    models._download(file, folder)
                except DejaError as error:
                    (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    return folder


@pytest.fixture(scope="session")
def installed(published, tmp_path_factory):
    home = Home(str(tmp_path_factory.mktemp("data")), "")
    models.install(home, published)
    return Path(extra.models(home))


@pytest.fixture
def chat(machine):
    for n, text in enumerate(OTHERS):
        machine.chat("blog" if n else "shop", f"2026-01-0{n + 1}").turn("go on", text)
    return machine.chat().turn("go on", ANSWER)


@pytest.fixture
def embedded(machine, chat, installed, monkeypatch):
    monkeypatch.setattr(extra, "start_embedding", lambda home: None)
    ingest(machine)
    shutil.copytree(installed, extra.models(machine.home), copy_function=os.link)
    embedding.catch_up(machine.home)


def found(machine, text, **options):
    with Store(machine.home) as store:
        return [hit.conversation.session for hit in search(Scope.by_hand(store), text, meaning=True, **options).hits]


def stored(machine):
    with closing(sqlite3.connect(vectors.path(machine.home))) as db:
        return dict(db.execute("SELECT passage, data FROM vectors"))


def test_it_installs_embeds_in_the_background_and_goes_without_a_trace(machine, chat, published):
    assert machine.hits(PARAPHRASE) == []
    assert "by meaning is on" in machine.deja("install", "--semantic", "--models", published).stdout
    with host.locked(extra.lock(machine.home)):
        assert semantic.state(machine.home) == (True, "4 of 4 passages can be searched by meaning")
    hit = machine.hits(PARAPHRASE)[0]
    assert (hit["session"], hit["excerpts"][-1]["text"]) == (chat.session, ANSWER)
    later = machine.chat().turn("go on", "Passwords are hashed with argon2.")
    ingest(machine)
    with host.locked(extra.lock(machine.home)):
        assert later.session in found(machine, "credential encryption algorithm")
    machine.deja("install", "--no-semantic", "--no-index")
    assert not os.path.exists(machine.home.semantic)
    assert found(machine, "OOM killer") == [chat.session]


def test_the_reranker_scores_as_its_model_card_does(installed):
    from deja.semantic.networks import Reranker

    texts = ["Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers."]
    texts += ["Berlin is well known for its museums."]
    assert Reranker(installed, 1).scores("How many people live in Berlin?", texts) == pytest.approx(
        [8.6, -4.3], abs=0.5
    )


def test_meaning_keeps_to_phrases_and_filters_and_finds_nothing_in_nothing(machine, chat, embedded):
    assert found(machine, PARAPHRASE)[0] == chat.session
    assert found(machine, PARAPHRASE, file="none.py") == []
    assert chat.session not in found(machine, f'"blue banner" {PARAPHRASE}')
    assert found(machine, "zeppelin") == found(machine, "先检查连接") == []


def test_words_find_what_is_not_embedded_yet(machine, embedded):
    later = machine.chat().turn("go on", "The worker renders invoices with weasyprint.")
    ingest(machine)
    assert found(machine, "worker weasyprint")[0] == later.session


def test_the_newest_is_embedded_first(machine, chat, embedded):
    os.unlink(vectors.path(machine.home))
    with Store(machine.home) as store:
        waiting = vectors.prune(machine.home, store.db)
    assert waiting == [number for (number,) in machine.sql("SELECT id FROM passages ORDER BY time DESC")]


@pytest.mark.parametrize("way", ["forget", "exclude"])
def test_vectors_go_with_their_text(machine, chat, embedded, way):
    before = stored(machine)
    with host.locked(extra.lock(machine.home)):  # so it is not the background process that erases them
        if way == "forget":
            machine.deja("forget", "--yes", "--project", "shop")
        else:
            machine.configure('projects.exclude = ["shop"]')
        assert machine.hits(PARAPHRASE) == []
        gone = [data for passage, data in before.items() if passage not in stored(machine)]
        assert len(gone) == 2
        assert not any(data in Path(vectors.path(machine.home)).read_bytes() for data in gone)
        with Store(machine.home) as store:  # as a batch that was under way would
            vectors.add(machine.home, store.db, [(passage, 0, data) for passage, data in before.items()])
        assert len(stored(machine)) == 2


def test_a_purge_takes_the_models_and_vectors(machine, embedded):
    uninstall.purge(machine.home)
    assert not os.path.exists(machine.home.semantic)


def test_an_isolated_project_is_not_reached_by_meaning(machine, chat, embedded):
    machine.configure('projects.isolate = ["shop"]')
    ingest(machine)
    with Store(machine.home) as store:
        reached = {
            name: [hit.conversation.session for hit in search(scope, PARAPHRASE, meaning=True).hits]
            for name in ("shop", "blog")
            for scope in [Scope.for_agent(store, str(machine.project(name)))]
        }
    assert (chat.session in reached["shop"], chat.session in reached["blog"]) == (True, False)


def test_damage_leaves_search_by_words(machine, chat, embedded):
    Path(vectors.path(machine.home)).write_bytes(b"rubbish" * 1000)
    assert found(machine, "OOM killer") == [chat.session]
    embedding.catch_up(machine.home)
    assert found(machine, PARAPHRASE)[0] == chat.session
    model = Path(extra.models(machine.home), extra.EMBEDDER)
    model.unlink()
    model.write_bytes(b"rubbish")
    done = machine.deja("recall", "OOM killer")
    assert ("consumed" in done.stdout, "deja install --semantic" in done.stderr) == (True, True)
    assert not semantic.state(machine.home)[0]


def test_a_file_that_is_not_the_model_is_refused_by_name(machine, tmp_path):
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / "tokenizer.json").write_text("{}")
    done = machine.deja("install", "--no-index", "--models", tmp_path / "given", status=2)
    assert "given/tokenizer.json is not tokenizer.json of Xenova/all-MiniLM-L6-v2" in done.stderr
    assert not extra.is_wanted(machine.home)


def test_another_tools_environment_gets_the_command_and_no_claim_of_installing(machine, monkeypatch):
    monkeypatch.setattr(semantic, "_LIBRARIES", ("no_such_library",))
    said = []
    with pytest.raises(DejaError, match=r"Install them.*\n.*pip install"):
        semantic.add(machine.home, None, said.append, dry_run=False)
    assert said == []
