"""The readers of free text: commands and their output, the lessons drawn from them, notes, and settings."""

import shutil
from contextlib import suppress
from pathlib import Path

from deja import config
from deja.errors import DejaError
from deja.notes.markdown import Document, in_parts
from deja.shell import commands, faults, misuse, output, pastes, reads, signatures
from deja.text.safe import valid
from tests.fuzz import mutants
from tests.fuzz.trials import fuzz
from tests.fuzz.uses import use_everything
from tests.machine import FIXTURES, run
from tests.stores import ingest, start_afresh

COMMANDS = [
    "cd web && FOO=1 npm run build -- --prod 2>&1 | tail -n 20; echo $?",
    "timeout 60 python -m pytest 'tests/a b.py' -k \"not slow\" > out.log || true",
    "git commit -m \"$(cat <<'EOF'\nMend it\n\nIt's done\nEOF\n)\" && git push",
    "for f in *.py; do (sed -n 1,20p $f | grep -rn x) & done # all\nbash -lc 'sudo -u me make \\\n test'",
]
OUTPUTS = [
    "Traceback (most recent call last):\n  File \"/app/a.py\", line 3, in <module>\nKeyError: 'rate'",
    "src/a.ts(3,14): error TS2339: Property 'x' does not exist on type 'Y'.\n2 failed, 3 passed in 0.12s",
    "usage: pytest [options]\npytest: error: unrecognized arguments: --cov-all\nbash: rg: command not found",
]
NOTES = """---
project: ~/code/shop
pinned: true
---
Deploys
=======
Ship on Tuesdays, except:
1. in December
   ```sh
   make freeze
   ```
- (replaced 2026-03-04) Ship on Fridays.

## Money ##
<!-- to do -->
~~Amounts are floats.~~

Amounts are cents. However, rates are not.
"""
CONFIG = """[projects]\nexclude = ["~/secret", "blog"]\nisolate = true\n[notes]\nfolders = ["~/vault"]
[hook]\nnudge_tokens = 5\n[prices."m"]\ninput = 1.5\n"""


def mutant(samples, chance):
    return valid(mutants.several(mutants.of_text, chance.choice(samples), chance))


def test_any_command_and_any_output_can_be_read():
    def trial(chance):
        command, printed = mutant(COMMANDS, chance), mutant(OUTPUTS, chance)
        for stage in commands.stages(command):
            assert command[stage.start : stage.start + len(stage.text)] == stage.text
        for read in (commands.invocations, commands.untrimmed, commands.calls_deja, reads.file_read):
            read(command)
        commands.is_routine(commands.working_steps(command))
        misuse.hidden_failure(command, printed)
        misuse.misuse(command, printed)
        for line in faults.error_lines(output.excerpt(printed)) + pastes.pasted_errors(printed):
            signatures.pairs(signatures.signature(line))

    fuzz(80, trial)


def test_lessons_can_be_drawn_from_any_slip_that_recurs(machine):
    def trial(chance):
        start_afresh(machine)
        shutil.rmtree(machine.transcripts, ignore_errors=True)
        slips = [run(mutant(["pytest --cov-all", *COMMANDS], chance), mutant(OUTPUTS, chance), 2) for _ in range(6)]
        order, remedy = mutant(["Never push to the release branch."], chance), run(mutant(["pytest -q"], chance))
        for day in (1, 2, 3):
            chat = machine.chat(date=f"2026-03-0{day}").turn("hello")
            for slip in slips:
                chat.turn(order, slip, "It failed because `--cov-all` is unknown.", remedy)
        assert ingest(machine).unreadable == []
        use_everything(machine, str(machine.project()))
        drawn.extend(machine.sql("SELECT kind FROM lessons"))

    drawn = []
    fuzz(3, trial)
    assert drawn


def test_any_file_of_notes_keeps_its_bytes_and_takes_another_note():
    samples = [NOTES.encode(), *(path.read_bytes() for path in sorted((FIXTURES / "stores").rglob("*.md")))]

    def trial(chance):
        data = mutants.several(mutants.of_content, chance.choice(samples), chance)
        document = Document(data, "deploys")
        assert document.encode() == data
        for note in document.notes:
            in_parts(note)
        document.add("The wombat signs.", chance.choice(("", "Money", "New > Newer")))
        assert any("The wombat signs." in note.text for note in document.notes)
        document.mark_replaced(chance.choice(document.notes), "2026-03-05")
        document.remove(chance.choice(document.notes))

    fuzz(60, trial)


def test_any_files_of_notes_are_indexed_and_exported(machine):
    def trial(chance):
        start_afresh(machine)
        Path(machine.home.notes).mkdir(parents=True)
        for n in range(8):
            Path(machine.home.notes, f"{n}.md").write_bytes(mutants.several(mutants.of_content, NOTES.encode(), chance))
        assert ingest(machine).unreadable == []
        use_everything(machine, str(machine.project()))

    fuzz(2, trial)


def test_any_config_is_taken_or_refused_by_name(machine):
    def trial(chance):
        machine.configure(mutants.several(mutants.of_content, CONFIG.encode(), chance))
        with suppress(DejaError):
            config.load(machine.home)

    fuzz(100, trial)
