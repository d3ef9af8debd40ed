"""A question about one picture, answered with one of a few words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from drone_core.judgment import JudgmentStatus
from drone_perception.vlm import replies
from drone_perception.vlm.client import Prompt, Reply, VlmClient

CHOICE_TOKENS = 32


@dataclass(frozen=True)
class Choice:
    status: JudgmentStatus
    raw: str
    answer: str | None = None
    probabilities: Mapping[str, float] = field(default_factory=dict)  # empty if none were given


def choose(
    client: VlmClient,
    question: str,
    options: tuple[str, ...],
    jpeg: bytes,
    timeout_s: float | None = None,
) -> Choice:
    """The options are in lower case, and each has its own initial."""
    text = f"{question} Answer with one of: {', '.join(options)}."
    schema = replies.record(answer=replies.one_of(options))
    prompt = Prompt("answer", "", [jpeg, text], schema, CHOICE_TOKENS)
    reply = client.ask(prompt, timeout_s or client.settings.ground_timeout_s)
    if reply.status is not JudgmentStatus.OK:
        return Choice(reply.status, reply.text)
    try:
        answer, offset = _read(reply, options)
    except replies.MalformedError:
        return Choice(JudgmentStatus.MALFORMED, reply.text)
    return Choice(reply.status, reply.text, answer, replies.probabilities(reply, offset, options))


def _read(reply: Reply, options: tuple[str, ...]) -> tuple[str, int]:
    """The answer and where it begins. Where schemas are ignored, it comes as the bare word."""
    if offsets := replies.value_offsets(reply.text, "answer"):
        value = replies.member(replies.json_object(reply.text), "answer", str)
        return replies.option(value, options), offsets[0]
    answer = replies.option(reply.text.lower().strip().removeprefix("answer:"), options)
    return answer, reply.text.lower().rindex(answer)
