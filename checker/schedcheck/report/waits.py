"""What a report says of a deadlock or an endless loop: who waits, and why that never ends."""

import re
from collections.abc import Iterator, Sequence

from schedcheck.explain.story import (
    Blame,
    Story,
    Waiter,
    WayOut,
)
from schedcheck.report.blocks import Block, Items, Paragraph
from schedcheck.report.phrases import (
    LISTED,
    VALUE_WIDTH,
    condition,
    joined,
)
from schedcheck.report.wording import step
from schedcheck.results import TracedResult
from schedcheck.tla.printing import clipped

_LISTED_ACTIONS = 10


def who_waits(story: Story) -> list[str]:
    if story.wait is None:
        return []
    awaited = story.wait.awaited
    names = [_name(each.where) for each in awaited if each.where]
    blocked = (each for each in story.wait.waiters if each.action)
    names = names or [w.who if w.who and not w.who.isdigit() else w.action for w in blocked]
    who = f"{joined(names)} {'wait' if names[1:] else 'waits'}" if names else "the run waits"
    if story.loop is None:
        return [f"From then on, {who} forever."] if names else []
    what = f", and {_stays(awaited[0])}" if awaited else ""
    return [f"From {step(story, story.loop)} on, {who}{what} forever."]


def _stays(awaited: Blame) -> str:
    values = dict(each.split(" = ", 1) for each in awaited.where if " = " in each)
    text = re.sub(r'"[^"]*"|(?<![.\w])\w+', lambda m: values.get(m[0], m[0]), condition(awaited))
    is_negated = re.fullmatch(r"~ ?\w+(\([^()]*\))?", text)
    return f"{text[1:].strip()} stays true" if is_negated else f"{text} stays false"


def _name(where: Sequence[str]) -> str:
    """Returns `g1` for `g = g1`, but keeps `job = 2`, since a number alone says too little."""
    value = where[0].partition(" = ")[2]
    return ", ".join(where) if where[1:] or value.isdigit() else value.strip('"')


def ending(story: Story) -> str:
    """Says how a run goes on after its last step, if it has a loop or a deadlock."""
    if story.loop is None:
        return "No action is possible after this." if story.is_deadlock else ""
    if story.loop == len(story.scenes) - 1:
        return "The run then stays in this state forever."
    if story.closing is None:
        return f"The run then goes back to the state after step {story.loop}, and repeats forever."
    repeated = [clipped(scene.action, VALUE_WIDTH) for scene in story.steps()[story.loop + 1 :]]
    if len(repeated) > _LISTED_ACTIONS:
        repeated[_LISTED_ACTIONS - 2 : -1] = ["..."]
    return (
        f"Step {len(story.scenes)} leads back to the state after step {story.loop}, "
        f"and these steps repeat forever: {', '.join(repeated)}."
    )


def endless_wait(result: TracedResult) -> Iterator[Block]:
    story, wait = result.story, result.story.wait
    if story.loop is not None:
        yield Paragraph(ending(story))
    if wait and wait.waiters:
        yield Items(tuple(_waiter(each, story) for each in wait.waiters))
    is_held_up = wait and any(each.holds for each in wait.waiters)
    if story.is_deadlock and not result.ok and not is_held_up:
        premise = "If the spec is meant to end here, this is no fault"
        if wait and wait.waiters:
            premise = "This is a real deadlock if any of these should go on. Only if none should"
        yield Paragraph(
            f"{premise}: pass --no-deadlock, or put CHECK_DEADLOCK FALSE in the .cfg file."
        )
    if story.loop is not None and wait and not wait.has_fairness:
        yield Paragraph(
            "The spec has no fairness condition, so no step ever has to happen, and a run may stop "
            "anywhere. Add one, such as WF_vars(Next), for the steps that the system does take."
        )
    if wait and wait.ways_out:
        yield Items(tuple(_way_out(each, story) for each in wait.ways_out))


def _waiter(waiter: Waiter, story: Story) -> str:
    held = [
        f"{f.value} in {f.text} since step {f.since}"
        if f.value.startswith("{")
        else f"{f.text} since step {f.since}"
        for f in waiter.holds
    ]
    sentences = [f"{waiter.who} holds {joined(held)}."] if held else []
    if guard := waiter.guard:
        text = condition(guard)
        values = [*guard.where, *(f"{f.text} is {f.value}" for f in guard.facts)]
        where = f", where {', '.join(map(clipped, values[: LISTED + 1]))}" if values else ""
        truth = "true" if guard.is_true else "false"
        sentences.append(f"{waiter.action} cannot happen: {text} is {truth} at {guard.at}{where}.")
        if guard.step:
            sentences.append(f"That has been so since {step(story, guard.step)}.")
    return " ".join(sentences)


def _way_out(item: WayOut, story: Story) -> str:
    opening = f"{item.run.moves[0].action} would end the wait, but"
    if item.why == "weakly fair":
        cause = f", and {step(story, item.step)} disables it each time round" if item.step else ""
        meaning = "A weakly fair step has to happen only if it stays possible."
        return f"{opening} is only weakly fair{cause}. {meaning}"
    if item.why == "fair with others":
        other = step(story, item.step or 0)
        return f"{opening} it shares its fairness condition with {other}, which takes its turn."
    return f"{opening} no fairness condition says that it must happen."
