"""Every number that recall is tuned by. One set serves all histories; docs/recall.md has the ablations."""

# What a word of the prompt weighs, times its rarity in the project (0 to 1; a word never seen counts as 1).
GENERIC_WEIGHT = 0.12  # "fix", "want": says what kind of request it is
COMMON_WEIGHT = 0.5  # "page", "config": may look rare in a small history, but is not
NAME_WEIGHT = 1.4  # an identifier, flag or file name, matched whole: nobody types one by chance
PART_WEIGHT = 0.25  # each part of such a name, when the whole is known and says it better

# The bounds that keep a query's cost the same for 5 conversations and for 5,000.
TERMS = 20
POSTINGS = 900
TURNS = 8  # reranked

# How much of a word's weight is earned, by how far it is from the best-matching sentence.
NEARBY = 0.8  # the sentences on either side
IN_QUESTION = 0.7  # what the user asked in that turn
IN_PASSAGE = 0.65
IN_TURN = 0.45
IN_NEIGHBOUR = 0.4  # the turn before or after
ASIDE = 0.85  # the best match is in a command, an edit or a paste, rather than in something said
SUBAGENT = 0.85  # its findings were not reviewed by the user
RECENCY = 0.04  # the most that age costs: it settles ties, and an old answer is still an answer
TIME_HINT = 0.15  # what lying in the period that the prompt names adds

# The gate: the share of the prompt's weight that a match has to cover, and the least weight that it takes.
ASKED_COVERAGE = 0.45  # a question about the past expects an answer
TASK_COVERAGE = 0.58  # a new task shares words with old work by chance
LESSON_COVERAGE = 0.3  # a stated rule applies to tasks that are mostly about something else
EVIDENCE = 0.8
ERROR_LIKENESS = 0.7
RUNNER_UP = 0.8  # of the best score, for a second match to be quoted too

# Bytes in a block, by need.
BLOCK_LIMIT = 1536
FACT_BUDGET = 900
