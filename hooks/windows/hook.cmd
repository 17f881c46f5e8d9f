@rem Written by `deja install`, which overwrites any change. Python's status must never reach the agent.
@"@PYTHON@" -I -S "@SCRIPT@" hook %* 2>nul & exit /b 0
