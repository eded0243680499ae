"""The events of one turn, which every front end renders."""

from dataclasses import dataclass, replace

from rag_chat.core.records import Answer, Grid, Sentence, Source


@dataclass(frozen=True, slots=True)
class StageEvent:
    stage: str


@dataclass(frozen=True, slots=True)
class QueryEvent:
    query: str


@dataclass(frozen=True, slots=True)
class SourcesEvent:
    sources: tuple[Source, ...]


@dataclass(frozen=True, slots=True)
class StepEvent:
    """A further search, with what an earlier one found."""

    step: str


@dataclass(frozen=True, slots=True)
class CitedEvent:
    """One more source, which the next sentence cites."""

    source: Source


@dataclass(frozen=True, slots=True)
class GridEvent:
    grid: Grid


@dataclass(frozen=True, slots=True)
class SentenceEvent:
    """A sentence that has passed the check."""

    sentence: Sentence


@dataclass(frozen=True, slots=True)
class DeclinedEvent:
    """The reply does not answer the question as it was asked."""


@dataclass(frozen=True, slots=True)
class DoneEvent:
    answer: Answer


Event = (
    StageEvent
    | QueryEvent
    | StepEvent
    | SourcesEvent
    | CitedEvent
    | SentenceEvent
    | GridEvent
    | DeclinedEvent
    | DoneEvent
)


def apply(answer: Answer, event: Event) -> Answer:
    """The answer as it stands after one more event."""
    match event:
        case QueryEvent(query):
            return replace(answer, query=query)
        case SourcesEvent(sources):
            return replace(answer, sources=sources)
        case StepEvent(step):
            return replace(answer, steps=(*answer.steps, step))
        case CitedEvent(source):
            return replace(answer, sources=(*answer.sources, source))
        case GridEvent(grid):
            return replace(answer, grids=(*answer.grids, grid))
        case SentenceEvent(sentence):
            marked = list(answer.sources)
            for number, span in sentence.citations:
                source = marked[number - 1]
                marked[number - 1] = replace(source, spans=tuple(sorted({*source.spans, span})))
            return replace(answer, sentences=(*answer.sentences, sentence), sources=tuple(marked))
        case DeclinedEvent():
            return replace(answer, abstained=True)
        case DoneEvent(final):
            return final
    return answer
