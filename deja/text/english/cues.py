"""Phrases that say what a sentence is for. They feed the index, so a change raises `versions.DERIVATION`."""

CAUSE = """because, since, hence, therefore, cause, caused, causes, causing, culprit, reason, rationale,
    due to, so that, otherwise, turns out, turned out, that's why, which is why, the issue is, the issue was,
    the bug, problem, found it, motivation, which means, which meant, intentional, deliberately, on purpose"""
RULE = """always, never, must, rule, convention, policy, decision, decided, from now on, going forward,
    for any, for every, for all, for new, for future, whenever, have to, has to, make sure, be sure, remember to,
    do not, don't, only ever, every time, any time, next time, after any, after every, after editing, any new,
    after changing, after adding, before changing, before adding, every new, all new, go through, goes through"""
EXCEPTION = """except, exception is, one exception, only exception, exceptions, unless, exempt, apart from,
    other than, but only, but not, but never, does not apply, doesn't apply"""
REVERSAL = """removed, replaced, replaces, dropped, reverted, switched, migrated, moved off, moved from,
    retired, is gone, are gone, no longer, instead of, now use, now uses, deprecated, supersedes, superseded,
    stop using, rid of, takes over, took over, in favour of, in favor of, in place of, swapped, ditched,
    phased out, is out, moved away, ported,
    ripped out, abandoned, anymore, changed from, no more, scrap, reversed"""
GUESS = "maybe, probably, perhaps, might, possibly, could be, i suspect, i guess, my guess, likely, i think"
CHANGE = "fix, fixed, fixes, now, added, changed, switched, solution, solved, resolved, workaround"
