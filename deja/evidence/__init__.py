"""How quoted history is worded, and what of it fits a budget. Fast zone: `entry`, `block`."""
