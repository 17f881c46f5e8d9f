"""Notes: Markdown files by subject. The files are the truth; the store holds a copy for recall, and the ids."""
