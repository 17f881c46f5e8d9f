"""What keeps going wrong in a project, learnt from the structure of its history. Fast zone: `table`."""
