"""The Claude Code plugin, which lives in hooks/plugin and brings its own wiring."""

from __future__ import annotations

from deja.errors import DejaError
from deja.setup import files
from deja.setup.jsontext import JsonText
from deja.setup.profiles import Profile
from deja.setup.wiring import body


def is_enabled(profile: Profile) -> bool:
    """Whether an agent's user settings turn the plugin on, from any marketplace."""
    try:
        plugins = JsonText(body(files.read(profile.folder / "settings.json")) or "{}").get(("enabledPlugins",))
    except (DejaError, OSError):
        return False
    return isinstance(plugins, dict) and any(on for name, on in plugins.items() if name.startswith("deja@"))
