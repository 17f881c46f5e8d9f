"""Each moment reaches the model through the real Claude Code."""

from tests.hook.test_moments import BUILT, REASON, TASK, shop  # noqa: F401
from tests.rigs import clients
from tests.rigs.drive_claude import tool_use


def test_claude_code_sends_the_opening_a_files_history_a_hidden_error_and_a_subagents_briefing(shop):  # noqa: F811
    clients.find("claude")
    root = shop.project()
    (root / "src").mkdir()
    (root / "src/upload.py").write_text("tries = 3\n")
    (root / "gh").write_text("#!/bin/sh\necho 'unknown flag: --stat' >&2\nexit 1\n")
    (root / "gh").chmod(0o755)
    script = [
        [tool_use("Read", file_path=str(root / "src/upload.py"))],
        [
            tool_use(
                "Agent", description="Refunds", prompt=TASK, subagent_type="general-purpose", run_in_background=False
            )
        ],
        [tool_use("Bash", command="./gh pr diff 7 --stat 2>&1 | tail -5")],
        "The subagent is done.",
    ]
    run = clients.claude(shop, "hello", script=script, args=["--allowedTools", "Bash,Read,Agent"])
    first, after_read, briefed, after_error = (run.model_text(turn) for turn in range(4))
    assert "gh pr diff 2 --stat" in first
    assert REASON not in first
    assert REASON in after_read
    assert BUILT in briefed
    assert "--name-only" not in briefed
    assert "--name-only" in after_error
    assert "deja recalled" not in run.model_text()
