"""The kinds of record in the archive. Fast zone.

Each comment names the fields that the kind uses beside `id`, `time` and `cwd`.
"""

USER = "user"  # text: what a person typed; tool: the call that it answers or refuses, if any. Opens a turn.
BRIEF = "brief"  # text: what a parent agent asked of a subagent. Opens a turn.
AGENT = "agent"  # text: what the agent said; tool: one of ASIDES, if it is no reply
RUN = "run"  # text: command; target: its stated purpose; outcome: exit code; detail: error excerpt; tool; size
EDIT = "edit"  # target: absolute path; detail: old span; text: new span; data: see `edits`; outcome; tool; size
READ = "read"  # target: absolute path; data: {"partial": true} if a range was asked for; outcome; tool; size
TOOL = "tool"  # any other call. tool: its name (mcp__SERVER__NAME for MCP); target: pattern, URL or the like; size
MEMORY = "memory"  # a call to deja itself. Only tool and size are kept, so that recall never feeds on itself.
# One model call. tool: model; data: [uncached input, cache writes, cache reads, output] in tokens, and how many of the
# writes last an hour if any do; target: set on a side call, which is billed but says nothing of the context's size
USAGE = "usage"
COMPACTION = "compaction"  # the context was cut here. size: tokens before, where known
SUMMARY = "summary"  # text: the model's summary of what compaction dropped
# What the harness attached. data: {"servers": [MCP server names]}, {"window": tokens}, or {} for a machine's message.
CONTEXT = "context"
NOTE = "note"  # text: a note; target: its heading; data: {"replaced": true} once replaced. Opens a turn.
# Never stored: gives outcome, size and detail (raw output) to the call that has the same id. If that call wrote over a
# whole file, then text: what the file held; detail: what it holds now; target: its path; time.
RESULT = "result"
# Never stored: turns were taken back, as one of these says. An id has to be that of a record that is kept.
#   target: the id of the first record that was taken back, with all up to here
#   size:   the turns of this many of the last prompts that still stand. Speech that has a `tool` is no prompt.
#   detail: the id of the record from which the conversation goes on. If its branch was undone, it stands again.
# A record that is read again stands until an UNDO follows it, so a source gives both on every reread.
UNDO = "undo"

# What did not happen has data[VOID]. A source sets it on the record, or on a RESULT with the same id, in the same read
# or a later one. Void records are kept, but neither searched nor shown as done. Only speech and calls can be void.
VOID = "void"
REFUSED = "refused"  # a call or plan that the user or a policy refused
UNDONE = "undone"  # rewound or rolled back

OPENS_TURN = (USER, BRIEF, NOTE)
SPEECH = (USER, BRIEF, AGENT, SUMMARY, NOTE)
CALLS = (RUN, EDIT, READ, TOOL, MEMORY)
ASIDES = ("recap", "pr-link")  # the tools of AGENT records that the client wrote beside the replies
NEVER_STORED = (RESULT, UNDO)

NOTES = "notes"  # the agent under which notes are stored
PINNED = "Pinned"  # the heading, in deja's own files of notes, of those that open every conversation
