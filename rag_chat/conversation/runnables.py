"""The retriever and the chain as LangChain runnables."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import convert_to_messages
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.runnables.utils import AddableDict

from rag_chat.core.errors import InputError
from rag_chat.core.events import DoneEvent, Event, QueryEvent, SentenceEvent
from rag_chat.core.records import Answer, Message

Inputs = dict[str, Any]


def retriever(search: Callable[[str, Sequence[Any]], Answer]) -> Runnable[Inputs, list[Document]]:
    def retrieve(inputs: Inputs) -> list[Document]:
        return _documents(search(inputs["input"], inputs.get("chat_history") or ()))

    return RunnableLambda(retrieve, name="history_aware_retriever")


def chain(stream: Callable[[str, Sequence[Any]], Iterator[Event]]) -> Runnable[Inputs, Inputs]:
    """Streams the query, then each checked sentence, then the context with its supporting spans."""

    def converse(inputs: Inputs) -> Iterator[Inputs]:
        begun = False
        for event in stream(inputs["input"], inputs.get("chat_history") or ()):
            match event:
                case QueryEvent(query):
                    yield AddableDict(query=query)
                case SentenceEvent(sentence):
                    yield AddableDict(answer=f"{sentence.gap if begun else ''}{sentence}")
                    begun = True
                case DoneEvent(answer):
                    yield AddableDict(context=_documents(answer), abstained=answer.abstained)

    return RunnableLambda(converse, name="conversational_chain")


def to_messages(history: Sequence[Any]) -> list[Message]:
    """Takes our own messages, LangChain's, `{"role", "content"}` and `(role, content)`."""
    messages = []
    for entry in history:
        if isinstance(entry, Message):
            messages.append(entry)
            continue
        try:
            (message,) = convert_to_messages([entry])
        except (ValueError, NotImplementedError, TypeError) as error:
            raise InputError('Each entry of the history needs a "role" (user or assistant) and a "content".') from error
        if message.type != "system":
            messages.append(Message("user" if message.type == "human" else "assistant", str(message.text)))
    return messages


def _documents(answer: Answer) -> list[Document]:
    documents = []
    for source in answer.sources:
        metadata = source.as_dict() | {"source": source.passage.document, "query": answer.query}
        documents.append(Document(metadata.pop("text"), metadata=metadata))
    return documents
