"""Every number that recall is tuned by, for all histories. docs/benchmarks.md says what they were fitted on."""

# What a word of the prompt weighs, times its rarity in the project (0 to 1; a word never seen counts as 1).
GENERIC_WEIGHT = 0.15  # "fix", "want": says what kind of request it is
EVERYDAY_WEIGHT = 0.3  # "smaller", "slowly": rare in a history of code, yet names nothing
COMMON_WEIGHT = 0.6  # "page", "config": may look rare in a small history, but is not
NAME_WEIGHT = 1.65  # an identifier, flag or file name, matched whole: nobody types one by chance
PART_WEIGHT = 0.25  # each part of such a name, when the whole is known and says it better

# The bounds that keep a query's cost the same for 5 conversations and for 5,000.
TERMS = 14  # the heaviest, that are scored
SEARCHED_TERMS = 10  # and looked up
SLIGHT = 0.1  # of the heaviest term's weight: a lighter one cannot decide which turns are worth a look
POSTINGS = 700
SHORTLIST = 40  # passages
TURNS = 5  # reranked
CONTENDER = 0.75  # of the best rough score, to be reranked when there are many candidates
FAR_TURNS, FAR_CONTENDER = 10, 0.55  # the same, once a long turn has passed the gate
MATCHES = 8  # quoted from
BRIEF_TURN = 600  # characters of terms. A turn this short is about one thing.

# How much of a word's weight a turn earns, by the word's distance from the best-matching sentence.
IN_PASSAGE = 0.65  # or in what the user asked in that turn
FARTHER = 0.4  # in the rest of the turn, or the turn before or after
ASIDE = 0.8  # the best match is in a command, an edit, a paste or a wrong guess

# What it earns on top.
REPETITION = 2.0  # for coming back to the word: a turn that explains a thing names it often
CHANCE_REPEATS = 2000  # characters of terms in which a word comes once more by chance

# Factors on the score.
NOTE = 1.5  # someone chose to write it down
SUBAGENT = 0.85  # its findings were not reviewed by the user
RECENCY = 0.04  # the most that age costs: it settles ties, and an old answer is still an answer
TIME_HINT = 0.3  # added for lying in the period that the prompt names

# The gate. A match's strength is its score, less for the words of the prompt that it lacks.
LEAST_WEIGHT = 0.45  # of known words, below which a prompt is chatter and no match is looked for
DILUTION = 0.3  # the power of all the prompt's weight that the score is divided by
COVERAGE = 0.3  # the power of the share of that weight in the match, that it is multiplied by
LONG_COVERAGE = 0.6  # the same for a long turn, where some words are bound to match
TASK_STRENGTH = 1.5  # a new task shares words with old work by chance
ASKED_STRENGTH = 0.75  # a question about the past expects an answer
TASK_WEIGHT = 1.0  # of all its words, below which an order only steers the work in hand
LEAST_COVERAGE = 0.33  # of a prompt, in a long turn
IN_HAND = 1.8  # times as much for a prompt that follows on from the live conversation, whose context answers it
NEW_ERROR = 1.9  # times as much for an error whose signature history lacks: it is most likely a new one
LESSON = 0.8  # times as much for a stated rule, which applies to tasks that are mostly about something else
BRIEFING_COVERAGE = 0.7  # of a long prompt's telling words: a plan shares many with any earlier work in its area
ERROR_COVERAGE = 0.5  # of a long log's errors, that came together before: one of them alone is likely noise
TELLING_ERROR = 3.0  # unless it shares this much weight with the earlier one


# Near words.
NEAR = 0.5  # of its cosine, that a near word weighs
NEAR_TERMS = 6  # of the prompt, the heaviest
NEAR_LOOKED, NEAR_EACH, NEAR_ALL = 12, 3, 8  # neighbours that are looked up for each, taken for each, and taken in all

# What a quote is worth, as the log of the odds that it holds the answer. These are rounded from a fit on two projects
# at a time: values that were tuned one by one did worse on new prompts.
RANK = 2.2  # for its turn's score, as a share of the best
BY_COUNT = 1.7  # for the share of the matched words that it holds
TELLING = 1.6  # for those words, by how few of the other quotes have them
ASKED = 1.6  # for those of the question itself
CARRY = 1.0  # for the words of the units beside it: the answer stands next to the matching words
SIGN = 0.85  # for or against, for each other sign: the last message, code, a fix, its place, its length
FILLER = 0.11 / 1000  # the chance of holding the answer, for each byte, below which a long turn's unit is left out
LENGTH = 1 / 3000  # against a retold sentence, for each character
ON_SUBJECT = 0.15  # of the matched words, for a neighbouring turn or a command to be considered
FOLLOW_UP_TERMS = 2  # a prompt with no more terms than this may go on with the subject of the turn before
RUNNER_UP = 0.7  # of the best score, for another match to be quoted too
LONG_RUNNER_UP = 0.5  # the same, if the best is a long turn
SECOND_OPINION = 0.4  # of the best score, for a later decision to be shown beside an earlier one
RARE_NAME = 8  # passages. A later turn that drops a name this rare drops this use of it.

# Bytes in a block, by need. A "why" may take it all.
FACT_BUDGET = 850
TASK_BUDGET = 1300
BORROWED_BUDGET = 500  # a fix from another project

# Related work: whole turns, for a task that goes on from recent work.
BRIEF_TERMS = 20  # of a subagent's task
RELATED_TURNS = 8  # reranked
AGAIN = 0.5  # for a word that is in several of a turn's passages, in the rough score
SATURATION, USUAL_PARTS = 0.6, 6  # as BM25's k1, and the passages at which a turn's length doubles it
IN_END, IN_REQUEST = 0.3, 0.15  # on top, for a word in the turn's last message, and in what was asked
LATELY, LATELY_DAYS = 1.0, 7  # the most that being recent adds, and the age at which half of that is left
SAME_BRANCH, SAME_FILE = 1.4, 1.15  # factors, in every ranking
FIRST_STRENGTH = 1.4  # needed at a conversation's first prompt: the score, over the root of the prompt's weight
LATER_STRENGTH = 1.2  # and at a later one,
FRESH_WEIGHT, FRESH_SHARE = 1.2, 0.3  # which also needs words that the conversation has not had, so many of its own
SUBAGENT_STRENGTH = 1.15
HINT_STRENGTH = 0.8  # to be told once the agent opens a file that the turn edited
RETOLD_SHARES = (600, 440, 380)  # bytes, for the best turn and the next two
RETOLD_RUNNER_UP = 0.6  # of the best score
RETOLD_WORDS, RETOLD_PLACE, RETOLD_SIGN = 1.0, 0.12, 0.2  # a sentence's worth: the prompt's words, its place, each sign
