"""What it costs to use an indexed history: the hook, the query, each command, and one more turn."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from deja.bench import bulk
from deja.bench.figures import Figures, ms, of_command, of_hook, seconds_of
from deja.bench.processes import FLOOR, WORKER, Hook, Run, timed, weighed
from deja.bench.sandbox import Sandbox
from deja.recall.matching.candidates import candidates
from deja.recall.matching.plan import Plan
from deja.recall.prompt.engine import recall
from deja.store.reader import Store
from deja.store.scope import Scope

QUERIES_PER_PROMPT = 5  # in process they are cheap, and a 99th percentile needs many
EVENT_SHARE = 4  # the other events are fired once for this many prompts
SLOW_SHARE = 10  # and what takes long is run once for this many

Prompts = list[tuple[str, str]]  # project and text


def few(prompts: int, share: int = SLOW_SHARE) -> int:
    return max(1, prompts // share)


def measure(
    box: Sandbox, hook: Hook, writer: bulk.Writer, written: list[bulk.Written], prompts: int
) -> dict[str, Figures]:
    asked = bulk.prompts(writer, written, prompts * QUERIES_PER_PROMPT)
    events = asked[: few(prompts, EVENT_SHARE)]
    troubled = [each for each in written if each.error and each.file] or written
    subjects = writer.rng.choices(troubled, k=few(prompts))

    def opens_a_file(project: str, _: str) -> Run:
        """The costliest silence: it takes the store to learn that no conversation has edited the file."""
        given = {"file_path": str(box.project(project) / "src" / "untouched.py")}
        return hook.fire("PreToolUse", project, tool_name="Read", tool_input=given)

    def starts(project: str, _: str) -> Run:
        return hook.fire("SessionStart", project, source="startup")

    def searches(project: str, text: str) -> Run:
        return weighed("recall", "--json", "--limit", "5", "--", *text.split()[:8], may_find_nothing=True)

    def run(arguments: Callable[[bulk.Written], list[str]]) -> Figures:
        runs = [weighed(*arguments(each), cwd=box.project(each.project), may_find_nothing=True) for each in subjects]
        return of_command(runs)

    return {
        "hook": _beside_the_floor(hook.prompt, asked[:prompts]),
        "tool_hook": _beside_the_floor(opens_a_file, events),
        "start_hook": _beside_the_floor(starts, events),
        "query": _query(box, asked),
        "search": of_command([searches(*each) for each in asked[: few(prompts)]]),
        "list": run(lambda _: ["list"]),
        "how": run(lambda each: ["how", "pytest", each.topic[0]]),
        "fix": run(lambda each: ["fix", "--", each.error or each.topic[0]]),
        "blame": run(lambda each: ["blame", each.file or each.topic[0]]),
        "digest": run(lambda _: ["digest"]),
        "digest_subject": run(lambda each: ["digest", each.topic[0]]),
        "lessons": run(lambda _: ["lessons"]),
        "turn": _one_more_turn(box, writer, subjects[0].project, few(prompts)),
        "sweep": run(lambda _: ["index"]),
    }


def _beside_the_floor(fire: Callable[[str, str], Run], prompts: Prompts) -> Figures:
    """The floor is timed between the calls, so that the machine's load weighs on both alike."""
    floors, runs = zip(*[(timed(*FLOOR), fire(project, text)) for project, text in prompts], strict=True)
    return of_hook(runs, floors)


def _query(box: Sandbox, prompts: Prompts) -> Figures:
    with Store(box.home, mapped=True) as store:  # as the hook opens it
        scopes = {project: box.scope(store, project) for project in dict(prompts)}

        def times(query: Callable[[Scope, str], object]) -> list[float]:
            return [seconds_of(partial(query, scopes[project], text)) for project, text in prompts]

        times(recall)  # warms the caches
        lexical, whole = times(_lexical), times(recall)
    return {
        "lexical_median_ms": ms(lexical),
        "lexical_p99_ms": ms(lexical, 99),
        "whole_median_ms": ms(whole),
        "whole_p99_ms": ms(whole, 99),
    }


def _lexical(scope: Scope, prompt: str) -> object:
    with scope.store.snapshot():
        return candidates(scope, Plan(scope, prompt, scope.projects, scope.now))


def _one_more_turn(box: Sandbox, writer: bulk.Writer, project: str, rounds: int) -> Figures:
    """The worker's pass: it reads the turn, and draws the project's lessons again."""
    transcript, runs = box.transcript(project, bulk.days_ago(1)), []
    for _ in range(rounds + 1):
        writer.add_turn(transcript)
        runs.append(weighed(box.home.data, box.home.config, program=WORKER))
    return of_command(runs[1:])  # the first finds the new file, and takes in what the hooks have logged
