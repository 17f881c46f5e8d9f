"""From archived turns to passages. Any change in what comes out raises `versions.DERIVATION`."""
