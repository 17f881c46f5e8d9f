"""From a text to the places in history that match it, and what to quote there. Fast zone."""
